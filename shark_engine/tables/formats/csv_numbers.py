"""Which columns of a large delimited file can be parsed straight into numbers, with no cell lost."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from shark_engine.tables.headers import names_an_id
from shark_engine.tables.numerals import PADDED, may_be_codes

_SCAN_BYTES = 2**23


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
    border = rf"[\r\n{re.escape(delimiter)}]"
    with path.open("rb") as file:
        while piece := file.read(_SCAN_BYTES) + file.readline():
            text = pl.Series([f"\n{piece.decode('latin-1')}\n"])
            if text.str.contains(rf'{border}"?({PADDED})"?{border}').item():
                return True
    return False
