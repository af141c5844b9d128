"""Messages about a table's columns and their roles."""

from shark_engine.errors import InputError, error
from shark_engine.problem import warning
from shark_engine.wording import counted, quoted


@warning("text_cut")
def text_cut(*, column: str, count: int, characters: int, items: int | None) -> str:
    limit = f"{characters:,} characters"
    if items is not None:
        limit = f"{items:,} items, or an item at {limit},"
    return f"Column {column!r} had {counted(count, 'cell')} cut at {limit} for encoding."


@warning("label_held_out")
def label_held_out(*, column: str) -> str:
    return (
        f"Column {column!r} was held out as the known classes, and the clusters are scored against it. "
        "Name it in `categorical` or `numeric` to cluster on it."
    )


@warning("label_like_column")
def label_left_out(*, column: str) -> str:
    return (
        f"Column {column!r} looks like a label and was left out. Name it in `label_column` to score "
        "against it, or in `categorical` or `numeric` to cluster on it."
    )


@warning("label_like_column")
def label_as_feature(*, column: str) -> str:
    return f"Column {column!r} is a feature. If it holds known classes, name it in `label_column`."


@warning("constant_feature")
def constant_feature(*, column: str, reason: str) -> str:
    return f"Column {column!r} was left out, as it cannot tell rows apart. {reason}"


@warning("absent_column")
def absent_from_records(*, column: str, count: int) -> str:
    return f"No record has {column!r}, so it counts as missing in every row."


@warning("unreadable_cells")
def unreadable_vectors(*, column: str, count: int, length: int, fault: str, row: int) -> str:
    return (
        f"Column {column!r} has no vector of {length} finite numbers in {counted(count, 'cell')}, "
        f"counted as missing. The first has {fault} in row {row} (counting from 0)."
    )


@warning("unusable_vectors")
def unusable_vectors(*, column: str, reason: str) -> str:
    return f"Column {column!r} was left out. {reason}"


@warning("unusable_vectors")
def unequal_vectors(*, column: str, reason: str, usual: int, length: int, row: int) -> str:
    return (
        f"Column {column!r} was left out. {reason} The commonest is {usual}, but there are {length} "
        f"numbers in row {row} (counting from 0)."
    )


@error(InputError, "not_vectors")
def column_without_vectors(
    *, column: str, length: int | None, row: int, fault: str, reason: str | None
) -> str:
    if length:
        wanted = f"vector of {length} numbers"
        advice = "Send vectors like those of the job."
    else:
        wanted = "vector"
        advice = "Mend it, or take it out of `vector`."
    return f"Column {column!r} holds no {wanted}: row {row} (counting from 0) has {fault}. {reason or advice}"


@error(InputError, "not_numeric")
def column_without_numbers(*, column: str, first_cell: str) -> str:
    return (
        f"Column {column!r} is listed in `numeric` but holds no number; it starts with "
        f"{first_cell!r}. Take it out of `numeric`."
    )


@error(InputError, "conflicting_roles")
def column_in_two_fields(*, column: str, first_field: str, second_field: str) -> str:
    return f"Column {column!r} is named in both `{first_field}` and `{second_field}`. Take it out of one."


#: How many of a table's columns a message lists.
LISTED_COLUMNS = 10


def _hint_or_columns(hint: str, columns: list[str]) -> str:
    if hint:
        return hint
    listed = ", ".join(quoted(name) for name in columns[:LISTED_COLUMNS])
    more = " and more" if len(columns) > LISTED_COLUMNS else ""
    return f" The columns are {listed}{more}."


@error(InputError, "unknown_column")
def field_names_no_column(*, field: str, column: str, hint: str, first_columns: list[str]) -> str:
    return f"`{field}` names {quoted(column)}, which is not a column.{_hint_or_columns(hint, first_columns)}"


@error(InputError, "missing_column")
def model_column_absent(*, column: str, also_absent: int, hint: str, first_columns: list[str]) -> str:
    others = f" {also_absent} more of its columns are absent too." if also_absent else ""
    return f"The data lacks the model's column {column!r}.{others}{_hint_or_columns(hint, first_columns)}"


@error(InputError, "too_few_rows")
def single_row_table() -> str:
    return "The data has only 1 row. Clustering needs at least 2."


@error(InputError, "no_features")
def features_field_empty() -> str:
    return "`features` is empty. Name at least one column, or leave it out."


@error(InputError, "no_features")
def no_column_is_a_feature(
    *, kinds: dict[str, int], reasons: dict[str, str], vector_warnings: list[str]
) -> str:
    summary = ", ".join(f"{number} {kind}" for kind, number in kinds.items())
    same_rows = " There is only 1 distinct row." if set(kinds) <= {"constant", "empty"} else ""
    sentences = [f"{quoted(name)}: {reason}" for name, reason in reasons.items()]
    return (
        f"No column is usable as a feature ({summary}).{same_rows} {' '.join(sentences + vector_warnings)} "
        "Send columns that vary, or name some in `features`, `numeric` or `categorical`."
    )
