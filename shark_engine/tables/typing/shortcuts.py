"""Methods of a series that spare a short column the fixed cost of a Polars query."""

from collections.abc import Collection
from functools import cache

import polars as pl

from shark_engine.tables.typing.cellwise import SHORT

#: The types whose cells Python holds exactly, and quickly.
_PLAIN_TYPES = (pl.String, pl.Float64, pl.Int64, pl.Boolean)


def has_value(column: pl.Series) -> pl.Series:
    """Return `column.is_not_null()`."""
    if not column.has_nulls():
        return _one_true().new_from_index(0, len(column)).alias(column.name)
    if not _is_short(column):
        return column.is_not_null()
    return pl.Series(column.name, [cell is not None for cell in column.to_list()], pl.Boolean)


def drop_nulls(column: pl.Series) -> pl.Series:
    if not column.has_nulls():
        return column
    return column.filter(has_value(column)) if _is_short(column) else column.drop_nulls()


def null_as_false(flags: pl.Series) -> pl.Series:
    if not flags.has_nulls():
        return flags
    if not _is_short(flags):
        return flags.fill_null(False)
    return pl.Series(flags.name, list(map(bool, flags.to_list())), pl.Boolean)


def true_rows(flags: pl.Series) -> pl.Series:
    """Return `flags.arg_true()`."""
    if not _is_short(flags):
        return flags.arg_true()
    return pl.Series(flags.name, [row for row, flag in enumerate(flags.to_list()) if flag], pl.UInt32)


def unique(column: pl.Series, *, maintain_order: bool = False) -> pl.Series:
    if not _is_short(column) or column.dtype == pl.Float64:  # to Python, no NaN equals another
        return column.unique(maintain_order=maintain_order)
    if column.n_unique() == len(column):
        return column
    return pl.Series(column.name, list(dict.fromkeys(column.to_list())), column.dtype)


def is_among(text: pl.Series, values: Collection[str]) -> pl.Series:
    """Return whether each cell is one of the values, which a null is not."""
    if not _is_short(text):
        return text.is_in(list(values)).fill_null(False)
    wanted = set(values)
    return pl.Series(text.name, [cell in wanted for cell in text.to_list()], pl.Boolean)


def gather_every(column: pl.Series, step: int) -> pl.Series:
    return column if step == 1 else column.gather_every(step)


@cache
def _one_true() -> pl.Series:
    return pl.Series([True])


def _is_short(column: pl.Series) -> bool:
    return len(column) <= SHORT and type(column.dtype) in _PLAIN_TYPES
