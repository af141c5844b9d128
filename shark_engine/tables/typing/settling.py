"""What no cell says of its own time is settled once for a table, and kept in its options.

Shards, conditions and child jobs then read any part of the table as the whole was read.
"""

import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.time_spellings import LEAP_YEAR, readings
from shark_engine.tables.typing.times import read_each_time

_SAMPLE = 50
# These only spare other cells the slow patterns.
_MAY_BE_TIME = r"^.{0,20}[0-9][-/.:][0-9].{0,40}$"
_MAY_LACK_YEAR = r"(?i)^\W{0,2}(([a-z]+\W+)?\w{1,9}\.? +\w+\.? +[0-9]+:|[0-9]{2}/[0-9]{2}-)"
_MAY_BE_SHORT = r"^\W{0,2}[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{2}([^0-9]|$)"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?([.,][0-9]+)?"
_YEAR_DAYS = 366
#: Rotated files may come newest first. A pause of nearly a year is then a step back of up to so many days.
_ROTATION_DAYS = 92
_NEW_YEAR = date(LEAP_YEAR, 1, 1)
#: A sender's clock, or its zone, may be this far ahead.
_AHEAD = timedelta(days=1)
#: A model's new rows may begin this long before its job's did. Other days are taken to come later.
_LOOKING_BACK = timedelta(days=31)
#: Of two orders of a date's fields, one is believed if the other spreads the rows this many times as wide.
_WIDER = 2


def settle_times(table: Table, created: float | None = None, fitted: ReadOptions | None = None) -> Table:
    """Return the table with the options by which its times are read, and warnings of what was assumed.

    `created` is when its job was, in epoch seconds. New rows for a model follow on from those it `fitted`.
    """
    now = datetime.fromtimestamp(created or time.time(), UTC).replace(tzinfo=None)
    options = table.options
    if table.format == "w3c" and options.written_zone is None:
        table = _with(table, written_zone="UTC")
    if (options.written_zone or options.time_zone) and options.repeated_hour is None:
        table = _with(table, repeated_hour="by_order")
    if options.year_first is None and options.day_first is None:
        table = _with_place_of_year(table, now)
    if options.year is None or options.year_start is None:
        table = _with_year(table, now, fitted)
    return table


def yearless_ends(frame: pl.DataFrame) -> list[int]:
    """Return the rows that a sample needs to settle the year as the whole would: the last of each day."""
    days = (_yearless(column) for column in _columns_with(frame, _MAY_LACK_YEAR))
    return [row for rows in days for row in rows["last"].unique()]


def _with(table: Table, *warnings: Problem, **settled: object) -> Table:
    options = table.options.model_copy(update=settled)
    return replace(table, options=options, warnings=[*table.warnings, *warnings])


