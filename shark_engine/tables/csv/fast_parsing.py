"""Regular delimited text, parsed by Polars as it is. Each function gives None for text that needs tidying."""

import codecs
import io
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import polars as pl

from shark_engine.tables.csv.cleanup import find_blank_rows
from shark_engine.tables.csv.dialect import Dialect
from shark_engine.tables.csv.direct_numbers import NumericColumns, numeric_columns, without_late_codes
from shark_engine.tables.io.compression import ZLIB_LOOKALIKES
from shark_engine.tables.io.source import HEAD_BYTES
from shark_engine.tables.options import ReadOptions

_SAMPLE_CHARACTERS = HEAD_BYTES // 4  # in which columns of numbers are recognised
_MAX_EXACT_INTEGER = 2**53  # from here on, a float may be another whole number than was written
_FEW_CELLS = 100_000  # cost little, even if they are only padding
_MAX_CELLS_PER_DELIMITER = 4  # a blank line after every row makes two
# These are Polars' only way to say that the text is irregular.
_POLARS_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def parse_text(text: str, dialect: Dialect) -> pl.DataFrame | None:
    """Return the rows as text, or None if they are irregular."""
    if _is_mostly_padding(text, dialect):
        return None
    return _parse(text.encode(errors="replace"), dialect, {})


def parse_file(
    path: Path, opening: str, dialect: Dialect, options: ReadOptions, keep_text: Collection[str]
) -> pl.DataFrame | None:
    """Return the rows of a large file, or None if they are irregular.

    Columns of plain numbers are parsed as numbers at once, which saves holding them as text.
    """
    if _is_mostly_padding(opening, dialect):
        return None
    if options.decimal == ",":
        return _parse(path, dialect, {})
    numeric = _numeric_in_opening(opening, dialect, keep_text)
    return _parse(path, dialect, without_late_codes(numeric, path, dialect.delimiter))


def _is_mostly_padding(text: str, dialect: Dialect) -> bool:
    """Return whether Polars, which pads each blank or short line, would make far more cells than it has."""
    cells = text.count("\n") * (len(dialect.names) - 1)
    return cells > _FEW_CELLS and cells > _MAX_CELLS_PER_DELIMITER * text.count(dialect.delimiter)


def _numeric_in_opening(opening: str, dialect: Dialect, keep_text: Collection[str]) -> NumericColumns:
    line_end = opening.find("\n", _SAMPLE_CHARACTERS)
    text = opening if line_end < 0 else opening[: line_end + 1]
    sample = _read_csv(text.encode(), dialect, ())
    if sample is None:  # the whole may still be regular, if the sample ends within a quoted cell
        return {}
    return numeric_columns(sample, keep_text)


def _parse(data: Path | bytes, dialect: Dialect, numeric: NumericColumns) -> pl.DataFrame | None:
    """Return the rows, or None if they are irregular.

    The `numeric` columns are a guess from the first rows. Where a later cell would be lost as a number, the
    data is parsed again with that column as text.
    """
    frame = _read_csv(data, dialect, numeric)
    if frame is None:
        confirmed = _numeric_throughout(data, dialect, numeric)
        if confirmed == numeric:  # so the fault is in the rows, and not in a number
            return None
        return _parse(data, dialect, confirmed)
    whole_columns = [frame[name] for name, is_whole in numeric.items() if is_whole]
    rounded = {column.name for column in whole_columns if (column.abs() >= _MAX_EXACT_INTEGER).any()}
    if rounded:
        exact = {name: is_whole for name, is_whole in numeric.items() if name not in rounded}
        return _parse(data, dialect, exact)
    if _has_line_end_in_cell(frame, data) or _has_short_rows(frame, data, dialect):
        return None
    return _with_integers(frame, whole_columns) if whole_columns else frame


def _read_csv(
    data: Path | bytes, dialect: Dialect, numeric: Collection[str], *, ignore_errors: bool = False
) -> pl.DataFrame | None:
    """Return the rows as Polars reads them, or None if it refuses them."""
    dtypes = [pl.Float64 if name in numeric else pl.String for name in dialect.names]
    try:
        frame = pl.read_csv(
            _marked_as_text(data),
            has_header=False,
            separator=dialect.delimiter,
            skip_lines=dialect.first_line - 1,
            schema={f"c{index}": dtype for index, dtype in enumerate(dtypes)},
            ignore_errors=ignore_errors,
            glob=False,
        )
    except _POLARS_FAULTS:
        return None
    frame.columns = dialect.names
    return frame


def _marked_as_text(data: Path | bytes) -> Path | bytes:
    """Return the data, behind a byte order mark if Polars would otherwise try to decompress it."""
    with _open(data) as file:
        start = file.read(2)
        if start not in ZLIB_LOOKALIKES:
            return data
        return codecs.BOM_UTF8 + start + file.read()


def _open(data: Path | bytes) -> BinaryIO:
    return data.open("rb") if isinstance(data, Path) else io.BytesIO(data)


def _numeric_throughout(data: Path | bytes, dialect: Dialect, numeric: NumericColumns) -> NumericColumns:
    """Return the columns that have a number in every row. With errors ignored, any other cell is null."""
    if not numeric:
        return numeric
    frame = _read_csv(data, dialect, numeric, ignore_errors=True)
    if frame is None:
        return numeric
    return {name: is_whole for name, is_whole in numeric.items() if not frame[name].has_nulls()}


def _with_integers(frame: pl.DataFrame, candidates: list[pl.Series]) -> pl.DataFrame:
    """Return the frame with those of the candidates as integers that have no fraction in any row."""
    integer_columns = []
    for column in candidates:
        integers = column.cast(pl.Int64, wrap_numerical=True)
        if integers.eq_missing(column).all():
            integer_columns.append(integers)
    return frame.with_columns(integer_columns)


def _has_plain_cells(data: Path | bytes) -> bool:
    """Return whether the data is at hand, and shows that no cell can hold a delimiter or a line end."""
    return isinstance(data, bytes) and b'"' not in data and data.count(b"\r") == data.count(b"\r\n")


def _has_line_end_in_cell(frame: pl.DataFrame, data: Path | bytes) -> bool:
    """Return whether a cell spans lines. It may be whole rows after a stray quote, which Polars allows."""
    if _has_plain_cells(data):
        return False
    spans_lines = frame.select(pl.col(pl.String).str.contains("[\r\n]").any())
    return any(column[0] for column in spans_lines)


def _has_short_rows(frame: pl.DataFrame, data: Path | bytes, dialect: Dialect) -> bool:
    """Return whether a row lacks cells. Polars pads it with nulls, so only a count of delimiters tells."""
    if frame.width == 1 or not frame.to_series(-1).has_nulls():
        return False
    between_cells = _count_delimiters(data, dialect)
    if not _has_plain_cells(data):
        in_cells = frame.select(pl.col(pl.String).str.count_matches(dialect.delimiter, literal=True).sum())
        between_cells -= sum(column[0] for column in in_cells)
    per_row = frame.width - 1
    filled_rows = frame.height - len(find_blank_rows(frame))
    # Blank rows either have all their delimiters, or are empty lines.
    return between_cells not in (per_row * frame.height, per_row * filled_rows)


def _count_delimiters(data: Path | bytes, dialect: Dialect) -> int:
    """Return how often the delimiter occurs below the header."""
    delimiter = dialect.delimiter.encode()
    with _open(data) as file:
        for _ in range(dialect.first_line - 1):
            file.readline()
        blocks = iter(lambda: file.read(HEAD_BYTES), b"")
        return sum(block.count(delimiter) for block in blocks)
