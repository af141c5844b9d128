"""One shard in memory, as the model and the summaries take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from shark_engine.columns.actors import event_times
from shark_engine.job.context import Job
from shark_engine.job.prepare import Prepared
from shark_engine.job.state import Shards, SummaryRound
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.result import Group
from shark_engine.results.replay import ids_of, kept_rows_of, rows_of
from shark_engine.results.rows import scan
from shark_engine.results.shards import Shard
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.summaries.summary import EventTimes, LabelledRows
from shark_engine.transform.parent import Membership
from shark_engine.transform.recipe import ShapedRows


def whole_table(job: Job, current: SummaryRound, groups: Sequence[Group], places: pl.Series) -> LabelledRows:
    """Return the one shard of a small table, which is the table that was prepared."""
    prepared = job.held(Prepared, current.prepared_key)
    kept = prepared.kept
    events = None
    if prepared.times is not None:
        rows = None if kept.members is None else kept.members.select("group").collect().to_series()
        events = EventTimes(current.model.recipe.time[0], prepared.times, rows)
    return LabelledRows(
        frame=kept.frame,
        options=kept.reading.options,
        groups=groups,
        places=places,
        actors=current.actors,
        classes=prepared.classes,
        events=events,
        is_whole_table=True,
        progress=job.progress,
    )


def membership_of(job: Job, shard: Shard) -> Membership | None:
    """Return where a child job's rows stood in its parent, or None for any other job."""
    if not shard.membership:
        return None
    return Membership(scan(job.storage.fetch(shard.membership)).collect())


@dataclass(frozen=True)
class LoadedShard:
    """One of a large table's stored shards, filtered and with its derived columns as the `model` says."""

    job: Job
    shards: Shards
    index: int
    model: Model

    @property
    def stored(self) -> Shard:
        return self.shards.rows.shards[self.index]

    @cached_property
    def rows(self) -> ShapedRows:
        frame = self.shards.rows.scan(self.stored, self.job.storage.fetch).collect()
        membership = membership_of(self.job, self.stored)
        return rows_of(
            self.model, self.shards.source.reading, frame, membership.inside if membership else None
        )

    @cached_property
    def ids(self) -> pl.Series | None:
        return ids_of(self.model, self.shards.rows.reading, self.rows.frame)

    @cached_property
    def times(self) -> tuple[EventTimes | None, list[Problem]]:
        """Its events' times, and the warnings from reading them."""
        columns = self.model.recipe.time
        if not columns:
            return None, []
        if self.shards.events:  # they were read when the events were divided
            events = scan(self.job.storage.fetch(self.stored.members)).select("group", "time").collect()
            return EventTimes(columns[0], events["time"], events["group"]), []
        times = event_times(self.rows.frame, columns, self.shards.source.reading.options)
        return EventTimes(columns[0], times.values), times.warnings

    def for_series(self, labels: pl.Series, columns: ComparedColumns) -> JobRows:
        kept = kept_rows_of(self.model, self.shards.source.reading, self.rows)
        return JobRows.of(kept, labels, columns)

    def labelled(self, groups: Sequence[Group], places: pl.Series, actors: Sequence[str]) -> LabelledRows:
        events, _ = self.times
        return LabelledRows(
            frame=self.rows.frame,
            options=self.shards.source.reading.options,
            groups=groups,
            places=places,
            actors=actors,
            classes=None,
            events=events,
            is_whole_table=False,
            progress=self.job.progress.part(0.7, 1),
        )
