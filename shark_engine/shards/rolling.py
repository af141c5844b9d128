"""The rounds `divide` and `roll`: events are partitioned by key, and each part becomes a shard of groups."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from shark_engine.columns.actors import event_times
from shark_engine.explain.profiles import members
from shark_engine.job.rows import write_rows
from shark_engine.kernels.arrays import I32, Flags
from shark_engine.model.warnings import merge_warnings
from shark_engine.problem import Problem
from shark_engine.shards import sampling
from shark_engine.shards.loading import Reports, report_on
from shark_engine.shards.packs import Pack, write_pack
from shark_engine.shards.shelf import MEMBERS_FILE, MEMBERSHIP_FILE, TEMPLATES_FILE, write_shard
from shark_engine.shards.state import REPORT_FILE, Round, State, Step
from shark_engine.tables import Table
from shark_engine.transform.filters import only
from shark_engine.transform.grouping import (
    Groups,
    describe_groups,
    distinct_keys,
    keys_of,
    with_empty_windows,
)
from shark_engine.transform.parent import GROUP, INSIDE, Membership, in_parent_order, same_groups
from shark_engine.transform.shape import shape_events
from shark_engine.transform.windows import empty_windows

_SAMPLE_FILE = "events"
_EMPTY_FILE = "empty.arrow"


def begin(step: Step, state: State, sample: sampling.Sample) -> Round:
    shaped = shape_events(
        state.rows.table(sample.frame), step.spec, sampling.parent_of(state, sample.membership)
    )
    frames = {"cells": sample.frame}
    if sample.membership:
        frames["membership"] = sample.membership.frame
    write_pack(step.folder / _SAMPLE_FILE, None, frames)
    state.partitions = len(state.first_groups) or state.partitions
    state.recipe, state.event_id, state.events_at = shaped.recipe, shaped.roles.id_column, step.key
    state.rows.options = shaped.source.options
    return Round("divide", range(len(state.rows.shards)))


def sampled_events(step: Step, state: State) -> tuple[pl.DataFrame, Membership | None]:
    """Return the sample that `begin` kept."""
    with step.files.open(f"{state.events_at}/{_SAMPLE_FILE}") as file:
        pack = Pack(file)
        return pack["cells"], Membership(pack["membership"]) if "membership" in pack else None


def divide(step: Step, state: State, index: int) -> None:
    shard, recipe = state.rows.shards[index], state.recipe
    assert recipe.rollup
    table = state.rows.table(state.rows.scan(shard, step.files.fetch).collect())
    membership = state.rows.membership(shard, step.files.fetch)
    table, kept = recipe.sifted(table, membership.inside if membership else None)
    if recipe.derived:
        write_rows(table.frame[recipe.derived], step.kept / TEMPLATES_FILE)
    events = pl.DataFrame({"event": np.arange(shard.rows) + shard.first})
    if membership and membership.keeps_groups:
        wanted = membership.inside if kept is None else kept
        events = events.with_columns(parent_group=membership.frame[GROUP], wanted=wanted)
        kept = membership.used
    cells, warnings = recipe.to_roll_up(table, kept)
    if recipe.time:
        times = event_times(table.frame, recipe.time, table.options)
        events = events.with_columns(time=times.values)
        warnings += [one for one in times.warnings if one.code == "unreadable_times"]
    events = only(events, kept)
    keys, groups = distinct_keys(keys_of(cells, events.get_column("time", default=None), recipe.rollup))
    events, cells = events.with_columns(groups), cells[:, len(recipe.rollup.keys) :]
    homes = _partitions_of(keys, events, state)
    frames = {}
    parts = zip(members(homes, state.partitions), members(homes[groups], state.partitions), strict=True)
    for partition, (own, rows) in enumerate(parts):
        if len(rows):
            frames[f"keys-{partition}"] = keys[own]
            frames[f"events-{partition}"] = (some := events[rows]).with_columns(
                group=pl.Series(own).search_sorted(some["group"])
            )
            frames |= {f"cells-{partition}": cells[rows]} if cells.width else {}
    write_pack(step.folder / REPORT_FILE, table.warnings + warnings, frames)


def _partitions_of(keys: pl.DataFrame, events: pl.DataFrame, state: State) -> I32:
    """Return each key's partition. A group of a parent job goes where the parent had it."""
    if not state.first_groups:
        return (keys.hash_rows() % state.partitions).to_numpy().astype(np.int32)
    homes = np.zeros(keys.height, np.int32)
    homes[events["group"]] = np.searchsorted(state.first_groups, events["parent_group"], side="right") - 1
    return homes


