"""A result with findings of every kind, filled in by hand, for the tests of what shows them."""

from shark_engine.result import (
    Changes,
    Compared,
    Evidence,
    Notice,
    Novelty,
    SeriesPlace,
    Silence,
)

FEW_COLUMNS = Notice(code="few_columns_compared", message="Only 1 of 9 columns could be compared.")
SILENCE = Silence(where={"host": "db-2"}, usual=1250, count=0, summary="Host db-2 sent nothing.")


def finding(key, summary, *evidence, first_job_id="job_3", **fields):
    return Novelty(
        key=key,
        size=40,
        summary=summary,
        examples=[],
        score=5,
        first_job_id=first_job_id,
        evidence=evidence,
        **fields,
    )


NEW = finding(
    "n-new",
    "Ann logged in from a new address.",
    Evidence(kind="new", where={"user": "ann", "message.ip": "192.0.2.9"}, count=40, usual=0),
    Evidence(kind="surge", where={"outcome": "denied"}, count=3100, usual=31),
)
RETURNED = finding("n-back", "Uploads of gigabytes.", first_job_id="job_1")
CONDITION = finding("w-telnet", "port is 23", first_job_id="job_1", verdict="malicious", name="Telnet")
RECURRING = finding(
    "n-again",
    "Long sessions.",
    Evidence(kind="distant", where={"duration": {"gte": 9000}}, count=40, usual=2),
    first_job_id="job_2",
)
EVERY_KIND = {
    "novelties": [CONDITION, NEW, RETURNED],
    "novelties_omitted": 7,
    "recurring": [RECURRING],
    "silences": [SILENCE],
}


def third_night(result, columns=("user", "outcome"), missing=(), repeats=None, **fields):
    """Return the result as that of `job_3` of a series, with these fields."""
    compared = Compared(columns=columns, missing=missing)
    job_ids = [job_id for job_id in ("job_1", "job_2", "job_3") if job_id != repeats]
    series = SeriesPlace(name="dmz", job_ids=job_ids, compared=compared, repeats=repeats)
    return result.model_copy(update={"series": series, "changes": Changes()} | fields)


def with_text_everywhere(result, text):
    """Return a third night that has this text wherever a finding can quote a table or an analyst."""
    evidence = Evidence(kind="new", where={text: text}, count=1, usual=0)
    novelty = finding("n-text", text, evidence, name=text)
    silence = Silence(where={text: [text, text]}, usual=9, count=0, summary=text)
    return third_night(result, [text], [text], novelties=[novelty], recurring=[novelty], silences=[silence])
