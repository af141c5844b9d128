"""What no cell says of its own time is settled once for a table, and kept in its options.

Shards, conditions and child jobs then read any part of the table as the whole was read.
"""

import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import cast

import numpy as np
import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.cellwise import cellwise, contains, pooled
from shark_engine.tables.typing.shortcuts import drop_nulls, gather_every, has_value, true_rows, unique
from shark_engine.tables.typing.time_spellings import (
    LEAP_YEAR,
    candidate_times,
    for_each_cell,
    has_known_spelling,
)
from shark_engine.tables.typing.times import read_each_time
from shark_engine.tables.typing.written_times import first_text

#: About so many cells tell whether a column holds times, since every column of text has to be tried.
_SAMPLE_CELLS = 50
# These only spare other cells the slow patterns.
_MAY_BE_TIME = r"^.{0,20}[0-9][-/.:][0-9].{0,40}$"
_MAY_LACK_YEAR = r"(?i)^\W{0,2}(([a-z]+\W+)?\w{1,9}\.? +\w+\.? +[0-9]+:|[0-9]{2}[-/.]?[0-9]{2}[- ][0-9]+:)"
_MAY_HAVE_SHORT_YEAR = r"^\W{0,2}[0-9]{2}[-/.][0-9]{1,2}[-/.][0-9]{2}([^0-9]|$)"

_CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?([.,][0-9]+)?"
_NEW_YEAR = date(LEAP_YEAR, 1, 1)
_YEAR_DAYS = 366
#: Rotated files may come newest first. A pause of nearly a year is then a step back of up to so many days.
_ROTATION_DAYS = 92
#: A sender's clock, or its zone, may be this far ahead.
_MAX_CLOCK_LEAD = timedelta(days=1)
#: A model's new rows may begin this long before its job's did. Other days are taken to come later.
_MAX_LOOK_BACK = timedelta(days=31)
#: Of two orders of a date's fields, one is believed if the other spreads the rows this many times as wide.
_DECISIVE_SPAN_RATIO = 2


def settle_times(table: Table, created: float | None = None, fitted: ReadOptions | None = None) -> Table:
    """Return the table with the options by which its times are read, and warnings of what was assumed.

    `created` is when its job was, in epoch seconds. New rows for a model follow on from those it `fitted`.
    """
    now = datetime.fromtimestamp(created or time.time(), UTC).replace(tzinfo=None)
    given = table.options
    if table.format == "w3c" and given.written_zone is None:
        table = _with_options(table, written_zone="UTC")
    if (given.written_zone or given.time_zone) and given.repeated_hour is None:
        table = _with_options(table, repeated_hour="by_order")
    lacks_order = given.year_first is None and given.day_first is None
    lacks_year = given.year is None or given.year_start is None
    possible = _possible_times(table.frame) if lacks_order or lacks_year else []
    if lacks_order:
        table = _with_year_first(table, _time_columns(possible, _MAY_HAVE_SHORT_YEAR), now)
    if lacks_year:
        table = _with_year(table, _time_columns(possible, _MAY_LACK_YEAR), now, fitted)
    return table


def yearless_ends(frame: pl.DataFrame) -> list[int]:
    """Return the rows that a sample needs to settle the year as the whole would: the last of each day."""
    rows: list[int] = []
    for column in pooled(_time_columns(_possible_times(frame), _MAY_LACK_YEAR)):
        rows.extend(_yearless_days(column)["last"].unique())
    return rows


def _with_options(table: Table, *warnings: Problem, **changes: object) -> Table:
    options = table.options.model_copy(update=changes)
    return replace(table, options=options, warnings=[*table.warnings, *warnings])


def _possible_times(frame: pl.DataFrame) -> list[pl.Series]:
    """Return the columns of text whose cells mostly look like times, at a glance."""
    texts = (column for column in frame if column.dtype in (pl.String, pl.Categorical, pl.Enum))
    return [
        text
        for text in pooled(column.cast(pl.String) for column in texts)
        if _is_mostly(contains(_sample_of(text), _MAY_BE_TIME))
    ]


def _time_columns(possible: list[pl.Series], pattern: str) -> list[pl.Series]:
    """Return those of the columns that are mostly times, and in which some cell matches the pattern."""
    return [
        text
        for text in pooled(possible)
        if contains(text, pattern).any() and _is_mostly(has_known_spelling(_sample_of(text)))
    ]


