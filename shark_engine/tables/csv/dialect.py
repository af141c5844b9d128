"""The layout of delimited text, detected from its first lines."""

from dataclasses import dataclass
from typing import NamedTuple

from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.csv.delimiters import detect_delimiter
from shark_engine.tables.csv.short_headers import count_unnamed_columns, has_row_names
from shark_engine.tables.csv.titles import count_titles, uncommented
from shark_engine.tables.csv.tokenizer import Record, is_comment, sample_records, usual_width
from shark_engine.tables.csv.two_headers import joined_header
from shark_engine.tables.headers import check_width, decide_header, is_units, name_columns
from shark_engine.tables.options import ReadOptions


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    padded: bool  # spaces after a delimiter are not part of the cell
    names: list[str]
    header: list[str] | None  # as it was written
    titles: list[Record]  # what stands above the data, other than the header
    first_line: int  # of the data
    warnings: list[Problem]
    upper_header: list[str] | None = None  # the first row of a header of two


class _Sample(NamedTuple):
    """The first records of a text, and how they were split."""

    records: list[Record]
    delimiter: str
    padded: bool
    begins_with_quote: bool


def is_padded(text: str, delimiter: str) -> bool:
    """Return whether the spaces after a delimiter are not part of the cell."""
    return delimiter == " " or f'{delimiter} "' in text


def detect_dialect(text: str, options: ReadOptions, limits: Limits, padded: bool | None = None) -> Dialect:
    delimiter = options.delimiter or detect_delimiter(text, options)
    if padded is None:
        padded = is_padded(text, delimiter)
    sample = _take_sample(text, delimiter, padded)
    if not sample.records:
        raise in_csv.empty_delimited_file()
    width, _ = usual_width(sample.records)
    check_width(width, limits)
    title_count = count_titles(sample.records, options)
    # The upper row of a header of two may have so many gaps that it was counted as the last title.
    for start in range(max(0, title_count - 1), title_count + 1):
        dialect = _from_two_rows(sample, start, options, limits)
        if dialect is not None:
            return dialect
    return _from_first_row(sample, title_count, options, limits)


def section_dialect(
    text: str, file_dialect: Dialect, options: ReadOptions, limits: Limits, *, has_header: bool
) -> Dialect:
    """Return the dialect of one table among several, whose text starts with its first row."""
    sample = _take_sample(text, file_dialect.delimiter, file_dialect.padded)
    if has_header:
        options = options.model_copy(update={"header": True})
    return _from_two_rows(sample, 0, options, limits) or _from_first_row(sample, 0, options, limits)


def _take_sample(text: str, delimiter: str, padded: bool) -> _Sample:
    return _Sample(sample_records(text, delimiter, padded), delimiter, padded, text.startswith('"'))


def _from_two_rows(sample: _Sample, start: int, options: ReadOptions, limits: Limits) -> Dialect | None:
    """Return the dialect of a table with a header of two rows at `start`, or None if it has none."""
    titles = sample.records[:start]
    rows = sample.records[start:]
    if options.header is False or len(rows) < 3 or sample.delimiter == " ":
        return None
    upper, lower = rows[:2]
    if is_comment(upper.cells) or lower.line != upper.last_line + 1:
        return None
    joined = joined_header([row.cells for row in rows])
    if joined is None:
        return None
    header, height = joined
    check_width(len(header), limits)
    names, warnings = name_columns(header, len(header), options)
    if header == [cell.strip() for cell in lower.cells]:
        titles.append(upper)
    return Dialect(
        delimiter=sample.delimiter,
        padded=sample.padded,
        names=names,
        header=lower.cells,
        titles=titles,
        first_line=rows[height - 1].last_line + 1,
        warnings=warnings,
        upper_header=upper.cells,
    )


def _from_first_row(sample: _Sample, start: int, options: ReadOptions, limits: Limits) -> Dialect:
    """Return the dialect of a table that begins at `start`, with a header of one row or with data."""
    titles = sample.records[:start]
    first = sample.records[start]
    below = sample.records[start + 1 :]
    body = [row.cells for row in below]
    cells = first.cells
    if is_comment(cells) and body and not is_comment(body[0]):
        cells = uncommented(cells, len(body[0]))
    if sample.begins_with_quote and has_row_names(cells, body):
        cells = ["", *cells]  # R quotes its header and leaves the row names out of it
    has_header, warnings = decide_header([cells, *body], options)
    width = len(cells)
    first_line = first.line
    if has_header:
        first_line = first.last_line + 1
        unnamed = count_unnamed_columns(cells, body)
        if unnamed:
            warnings.append(in_csv.rows_wider_than_header(count=unnamed))
            width += unnamed
        if len(body) > 2 and is_units(body[0], body[1:]):
            titles.append(below[0])
            first_line = below[1].line
    check_width(width, limits)
    names, name_warnings = name_columns(cells if has_header else [], width, options)
    return Dialect(
        delimiter=sample.delimiter,
        padded=sample.padded,
        names=names,
        header=first.cells if has_header else None,
        titles=titles,
        first_line=first_line,
        warnings=warnings + name_warnings,
    )
