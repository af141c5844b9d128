"""A table keeps its cells as they were sent. This gives the values that a model takes them for."""

from dataclasses import replace

import polars as pl

from shark_engine.tables.gaps import on_present
from shark_engine.tables.table import Table
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import SHORT, pooled, stripped
from shark_engine.tables.typing.shortcuts import drop_nulls

#: A cell of a column of numbers that is shown as a number. A longer one would lose digits as a float.
PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+]?[0-9]+)?$"


def with_meanings(table: Table) -> Table:
    """Return the table with numbers or booleans in each column of text that stands for them."""
    converted = []
    for column in pooled(table.frame[name] for name in table.meanings if name in table.frame):
        if column.dtype == pl.String:
            convert = cells.to_booleans if table.meanings[column.name] == "boolean" else _to_plain_numbers
            converted.append(on_present(column, convert))
    if not converted:
        return table
    return replace(table, frame=table.frame.with_columns(converted), meanings={})


def without_markers(column: pl.Series) -> pl.Series:
    """Return text without its padding, and null for a marker such as `n/a`. Other types stay the same."""
    if column.dtype != pl.String:
        return column
    if column.count() <= SHORT < len(column):  # its few cells are looked at sooner than its gaps
        present = drop_nulls(column)
        if cells.trimmed(present).equals(present):
            return column
    return on_present(column, cells.trimmed)


def _to_plain_numbers(text: pl.Series) -> pl.Series:
    """Return integers if every number is one, or else floats."""
    text = stripped(text)
    floats = text.cast(pl.Float64, strict=False)
    integers = text.cast(pl.Int64, strict=False)
    return integers if integers.count() == floats.count() else floats