def _columns_with(frame: pl.DataFrame, pattern: str) -> list[pl.Series]:
    """Return the columns of times in which some text matches the pattern."""
    found = []
    for column in frame:
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            continue
        text = column.cast(pl.String)
        sample = text.alias("cell").drop_nulls().gather_every(1 + text.count() // _SAMPLE)
        if 2 * sample.str.contains(_MAY_BE_TIME).sum() <= len(sample):
            continue
        matches = text.alias("cell").str.contains(pattern).any()
        if matches and 2 * readings(sample, ReadOptions()).collect().height > len(sample):
            found.append(text)
    return found


def _by_day(column: pl.Series) -> pl.DataFrame:
    """Return, for each cell, the `last` row of the same day and its `text`. Few of those need reading."""
    rows = pl.DataFrame({"text": column}).with_row_index("row").drop_nulls()
    rows = rows.with_columns(day=pl.col("text").str.replace(_CLOCK, ""))
    ends = rows.group_by("day").agg(pl.col("text").max(), last=pl.col("row").get(pl.col("text").arg_max()))
    return rows.select("day").join(ends, on="day", maintain_order="left").drop("day")


def _yearless(column: pl.Series) -> pl.DataFrame:
    """Return `_by_day` of the cells that name no year, each with its `date` in the leap year."""
    rows = _by_day(column)
    found = readings(rows["text"].unique(), ReadOptions()).filter("yearless")
    dates = found.select("text", "date", "day_first").drop_nulls().drop("day_first").collect()
    return rows.join(dates, on="text", maintain_order="left")


def _with_year(table: Table, now: datetime, fitted: ReadOptions | None) -> Table:
    columns = {column.name: _yearless(column) for column in _columns_with(table.frame, _MAY_LACK_YEAR)}
    columns = {name: rows for name, rows in columns.items() if rows.height}
    if not columns:
        return table
    rows = pl.concat(columns.values())
    days = (rows["date"] - _NEW_YEAR).dt.total_days().to_numpy()
    start = table.options.year_start or f"{_NEW_YEAR + timedelta(days=_first_day(days)):%m-%d}"
    table = _with(table, *_too_long(columns), year_start=start)
    if table.options.year is not None:
        return table
    ends = rows["text"].unique()
    year = _year_of(ends, table.options, now, fitted)
    name = next(iter(columns))
    return _with(
        table, in_cells.year_assumed(column=name, first=columns[name]["text"][0][:60], year=year), year=year
    )


def _steps(days: np.ndarray) -> np.ndarray:
    """Return the days from each row to the next, the shorter way round the year."""
    half = _YEAR_DAYS // 2
    steps: np.ndarray = (np.diff(days, prepend=days[0]) + half) % _YEAR_DAYS - half
    return steps


def _first_day(days: np.ndarray) -> int:
    """Return the day of the year on which a log begins, given that of each row.

    Ordered rows are followed round the calendar. Others begin after the longest pause.
    """
    forward = np.diff(days, prepend=days[0])
    if forward.min() >= 0 and forward.max() < _YEAR_DAYS - _ROTATION_DAYS:
        return int(days[0])
    steps = _steps(days)
    path = days[0] + np.cumsum(steps)
    is_ordered = steps.min() >= -1 or steps.max() <= 1  # lines may be out of order round midnight
    if is_ordered:
        return int(path.min() % _YEAR_DAYS)
    distinct = np.unique(days)
    return int(distinct[np.diff(distinct, prepend=distinct[-1] - _YEAR_DAYS).argmax()])


def _too_long(columns: dict[str, pl.DataFrame]) -> list[Problem]:
    """Return a warning for each column whose rows go steadily round the calendar and further."""
    warnings = []
    for name, rows in columns.items():
        steps = _steps((rows["date"] - _NEW_YEAR).dt.total_days().to_numpy())
        if abs(steps.sum()) >= max(_YEAR_DAYS, np.abs(steps).sum() / 2):
            warnings.append(in_cells.years_overlap(column=name))
    return warnings


def _year_of(ends: pl.Series, options: ReadOptions, now: datetime, fitted: ReadOptions | None) -> int:
    """Return the latest year in which the last time of each day exists, and is not in the future."""
    options = options.model_copy(update={"missing_values": None})
    year = now.year + 1
    while True:
        times = read_each_time(ends, options.model_copy(update={"year": year}))
        if not times.has_nulls() and (times <= now + _AHEAD).all():
            break
        year -= 1
    if fitted is None or fitted.year is None:
        return year
    month, day = map(int, (fitted.year_start or "01-01").split("-"))
    since = date(fitted.year, month, 1) + timedelta(days=day - 1) - _LOOKING_BACK
    following = since.year + (str(options.year_start) < f"{since:%m-%d}")
    return min(following, max(year, fitted.year))


def _with_place_of_year(table: Table, now: datetime) -> Table:
    """Settle whether dates such as 24/03/01 begin or end with their year."""
    for column in _columns_with(table.frame, _MAY_BE_SHORT):
        text = _by_day(column)["text"].unique(maintain_order=True)
        dates = readings(text, ReadOptions()).filter("short").collect()
        unread = dates["year_first"].null_count()
        others = [dates[order] for order in ("day_first", "month_first")]
        fewest = min(one.null_count() for one in others)
        if unread != fewest or unread == dates.height:
            if unread < fewest:
                return _with(table, year_first=True)
            continue
        span = _span(dates["year_first"])
        last = min((one for one in others if one.null_count() == fewest), key=_span)
        is_future = (dates["year_first"] > now + _AHEAD).any()
        if (dates["mark"] == ".").all() or is_future or span > _WIDER * _span(last):
            continue
        year_first = bool(_WIDER * span < _span(last) and not _are_annual(last)) or (
            bool((last > now + _AHEAD).any()) and (last.dt.time() != datetime.min.time()).any()
        )
        notice = in_cells.ambiguous_year(
            column=column.name, first=dates["text"][0][:60], year_first=bool(year_first)
        )
        return _with(table, notice, year_first=year_first)
    return table


def _span(times: pl.Series) -> timedelta:
    span: timedelta = times.to_frame("time").select(pl.col("time").max() - pl.col("time").min()).item()
    return span


def _are_annual(times: pl.Series) -> bool:
    """Return whether they are bare dates that open or close a month, as those of yearly figures are."""
    at_an_end = (times.dt.day() == 1) | (times == times.dt.month_end())
    return (at_an_end & (times == times.dt.truncate("1d"))).all()
