"""A header that has fewer cells than the rows below it."""

from itertools import pairwise

from shark_engine.tables.csv.tokenizer import count_filled, is_comment
from shark_engine.tables.headers import is_value
from shark_engine.tables.typing.cells import looks_numeric


def has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """Return whether each row has one more cell than the header, and a first cell that no other has."""
    if len(body) < 2 or not all(len(row) == len(header) + 1 and row[-1].strip() for row in body):
        return False
    return len({row[0] for row in body}) == len(body)


def count_unnamed_columns(header: list[str], body: list[list[str]]) -> int:
    """Return how many last columns the header leaves out, or 0 if the extra cells may have another cause."""
    widths = {len(row) for row in body if count_filled(row) > 1 and not is_comment(row) and row != header}
    long_rows = [row for row in body if len(row) > len(header)]
    if len(widths) != 1 or len(long_rows) < 2 or len(header) < 2:
        return 0
    if not any(count_filled(row[len(header) :]) for row in long_rows):
        return 0
    columns = list(zip(*long_rows, strict=False))
    if _may_be_row_names(columns[0]) or _may_be_split_text(columns):
        return 0
    if looks_numeric(long_rows[0][-1]) and _may_be_split_numbers(columns):
        return 0
    return len(columns) - len(header)


def _may_be_row_names(column: tuple[str, ...]) -> bool:
    is_unique = len(set(column)) == len(column)
    return is_unique and all(cell.isdigit() or not is_value(cell) for cell in column)


def _may_be_split_text(columns: list[tuple[str, ...]]) -> bool:
    """Return whether only some columns begin with a space, as text does after a comma."""
    is_spaced = [all(cell.startswith(" ") for cell in column) for column in columns[1:]]
    return any(is_spaced) and not all(is_spaced)


def _may_be_split_numbers(columns: list[tuple[str, ...]]) -> bool:
    """Return whether two neighbouring columns hold only digits, as on both sides of a decimal comma."""
    is_whole = [all(cell.lstrip("-").isdigit() for cell in column) for column in columns]
    return any(left and right for left, right in pairwise(is_whole))
