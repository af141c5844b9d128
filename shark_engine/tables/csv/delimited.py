"""CSV and its relatives.

There are two routes from text to a frame. Regular text goes straight to Polars (`fast_parsing`). But Polars
cannot tell a footer or a comment from a broken row, does not name the line of a fault, pads short rows in
silence, and takes neither a bare carriage return nor a run of spaces as a separator. Text that has any of
these goes through Python's `csv` module first (`tidying`), which is too slow to be the only route.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from shark_engine.errors import InputError
from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.csv.cleanup import clean_frame
from shark_engine.tables.csv.delimiters import DELIMITERS
from shark_engine.tables.csv.dialect import Dialect, detect_dialect, section_dialect
from shark_engine.tables.csv.excerpt import Excerpt, has_rows_below
from shark_engine.tables.csv.fast_parsing import parse_file, parse_text
from shark_engine.tables.csv.sections import may_have_sections, read_sections
from shark_engine.tables.csv.tidying import ParsedRows, tidy_and_parse
from shark_engine.tables.csv.totals import drop_totals
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_BARE_CARRIAGE_RETURN = re.compile(r"\r(?!\n|$)")
_IRREGULAR_SPACING = ("  ", "\t", "\n ", " \n", " \r")
_SECOND_TABLE_ERRORS = ("ragged_row", "columns_reordered")  # what a second table causes if read as rows


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    opening = source.opening()
    if not source.complete:
        opening = _whole_lines(opening, limits)
    padded = source.padded if isinstance(source, Excerpt) else None
    dialect = detect_dialect(opening, options, limits, padded)
    # Few files hold several tables and the search for them is slow, so it waits for a sign of one.
    try:
        table = _read_one_table(source, opening, dialect, options, keep_text)
    except InputError as error:
        if error.code not in _SECOND_TABLE_ERRORS:
            raise
        stacked = _read_several_tables(source, opening, dialect, options, limits)
        if stacked is None:
            raise
        return stacked
    if not may_have_sections(table.frame, dialect):
        return table
    stacked = _read_several_tables(source, opening, dialect, options, limits)
    return table if stacked is None else stacked


def _whole_lines(opening: str, limits: Limits) -> str:
    """Return the start of a file without its last line, which may be cut."""
    line_end = "\n" if "\n" in opening else "\r"
    if line_end not in opening:
        check_width(max(map(opening.count, DELIMITERS)), limits)
        raise in_csv.first_line_too_long(characters=len(opening))
    return opening[: opening.rfind(line_end) + 1]


def _read_text(source: Source, opening: str) -> tuple[str, list[Problem]]:
    """Return the text to be parsed, in whole lines, and the warnings about its encoding."""
    text, warnings = source.text()
    if source.sampled:
        return opening, warnings
    return text, warnings


def _read_one_table(
    source: Source, opening: str, dialect: Dialect, options: ReadOptions, keep_text: Collection[str]
) -> Table:
    looks_regular = _looks_regular(opening, dialect)
    from_disk = source.readable_from_disk
    if looks_regular and from_disk:
        frame = parse_file(source.path, opening, dialect, options, keep_text)
        if frame is not None:
            return _as_table(ParsedRows(frame, [], []), dialect, options, source)
    text, warnings = _read_text(source, opening)
    if looks_regular and not from_disk:
        frame = parse_text(text, dialect)
        if frame is not None:
            return _as_table(ParsedRows(frame, [], warnings), dialect, options, source)
    rows = tidy_and_parse(text, dialect, cut=source.sampled, rows_below=has_rows_below(source))
    return _as_table(rows._replace(warnings=warnings + rows.warnings), dialect, options, source)


def _looks_regular(opening: str, dialect: Dialect) -> bool:
    """Return whether Polars knows the line ends and the spacing that the file begins with."""
    if _BARE_CARRIAGE_RETURN.search(opening):
        return False
    if not dialect.padded:
        return True
    if dialect.delimiter != " " or opening.startswith(" "):
        return False
    return not any(gap in opening for gap in _IRREGULAR_SPACING)


def _read_several_tables(
    source: Source, opening: str, file_dialect: Dialect, options: ReadOptions, limits: Limits
) -> Table | None:
    """Return the file's tables as one, or None if it does not hold several."""
    if options.header is False or options.column_names:
        return None

    def read_section(text: str, lines_above: int, has_header: bool) -> Table:
        dialect = section_dialect(text, file_dialect, options, limits, has_header=has_header)
        if not dialect.padded and not _BARE_CARRIAGE_RETURN.search(text):
            frame = parse_text(text, dialect)
            if frame is not None:
                return _as_table(ParsedRows(frame, [], []), dialect, options, source)
        rows = tidy_and_parse(text, dialect, cut=source.sampled, lines_above=lines_above)
        return _as_table(rows, dialect, options, source)

    text, warnings = _read_text(source, opening)
    table = read_sections(text, file_dialect, limits, read_section, cut=source.sampled)
    if table is None:
        return None
    return replace(table, warnings=warnings + table.warnings)


def _as_table(rows: ParsedRows, dialect: Dialect, options: ReadOptions, source: Source) -> Table:
    """Return the table without the rows that are no data, and with a warning for each kind of them."""
    warnings = dialect.warnings + rows.warnings
    rows_below = has_rows_below(source)
    frame = clean_frame(
        rows.frame, dialect, warnings, rows_below=rows_below, omitted_blanks=rows.omitted_blanks
    )
    detected = {"delimiter": dialect.delimiter, "header": dialect.header is not None}
    options = options.model_copy(update=detected)
    if not source.piece:
        frame = drop_totals(frame, options, warnings, rows_below=source.sampled)
    notes = dialect.titles + rows.notes
    if notes:
        first = dialect.delimiter.join(notes[0].cells)
        warnings.append(
            in_csv.notes_skipped(count=len(notes), line=notes[0].line, first=first[:QUOTED_LENGTH])
        )
    return Table(frame, "csv", options, warnings)
