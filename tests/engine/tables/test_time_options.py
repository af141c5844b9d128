"""Years, the place of a short year, and the repeated hour, as a whole table shows them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from shark_engine.columns.actors import time_columns
from shark_engine.columns.kinds import TIMESTAMP, classify
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.typing.time_options import settle_times
from shark_engine.tables.typing.times import read_each_time, read_times

CREATED = datetime(2026, 6, 15, 12, tzinfo=UTC).timestamp()


def settled(cells, **options):
    table = settle_times(Table(pl.DataFrame({"t": cells}), "csv", ReadOptions(**options)), CREATED)
    times = read_times(table.frame["t"], table.options)
    options = table.options.model_copy(update={"day_first": times.day_first})
    assert read_each_time(table.frame["t"], options).equals(times.values)
    return times.values.to_list(), {one.code: one.message for one in table.warnings}


def every(start, count, **step):
    return [start + index * timedelta(**step) for index in range(count)]


ORDERS = {
    "oldest first": lambda times: times,
    "newest first": lambda times: times[::-1],
    "rotated files": lambda times: times[-9:] + times[-20:-9] + times[:-20],
    "jitter": lambda times: [times[index ^ 1] for index in range(len(times))],
}


@pytest.mark.slow
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("spelling", ["%b %e %H:%M:%S", "%m/%d-%H:%M:%S.%f", "%a %b %d %H:%M:%S"])
@pytest.mark.parametrize(
    "times",
    [
        every(datetime(2025, 12, 31, 23, 45), 30, minutes=1),
        every(datetime(2025, 6, 25), 350, days=1),
        every(datetime(2026, 6, 14), 60, hours=1),  # up to a day after the job's creation
        every(datetime(2025, 6, 14), 62, hours=1),
        every(datetime(2024, 2, 27), 30, hours=5),
        every(datetime(2023, 12, 20), 80, days=1),
    ],
)
def test_the_year_is_the_latest_that_fits(times, spelling, order):
    times = ORDERS[order](times)
    found, warnings = settled([f"{one:{spelling}}" for one in times])
    assert found == times
    assert list(warnings) == ["year_assumed"]


def test_a_given_year_is_that_of_the_earliest_time():
    times = every(datetime(2011, 12, 30), 70, days=1)
    assert settled([f"{one:%b %e %T}" for one in times], year=2011) == (times, {})


def test_more_than_a_year_is_named():
    cells = [f"{one:%b %e %T}" for one in every(datetime(2022, 3, 1), 500, days=1)]
    assert "years_overlap" in settled(cells)[1]


@pytest.mark.parametrize(
    ("times", "spelling", "warned"),
    [
        (every(datetime(2024, 3, 1, 10), 12, days=1), "%y/%m/%d %T", True),
        (every(datetime(2021, 11, 3), 400, days=1), "%y-%m-%d", True),
        (every(datetime(1999, 3, 1), 5, days=1), "%y.%m.%d", False),
        (every(datetime(2024, 3, 13), 9, days=1), "%d/%m/%y", False),
        (every(datetime(2023, 12, 20), 30, days=1), "%m/%d/%y %T", False),
        (every(datetime(2024, 1, 13), 9, hours=1), "%d/%m/%y %T", True),
        ([datetime(year, 1, 1) for year in range(2015, 2024)], "%d/%m/%y", True),
    ],
)
def test_a_short_year_comes_where_the_cells_show(times, spelling, warned):
    found, warnings = settled([f"{one:{spelling}}" for one in times])
    assert found == times
    assert ("`year_first`" in warnings.get("ambiguous_date", "")) == warned


def test_the_place_of_the_year_can_be_given():
    assert settled(["24/03/01"], year_first=True) == ([datetime(2024, 3, 1)], {})
    assert settled(["24/03/01", "24/03/02"], day_first=True)[0][0] == datetime(2001, 3, 24)


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2025-W01-1", datetime(2024, 12, 30)),
        ("2020-W53", datetime(2020, 12, 28)),
        ("2025W112T09:30:00Z", datetime(2025, 3, 11, 9, 30)),
        ("2025-03-11 12:00:00 MSK", datetime(2025, 3, 11, 9)),
        ("Tue Mar 11 19:30:00 ACDT 2025", datetime(2025, 3, 11, 9)),
        ("03/11-09:15:02.250000", datetime(2026, 3, 11, 9, 15, 2, 250000)),
        ("03/21/25-09:15:02.250000", datetime(2025, 3, 21, 9, 15, 2, 250000)),
    ],
)
def test_further_spellings(cell, time):
    assert classify(pl.Series("x", [cell] * 3), first=False, unnamed=False) == TIMESTAMP
    assert settled([cell])[0] == [time]


@pytest.mark.parametrize("order", ["oldest first", "newest first"])
@pytest.mark.parametrize("minutes", [1, 7, 30, 60])
@pytest.mark.parametrize(
    ("zone", "change"),
    [("America/Chicago", datetime(2024, 11, 3, 7)), ("Europe/Lisbon", datetime(2023, 10, 29, 1))],
)
def test_an_ordered_log_stays_ordered_when_clocks_go_back(zone, change, minutes, order):
    times = ORDERS[order](every(change - timedelta(hours=3), 360 // minutes, minutes=minutes))
    cells = [f"{one.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)):%F %T}" for one in times]
    assert settled(cells, time_zone=zone)[0] == times
    assert settled(cells, time_zone=zone, repeated_hour="first")[0] != times


@pytest.mark.parametrize("part", [slice(None), slice(100, None), slice(190, None), slice(170)])
def test_the_repeated_hour_bears_jitter_and_cuts(part):
    times = ORDERS["jitter"](every(datetime(2025, 10, 25, 22, 1), 300, minutes=1))[part]
    cells = [f"{one.replace(tzinfo=UTC).astimezone(ZoneInfo('Europe/Prague')):%F %T}" for one in times]
    assert settled(cells, time_zone="Europe/Prague")[0] == times


@pytest.mark.parametrize(
    "names",
    [
        ["resource.instanceDetails.launchTime", "createdAt"],
        ["responseObject.metadata.creationTimestamp", "requestReceivedTimestamp"],
        ["user.created_at", "meta.seen"],
        ["account.created", "updated_at"],
        ["file.mtime", "event.created"],
    ],
)
def test_the_timeline_is_not_that_of_a_nested_object(names):
    frame = pl.DataFrame({name: ["2025-03-11T09:00:00Z"] for name in names})
    assert time_columns(frame, dict.fromkeys(names, TIMESTAMP), None) == names[1:]
