"""Delimited text that holds several tables: where each begins, and which of them belong together."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.csv.dialect import Dialect, Record, filled, is_comment, records
from shark_engine.tables.headers import is_value
from shark_engine.tables.stacking import stack_frames
from shark_engine.tables.table import Table
from shark_engine.tables.typing.cells import MISSING

_MAX_TABLES = 1000
_SUMMARY_ROWS = 5  # a table of no more rows may well be a summary of another


def is_names(cells: list[str]) -> bool:
    """Whether a row could be a header: distinct words, and no value."""
    if any(map(is_value, cells)):
        return False
    names = [cell.strip() for cell in cells if cell.strip().lower() not in MISSING]
    return len(set(names)) == len(names) > max(1, len(cells) / 2)


def read_sections(
    text: str, dialect: Dialect, limits: Limits, read: Callable[[str, int, bool], Table], *, cut: bool
) -> Table | None:
    """The longest table, with those that share its columns. None if there is only one.

    `read` takes a table's text, the number of lines above it, and whether it starts with a header.
    """
    headers = list(_headers(text, dialect, cut=cut))
    starts = [header.line for header in headers]
    bare = dialect.header is None and bool(starts) and dialect.first_line < starts[0]
    starts = [dialect.first_line] * bare + starts
    if not 1 < len(starts) <= _MAX_TABLES:
        return None
    lines = io.StringIO(text, newline="").readlines()
    tables = {
        start: read("".join(lines[start - 1 : end - 1]), start - 1, not bare or start > starts[0])
        for start, end in pairwise([*starts, len(lines) + 1])
    }
    main = max(tables.values(), key=lambda table: table.frame.height * table.frame.width)
    kept = {line: table for line, table in tables.items() if _belongs(table, main)}
    warnings = _merged([notice for table in kept.values() for notice in table.warnings])
    if titles := sum(bool(line.strip()) for line in lines[: starts[0] - 1]):
        warnings.append(in_csv.titles_skipped(count=titles))
    if len(kept) > 1:
        warnings.append(in_csv.stacked_tables(count=len(kept), line=list(kept)[1]))
    if skipped := [line for line in tables if line not in kept]:
        rows = sum(tables[line].frame.height for line in skipped)
        warnings.append(
            in_csv.skipped_tables(
                count=len(skipped), rows=rows, line=skipped[0], first=lines[skipped[0] - 1].strip()[:60]
            )
        )
    frame = stack_frames([table.frame for table in kept.values()], limits)
    return replace(main, frame=frame, warnings=warnings)


def _headers(text: str, dialect: Dialect, *, cut: bool) -> Iterator[Record]:
    """The rows of names that stand above a row of their own width, unless they repeat the last header."""
    names: list[str] = []
    width, apart, candidate = 0, True, None
    above: list[str] = []  # the row before the candidate
    titled = False
    for row in records(text, dialect.delimiter, dialect.padded, strict=not cut):
        if is_comment(row.cells):
            row = row._replace(cells=[row.cells[0].lstrip("# "), *row.cells[1:]])
            if not (is_names(row.cells) and (not names or set(names) & set(_trimmed(row.cells)))):
                continue
        if filled(row.cells) < 2:
            apart, titled = True, titled or filled(row.cells) == 1
            continue
        if candidate and names and _is_odd_row(above, candidate[0].cells, row.cells, names):
            candidate = None
        if candidate and (candidate[0].cells == dialect.header or _opens_table(*candidate, row.cells, names)):
            yield candidate[0]
            names = _trimmed(candidate[0].cells)
        could_be = is_names(row.cells) and (titled or _trimmed(row.cells) != names)
        candidate = (row, apart or len(row.cells) != width) if could_be else None
        above = above if could_be else row.cells
        width, apart, titled = len(row.cells), False, False


def _is_odd_row(above: list[str], cells: list[str], below: list[str], names: list[str]) -> bool:
    """Whether a row of words is data after all: the rows around it are alike, and it nearly fits them."""
    values = list(map(is_value, above))
    if set(names) & set(_trimmed(cells)) or len(cells) != len(above) or values != list(map(is_value, below)):
        return False
    odd = {cell.strip().lower() for cell, value in zip(cells, values, strict=True) if value}
    return len(odd.difference(MISSING)) <= 1 and len(cells) > 2


def _opens_table(header: Record, apart: bool, below: list[str], before: list[str]) -> bool:
    if len(below) < filled(header.cells) or (len(below) > len(header.cells) + 1 and not apart):
        return False
    shared = len(set(before) & set(_trimmed(header.cells)) - {""})
    if shared > max(1, len(header.cells) / 2):
        return True
    return (apart or shared > 0) and any(map(is_value, below))


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.strip('\ufeff" \t') for cell in cells]


def _belongs(table: Table, main: Table) -> bool:
    shared = len(set(table.frame.columns) & set(main.frame.columns))
    return 2 * shared > main.frame.width or (shared > 1 and table.frame.height > _SUMMARY_ROWS)


def _merged(warnings: list[Problem]) -> list[Problem]:
    """The first of each kind. The gaps between the tables need none."""
    first: dict[str, Problem] = {}
    for notice in warnings:
        if notice.code != "blank_rows":
            first.setdefault(notice.code, notice)
    return list(first.values())
