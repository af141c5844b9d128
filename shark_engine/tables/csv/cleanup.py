"""What is parsed with a table but is no data: remarks, blank rows, repeated headers and unused columns."""

from functools import reduce
from operator import or_

import polars as pl

from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.problem import Problem
from shark_engine.tables.csv.dialect import Dialect
from shark_engine.tables.csv.ragged import MAX_FOOTER_LINES
from shark_engine.tables.csv.tokenizer import count_filled
from shark_engine.tables.headers import is_value
from shark_engine.tables.typing.cells import looks_numeric
from shark_engine.tables.typing.cellwise import cellwise
from shark_engine.tables.typing.shortcuts import has_value, is_among, true_rows

#: What may surround a name in a header that is repeated, as where files were joined.
NAME_PADDING = '\ufeff" \t'


def clean_frame(
    frame: pl.DataFrame,
    dialect: Dialect,
    warnings: list[Problem],
    *,
    rows_below: bool,
    omitted_blanks: int = 0,
) -> pl.DataFrame:
    """Return the frame with only its data, and add to `warnings` what was dropped."""
    frame = _drop_padded_remarks(frame, dialect.header, warnings, rows_below=rows_below)
    frame = _drop_blank_rows(frame, omitted_blanks, warnings)
    frame = _drop_repeated_headers(frame, dialect.header, warnings)
    frame = _drop_repeated_headers(frame, dialect.upper_header, [])  # counted with its lower row
    return _drop_unused_columns(frame, dialect)


def find_blank_rows(frame: pl.DataFrame) -> pl.Series:
    """Return the numbers of the blank rows. In most tables, only the first column needs to be read."""
    rows = true_rows(_is_blank(frame.to_series()))
    for index in range(1, frame.width):
        if rows.is_empty():
            break
        rows = rows.filter(_is_blank(frame.to_series(index)[rows]))
    return rows


def is_null_after_first_column(frame: pl.DataFrame) -> pl.Series:
    """Return for each row whether it has no cell but, perhaps, its first."""
    return ~reduce(or_, map(has_value, frame.get_columns()[1:]))


@cellwise
def _is_blank(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.strip_chars().fill_null("") == ""
    return cells.is_null()


def _drop_rows(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Return the frame without the ascending `rows`. If they are its last, nothing is copied."""
    if rows[0] == frame.height - len(rows):
        return frame.head(rows[0])
    is_kept = pl.repeat(True, frame.height, eager=True).scatter(rows, False)
    return frame.filter(is_kept)


def _drop_padded_remarks(
    frame: pl.DataFrame, header: list[str] | None, warnings: list[Problem], *, rows_below: bool
) -> pl.DataFrame:
    """Return the frame without lone first cells that end the file or stand above a repeat of the header.

    A spreadsheet saves such remarks with delimiters after them, so that they are as wide as the rows.
    """
    if frame.width < 3 or frame.height < 4:
        return frame
    first_column = frame.to_series()
    if first_column.dtype != pl.String or not frame.to_series(1).has_nulls():
        return frame
    rest_is_null = is_null_after_first_column(frame)
    is_lone = rest_is_null & has_value(first_column)
    if not is_lone.any() or rest_is_null.all():
        return frame
    rows = [] if rows_below else _closing_remarks(first_column, (~rest_is_null).arg_true())
    if header:
        is_above_header = first_column.shift(-1) == header[0]
        rows += (is_lone & is_above_header).arg_true().to_list()
    if not rows:
        return frame
    first = first_column[min(rows)]
    warnings.append(in_csv.remarks_skipped(count=len(rows), first=first[:QUOTED_LENGTH]))
    return _drop_rows(frame, pl.Series(sorted(set(rows))))


def _closing_remarks(first_column: pl.Series, data_rows: pl.Series) -> list[int]:
    """Return the rows of words below the last of the `data_rows`, which are those with further cells."""
    last_rows = range(data_rows[-1] + 1, len(first_column))
    if not 0 < len(last_rows) <= MAX_FOOTER_LINES:
        return []
    # In a column of words, another word may be a row, unless a blank row sets it apart.
    holds_values = is_value(first_column[data_rows[0]] or "")
    if not holds_values and first_column[last_rows[0]] is not None:
        return []
    return [row for row in last_rows if first_column[row] is not None and not is_value(first_column[row])]


def _drop_blank_rows(frame: pl.DataFrame, omitted: int, warnings: list[Problem]) -> pl.DataFrame:
    rows = find_blank_rows(frame)
    if rows.is_empty():
        return frame
    warnings.append(in_csv.blank_rows(count=len(rows) + omitted))
    return _drop_rows(frame, rows)


def _drop_repeated_headers(
    frame: pl.DataFrame, header: list[str] | None, warnings: list[Problem]
) -> pl.DataFrame:
    """Return the frame without repeats of the header. Refuse one that has the names in another order."""
    if header is None or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    names = [name.strip(NAME_PADDING) for name in header]
    # Only rows that end and begin with a name are worth comparing cell by cell.
    candidates = true_rows(_is_among(frame.to_series(-1), names))
    if candidates.is_empty():
        return frame
    candidates = candidates.filter(_is_among(frame.to_series()[candidates], names))
    repeats = []
    for row, cells in zip(candidates, frame[candidates].iter_rows(), strict=True):
        trimmed = [(cell or "").strip(NAME_PADDING) for cell in cells]
        if trimmed == names:
            repeats.append(row)
        elif sorted(trimmed) == sorted(names) and not any(map(looks_numeric, names)):
            raise in_csv.header_reordered(row=row)
    if not repeats:
        return frame
    warnings.append(in_csv.repeated_header(count=len(repeats)))
    return _drop_rows(frame, pl.Series(repeats))


def _is_among(cells: pl.Series, names: list[str]) -> pl.Series:
    return is_among(_as_names(cells), names)


@cellwise
def _as_names(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(NAME_PADDING).fill_null("")


def _drop_unused_columns(frame: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    """Return the frame without the nameless, empty columns that delimiters at the lines' ends make."""
    if not dialect.header:
        return frame
    width = frame.width
    while width > 1:
        last = width - 1
        is_named = dialect.names[last] != f"column_{width}" or count_filled(dialect.header[last:width]) > 0
        if is_named or frame.to_series(last).count():
            break
        width -= 1
    return frame if width == frame.width else frame[:, :width]
