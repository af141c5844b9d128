"""The stored shards of one table, each read as if all had had the same columns and types."""

from bisect import bisect_right
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from shark_engine.results.rows import Fetch, ReaderFacts, scan, write_rows
from shark_engine.tables.frame_field import Frame
from shark_engine.tables.pieces.joining import cast_to_table


class Shard(BaseModel):
    """Consecutive rows of a table, and the keys of their files. A key is empty if there is no such file."""

    first: int  # its first row's place in the whole table
    rows: int
    table: str
    derived: str = ""  # further columns, such as templates and parts of times
    labels: dict[str, str] = {}  # by compared algorithm, and under "" those of the main one
    marks: str = ""  # each row's `novelty` and `verdict`
    #: How many rows have each number as their `cluster`, and each `novelty`. None if they were not counted.
    cluster_sizes: dict[int, int] | None = None
    novelty_sizes: dict[str, int] | None = None
    members: str = ""  # of groups: each `event` that has one, and its `group` in this shard
    ids: str = ""  # of the events of a grouped job: each one's `id`
    membership: str = ""  # of a child job: where each row stood in the parent

    @property
    def end(self) -> int:
        return self.first + self.rows


class ShardedTable(BaseModel):
    shards: list[Shard]
    reading: ReaderFacts
    #: A frame without rows that has the table's columns. None if a lone shard's file has just those.
    columns: Frame | None = None
    memory_bytes: int = 0  # that the whole table would take

    @property
    def rows(self) -> int:
        return self.shards[-1].end

    def holding(self, row: int) -> Shard:
        after = bisect_right(self.shards, row, key=lambda shard: shard.first)
        return self.shards[after - 1]

    def empty(self, fetch: Fetch) -> pl.LazyFrame:
        """Return the table's columns, without rows."""
        if self.columns is None:
            return self.scan(self.shards[0], fetch).clear()
        return self.columns.lazy()

    def scan(self, shard: Shard, fetch: Fetch) -> pl.LazyFrame:
        rows = scan(fetch(shard.table))
        if self.columns is None:
            return rows
        return _with_schema(rows, self.columns.schema)

    def scan_with_derived(self, shard: Shard, fetch: Fetch) -> pl.LazyFrame:
        rows = self.scan(shard, fetch)
        if not shard.derived:
            return rows
        return pl.concat([rows, scan(fetch(shard.derived))], how="horizontal")


def write_shard(frame: pl.DataFrame, path: Path) -> None:
    """Write a shard without its empty columns, whose types mean nothing."""
    filled = [column for column in frame if column.count()]
    if not filled:  # a file needs one column to have any rows
        filled = [pl.Series(frame.columns[0]).extend_constant(None, frame.height)]
    write_rows(pl.DataFrame(filled), path)


def sizes_of(groups: pl.Series) -> dict[Any, int]:
    """Return how many rows have each of these labels."""
    return dict(sorted(groups.drop_nulls().value_counts().rows()))


def _with_schema(rows: pl.LazyFrame, wanted: pl.Schema) -> pl.LazyFrame:
    """Return the rows with just these columns. They go by place, as Polars takes some names for patterns."""
    stored = rows.collect_schema()
    if stored == wanted:
        return rows
    places = {name: place for place, name in enumerate(stored)}
    added = []
    for index, (name, dtype) in enumerate(wanted.items()):
        if name in places:
            cells = cast_to_table(pl.nth(places[name]), stored[name], dtype)
        else:
            cells = pl.lit(None).cast(dtype)
        added.append(cells.alias(f"added {index}"))
    numbered = rows.rename({name: str(place) for name, place in places.items()}).with_columns(added)
    return numbered.select(pl.nth(len(stored) + index).alias(name) for index, name in enumerate(wanted))
