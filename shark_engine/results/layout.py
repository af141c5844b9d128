"""The files of a finished job. Every job has this layout, and a small one has a single shard.

A key with a slash is a whole key of the file store. Any other names a file in the job's output folder.
"""

from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import BaseModel

from shark_engine.result import Verdict
from shark_engine.results.rows import PAGE_BYTES, KeptRows, write_rows
from shark_engine.results.shards import Shard, ShardedTable

LAYOUT_FILE = "layout.json"
RESULT_FILE = "result.json"
MODEL_FILE = "model.json"
ANOMALIES_FILE = "anomalies.json"
MAP_FILE = "map.parquet"
#: These three hold the sample that the model was fitted on. A small job's is also its shard.
TABLE_FILE = "table.parquet"
CONVERTED_FILE = "converted.parquet"
LABELS_FILE = "labels.parquet"
EVENTS_FILE = "events.parquet"
MEMBERS_FILE = "event-groups.parquet"
IDS_FILE = "event-ids.parquet"

#: Stands for the main algorithm among a shard's `labels`.
MAIN = ""
MARKS = ("novelty", "verdict")
#: Labels are written and streamed so many at a time.
LABEL_GROUP_ROWS = 2**17
_MEMBER_GROUP_ROWS = 2**15  # small, as each shard of events reads only its own stretch


class Layout(BaseModel):
    format_version: Literal[3] = 3
    rows: ShardedTable  # one for each label: the source rows, or the groups
    events: ShardedTable | None = None  # of a grouped job: the source rows
    features: list[str]
    has_converted: bool = False  # whether the sample has a CONVERTED_FILE
    derived: list[str] = []  # columns beside the source's own, such as templates
    lost: list[str] = []  # columns that the job had and did not keep
    cluster_keys: list[str] = []  # by id
    #: Each cluster's id, by the number that the shards' labels have. None if those are the ids.
    cluster_ids: list[int] | None = None
    #: The verdict on each cluster. None unless the job followed others.
    verdicts: list[Verdict | None] | None = None
    novelty_keys: list[str] = []  # that the shards' marks hold

    @property
    def source(self) -> ShardedTable:
        """The rows that the caller sent."""
        return self.events or self.rows

    def save(self, folder: Path) -> None:
        (folder / LAYOUT_FILE).write_text(self.model_dump_json(), encoding="utf-8")


def labels_file(algorithm: str = MAIN) -> str:
    return LABELS_FILE if algorithm == MAIN else f"labels-{algorithm}.parquet"


def write_label_file(labels: pl.DataFrame, path: Path) -> None:
    labels.write_parquet(path, compression="lz4", row_group_size=LABEL_GROUP_ROWS, data_page_size=PAGE_BYTES)


def write_members(members: pl.DataFrame, path: Path) -> None:
    members.write_parquet(path, compression="lz4", row_group_size=_MEMBER_GROUP_ROWS)


def members_of(groups: pl.Series) -> pl.DataFrame:
    """Return a shard's `members`, from the group of every event, which may be null."""
    return groups.to_frame("group").with_row_index("event").drop_nulls()


def write_one_shard(kept: KeptRows, folder: Path) -> Layout:
    """Write rows that are in memory, and return their layout, which has no labels yet."""
    kept.save_table(folder / TABLE_FILE)
    if kept.converted is not None:
        write_rows(kept.converted.collect(), folder / CONVERTED_FILE)
    shard = Shard(first=0, rows=kept.frame.height, table=TABLE_FILE)
    events = None
    if kept.events is not None and kept.members is not None:
        members = kept.members.collect()
        write_rows(kept.events.collect(), folder / EVENTS_FILE)
        write_members(members_of(members["group"]), folder / MEMBERS_FILE)
        write_rows(members.select("id"), folder / IDS_FILE)
        shard.members = MEMBERS_FILE
        event_shard = Shard(first=0, rows=members.height, table=EVENTS_FILE, ids=IDS_FILE)
        events = ShardedTable(shards=[event_shard], reading=kept.reading)
    return Layout(
        rows=ShardedTable(shards=[shard], reading=kept.reading),
        events=events,
        features=kept.features,
        has_converted=kept.converted is not None,
        derived=kept.derived,
    )
