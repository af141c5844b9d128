"""Delimited text that holds several tables: where each begins, and which of them belong together."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

import polars as pl

from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.csv.cleanup import NAME_PADDING
from shark_engine.tables.csv.dialect import Dialect
from shark_engine.tables.csv.tokenizer import Record, count_filled, is_comment, read_records, sample_records
from shark_engine.tables.headers import check_width, is_value
from shark_engine.tables.stacking import stack_frames
from shark_engine.tables.table import Table
from shark_engine.tables.typing.cells import MISSING
from shark_engine.tables.typing.cellwise import pooled_by

#: Takes a table's text, the number of lines above it, and whether it starts with a header.
SectionReader = Callable[[str, int, bool], Table]

MAX_TABLES = 1000  # each is parsed by itself
#: The cells that stacked tables may lack: so many, or else so many for each cell that they have.
MAX_GAPS = 5_000_000
MAX_GAPS_PER_CELL = 20
_STACKED_AT_ONCE = 32  # Polars makes a chunk for each column of the whole in each table that it stacks
_SUMMARY_ROWS = 5  # a table of no more rows may well be a summary of another
# Every file is checked for a further header, so that check looks at few columns and few rows.
_CHECKED_COLUMNS = 3
_CHECKED_ROWS = 1000


class _Candidate(NamedTuple):
    """A row of names, which is a header if the next row suits it."""

    record: Record
    stands_apart: bool  # it follows a gap, or a row of another width


def may_have_sections(frame: pl.DataFrame, dialect: Dialect) -> bool:
    """Return whether the titles look like a table, or a row looks like another header."""
    for title, below in pairwise(dialect.titles):
        if len(title.cells) == len(below.cells) > 2 and _could_be_header(title.cells):
            return True
    if frame.is_empty() or any(dtype != pl.String for dtype in frame.dtypes):
        return False
    value_columns = [name for name, cell in frame.row(0, named=True).items() if is_value(cell or "")]
    if not value_columns:
        return False
    for name in value_columns[:_CHECKED_COLUMNS]:
        frame = frame.filter(pl.col(name).str.contains(r"^\W*\pL"))  # a word in place of a value
    rows = frame.head(_CHECKED_ROWS).iter_rows()
    return any(_could_be_header([cell or "" for cell in row]) for row in rows)


def read_sections(
    text: str, dialect: Dialect, limits: Limits, read_section: SectionReader, *, cut: bool
) -> Table | None:
    """Return the largest table stacked with those that share its columns, or None if there is only one."""
    headers = list(islice(_find_headers(text, dialect, cut=cut), MAX_TABLES + 1))
    if len(headers) > MAX_TABLES and _mostly_vary(headers):
        raise in_csv.too_many_tables(limit=MAX_TABLES, line=headers[-1].line)
    header_lines = [header.line for header in headers]
    starts = list(header_lines)
    if header_lines and dialect.header is None and dialect.first_line < header_lines[0]:
        starts.insert(0, dialect.first_line)  # the first table has no header
    if not 1 < len(starts) <= MAX_TABLES:
        return None
    lines = io.StringIO(text, newline="").readlines()
    sections = {
        start: "".join(lines[start - 1 : end - 1]) for start, end in pairwise([*starts, len(lines) + 1])
    }
    tables = {}
    for start in pooled_by(sections, lambda start: [_first_cells(sections[start], dialect)]):
        tables[start] = read_section(sections[start], start - 1, start >= header_lines[0])
    largest = max(tables.values(), key=lambda table: table.frame.height * table.frame.width)
    kept = {line: table for line, table in tables.items() if _belongs_with(table, largest)}
    frame = _stacked([table.frame for table in kept.values()], limits)
    warnings = _first_of_each_code(list(kept.values())) + _section_warnings(lines, tables, list(kept))
    return replace(largest, frame=frame, warnings=warnings)


def _mostly_vary(headers: list[Record]) -> bool:
    """Return whether they open related tables, and are neither one header on each page nor rows of words."""
    changes = 0
    for above, below in pairwise(_trimmed(header.cells) for header in headers):
        if above != below and _shared_names(below, above) - {""}:
            changes += 1
    return 2 * changes > len(headers)


def _first_cells(section: str, dialect: Dialect) -> pl.Series:
    records = sample_records(section, dialect.delimiter, dialect.padded)
    cells = dict.fromkeys(chain.from_iterable(record.cells for record in records))
    return pl.Series(list(cells), dtype=pl.String)


def _stacked(frames: list[pl.DataFrame], limits: Limits) -> pl.DataFrame:
    """Return the frames one below another, or refuse them if that would be almost all gaps."""
    width = len(set(chain.from_iterable(frame.columns for frame in frames)))
    check_width(width, limits)
    cells = sum(frame.height * frame.width for frame in frames)
    gaps = width * sum(frame.height for frame in frames) - cells
    if gaps > max(MAX_GAPS, MAX_GAPS_PER_CELL * cells):
        raise in_csv.tables_too_unlike(count=len(frames), width=width, gaps=gaps)
    if len(frames) <= _STACKED_AT_ONCE:
        return stack_frames(frames, limits)
    runs = [frames[start : start + _STACKED_AT_ONCE] for start in range(0, len(frames), _STACKED_AT_ONCE)]
    return stack_frames([stack_frames(run, limits).rechunk() for run in runs], limits).rechunk()


def _could_be_header(cells: list[str]) -> bool:
    """Return whether most cells are distinct words, and none is a value."""
    if any(map(is_value, cells)):
        return False
    names = [cell.strip() for cell in cells if cell.strip().lower() not in MISSING]
    is_unique = len(set(names)) == len(names)
    return is_unique and len(names) > max(1, len(cells) / 2)


def _find_headers(text: str, dialect: Dialect, *, cut: bool) -> Iterator[Record]:
    """Yield the rows of names that open a table. A mere repeat of the last header opens none."""
    names: list[str] = []  # of the last header
    candidate: _Candidate | None = None
    last_data_row: list[str] = []
    last_width = 0
    after_gap = True  # a blank line or a title
    after_title = False
    for record in read_records(text, dialect.delimiter, dialect.padded, strict=not cut):
        cells = record.cells
        if is_comment(cells):
            cells = [cells[0].lstrip("# "), *cells[1:]]
            if not _could_be_header(cells) or (names and not _shared_names(cells, names)):
                continue
        filled = count_filled(cells)
        if filled < 2:
            after_gap = True
            after_title = after_title or filled == 1
            continue
        if candidate is not None:
            header = candidate.record.cells
            is_data = bool(names) and _is_odd_data_row(last_data_row, header, cells, names)
            if not is_data and (header == dialect.header or _opens_table(candidate, cells, names)):
                yield candidate.record
                names = _trimmed(header)
        if _could_be_header(cells) and (after_title or _trimmed(cells) != names):
            candidate = _Candidate(Record(record.line, cells), after_gap or len(cells) != last_width)
        else:
            candidate = None
            last_data_row = cells
        last_width = len(cells)
        after_gap = False
        after_title = False


def _is_odd_data_row(above: list[str], cells: list[str], below: list[str], names: list[str]) -> bool:
    """Return whether a row of words is data after all: it nearly fits the like rows around it."""
    if len(cells) != len(above) or len(cells) <= 2 or _shared_names(cells, names):
        return False
    holds_value = list(map(is_value, above))
    if holds_value != list(map(is_value, below)):
        return False
    odd_words = {cell.strip().lower() for cell, wanted in zip(cells, holds_value, strict=True) if wanted}
    return len(odd_words.difference(MISSING)) <= 1


def _opens_table(candidate: _Candidate, below: list[str], last_names: list[str]) -> bool:
    """Return whether the candidate is the header of the row below it."""
    cells = candidate.record.cells
    if len(below) < count_filled(cells):
        return False
    if len(below) > len(cells) + 1 and not candidate.stands_apart:
        return False
    shared = len(_shared_names(cells, last_names) - {""})
    if shared > max(1, len(cells) / 2):
        return True
    return (candidate.stands_apart or shared > 0) and any(map(is_value, below))


def _shared_names(cells: list[str], names: list[str]) -> set[str]:
    return set(names) & set(_trimmed(cells))


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.strip(NAME_PADDING) for cell in cells]


def _belongs_with(table: Table, largest: Table) -> bool:
    shared = len(set(table.frame.columns) & set(largest.frame.columns))
    return 2 * shared > largest.frame.width or (shared > 1 and table.frame.height > _SUMMARY_ROWS)


def _first_of_each_code(tables: list[Table]) -> list[Problem]:
    """Return the tables' first warning of each code, except that of blank rows, which separate them."""
    first: dict[str, Problem] = {}
    for table in tables:
        for warning in table.warnings:
            if warning.code != "blank_rows":
                first.setdefault(warning.code, warning)
    return list(first.values())


def _section_warnings(lines: list[str], tables: dict[int, Table], kept: list[int]) -> list[Problem]:
    """Return the warnings about what was stacked and skipped. Each table is known by its first line."""
    warnings = []
    titles = [line for line in lines[: min(tables) - 1] if line.strip()]
    if titles:
        warnings.append(in_csv.titles_skipped(count=len(titles)))
    if len(kept) > 1:
        warnings.append(in_csv.stacked_tables(count=len(kept), line=kept[1]))
    skipped = [line for line in tables if line not in kept]
    if skipped:
        rows = sum(tables[line].frame.height for line in skipped)
        first = lines[skipped[0] - 1].strip()[:QUOTED_LENGTH]
        warnings.append(in_csv.skipped_tables(count=len(skipped), rows=rows, line=skipped[0], first=first))
    return warnings
