"""Which columns of a large delimited file can be parsed straight into numbers, with no cell lost."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.tables.typing.cellwise import contains, pooled
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.numeric_codes import may_be_codes

#: By the name of each column of numbers, whether they are whole.
NumericColumns = dict[str, bool]

_BLOCK_BYTES = 2**18  # so that a block stays in the processor's cache
_MAX_CODE_DIGITS = 40  # each further digit costs a pass over the candidates
_DECIMAL_COMMA_NUMBER = "^[-+0-9.]*[0-9],[0-9]+$"
_ZERO = ord("0")
_NINE = ord("9")
_PLUS = ord("+")
_COMMA = ord(",")


def numeric_columns(sample: pl.DataFrame, keep_text: Collection[str]) -> NumericColumns:
    """Return the columns that start with ordinary numbers."""
    numeric = {}
    kept = set(keep_text)
    for column in pooled(sample):
        if not _casts_to(column, pl.Float64):
            if contains(column, _DECIMAL_COMMA_NUMBER).any():
                return {}  # beside decimal commas, 1.234 may be a thousand
        elif not (column.name in kept or names_an_id(column.name) or may_be_codes(column)):
            numeric[column.name] = _casts_to(column, pl.Int64)
    return numeric


def without_late_codes(numeric: NumericColumns, path: Path, delimiter: str) -> NumericColumns:
    """Return those columns, less the whole ones if any cell of the file is a code such as 007."""
    if any(numeric.values()) and _file_has_code(path, delimiter):
        return {name: is_whole for name, is_whole in numeric.items() if not is_whole}
    return numeric


def _casts_to(column: pl.Series, dtype: type[pl.DataType]) -> bool:
    return column.cast(dtype, strict=False).null_count() == column.null_count()


def _file_has_code(path: Path, delimiter: str) -> bool:
    with path.open("rb") as file:
        while True:
            lines = file.read(_BLOCK_BYTES) + file.readline()
            if not lines:
                return False
            if _has_code(lines, ord(delimiter)):
                return True


def _has_code(lines: bytes, delimiter: int) -> bool:
    """Return whether a whole cell is digits after a zero or a plus. A pattern is ten times slower."""
    data = np.frombuffer(b"\n%b\n\n" % lines, np.uint8)
    before = data[:-2]
    first = data[1:-1]
    second = data[2:]
    # A rough test of every byte comes first. Line ends, tabs and quotes all sort before the comma.
    may_start = first == _ZERO
    if b"+" in lines:
        may_start |= first == _PLUS
    if delimiter <= _COMMA:
        may_start &= before <= _COMMA
    else:
        may_start &= (before <= _COMMA) | (before == delimiter)
    may_start &= second >= _ZERO
    if not may_start.any():
        return False
    borders = [delimiter, *b'\r\n"']
    starts = np.flatnonzero(may_start)
    starts = starts[np.isin(before[starts], borders) & _is_digit(second[starts])]
    # Follow each run of digits from its second character, to see whether it ends with its cell.
    positions = starts + 2
    for _ in range(_MAX_CODE_DIGITS):
        positions += 1
        if np.isin(data[positions], borders).any():
            return True
        positions = positions[_is_digit(data[positions])]
        if not len(positions):
            break
    return False


def _is_digit(data: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (data >= _ZERO) & (data <= _NINE)
