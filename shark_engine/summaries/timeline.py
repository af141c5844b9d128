"""When: each group's first and last event, and each cluster's events in steps of time."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np
import polars as pl

from shark_engine.result import Cluster, Group, Result, Timeline
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.tables.frame_field import Frame

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_WEEK = 7 * _DAY
#: Round lengths of a step, in seconds. Each divides the next, so that a shard's steps add up to the table's.
_STEPS = (
    1,
    5,
    15,
    _MINUTE,
    5 * _MINUTE,
    15 * _MINUTE,
    30 * _MINUTE,
    _HOUR,
    3 * _HOUR,
    12 * _HOUR,
    _DAY,
    _WEEK,
)
_MOST_STEPS = 60
_MICROSECONDS = 10**6
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
#: In microseconds since the epoch, about the years 1 and 9999, between which Python's times lie.
_EARLIEST = -62 * 10**15
_LATEST = 253 * 10**15


class Timelines(Summary):
    column: str = ""
    #: For each `group` and step with any event: their `count`, and the `first` and `last` in microseconds.
    steps: Frame | None = None

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        if shard.events is None:
            return cls()
        places = shard.places if shard.events.rows is None else shard.places.gather(shard.events.rows)
        events = pl.DataFrame({"group": places, "time": shard.events.times.to_physical()}).drop_nulls()
        if events.is_empty():
            return cls()
        seconds = events["time"].to_numpy() // _MICROSECONDS
        step = min(_WEEK, _step_for(int(seconds.min()), int(seconds.max())))
        by_step = events.group_by("group", step=pl.col("time") // (step * _MICROSECONDS))
        steps = by_step.agg(first=pl.min("time"), last=pl.max("time"), count=pl.len()).drop("step")
        return cls(column=shard.events.column, steps=steps)

    def merge(self, later: Self) -> Self:
        if self.steps is None:
            return later
        if later.steps is None:
            return self
        return type(self)(column=self.column, steps=pl.concat([self.steps, later.steps]))

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        if self.steps is None:
            return
        for place, first, last in (
            self.steps.group_by("group").agg(pl.min("first"), pl.max("last")).iter_rows()
        ):
            groups[place].first_seen = _as_time(first)
            groups[place].last_seen = _as_time(last)
        clusters = [group for group in groups if isinstance(group, Cluster)]
        if clusters:
            result.timeline = self._count_steps(self.steps, clusters)

    def _count_steps(self, steps: pl.DataFrame, clusters: Sequence[Cluster]) -> Timeline:
        """Give each cluster its events in each step of the timeline that is returned."""
        seconds = steps["first"].to_numpy() // _MICROSECONDS
        earliest = int(seconds.min())
        latest = int(steps["last"].to_numpy().max() // _MICROSECONDS)
        step = _step_for(earliest, latest)
        first_step = earliest // step
        counts = np.zeros((len(clusters), latest // step - first_step + 1), np.int64)
        np.add.at(
            counts, (steps["group"].to_numpy(), seconds // step - first_step), steps["count"].to_numpy()
        )
        for cluster, events in zip(clusters, counts.tolist(), strict=True):
            cluster.timeline = events
        return Timeline(
            column=self.column, start=_as_time(first_step * step * _MICROSECONDS), step_seconds=step
        )


def _step_for(earliest: int, latest: int) -> int:
    """Return the shortest round step that covers these seconds in a few dozen steps, or else whole weeks."""
    for step in _STEPS:
        if latest // step - earliest // step < _MOST_STEPS:
            return step
    return (1 + (latest - earliest) // (_WEEK * (_MOST_STEPS - 1))) * _WEEK


def _as_time(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=min(max(microseconds, _EARLIEST), _LATEST))
