"""Rows of another width than their table's that can still be read: footers, and lists in the last cell."""

from shark_engine.tables.csv.dialect import Record, filled
from shark_engine.tables.headers import is_value
from shark_engine.tables.typing.cells import looks_numeric

MAX_FOOTER_LINES = 30

Rows = list[list[str]]


def is_footer(lines: list[Record], rows: Rows, *, apart: bool) -> bool:
    """Whether the last lines of a file are remarks or totals, and not broken rows like `rows`."""
    known = {row[0].strip() for row in rows}
    firsts = [line.cells[0].strip() for line in lines]
    if all(filled(line.cells) == 1 and not looks_numeric(line.cells[0]) for line in lines):
        return True
    if is_value(firsts[0]) or known & set(firsts):
        return False
    if apart or filled(lines[0].cells) == 1 or all(map(is_value, filter(None, known))):
        # A summary may have a row of values under its own header.
        return sum(map(is_value, firsts)) <= 1
    return firsts[0].endswith(":") or ": " in firsts[0]


def is_remark(cells: list[str], row: list[str], *, in_footer: bool) -> bool:
    """Whether a line that happens to be as wide as `row` may be a footer's: it has words for a value."""
    first = cells[0].strip()
    return (in_footer or ": " in first) and bool(first) and is_value(row[0]) and not is_value(first)


def overflows(long_rows: Rows, rows: Rows) -> bool:
    """Whether the extra cells continue a last column of text, because every cell before it is in place."""
    if not rows:
        return False
    *leading, last = ({cell.strip() for cell in column} - {""} for column in zip(*rows, strict=True))
    if len(leading) < 2 or not last or any(map(looks_numeric, last)):
        return False
    if 2 * sum(map(is_value, leading[-1])) <= len(leading[-1]):
        return False  # beside more text, either cell may be the one that holds a delimiter
    kinds = [set(map(_kind, column)) for column in leading]
    return all(
        all(not cell.strip() or _kind(cell) in known for cell, known in zip(row, kinds, strict=False))
        and (is_value(row[len(leading) - 1]) or row[len(leading) - 1].strip() in leading[-1])
        and not is_value(row[len(leading)])
        for row in long_rows
    )


def _kind(cell: str) -> tuple[bool, bool]:
    return looks_numeric(cell), is_value(cell)
