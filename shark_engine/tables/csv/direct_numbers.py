"""Which columns of a large delimited file can be parsed straight into numbers, with no cell lost."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.numerals import may_be_codes

_SCAN_BYTES = 2**18  # so that a piece stays in the cache
_MOST_DIGITS = 40
_ZERO, _PLUS, _COMMA = b"0+,"  # line ends, tabs and quotes all come before the comma


def numeric_columns(sample: pl.DataFrame, keep_text: Collection[str]) -> dict[str, bool]:
    """Return the columns that start with ordinary numbers, each with whether those are whole."""
    numeric = {}
    for text in sample:
        if text.cast(pl.Float64, strict=False).null_count() > text.null_count():
            if text.str.contains("^[-+0-9.]*[0-9],[0-9]+$").any():
                return {}  # beside decimal commas, 1.234 may be a thousand
        elif not (text.name in keep_text or names_an_id(text.name) or may_be_codes(text)):
            numeric[text.name] = text.cast(pl.Int64, strict=False).null_count() == text.null_count()
    return numeric


def without_late_codes(numeric: dict[str, bool], path: Path, delimiter: str) -> dict[str, bool]:
    """Return those columns, less the whole ones if any cell of the file is a code such as 007."""
    if any(numeric.values()) and _has_padded_cell(path, delimiter):
        return {name: is_whole for name, is_whole in numeric.items() if not is_whole}
    return numeric


def _has_padded_cell(path: Path, delimiter: str) -> bool:
    with path.open("rb") as file:
        while piece := file.read(_SCAN_BYTES) + file.readline():
            if _is_padded_in(np.frombuffer(b"\n%b\n\n" % piece, np.uint8), ord(delimiter), b"+" in piece):
                return True
    return False


def _is_padded_in(data: NDArray[np.uint8], delimiter: int, has_plus: bool) -> bool:
    """Return whether a whole cell is digits after a zero or a plus. A pattern is ten times slower."""
    before, first, second = data[:-2], data[1:-1], data[2:]
    starts = first == _ZERO
    if has_plus:
        starts |= first == _PLUS
    starts &= before <= _COMMA if delimiter <= _COMMA else (before <= _COMMA) | (before == delimiter)
    starts &= second >= _ZERO
    if not starts.any():
        return False
    borders = [delimiter, *b'\r\n"']
    places = np.flatnonzero(starts)
    places = places[np.isin(before[places], borders) & _is_digit(second[places])] + 2
    for _ in range(_MOST_DIGITS):
        places += 1
        if np.isin(data[places], borders).any():
            return True
        places = places[_is_digit(data[places])]
        if not len(places):
            break
    return False


def _is_digit(data: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (data >= _ZERO) & (data < _ZERO + 10)
