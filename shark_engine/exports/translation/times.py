"""The spellings of times that other engines can read."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl

from shark_engine.exports.tree import PER_SECOND, TimeSpelling
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.times import read_each_time

_LOCAL = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?"
_MAY_BE_TIME = re.compile("[0-9]{4}-|[0-9]{9}")
_ZONE = "(Z|[+-][0-9]{2}:?[0-9]{2})"
#: From 1973 to 2096. In no unit is such a number another kind of time to the reader.
_EPOCH_SECONDS = (1e8, 4e9)
_UNITS: tuple[TimeSpelling, ...] = ("seconds", "milliseconds", "microseconds", "nanoseconds")
_DAY = 86_400


def spelling_of(column: pl.Series, table: Table) -> TimeSpelling:
    """Return how all of a column's cells spell times, or `other`."""
    is_utc = follows_utc(table.options.time_zone)
    if column.dtype in (pl.Datetime, pl.Date):
        if table.format == "zeek":
            return "seconds"
        return "typed" if is_utc or getattr(column.dtype, "time_zone", None) else "other"
    if column.dtype == pl.String:
        present = column.drop_nulls()
        if not len(present) or not _MAY_BE_TIME.match(present[0]):
            return "other"
        if present.str.contains(_LOCAL + _ZONE + ("?$" if is_utc else "$")).all():
            return "iso"
        column = present.filter(~cells.is_missing(present)).cast(pl.Float64, strict=False).fill_null(0)
    if not column.dtype.is_numeric():
        return "other"
    least = column.min()
    if isinstance(least, int | float) and least >= _EPOCH_SECONDS[0]:
        for unit in _UNITS:
            if (column / PER_SECOND[unit]).is_between(*_EPOCH_SECONDS).all():
                return unit
    return "other"


def follows_utc(zone: str | None, seconds: int = _DAY) -> bool:
    """Return whether windows of this length start in the zone when they do in UTC, in winter and summer."""
    if zone is None:
        return True
    offsets = [ZoneInfo(zone).utcoffset(datetime(2024, month, 15)) for month in (1, 7)]
    return all(offset is not None and offset.total_seconds() % seconds == 0 for offset in offsets)


def seconds_of(time: str, options: ReadOptions) -> int | float:
    """Return a condition's time in seconds since 1970."""
    read = read_each_time(pl.Series([time]), ReadOptions(time_zone=options.time_zone))
    microseconds: int = read.cast(pl.Int64)[0]
    return microseconds / 10**6 if microseconds % 10**6 else microseconds // 10**6
