"""A finished job, read from its files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic import TypeAdapter

from shark_engine.result import Anomaly, Result
from shark_engine.results.layout import (
    ANOMALIES_FILE,
    CONVERTED_FILE,
    LABELS_FILE,
    LAYOUT_FILE,
    MAIN,
    MAP_FILE,
    MARKS,
    MODEL_FILE,
    RESULT_FILE,
    TABLE_FILE,
    Layout,
)
from shark_engine.results.parts import JobLabels, Part
from shark_engine.results.rows import Fetch, KeptRows, scan
from shark_engine.results.shards import Shard
from shark_engine.results.verdicts import with_verdicts

if TYPE_CHECKING:
    from shark_engine.model import Model

ANOMALIES = TypeAdapter(list[Anomaly])


@dataclass(frozen=True)
class StoredJob:
    """Each file is fetched when it is first needed."""

    fetch: Fetch  # takes the keys that `layout.py` describes

    @cached_property
    def layout(self) -> Layout:
        return Layout.model_validate_json(self.fetch(LAYOUT_FILE).read_bytes())

    @cached_property
    def result(self) -> Result:
        return Result.model_validate_json(self.fetch(RESULT_FILE).read_bytes())

    @cached_property
    def model(self) -> "Model":
        from shark_engine.model import Model  # it loads the kernels, which most requests do not need

        return Model.load(self.model_file)

    @property
    def model_file(self) -> Path:
        return self.fetch(MODEL_FILE)

    def anomalies(self) -> list[Anomaly]:
        return ANOMALIES.validate_json(self.fetch(ANOMALIES_FILE).read_bytes())

    def map(self) -> pl.DataFrame:
        """Return some rows of each cluster and where to draw them: `row`, `cluster`, `x` and `y`."""
        return scan(self.fetch(MAP_FILE)).collect()

    def sample(self) -> KeptRows:
        """Return the rows that the model was fitted on. In a job of one shard, that is all of them."""
        converted = scan(self.fetch(CONVERTED_FILE)) if self.layout.has_converted else None
        return replace(self._kept(scan(self.fetch(TABLE_FILE))), converted=converted)

    def sample_labels(self) -> pl.DataFrame:
        return scan(self.fetch(LABELS_FILE)).collect()

    def labels(self, algorithm: str = MAIN) -> JobLabels:
        """Return the labels of the main algorithm, or of a compared one."""
        layout = self.layout
        parts = [
            Part(
                shard.first,
                shard.rows,
                partial(self.labels_of, shard, algorithm),
                partial(self.rows_of, shard),
                _sizes_in(shard, layout.cluster_ids) if algorithm == MAIN else {},
            )
            for shard in layout.rows.shards
        ]
        event_parts = parts
        if layout.events:
            all_labels = partial(_all_labels, parts)
            event_parts = [
                Part(shard.first, shard.rows, all_labels, partial(self.events_of, shard))
                for shard in layout.events.shards
            ]
        if algorithm != MAIN:
            return JobLabels(parts, event_parts, layout.source.reading, [], None)
        novelty_keys = None if layout.verdicts is None else layout.novelty_keys
        return JobLabels(parts, event_parts, layout.source.reading, layout.cluster_keys, novelty_keys)

    def labels_of(self, shard: Shard, algorithm: str = MAIN) -> pl.LazyFrame:
        labels = scan(self.fetch(shard.labels[algorithm]))
        if algorithm != MAIN:
            return labels
        labels = with_cluster_ids(labels, self.layout.cluster_ids)
        if self.layout.verdicts is None:
            return labels
        if not shard.marks:
            unmarked = labels.with_columns(place=pl.lit(None, pl.Int32))
            return with_verdicts(unmarked, [], self.layout.verdicts)
        marks = scan(self.fetch(shard.marks)).select(MARKS)
        return pl.concat([labels.drop(MARKS, strict=False), marks], how="horizontal")

    def rows_of(self, shard: Shard) -> KeptRows:
        """Return a shard of labelled rows. Of a grouped job's events, it has only the columns."""
        kept = self._kept(self.layout.rows.scan_with_derived(shard, self.fetch))
        if self.layout.events is None:
            return kept
        return replace(kept, events=self.layout.events.empty(self.fetch))

    def events_of(self, shard: Shard) -> KeptRows:
        """Return a shard of a grouped job's events, with all the groups."""
        layout = self.layout
        assert layout.events
        groups = pl.concat([layout.rows.scan(of_groups, self.fetch) for of_groups in layout.rows.shards])
        members = self._groups_of(shard).to_frame().lazy()
        if shard.ids:
            members = pl.concat([members, scan(self.fetch(shard.ids)).select("id")], how="horizontal")
        else:
            members = members.with_columns(id=pl.lit(None, pl.String))
        events = layout.events.scan_with_derived(shard, self.fetch)
        return replace(self._kept(groups), events=events, members=members)

    def _groups_of(self, events: Shard) -> pl.Series:
        """Return the group of each of these events, by its place among all groups, or null."""
        is_here = pl.col("event").is_between(events.first, events.end, closed="left")
        pieces = []
        for shard in self.layout.rows.shards:
            members = scan(self.fetch(shard.members)).filter(is_here)
            group = pl.col("group").cast(pl.UInt32) + shard.first
            pieces.append(members.select(pl.col("event") - events.first, group))
        grouped = pl.concat(pieces).collect()
        groups = pl.repeat(None, events.rows, dtype=pl.UInt32, eager=True).alias("group")
        return groups.scatter(grouped["event"], grouped["group"])

    def _kept(self, table: pl.LazyFrame) -> KeptRows:
        layout = self.layout
        return KeptRows(
            table, layout.source.reading, layout.features, derived=layout.derived, lost=layout.lost
        )


def with_cluster_ids(labels: pl.LazyFrame, ids: list[int] | None) -> pl.LazyFrame:
    """Return a shard's labels with each cluster's final id, which follows from its size in all shards."""
    if ids is None:
        return labels
    final = pl.col("cluster").replace_strict(dict(enumerate(ids)), default=None, return_dtype=pl.Int32)
    return labels.with_columns(final)


def _sizes_in(shard: Shard, ids: list[int] | None) -> dict[str, dict[Any, int]]:
    """Return the shard's rows in each cluster, by its final id, and in each novelty, if they were counted."""
    clusters = shard.cluster_sizes
    if clusters is not None and ids is not None:
        clusters = {ids[number]: size for number, size in clusters.items()}
    counted: dict[str, dict[Any, int] | None] = {"cluster": clusters, "novelty": shard.novelty_sizes}
    return {field: sizes for field, sizes in counted.items() if sizes is not None}


def _all_labels(parts: Sequence[Part]) -> pl.LazyFrame:
    return pl.concat([part.labels() for part in parts])
