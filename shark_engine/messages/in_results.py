"""Messages about requests for a finished job's labels, rules and rows."""

from shark_engine.errors import InputError, error


@error(InputError, "column_needs_events")
def column_needs_events(*, parameter: str, column: str) -> str:
    return (
        f"`{parameter}` names {column!r}, a column of the source rows, but this job's labels are "
        "for groups. Add unit=event for one label for each source row."
    )


@error(InputError, "column_not_kept")
def column_not_kept(*, parameter: str, column: str) -> str:
    return (
        f"`{parameter}` names {column!r}, but this job was run by an earlier version, which kept "
        "only its features. Run the job again to keep every column."
    )


@error(InputError, "unknown_column")
def unknown_label_column(*, parameter: str, column: str, hint: str) -> str:
    return f"`{parameter}` names {column!r}, but the job has no such column.{hint}"


@error(InputError, "invalid_parameter")
def label_condition_not_json(*, cause: str) -> str:
    return f'`where` is not JSON: {cause}. Give a condition, such as {{"proto": "tcp"}}.'


@error(InputError, "unknown_cluster")
def unknown_cluster_key(*, key: str, hint: str) -> str:
    return f"The job has no cluster with the key {key!r}.{hint}"


@error(InputError, "unknown_cluster")
def unknown_novelty_key(*, key: str) -> str:
    return f"The job has no novelty with the key {key!r}."


@error(InputError, "unknown_cluster")
def unknown_group(*, key: str, hint: str) -> str:
    return f"The job has no cluster or novelty {key!r}.{hint}"


@error(InputError, "unknown_cluster")
def compared_clusters_have_no_keys(*, algorithm: str) -> str:
    return f"The clusters of {algorithm}, a compared algorithm, have no keys. Give an id."


@error(InputError, "invalid_parameter")
def algorithm_not_run(*, algorithm: str, ran: list[str]) -> str:
    return f"The job did not run {algorithm}. It ran: {', '.join(ran)}."


@error(InputError, "no_rules")
def no_rules_in_old_job() -> str:
    return "This job was run by an earlier version, which made no rules. Run it again."


@error(InputError, "no_rules")
def no_rules_for_vectors() -> str:
    return "This job has no rules, because its features are vectors, which no condition can test."


@error(InputError, "no_rules")
def group_without_rule(*, key: str) -> str:
    return f"The series has no rule for {key}. The next job with its rows makes one, unless they are vectors."


@error(InputError, "unknown_row")
def no_such_row(*, asked: int, rows: int) -> str:
    return f"There is no row {asked}. The rows are 0 to {rows - 1}."


@error(InputError, "unknown_row")
def row_left_out(*, asked: int) -> str:
    return f"Row {asked} was left out of the job. Send its cells as `record`."


@error(InputError, "invalid_spec")
def record_of_several_rows(*, rows: int) -> str:
    return f"`record` makes {rows} rows. Send one row, or the events of one group."
