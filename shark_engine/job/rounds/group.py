"""The two rounds of a large grouped job: events are divided by key, and each partition is rolled up."""

from collections.abc import Iterator
from functools import reduce
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.columns.actors import event_times
from shark_engine.explain.profiles import rows_by_label
from shark_engine.job.bundles import FrameBundle, write_bundle
from shark_engine.job.context import Job
from shark_engine.job.rounds import read, sample
from shark_engine.job.rounds.copy import MEMBERSHIP_FILE
from shark_engine.job.rounds.label import DERIVED_FILE
from shark_engine.job.shard import membership_of
from shark_engine.job.state import DivideRound, Grouping, RollUpRound, SampleRound, Shards, TaskReport
from shark_engine.kernels.arrays import I32, Flags
from shark_engine.results.layout import IDS_FILE, MEMBERS_FILE, write_members
from shark_engine.results.rows import write_rows
from shark_engine.results.shards import Shard
from shark_engine.summaries.warnings import Warnings
from shark_engine.tables import Table
from shark_engine.tables.frame_field import Frame
from shark_engine.tables.pieces import joining
from shark_engine.tables.pieces.reports import Decisions, ShardReport, describe
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.transform.filters import keep_rows
from shark_engine.transform.grouping import (
    Groups,
    Rollup,
    describe_groups,
    distinct_keys,
    keys_of,
    with_empty_windows,
)
from shark_engine.transform.parent import GROUP, INSIDE, in_parent_order, same_groups
from shark_engine.transform.shape import Parent, shape_events
from shark_engine.transform.windows import empty_windows

#: For each partition, it has the frames `keys-N`, `events-N` and `cells-N`. An event's `group` is a row of
#: the first, and the last has the event's columns that are rolled up.
_BUNDLE_FILE = "divided"


class DivideReport(TaskReport):
    shard: Shard  # with the keys of its new files
    bundle: str
    warnings: Warnings
    last_partition: int | None  # that it has events of
    window_starts: Frame | None  # where empty windows are to be found


class _Partition(NamedTuple):
    keys: pl.DataFrame  # distinct
    events: pl.DataFrame
    cell_files: list[Path]  # the cells wait on disk, since one key may have most of the events
    cell_columns: list[str]


def begin(job: Job, shards: Shards, events: sample.Sample) -> DivideRound:
    parent = None
    if shards.parent_recipe and events.membership:
        parent = Parent(shards.parent_recipe, events.membership)
    table = shards.rows
    shaped = shape_events(table.reading.table(events.cells), job.spec, parent, job.settled_so_far())
    table.reading.options = shaped.source.options
    shards.grouping = Grouping(
        recipe=shaped.recipe, id_column=shaped.roles.id_column, sample_key=job.hold(events)
    )
    partitions = len(shards.parent_group_starts)
    if not partitions:  # each gets about a shard's worth of events
        partitions = ceil(table.memory_bytes * events.passing_rows / (table.rows * job.storage.shard_bytes))
    return DivideRound(tasks=list(range(len(table.shards))), shards=shards, partitions=partitions)


def divide(job: Job, current: DivideRound, index: int) -> DivideReport:
    grouping, rollup = _grouping_of(current.shards)
    recipe = grouping.recipe
    source = current.shards.rows
    shard = source.shards[index]
    membership = membership_of(job, shard)
    table = source.reading.table(source.scan(shard, job.storage.fetch).collect())
    table, kept = recipe.filter_events(table, membership.inside if membership else None)
    events = pl.DataFrame({"event": np.arange(shard.first, shard.end)})
    if membership and membership.keeps_groups:
        wanted = membership.inside if kept is None else kept
        events = events.with_columns(parent_group=membership.frame[GROUP], wanted=wanted)
        kept = membership.used
    cells, warnings = recipe.to_roll_up(table, kept)
    if recipe.time:
        times = event_times(table.frame, recipe.time, table.options)
        events = events.with_columns(time=times.values)
        warnings += times.warnings
    events = keep_rows(events, kept)
    keys, groups = distinct_keys(keys_of(cells, events.get_column("time", default=None), rollup))
    events = events.with_columns(groups)
    homes = _partition_of_each(keys, events, current)
    path, bundle = job.storage.work_folder().file(_BUNDLE_FILE)
    write_bundle(path, _by_partition(keys, events, cells[:, len(rollup.keys) :], homes, current.partitions))
    return DivideReport(
        shard=_with_event_files(job, shard, table, grouping),
        bundle=bundle,
        warnings=Warnings.of(shard.rows, table.warnings + warnings),
        last_partition=int(homes.max()) if len(homes) else None,
        window_starts=keys[:, :1] if rollup.window and rollup.keeps_empty else None,
    )


def join_divided(job: Job, current: DivideRound, reports: Iterator[DivideReport]) -> RollUpRound:
    shards = current.shards
    grouping, rollup = _grouping_of(shards)
    divided = list(reports)
    shards.rows.shards = [report.shard for report in divided]
    grouping.warnings = reduce(Warnings.merge, [report.warnings for report in divided]).problems
    bundles = [report.bundle for report in divided]
    following = RollUpRound(tasks=list(range(current.partitions)), shards=shards, bundles=bundles)
    used = [report.last_partition for report in divided if report.last_partition is not None]
    filled = [report.window_starts for report in divided if report.window_starts is not None]
    if rollup.window and filled and used:  # the windows that no shard has go to the last partition in use
        starts, warnings = empty_windows(pl.concat(filled).to_series(), rollup.window, rollup.zone)
        following.empty_windows = starts.to_frame()
        following.empty_partition = max(used)
        grouping.warnings += warnings
    return following


