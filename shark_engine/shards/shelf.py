"""The stored shards of one table, each read as if all had had the same columns and types."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import BaseModel, ConfigDict

from shark_engine.job.rows import write_rows
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.table import Meaning
from shark_engine.transform.parent import Membership

#: A local path for a stored file, by its key.
FetchKey = Callable[[str], Path]
TABLE_FILE, TEMPLATES_FILE = "table.parquet", "templates.parquet"
MEMBERS_FILE, MARKS_FILE = "members.parquet", "marks.parquet"
MEMBERSHIP_FILE = "membership.parquet"


class Shard(BaseModel):
    """Each folder is the key of what one unit has kept."""

    first: int  # its first row's place in the whole
    rows: int
    folder: str  # with its rows; of groups, also with `members`: each event, its group here, and its time
    templates: str = ""  # with its derived columns: templates and parts of times
    labels: str = ""
    marks: str = ""  # each row's place among the novelties and watched groups


class Shelf(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    shards: list[Shard]
    columns: bytes  # a frame without rows, as Arrow
    weight: int
    format: str
    options: ReadOptions
    records: bool = False
    categories: list[str] = []
    derived: list[str] = []
    counters: list[str] = []
    meanings: dict[str, Meaning] = {}
    units: dict[str, str] = {}
    has_membership: bool = False  # each shard's folder says where its rows stood in a parent job

    @property
    def rows(self) -> int:
        return self.shards[-1].first + self.shards[-1].rows

    @cached_property
    def empty(self) -> pl.DataFrame:
        return pl.read_ipc(self.columns)

    def holding(self, row: int) -> Shard:
        return self.shards[bisect_right(self.shards, row, key=lambda shard: shard.first) - 1]

    def scan(self, shard: Shard, fetch: FetchKey) -> pl.LazyFrame:
        frame = pl.scan_parquet(fetch(f"{shard.folder}/{TABLE_FILE}"), glob=False)
        if (own := frame.collect_schema()) != (wanted := self.empty.schema):
            places = {name: place for place, name in enumerate(own)}
            added = [
                (pl.nth(places[name]) if name in places else pl.lit(None))
                .cast(dtype)
                .alias(f"{len(own)}:{at}")
                for at, (name, dtype) in enumerate(wanted.items())
            ]
            numbered = frame.rename({name: str(place) for name, place in places.items()}).with_columns(added)
            frame = numbered.select(pl.nth(len(own) + at).alias(name) for at, name in enumerate(wanted))
        if not shard.templates:
            return frame
        templates = pl.scan_parquet(fetch(f"{shard.templates}/{TEMPLATES_FILE}"), glob=False)
        return pl.concat([frame, templates], how="horizontal")

    def membership(self, shard: Shard, fetch: FetchKey) -> Membership | None:
        if not self.has_membership:
            return None
        return Membership(pl.read_parquet(fetch(f"{shard.folder}/{MEMBERSHIP_FILE}"), glob=False))

    def table(self, frame: pl.DataFrame) -> Table:
        """Of some of its rows."""
        fields = ("records", "categories", "derived", "counters", "meanings", "units")
        known = {name: getattr(self, name) for name in fields}
        return Table(frame, self.format, self.options, estimated_rows=frame.height, **known)


def write_shard(frame: pl.DataFrame, folder: Path) -> None:
    """Without its empty columns, whose types mean nothing."""
    filled = [column for column in frame if column.count()] or [
        pl.Series(frame.columns[0]).extend_constant(None, frame.height)
    ]
    write_rows(pl.DataFrame(filled), folder / TABLE_FILE)