def after_dividing(step: Step, state: State, outputs: Sequence[str]) -> Round:
    found = []
    for shard, output, pack in zip(state.rows.shards, outputs, step.packs(outputs), strict=True):
        shard.templates = step.files.kept(output) if state.recipe.derived else ""
        found.append((shard.rows, [Problem(**one) for one in pack.about]))
    state.warnings += merge_warnings(found, [])
    state.divided_at = list(outputs)
    _find_empty_windows(step, state)
    return Round("roll", range(state.partitions))


def _find_empty_windows(step: Step, state: State) -> None:
    """Leave the windows that no shard has to the last partition that has any."""
    rollup = state.recipe.rollup
    if not (rollup and rollup.window and rollup.keeps_empty):
        return
    starts = []
    for pack in step.packs(state.divided_at):
        for partition in range(state.partitions):
            if f"keys-{partition}" in pack:
                starts.append(pack[f"keys-{partition}"].to_series())
                state.empty_partition = max(partition, state.empty_partition or 0)
    if starts:
        empty, warnings = empty_windows(pl.concat(starts), rollup.window, rollup.zone)
        empty.to_frame().write_ipc(step.folder / _EMPTY_FILE)
        state.empty_at = step.key
        state.warnings += warnings


def roll(step: Step, state: State, partition: int) -> None:
    """The cells wait on disk, since one key may have most of the events."""
    assert state.recipe.rollup
    keys, parts, groups = list[pl.DataFrame](), list[pl.DataFrame](), pl.DataFrame()
    with TemporaryDirectory() as folder:
        paths: list[Path] = []
        rolled_up: Flags | None = None
        inside: Flags | None = None
        for pack in step.packs(state.divided_at):
            if f"keys-{partition}" in pack:
                before = sum(one.height for one in keys)
                parts.append(pack[f"events-{partition}"].with_columns(pl.col("group") + before))
                keys.append(pack[f"keys-{partition}"])
            if f"cells-{partition}" in pack:
                paths.append(Path(folder, str(len(paths))))
                (cells := pack[f"cells-{partition}"]).write_parquet(
                    paths[-1], compression="uncompressed", statistics=False
                )

        def column(name: str) -> pl.Series:
            place = [cells.get_column_index(name)]
            pieces = [pl.read_parquet(path, columns=place) for path in paths]
            return only(pl.concat(pieces, how="vertical_relaxed"), rolled_up)[:, 0]

        if keys:
            distinct, joined = distinct_keys(pl.concat(keys, rechunk=True))
            events = pl.concat(parts)
            events = events.with_columns(group=joined.gather(events["group"]))
            if state.first_groups:
                same = same_groups(events["parent_group"], events["wanted"].to_numpy())
                rolled_up = same.rolled_up
                events = events.filter(rolled_up).drop("parent_group", "wanted")
                distinct = in_parent_order(distinct, events["group"], same.members)
                events = events.with_columns(group=same.members)
                inside = same.inside
            times = events.get_column("time", default=None)
            del parts
            rollup = state.recipe.rollup
            made = Groups(
                describe_groups(distinct, events["group"], column, times, rollup), events["group"], inside
            )
            if partition == state.empty_partition:
                starts = pl.read_ipc(step.files.fetch(f"{state.empty_at}/{_EMPTY_FILE}")).to_series()
                made = with_empty_windows(made, starts, rollup)
            if made.inside is not None:
                pl.DataFrame({INSIDE: made.inside}).write_parquet(step.kept / MEMBERSHIP_FILE)
            events = events.with_columns(group=made.members)
            events.write_parquet(step.kept / MEMBERS_FILE, compression="lz4", row_group_size=2**15)
            groups = made.frame
            write_shard(groups, step.kept)
    report_on(step, Table(groups, "frame", state.rows.options))


def after_rolling(step: Step, state: State, outputs: Sequence[str]) -> Round:
    state.events, state.shelf, state.divided_at = state.shelf, Reports(step, outputs).shelf(), []
    state.rows.has_membership = bool(state.first_groups)
    return sampling.begin(step, state)
