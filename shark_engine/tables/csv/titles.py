"""The titles and comments that stand above a table."""

from shark_engine.tables.csv.tokenizer import Record, count_filled, is_comment, usual_width
from shark_engine.tables.headers import is_header
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cells import looks_numeric


def count_titles(sample: list[Record], options: ReadOptions) -> int:
    """Return how many of the first records are titles or comments above the table."""
    width, _ = usual_width(sample)
    rows = [record.cells for record in sample]
    start = next((index for index, row in enumerate(rows) if _spans_table(row, width)), 0)
    if start == 0:
        return 0
    may_have_header = width > 1 and options.header is not False
    if may_have_header and _is_header_below_titles(rows, start):
        return start
    # No header here, so what stands above is dropped only if it cannot be a header or a row.
    for index, row in enumerate(rows[:start]):
        if is_comment(row):
            if may_have_header and index == start - 1 and _is_commented_header(row, width):
                return index
        elif count_filled(row) > 1 or _has_numbers(row) or len(row) == width:
            return index
    return start


def uncommented(cells: list[str], width: int) -> list[str]:
    """Return a header that was written as a comment, without the mark."""
    name = cells[0].lstrip("# ")
    if name:
        return [name, *cells[1:]]
    # The mark is a cell of its own, which may be the name of a column of row numbers.
    return cells[1:] if len(cells) > width else cells


def _spans_table(row: list[str], width: int) -> bool:
    return len(row) == width and not is_comment(row) and 2 * count_filled(row) > width


def _is_header_below_titles(rows: list[list[str]], index: int) -> bool:
    """Return whether this row is a header, and not a row of text under a header that lacks a name."""
    if not is_header(rows[index], rows[index + 1 :]):
        return False
    above = rows[index - 1]
    filled = count_filled(above)
    is_title = is_comment(above) or filled == 1 or filled < len(rows[index]) - 1
    return is_title or _has_numbers(rows[-1])


def _is_commented_header(row: list[str], width: int) -> bool:
    return len(row) <= width + 1 and count_filled(uncommented(row, width)) == width


def _has_numbers(cells: list[str]) -> bool:
    return any(map(looks_numeric, cells))
