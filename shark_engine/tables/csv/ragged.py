"""Rows of another width than their table's that can still be read: footers, and lists in the last cell."""

from shark_engine.tables.csv.tokenizer import Record, count_filled
from shark_engine.tables.headers import is_value
from shark_engine.tables.typing.cells import looks_numeric

#: More irregular lines than this at the end of a file are broken rows.
MAX_FOOTER_LINES = 30

Rows = list[list[str]]


def is_footer(lines: list[Record], rows: Rows, *, after_blank: bool) -> bool:
    """Return whether the last lines of a file are remarks or totals, and not broken rows like `rows`."""
    if all(count_filled(line.cells) == 1 and not looks_numeric(line.cells[0]) for line in lines):
        return True
    row_starts = {row[0].strip() for row in rows}
    line_starts = [line.cells[0].strip() for line in lines]
    if is_value(line_starts[0]) or row_starts.intersection(line_starts):
        return False
    has_heading = count_filled(lines[0].cells) == 1
    if after_blank or has_heading or all(is_value(cell) for cell in row_starts if cell):
        # A summary may have a row of values under its own header.
        return sum(map(is_value, line_starts)) <= 1
    return line_starts[0].endswith(":") or ": " in line_starts[0]


def is_remark(cells: list[str], row: list[str], *, in_footer: bool) -> bool:
    """Return whether a line as wide as `row` may be a footer's, because it has words in place of a value."""
    first = cells[0].strip()
    if not first or not (in_footer or ": " in first):
        return False
    return is_value(row[0]) and not is_value(first)


def continues_last_column(long_rows: Rows, rows: Rows) -> bool:
    """Return whether the extra cells belong to a last column of text, as every cell before it is in place."""
    if not rows:
        return False
    *leading_columns, last_column = map(_distinct_cells, zip(*rows, strict=True))
    if len(leading_columns) < 2 or not last_column or any(map(looks_numeric, last_column)):
        return False
    neighbour = leading_columns[-1]
    if 2 * sum(map(is_value, neighbour)) <= len(neighbour):
        return False  # beside more text, either cell may be the one that holds a delimiter
    column_kinds = [set(map(_kind, column)) for column in leading_columns]
    return all(_is_in_place(row, column_kinds, neighbour) for row in long_rows)


def _is_in_place(row: list[str], column_kinds: list[set[tuple[bool, bool]]], neighbour: set[str]) -> bool:
    """Return whether the row's cells suit the leading columns, and text begins where the last column does."""
    for cell, kinds in zip(row, column_kinds, strict=False):
        if cell.strip() and _kind(cell) not in kinds:
            return False
    last = len(column_kinds)
    suits_neighbour = is_value(row[last - 1]) or row[last - 1].strip() in neighbour
    return suits_neighbour and not is_value(row[last])


def _distinct_cells(column: tuple[str, ...]) -> set[str]:
    return {cell.strip() for cell in column} - {""}


def _kind(cell: str) -> tuple[bool, bool]:
    """Return a key that tells numbers, other values and words apart."""
    return looks_numeric(cell), is_value(cell)
