"""Messages about a table's columns and their roles."""

from shark_engine.problem import warning


@warning("text_cut")
def text_cut(*, column: str, count: int, characters: int, items: int | None) -> str:
    limit = f"{characters:,} characters"
    if items is not None:
        limit = f"{items:,} items, or an item at {limit},"
    return f"{count} cell(s) of {column!r} were cut at {limit} for encoding."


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
        f"{count} cell(s) of column {column!r} are not vectors of {length} finite numbers and count as "
        f"missing. The first has {fault} in row {row} (counting from 0)."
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
