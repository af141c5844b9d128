"""Messages about a job, its results and its series."""

from shark_engine.errors import InputError, LimitError, error
from shark_engine.problem import warning
from shark_engine.wording import quoted

_MIB = 2**20


@warning("not_previewed")
def not_previewed() -> str:
    return "The file's first part takes more time or memory than a request may, so only a job checks it."


@warning("ignored_parameter")
def ignored_parameter(*, count: int, first: str) -> str:
    return f"The query parameter {first!r} was ignored. Reader options go in the form or body."


@warning("verdict_uncertain")
def verdict_uncertain(*, key: str, lacking: list[str]) -> str:
    names = _some_names(lacking)
    return f"{key} was recognised without comparing {names}. Its verdict may cover other rows too."


@warning("verdict_uncertain")
def verdict_not_tested(*, key: str, lacking: list[str]) -> str:
    return f"This job lacks {_some_names(lacking)}, so it may have rows of {key} that were not found."


@warning("baseline_expired")
def baseline_expired() -> str:
    return (
        "Nobody used the series for the retention period, so it has lost its baseline. This job begins a new "
        "one, and can find nothing new. Names, notes and verdicts still apply."
    )


@warning("few_columns_compared")
def few_columns_compared(*, compared: int, missing: list[str]) -> str:
    total = compared + len(missing)
    extent = f"Only {compared:,}" if compared else "None"
    return (
        f"{extent} of the {total:,} columns of earlier jobs could be compared, so what is new may have been "
        f"missed. This job lacks {_some_names(missing)}."
    )


@error(InputError, "invalid_condition")
def condition_tests_nothing() -> str:
    return "`where` must test a column in each of its alternatives, or its verdict would be for any row."


@error(InputError, "unknown_column")
def column_not_in_series(*, column: str, hint: str) -> str:
    return f"`where` names the column {column!r}, which no job of the series has had.{hint}"


@warning("not_tracked")
def not_tracked(*, cause: str) -> str:
    return f"{cause} All keys are new."


@warning("not_tracked")
def previous_job_deleted() -> str:
    return "The previous job has been deleted. All keys are new."


@error(InputError, "nothing_to_track")
def no_feature_in_common() -> str:
    return "The previous job has no feature in common with this one."


@error(InputError, "too_few_rows")
def every_row_has_a_gap() -> str:
    return "Every row has a missing cell. Set `missing` to impute, or ignore the columns with gaps."


@error(LimitError, "job_too_large")
def job_needs_too_much_memory(
    *, needed: int, limit: int, rows: int, features: int, while_preparing: bool
) -> str:
    opening = "While preparing, the job was found to need" if while_preparing else "The job needs"
    cause = f"{opening} about {needed / _MIB:,.0f} MiB of memory for {rows:,} rows and {features:,} features"
    return _past_memory_limit(cause, limit)


@error(LimitError, "job_too_large")
def job_took_too_much_memory(*, stage: str, limit: int) -> str:
    return _past_memory_limit(f"The job ran out of memory while {stage}", limit)


@error(InputError, "invalid_spec")
def half_a_parent() -> str:
    return "Give both `parent_job_id` and `parent_cluster`: a job, and the id or key of its cluster."


@error(InputError, "invalid_spec")
def reader_option_of_child(*, option: str, allowed: list[str]) -> str:
    return (
        f"`{option}` cannot change, as the parent job has already read the file. "
        f"Leave it out, or run the parent again. These can: {', '.join(allowed)}."
    )


@error(InputError, "unknown_cluster")
def unknown_parent_cluster(*, key: str, hint: str, k: int) -> str:
    if not hint:
        hint = f" Its clusters' ids are 0 to {k - 1}."
    return f"The parent job has no cluster or novelty {key!r}.{hint}"


@error(InputError, "unknown_cluster")
def empty_parent_cluster(*, cluster: int | str) -> str:
    return f"No row of the parent job belongs to {cluster!r}."


def _some_names(columns: list[str]) -> str:
    names = ", ".join(quoted(name) for name in columns[:3])
    return f"{names} and others" if len(columns) > 3 else names


def _past_memory_limit(cause: str, limit: int) -> str:
    return (
        f"{cause}, and the limit is {limit / _MIB:,.0f} MiB. Use fewer rows or columns, or give the workers "
        "more memory and raise SHARK_MAX_JOB_MEMORY_BYTES."
    )