def _sample_of(text: pl.Series) -> pl.Series:
    return gather_every(drop_nulls(text.alias("cell")), 1 + text.count() // _SAMPLE_CELLS)


def _is_mostly(flags: pl.Series) -> bool:
    return flags.sum() > len(flags) / 2


def _ends_of_days(column: pl.Series) -> pl.DataFrame:
    """Return, for each cell, the `last` row of the same day and its `text`. Few of those need reading."""
    column = column.alias("cell")
    cells = drop_nulls(column)
    days = _without_clocks(cells)
    places = true_rows(has_value(column))
    if days.equals(cells):  # bare dates, which are their own ends
        return pl.DataFrame({"text": cells, "last": places})
    text = pl.col("text")
    rows = pl.DataFrame({"text": cells, "row": places, "day": days})
    ends = rows.group_by("day").agg(text.max(), last=pl.col("row").get(text.arg_max()))
    return rows.select("day").join(ends, on="day", maintain_order="left").drop("day")


@cellwise
def _without_clocks(text: pl.Series) -> pl.Series:
    return text.str.replace(_CLOCK, "")


def _yearless_days(column: pl.Series) -> pl.DataFrame:
    """Return `_ends_of_days` of the cells that name no year, each with its `date` in the leap year."""
    rows = _ends_of_days(column)
    dates = _yearless_dates(rows["text"]).alias("date")
    days = rows.hstack([dates])
    return days.drop_nulls("date") if dates.has_nulls() else days


@cellwise
def _yearless_dates(text: pl.Series) -> pl.Series:
    """Return each cell's date in the leap year, or null unless it is a valid time that names no year."""
    yearless = candidate_times(text.drop_nulls().unique(), ReadOptions()).filter("yearless")
    valid = yearless.select("text", "date", "day_first").drop_nulls().drop("day_first").collect()
    return for_each_cell(text, valid)["date"]


@cellwise
def _short_dates(text: pl.Series) -> pl.DataFrame:
    """Return each cell's `candidate_times`, which are null unless it is a date such as 01/03/24."""
    dates = candidate_times(text.drop_nulls().unique(), ReadOptions()).filter("short")
    return for_each_cell(text, dates.collect())


def _with_year(table: Table, columns: list[pl.Series], now: datetime, fitted: ReadOptions | None) -> Table:
    """Return the table with `year` and `year_start` settled, if some of its times name no year."""
    days_by_column = {}
    for column in pooled(columns):
        days = _yearless_days(column)
        if not days.is_empty():
            days_by_column[column.name] = days
    if not days_by_column:
        return table

    all_days = pl.concat(days_by_column.values())
    year_start = table.options.year_start
    if year_start is None:
        first_date = _NEW_YEAR + timedelta(days=_first_day(_days_of_year(all_days)))
        year_start = f"{first_date:%m-%d}"
    overlaps = [
        in_cells.years_overlap(column=name) for name, days in days_by_column.items() if _exceeds_a_year(days)
    ]
    table = _with_options(table, *overlaps, year_start=year_start)
    if table.options.year is not None:
        return table

    year = _latest_possible_year(all_days["text"].unique(), table.options, now)
    if fitted is not None:
        year = _year_following_on(fitted, year_start, year)
    name, days = next(iter(days_by_column.items()))
    warning = in_cells.year_assumed(column=name, first=first_text(days), year=year)
    return _with_options(table, warning, year=year)


def _days_of_year(rows: pl.DataFrame) -> np.ndarray:
    """Return each row's day of the leap year, from 0."""
    days: np.ndarray = rows["date"].to_numpy() - np.datetime64(_NEW_YEAR)
    return days.astype(np.int64)


def _shortest_steps(days: np.ndarray) -> np.ndarray:
    """Return the days from each row to the next, the shorter way round the year."""
    half_year = _YEAR_DAYS // 2
    differences = np.diff(days, prepend=days[0])
    steps: np.ndarray = (differences + half_year) % _YEAR_DAYS - half_year
    return steps


def _first_day(days: np.ndarray) -> int:
    """Return the day of the year on which a log begins, given that of each row.

    Ordered rows are followed round the calendar. Others begin after the longest pause.
    """
    differences = np.diff(days, prepend=days[0])
    if differences.min() >= 0 and differences.max() < _YEAR_DAYS - _ROTATION_DAYS:
        return int(days[0])
    steps = _shortest_steps(days)
    is_ordered = steps.min() >= -1 or steps.max() <= 1  # lines may be out of order round midnight
    if is_ordered:
        unwrapped_days = days[0] + np.cumsum(steps)
        return int(unwrapped_days.min() % _YEAR_DAYS)
    distinct = np.unique(days)
    pauses = np.diff(distinct, prepend=distinct[-1] - _YEAR_DAYS)
    return int(distinct[pauses.argmax()])


def _exceeds_a_year(rows: pl.DataFrame) -> bool:
    """Return whether the rows go steadily round the calendar and further."""
    steps = _shortest_steps(_days_of_year(rows))
    net_days = abs(steps.sum())
    is_steady = net_days >= np.abs(steps).sum() / 2
    return bool(is_steady and net_days >= _YEAR_DAYS)


def _latest_possible_year(ends_of_days: pl.Series, options: ReadOptions, now: datetime) -> int:
    """Return the latest year in which the last time of each day exists, and is not in the future."""
    year = now.year + 1
    while True:
        trial = options.model_copy(update={"year": year, "missing_values": None})
        times = read_each_time(ends_of_days, trial)
        if not times.has_nulls() and not _reaches_the_future(times, now):
            return year
        year -= 1


def _year_following_on(fitted: ReadOptions, year_start: str, latest_year: int) -> int:
    """Return the year in which new rows that begin on `year_start` follow those of a fitted model."""
    if fitted.year is None:
        return latest_year
    month, day = map(int, (fitted.year_start or "01-01").split("-"))
    # The days are added, since that year may have no such date as 02-29.
    fitted_start = date(fitted.year, month, 1) + timedelta(days=day - 1)
    earliest = fitted_start - _MAX_LOOK_BACK
    year = earliest.year
    if year_start < f"{earliest:%m-%d}":
        year += 1
    return min(year, max(latest_year, fitted.year))


def _with_year_first(table: Table, columns: list[pl.Series], now: datetime) -> Table:
    """Return the table with `year_first` settled, if dates such as 24/03/01 may begin with their year."""
    for column in pooled(columns):
        dates = _short_dates(unique(_ends_of_days(column)["text"], maintain_order=True))
        dates = dates[true_rows(dates["short"])]
        year_last_orders = [dates["day_first"], dates["month_first"]]
        invalid_if_first = dates["year_first"].null_count()
        invalid_if_last = min(times.null_count() for times in year_last_orders)
        if invalid_if_first < invalid_if_last:
            return _with_options(table, year_first=True)
        if invalid_if_first > invalid_if_last or invalid_if_first == dates.height:
            continue
        if (dates["mark"] == ".").all():
            continue

        best_orders = [times for times in year_last_orders if times.null_count() == invalid_if_last]
        if_last = min(best_orders, key=_span)
        if_first = dates["year_first"]
        if _reaches_the_future(if_first, now) or _is_much_wider(if_first, if_last):
            continue
        year_first = table.format == "spark" or _is_year_last_unlikely(if_first, if_last, now)
        warning = in_cells.ambiguous_year(column=column.name, first=first_text(dates), year_first=year_first)
        return _with_options(table, warning, year_first=year_first)
    return table


def _is_year_last_unlikely(if_first: pl.Series, if_last: pl.Series, now: datetime) -> bool:
    """Return whether the times with the year last are too scattered, or are events of the future."""
    if _is_much_wider(if_last, if_first) and not _are_annual(if_last):
        return True
    return _reaches_the_future(if_last, now) and (if_last.dt.time() != datetime.min.time()).any()


def _reaches_the_future(times: pl.Series, now: datetime) -> bool:
    return (times > now + _MAX_CLOCK_LEAD).any()


def _is_much_wider(times: pl.Series, others: pl.Series) -> bool:
    return _span(times) > _DECISIVE_SPAN_RATIO * _span(others)


def _span(times: pl.Series) -> timedelta:
    return cast(datetime, times.max()) - cast(datetime, times.min())


def _are_annual(times: pl.Series) -> bool:
    """Return whether they are bare dates that open or close a month, as those of yearly figures are."""
    opens_or_closes_month = (times.dt.day() == 1) | (times == times.dt.month_end())
    is_midnight = times == times.dt.truncate("1d")
    return (opens_or_closes_month & is_midnight).all()
