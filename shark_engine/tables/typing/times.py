"""How a column is read as times: by its type, then as epoch numbers, then as dates in words and digits."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.epochs import read_epochs
from shark_engine.tables.typing.written_times import local_to_utc, read_written_times

_TIME = pl.Datetime("us")
_READ_AS_TEXT = (pl.Categorical, pl.Enum, pl.Time, pl.Decimal, pl.Boolean, pl.Null)
#: Programs write the years 1 and 9999 for "never", and Python has none beyond them.
_REAL_TIMES = (datetime(2, 1, 1), datetime(9998, 12, 31))


class Times(NamedTuple):
    values: pl.Series  # Datetime("us"), naive UTC, null where missing or unreadable
    warnings: list[Problem]
    day_first: bool | None  # given, shown by the values or assumed; None where it does not matter


def read_times(column: pl.Series, options: ReadOptions) -> Times:
    """Return the column as times, with a warning for each thing that had to be assumed."""
    times = _read(column, options, may_guess=True)
    is_real = times.values.is_between(*_REAL_TIMES).fill_null(True)
    values = times.values.set(~is_real, None)
    return times._replace(values=values.alias(column.name))


def read_each_time(column: pl.Series, options: ReadOptions) -> pl.Series:
    """Return times of which nothing is guessed: 0 is "never", and the options say how dates are written."""
    return _read(column, options, may_guess=False).values.alias(column.name)


def rfc3339(times: pl.Series) -> pl.Series:
    """Return the times as text that ends in Z, with a fraction only where there is one."""
    return times.alias("time").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ").alias(times.name)


def _read(column: pl.Series, options: ReadOptions, *, may_guess: bool) -> Times:
    """Return the times. With `may_guess`, the column's other cells help to read a doubtful one."""
    name = column.name
    column = column.alias("cell")  # Polars takes a name such as ^a.*$ for a pattern
    if column.dtype in (pl.Datetime, pl.Date):
        return Times(_typed_times_in_utc(column, options), [], None)
    if column.dtype in _READ_AS_TEXT:
        column = column.cast(pl.String)
    if column.dtype != pl.String and not column.dtype.is_numeric():
        nulls = pl.repeat(None, len(column), dtype=_TIME, eager=True)
        return Times(nulls, _unreadable_warnings(name, column, column.is_not_null().arg_true()), None)

    column = cells.with_markers_as_null(column, options.markers(name))
    values, is_never = read_epochs(column, may_guess=may_guess)
    other_rows = (values.is_null() & column.is_not_null() & ~is_never).arg_true()
    if other_rows.is_empty():
        return Times(values, [], None)

    text = column.gather(other_rows).cast(pl.String).str.strip_suffix(".0")
    written, warnings, day_first = read_written_times(name, text, options, may_guess=may_guess)
    unread_rows = other_rows.filter(written.is_null())
    is_missing = cells.is_missing(column.gather(unread_rows).cast(pl.String))
    warnings += _unreadable_warnings(name, column, unread_rows.filter(~is_missing))
    return Times(values.scatter(other_rows, written), warnings, day_first)


def _typed_times_in_utc(column: pl.Series, options: ReadOptions) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        in_utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return in_utc.cast(_TIME, strict=False)
    return local_to_utc(column.cast(_TIME, strict=False), options)


def _unreadable_warnings(name: str, column: pl.Series, rows: pl.Series) -> list[Problem]:
    if rows.is_empty():
        return []
    first_cell = column.gather(rows[:1]).to_list()[0]
    first = str(first_cell)[: cells.QUOTED_CHARACTERS]
    return [in_cells.unreadable_times(column=name, count=len(rows), first=first, row=int(rows[0]))]
