"""Windows on a zone's clocks, and those without events."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from shark_engine.transform.windows import empty_windows, window_starts

HOUR = 3600
DAY = 24 * HOUR


@pytest.mark.parametrize(
    ("zone", "seconds", "start"),
    [
        (None, DAY, datetime(2025, 3, 11)),
        ("America/Denver", DAY, datetime(2025, 3, 10, 6)),
        ("Asia/Tokyo", 7 * DAY, datetime(2025, 3, 5, 15)),
        ("Asia/Kolkata", HOUR, datetime(2025, 3, 11, 1, 30)),
        ("Asia/Kathmandu", 6 * HOUR, datetime(2025, 3, 11, 0, 15)),
    ],
)
def test_a_window_begins_on_the_local_clock(zone, seconds, start):
    assert window_starts(pl.Series([datetime(2025, 3, 11, 2, 10), None]), seconds, zone).to_list() == [
        start,
        None,
    ]


@pytest.mark.parametrize("seconds", [900, HOUR, 2 * HOUR, 12 * HOUR, DAY])
@pytest.mark.parametrize("start", [datetime(2025, 3, 27), datetime(2025, 10, 23)])
def test_empty_windows_are_those_that_events_would_have(start, seconds):
    times = pl.datetime_range(start, start + timedelta(days=6), "5m", eager=True)
    starts = window_starts(times, seconds, "Europe/Prague").unique().sort()
    empty, warnings = empty_windows(starts[[0, len(starts) - 1]], seconds, "Europe/Prague")
    assert empty.to_list() == starts[1:-1].to_list()
    assert not warnings


@pytest.mark.parametrize("seconds", [1, HOUR, DAY, 30 * DAY])
@pytest.mark.parametrize("stray", [datetime(1970, 1, 1, 0, 0, 9), datetime(9998, 1, 1)])
def test_a_stray_time_makes_no_windows(stray, seconds):
    times = [datetime(2025, 1, 1) + timedelta(seconds=seconds * index) for index in range(90) if index != 40]
    empty, warnings = empty_windows(window_starts(pl.Series([*times, stray]), seconds, None), seconds, None)
    assert len(empty) == 1
    assert [one.code for one in warnings] == ["windows_omitted"]


def test_empty_windows_are_bounded():
    starts = pl.Series([datetime(2025, 1, 1) + timedelta(seconds=900 * index) for index in range(5000)])
    empty, warnings = empty_windows(starts, 1, None)
    assert len(empty) <= 100_000
    assert len(empty) + warnings[0].count == 899 * 4999
