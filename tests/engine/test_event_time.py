"""Which column is the events' time, and in which year a log without one lies."""

from datetime import datetime

import polars as pl
import pytest

from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, from_frame
from shark_engine.transform.shape import shape


def shaped(columns, **options):
    rows = len(next(iter(columns.values())))
    frame = pl.DataFrame({"size": [row * 7 % 11 for row in range(rows)], **columns})
    return shape(from_frame(frame, ReadOptions(**options)), Spec())


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("data.created_at", "data.user.last_login"),
        ("System.TimeCreated.SystemTime", "EventData.PreviousTime"),
        ("Event.System.TimeCreated.SystemTime", "Event.EventData.PasswordLastSet"),
        ("createdAt.$date", "expiresAt.$date"),
        ("Created.Date", "Due.Date"),
        ("lastTimestamp", "pod.startTime"),
        ("updated_at", "repo.pushed_at"),
        ("data.timestamp", "ingested"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_events_own_time_is_chosen(own, other, order):
    times = [f"2025-03-11T09:{minute:02}:00Z" for minute in range(30)]
    assert shaped(dict.fromkeys([own, other][::order], times)).recipe.time == [own]


@pytest.mark.parametrize("spelling", ["%b %d %H:%M:%S", "%d %b %H:%M:%S"])
def test_an_ordered_log_with_a_long_pause_runs_forward(spelling):
    times = [datetime(2025, month, 11, hour) for month in (3, 11) for hour in range(8, 20)]
    assert shaped({"time": [one.strftime(spelling) for one in times]}, year=2025).times.to_list() == times
