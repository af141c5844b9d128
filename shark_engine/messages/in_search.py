"""Messages about an algorithm's parameters and the search for a clustering."""

from shark_engine.errors import InputError, error, suggestion
from shark_engine.wording import number_text, quoted


@error(InputError, "invalid_spec")
def unknown_algorithm_parameter(*, algorithm: str, name: str, known: list[str]) -> str:
    takes = " and ".join(known) if known else "none"
    return f"{algorithm} has no parameter {quoted(name)}.{suggestion(name, known)} It takes {takes}"


@error(InputError, "invalid_spec")
def algorithm_parameter_out_of_range(*, name: str, minimum: float, maximum: float, allows_auto: bool) -> str:
    alternative = ' or "auto"' if allows_auto else ""
    return f"{name} must be a number from {number_text(minimum)} to {number_text(maximum)}{alternative}"


@error(InputError, "invalid_spec")
def invalid_n_jobs(*, given: str) -> str:
    return f"n_jobs must be None or a non-zero integer, not {given}."


@error(InputError, "invalid_spec")
def invalid_initial_centres(*, k: int | str, width: int) -> str:
    return f"init must be None, or finite centres of shape (n_clusters, columns) = {(k, width)}."


@error(InputError, "too_few_rows")
def too_few_distinct_rows(*, option: str, k: int, distinct: int) -> str:
    rows = "is only 1 distinct row" if distinct == 1 else f"are only {distinct} distinct rows"
    return f"{option} is {k}, but there {rows}. Lower it, or send more rows."


@error(InputError, "no_valid_run")
def every_run_lost_a_cluster(*, algorithm: str) -> str:
    return (
        f"Every run of {algorithm} lost a cluster, and the paper's protocol discards such runs. "
        "Lower k, or use the default protocol."
    )
