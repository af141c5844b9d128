"""A column as the numbers, booleans or categories that a feature needs: the same at fit and at predict."""

import math

import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.columns.vectors import to_vectors
from shark_engine.errors import InputError
from shark_engine.messages import in_columns
from shark_engine.problem import Problem
from shark_engine.tables import ReadOptions
from shark_engine.tables.gaps import on_present
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.amounts import read_numbers, unreadable_cells

#: Characters of a cell that are encoded, or given a template.
LONGEST_TEXT = 4096
#: Items of a list that are encoded.
LONGEST_LIST = 4096


def convert(
    column: pl.Series, use: Use, options: ReadOptions, length: int | None = None
) -> tuple[pl.Series, list[Problem]]:
    """The converted column, and a warning if any of its cells could not be. A vector may have a `length`."""
    if column.dtype == pl.String:
        column = on_present(column, lambda text: cells.without(text, options.markers(text.name)))
    if use == "category":
        return on_present(column, cells.to_levels), []
    if use == "vector":
        return to_vectors(column, length)
    if use == "list":
        return (lists := cells.to_lists(column)), _too_long(lists)
    if use == "text":
        return (text := cells.trimmed(column.cast(pl.String))), _too_long(text)
    if use == "boolean":
        if column.dtype == pl.Boolean:
            return column, []
        text = cells.to_levels(column)
        values = cells.to_booleans(text.replace({"0": "false", "1": "true"}))
    elif column.dtype.is_numeric():
        return column, []
    elif column.dtype == pl.Boolean:
        return column.cast(pl.UInt8), []
    elif column.dtype.is_temporal():
        seconds = column.cast(pl.Int64) / 1e9 if column.dtype == pl.Time else column.dt.epoch("us") / 1e6
        return seconds, []
    else:
        text, values = column, read_numbers(column, options)
    return values, unreadable_cells(text, values)


def _too_long(column: pl.Series) -> list[Problem]:
    if column.dtype == pl.List:
        longest = column.list.eval(pl.element().str.len_chars()).list.max()
        long = (column.list.len() > LONGEST_LIST) | (longest > LONGEST_TEXT)
    else:
        long = column.str.len_chars() > LONGEST_TEXT
    if not (count := int(long.sum())):
        return []
    return [
        in_columns.text_cut(
            column=column.name,
            count=count,
            characters=LONGEST_TEXT,
            items=LONGEST_LIST if column.dtype == pl.List else None,
        )
    ]


def present(column: pl.Series) -> pl.Series:
    """The cells that are neither null, NaN nor infinite. A column with no others is not copied."""
    if not column.dtype.is_float():
        return column.drop_nulls() if column.has_nulls() else column
    # A sum is finite only if every term is, and costs less than a mask.
    if not column.has_nulls() and math.isfinite(column.sum()):
        return column
    return column.filter(column.is_finite())


def require_numbers(before: pl.Series, after: pl.Series) -> None:
    if before.count() and not after.count():
        raise InputError(
            "not_numeric",
            f"Column {before.name!r} is listed in `numeric` but holds no number; it starts with "
            f"{str(before.drop_nulls()[0])[:60]!r}. Take it out of `numeric`.",
            column=before.name,
        )
