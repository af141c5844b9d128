"""What may be said of a job's findings. The report and the command both say it in these words."""

from datetime import datetime

from shark_engine.result import Novelty, Result

#: By the first letter of a key. A cluster may also be named by its id.
_KINDS = {"n": "finding", "w": "condition"}


def kind_of(id_or_key: str) -> str:
    return _KINDS.get(id_or_key[0], "cluster")


def is_condition(key: str) -> bool:
    return kind_of(key) == "condition"


def period_of(result: Result) -> tuple[datetime | None, datetime | None]:
    """Return the first and the last time of the job's rows."""
    firsts = [cluster.first_seen for cluster in result.clusters if cluster.first_seen]
    lasts = [cluster.last_seen for cluster in result.clusters if cluster.last_seen]
    return min(firsts, default=None), max(lasts, default=None)


def remarks(result: Result) -> list[str]:
    """Return what a reader must know before trusting the list of findings to be whole."""
    return [remark for remark in (caveat(result), repetition(result), omitted(result)) if remark]


def has_returned(novelty: Novelty, result: Result) -> bool:
    """Return whether one of the result's `novelties` is unjudged, and an earlier job found it first."""
    series = result.series
    if novelty.verdict or series is None:
        return False
    if series.repeats:  # it takes the place of the job that it repeats, and what was new there is new here
        return novelty.first_job_id in series.job_ids[:-1]
    return novelty.first_job_id != series.job_ids[-1]


def caveat(result: Result) -> str | None:
    """Return why an empty list of novelties would not mean that nothing is new, or None if it would."""
    if _is_first_job(result):
        return "This is the first job of its series, so there is nothing to compare it with."
    return thin_comparison(result)


def thin_comparison(result: Result) -> str | None:
    """Return a sentence if few or no columns could be compared with the earlier jobs, and otherwise None."""
    compared = result.series.compared if result.series else None
    if _has_warning(result, "baseline_expired"):
        return "The series had expired, so anything in this job may be new. Its verdicts still apply."
    if compared and not compared.columns and not _is_first_job(result):
        return "No column could be compared with the earlier jobs, so anything in this job may be new."
    if _has_warning(result, "few_columns_compared"):
        return "Too few columns could be compared with the earlier jobs, so what is new may have been missed."
    if compared is None and _has_warning(result, "not_tracked"):
        return "This job could not be compared with an earlier one, so anything in it may be new."
    return None


def omitted(result: Result) -> str | None:
    """Return a sentence that counts the novelties which are not listed, or None if there are none."""
    count = result.novelties_omitted
    if count == 0:
        return None
    if count == 1:
        return "1 more novelty is not listed. It stays new to the series."
    return f"{count:,} more novelties are not listed. They stay new to the series."


def repetition(result: Result) -> str | None:
    """Return a sentence if the job has the very rows of an earlier one, and otherwise None."""
    if result.series is None or result.series.repeats is None:
        return None
    return f"This job has the same rows as {result.series.repeats}. The series does not count them twice."


def _is_first_job(result: Result) -> bool:
    series = result.series
    if series is None or len(series.job_ids) > 1 or _has_warning(result, "baseline_expired"):
        return False
    # A series that remembers only one job lists no earlier id either.
    return result.changes is None and not _has_warning(result, "not_tracked")


def _has_warning(result: Result, code: str) -> bool:
    return any(warning.code == code for warning in result.warnings)
