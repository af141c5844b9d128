"""Where a finished job's shards are, and their labels and rows as the API reads them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import BaseModel

from shark_engine.job.outcome import labels_file
from shark_engine.job.parts import Part
from shark_engine.job.rows import Fetch, KeptRows
from shark_engine.result import Verdict
from shark_engine.series.verdicts import with_verdicts
from shark_engine.shards.shelf import MARKS_FILE, MEMBERS_FILE, FetchKey, Shard, Shelf
from shark_engine.tables.typing.native import as_text

LAYOUT_FILE = "shards.json"


class Layout(BaseModel):
    rows: Shelf
    events: Shelf | None  # of a grouped job
    event_id: str | None
    ids: list[int]  # the clusters', by the numbers that the shards' labels have
    verdicts: list[Verdict | None] | None = None  # on the clusters, if the job followed others
    marked: list[tuple[str, Verdict | None]] = []  # the keys that the marks stand for

    def save(self, folder: Path) -> None:
        (folder / LAYOUT_FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, fetch: Fetch) -> Self:
        return cls.model_validate_json(fetch(LAYOUT_FILE).read_bytes())

    def clusters(self, shard: Shard, fetch: FetchKey) -> pl.LazyFrame:
        labels = pl.scan_parquet(fetch(f"{shard.labels}/{labels_file()}"), glob=False)
        ids = pl.col("cluster").replace_strict(dict(enumerate(self.ids)), default=None, return_dtype=pl.Int32)
        return labels.with_columns(ids)

    def labels(self, shard: Shard, fetch: FetchKey, compared: str | None) -> pl.LazyFrame:
        if compared:
            return pl.scan_parquet(fetch(f"{shard.labels}/{labels_file(compared)}"), glob=False)
        labels = self.clusters(shard, fetch)
        if self.verdicts is None:
            return labels
        if shard.marks:
            marks = pl.scan_parquet(fetch(f"{shard.marks}/{MARKS_FILE}"), glob=False)
            labels = pl.concat([labels, marks], how="horizontal")
        else:
            labels = labels.with_columns(place=pl.lit(None, pl.Int32))
        return with_verdicts(labels, self.marked, self.verdicts)

    def novelties(self, compared: str | None) -> pl.LazyFrame:
        """Stands in for all the labels, where only their novelties' keys are wanted."""
        keys = pl.Series("novelty", [key for key, _ in self.marked], pl.String)
        return pl.LazyFrame() if compared or self.verdicts is None else keys.to_frame().lazy()

    def parts(self, fetch: FetchKey, sample: KeptRows, compared: str | None, by_event: bool) -> list[Part]:
        """Nothing is fetched until a part is read. `sample` lends its options and its columns' names."""

        def kept(shard: Shard) -> KeptRows:
            return replace(sample, table=self.rows.scan(shard, fetch), converted=None)

        def all_labels() -> pl.LazyFrame:
            return pl.concat([self.labels(shard, fetch, compared) for shard in self.rows.shards])

        def with_groups(events: Shelf, shard: Shard) -> KeptRows:
            source, groups = (
                events.scan(shard, fetch),
                pl.concat([self.rows.scan(one, fetch) for one in self.rows.shards]),
            )
            found = pl.concat(self._members(shard, fetch)).collect()
            group = pl.Series("group", [None], pl.UInt32).new_from_index(0, shard.rows).scatter(*found)
            ids = None
            if self.event_id:
                ids = as_text(
                    source.select(pl.nth(events.empty.get_column_index(self.event_id))).collect()[:, 0],
                    events.format,
                )
            members = group.to_frame().with_columns(id=pl.lit(ids).cast(pl.String)).lazy()
            return replace(
                sample, table=groups, converted=None, events=source, members=members, first=shard.first
            )

        if by_event and self.events:
            return [
                Part(one.rows, all_labels, partial(with_groups, self.events, one))
                for one in self.events.shards
            ]
        return [
            Part(one.rows, partial(self.labels, one, fetch, compared), partial(kept, one))
            for one in self.rows.shards
        ]

    def _members(self, events: Shard, fetch: FetchKey) -> Iterator[pl.LazyFrame]:
        """Each event that has a group: its place in its shard, and that group's in the whole."""
        for shard in self.rows.shards:
            members = pl.scan_parquet(fetch(f"{shard.folder}/{MEMBERS_FILE}"), glob=False)
            own = members.filter(pl.col("event").is_between(events.first, events.first + events.rows, "left"))
            yield own.select(pl.col("event") - events.first, pl.col("group").cast(pl.UInt32) + shard.first)