def roll_up(job: Job, current: RollUpRound, partition: int) -> read.ReadReport:
    _, rollup = _grouping_of(current.shards)
    options = current.shards.rows.reading.options
    with TemporaryDirectory() as scratch:
        gathered = _gather(job, current.bundles, partition, Path(scratch))
        if gathered is None:
            return read.keep_shard(job, pl.DataFrame(), ShardReport())
        groups, events = _roll_up(gathered, rollup, keeps_groups=bool(current.shards.parent_group_starts))
    if partition == current.empty_partition and current.empty_windows is not None:
        groups = with_empty_windows(groups, current.empty_windows.to_series(), rollup)
    report = read.keep_shard(job, groups.frame, describe(Table(groups.frame, "frame", options)))
    folder = job.storage.result_folder()
    path, report.shard.members = folder.file(MEMBERS_FILE)
    write_members(events.with_columns(group=groups.members), path)
    if groups.inside is not None:
        path, report.shard.membership = folder.file(MEMBERSHIP_FILE)
        pl.DataFrame({INSIDE: groups.inside}).write_parquet(path)
    return report


def join_rolled_up(job: Job, current: RollUpRound, reports: Iterator[read.ReadReport]) -> SampleRound:
    shards = current.shards
    shards.events = shards.rows
    rolled_up = list(reports)
    groups = joining.join([report.evidence for report in rolled_up], Decisions())
    shards.rows = read.sharded_table(groups, rolled_up)
    return sample.begin(job, shards)


def _grouping_of(shards: Shards) -> tuple[Grouping, Rollup]:
    assert shards.grouping and shards.grouping.recipe.rollup
    return shards.grouping, shards.grouping.recipe.rollup


def _with_event_files(job: Job, shard: Shard, table: Table, grouping: Grouping) -> Shard:
    """Store the events' derived columns and ids, and return the shard with their keys."""
    shard = shard.model_copy()
    if grouping.recipe.derived:
        path, shard.derived = job.storage.result_folder().file(DERIVED_FILE)
        write_rows(table.frame[grouping.recipe.derived], path)
    if grouping.id_column:
        path, shard.ids = job.storage.result_folder().file(IDS_FILE)
        write_rows(as_text(table.frame[grouping.id_column], table.format).to_frame("id"), path)
    return shard


def _partition_of_each(keys: pl.DataFrame, events: pl.DataFrame, current: DivideRound) -> I32:
    """Return each key's partition. A group of a parent job goes where the parent had it."""
    starts = current.shards.parent_group_starts
    if not starts:
        return (keys.hash_rows() % current.partitions).to_numpy().astype(np.int32)
    homes = np.zeros(keys.height, np.int32)
    homes[events["group"]] = np.searchsorted(starts, events["parent_group"], side="right") - 1
    return homes


def _by_partition(
    keys: pl.DataFrame, events: pl.DataFrame, cells: pl.DataFrame, homes: I32, partitions: int
) -> dict[str, pl.DataFrame]:
    key_rows = rows_by_label(homes, partitions)
    event_rows = rows_by_label(homes[events["group"]], partitions)
    frames = {}
    for partition in range(partitions):
        if not len(event_rows[partition]):
            continue
        its_events = events[event_rows[partition]]
        renumbered = pl.Series(key_rows[partition]).search_sorted(its_events["group"])
        frames[f"keys-{partition}"] = keys[key_rows[partition]]
        frames[f"events-{partition}"] = its_events.with_columns(group=renumbered)
        if cells.width:
            frames[f"cells-{partition}"] = cells[event_rows[partition]]
    return frames


def _gather(job: Job, bundles: list[str], partition: int, scratch: Path) -> _Partition | None:
    """Return a partition's events from all the shards, or None if it has none."""
    keys = []
    events = []
    cell_files: list[Path] = []
    cell_columns = []
    keys_before = 0
    for key in bundles:
        job.progress()
        with job.storage.open(key) as file:
            bundle = FrameBundle(file)
            if f"keys-{partition}" not in bundle:
                continue
            keys.append(bundle[f"keys-{partition}"])
            events.append(bundle[f"events-{partition}"].with_columns(pl.col("group") + keys_before))
            keys_before += keys[-1].height
            if f"cells-{partition}" in bundle:
                cells = bundle[f"cells-{partition}"]
                cell_columns = cells.columns
                cell_files.append(scratch / str(len(cell_files)))
                cells.write_parquet(cell_files[-1], compression="uncompressed", statistics=False)
    if not keys:
        return None
    distinct, group_of_key = distinct_keys(pl.concat(keys, rechunk=True))
    joined = pl.concat(events)
    joined = joined.with_columns(group=group_of_key.gather(joined["group"]))
    return _Partition(distinct, joined, cell_files, cell_columns)


def _roll_up(partition: _Partition, rollup: Rollup, keeps_groups: bool) -> tuple[Groups, pl.DataFrame]:
    """Return the partition's groups, and the events that went into them."""
    keys = partition.keys
    events = partition.events
    rolled_up: Flags | None = None
    inside = None
    if keeps_groups:
        same = same_groups(events["parent_group"], events["wanted"].to_numpy())
        rolled_up = same.rolled_up
        inside = same.inside
        events = events.filter(rolled_up).drop("parent_group", "wanted")
        keys = in_parent_order(keys, events["group"], same.members)
        events = events.with_columns(group=same.members)

    def column(name: str) -> pl.Series:
        place = partition.cell_columns.index(name)
        pieces = [pl.read_parquet(path, columns=[place]) for path in partition.cell_files]
        return keep_rows(pl.concat(pieces, how="vertical_relaxed"), rolled_up).to_series()

    frame = describe_groups(keys, events["group"], column, events.get_column("time", default=None), rollup)
    return Groups(frame, events["group"], inside), events
