"""A table keeps its cells as they were sent. This gives the values that a model takes them for."""

from dataclasses import replace

import polars as pl

from shark_engine.tables.gaps import on_present
from shark_engine.tables.table import Meaning, Table
from shark_engine.tables.typing import cells

#: A cell of a column of numbers that is shown as a number. A longer one would lose digits as a float.
PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+]?[0-9]+)?$"


def with_meanings(table: Table) -> Table:
    """Return the table with numbers or booleans in each column of text that stands for them."""
    meant = [
        _values(table.frame[name], meaning)
        for name, meaning in table.meanings.items()
        if name in table.frame and table.frame[name].dtype == pl.String
    ]
    return replace(table, frame=table.frame.with_columns(meant), meanings={}) if meant else table


def without_markers(column: pl.Series) -> pl.Series:
    """Return text without its padding, and null for a marker such as `n/a`. Other types stay the same."""
    return on_present(column, cells.trimmed) if column.dtype == pl.String else column


def _values(text: pl.Series, meaning: Meaning) -> pl.Series:
    return on_present(text, cells.to_booleans if meaning == "boolean" else _numbers)


def _numbers(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars()
    reals = text.cast(pl.Float64, strict=False)
    wholes = text.cast(pl.Int64, strict=False)
    return wholes if wholes.count() == reals.count() else reals
