"""A column as the numbers, booleans or categories that a feature needs: the same at fit and at predict."""

import math

import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.columns.vectors import to_vectors
from shark_engine.messages import in_columns
from shark_engine.problem import Problem
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.gaps import on_present
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import character_lengths
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.tables.typing.number_parsing import read_numbers, unreadable_cells
from shark_engine.tables.typing.shortcuts import drop_nulls

#: Characters of a cell that are encoded, or given a template.
LONGEST_TEXT = 4096
#: Items of a list that are encoded.
LONGEST_LIST = 4096


def convert(
    column: pl.Series, use: Use, options: ReadOptions, length: int | None = None
) -> tuple[pl.Series, list[Problem]]:
    """Return the column converted for its use, and a warning about any cells that could not be.

    `length` is the one that vectors must have.
    """
    if column.dtype == pl.String:
        column = on_present(column, lambda text: cells.with_markers_as_null(text, options.markers(text.name)))
    if use == "category":
        return on_present(column, cells.to_levels), []
    if use == "vector":
        return to_vectors(column, length)
    if use == "list":
        lists = cells.to_lists(column)
        return lists, _warn_if_too_long(lists)
    if use == "text":
        text = cells.trimmed(column.cast(pl.String))
        return text, _warn_if_too_long(text)
    if use == "boolean":
        return _to_booleans(column)
    return _to_numbers(column, options)


def _to_booleans(column: pl.Series) -> tuple[pl.Series, list[Problem]]:
    if column.dtype == pl.Boolean:
        return column, []
    text = cells.to_levels(column)
    booleans = cells.to_booleans(text.replace({"0": "false", "1": "true"}))
    return booleans, unreadable_cells(text, booleans)


def _to_numbers(column: pl.Series, options: ReadOptions) -> tuple[pl.Series, list[Problem]]:
    """Return the cells as numbers. A time becomes seconds since 1970, or since midnight if it has no date."""
    if column.dtype.is_numeric():
        return column, []
    if column.dtype == pl.Boolean:
        return column.cast(pl.UInt8), []
    if column.dtype == pl.Time:
        return column.cast(pl.Int64) / 1e9, []
    if column.dtype.is_temporal():
        return column.dt.epoch("us") / 1e6, []
    numbers = read_numbers(column, options)
    return numbers, unreadable_cells(column, numbers)


def _warn_if_too_long(column: pl.Series) -> list[Problem]:
    if column.dtype == pl.List:
        longest_item = column.list.eval(pl.element().str.len_chars()).list.max()
        too_long = (column.list.len() > LONGEST_LIST) | (longest_item > LONGEST_TEXT)
        max_items = LONGEST_LIST
    else:
        too_long = character_lengths(column) > LONGEST_TEXT
        max_items = None
    count = int(too_long.sum())
    if not count:
        return []
    return [in_columns.text_cut(column=column.name, count=count, characters=LONGEST_TEXT, items=max_items)]


def lists_as_text(column: pl.Series, table: Table) -> pl.Series:
    """Return a column of lists as their spellings, so that each is one value, and any other as it is."""
    return as_text(column, table.format) if column.dtype == pl.List else column


def present(column: pl.Series) -> pl.Series:
    """Return the cells that are neither null, NaN nor infinite. A column with no others is not copied."""
    if not column.dtype.is_float():
        return drop_nulls(column)
    # A sum is finite only if every term is, and costs less than a mask.
    if math.isfinite(column.sum()):
        return drop_nulls(column)
    return column.filter(column.is_finite())


def require_numbers(before: pl.Series, after: pl.Series) -> None:
    """Refuse a column that had cells `before` it was converted to numbers, and has none `after`."""
    if before.count() and not after.count():
        first_cell = str(before.drop_nulls()[0])[:60]
        raise in_columns.column_without_numbers(column=before.name, first_cell=first_cell)
