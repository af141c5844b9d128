"""The round `draw`: one sample from all the shards, on which roles, encoders and the search are fitted."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import Flags
from shark_engine.shards.packs import write_pack
from shark_engine.shards.state import REPORT_FILE, Round, State, Step
from shark_engine.tables.typing.settling import settle_times, yearless_ends
from shark_engine.tables.typing.times import read_times
from shark_engine.transform.parent import Membership
from shark_engine.transform.requests import asked_for
from shark_engine.transform.shape import Parent, event_filters

_LEAST_ROWS, _MOST_ROWS, _ROWS_PER_CLUSTER = 4096, 2**17, 50
_MOST_COLUMNS = 256  # whose extremes are all taken


class Sample(NamedTuple):
    frame: pl.DataFrame
    rows: pl.Series  # the place of each in the whole
    whole: bool  # it has every row that passes the filter
    membership: Membership | None  # in a child job


def begin(step: Step, state: State) -> Round:
    rate = min(1.0, _wanted(step, state) / state.rows.rows)
    state.rates = rate, rate
    return Round("draw", range(len(state.rows.shards)))


def draw(step: Step, state: State, index: int) -> None:
    shard = state.rows.shards[index]
    frame = state.rows.scan(shard, step.files.fetch).collect()
    sifting = state.recipe.groups if state.events else event_filters(frame.columns, step.spec)[0]
    known = set(sifting.columns) <= set(frame.columns)  # derived columns are not fitted yet
    passes = sifting.passes(frame, state.rows.options) if known else None
    passes = np.ones(frame.height, np.bool_) if passes is None else passes
    membership = state.rows.membership(shard, step.files.fetch)
    if membership:
        passes = membership.used if membership.keeps_groups else passes & membership.inside
    luck = np.random.default_rng([step.spec.seed, index]).random(frame.height)
    drawn = luck < np.where(passes, state.rates[1], state.rates[0])
    taken = _with_extremes(frame, drawn, passes)
    taken[_latest_rows(frame, step, state)] = True
    if state.rows.options.year_start is None:
        taken[yearless_ends(frame)] = True
    rows = np.flatnonzero(taken)
    about = pl.DataFrame({"row": rows + shard.first, "drawn": drawn[rows], "passes": passes[rows]})
    frames = {"cells": frame[rows], "about": about}
    if membership:
        frames["membership"] = membership.frame[rows]
    write_pack(step.folder / REPORT_FILE, int(passes.sum()), frames)


def gathered(step: Step, state: State, outputs: Sequence[str]) -> Sample | Round:
    """Or another round, if the filter has left too little of this one."""
    passing, cells, about = zip(
        *((one.about, one["cells"], one["about"]) for one in step.packs(outputs)), strict=True
    )
    frame, (rows, drawn, passes) = pl.concat(cells, rechunk=True), pl.concat(about)
    if _settle_times(frame, step, state) and (step.spec.where or step.spec.exclude):
        return Round("draw", state.tasks)  # the filter may have read times otherwise
    if (rate := min(1.0, _wanted(step, state) / max(1, sum(passing)))) > 1.5 * state.rates[1]:
        state.rates = state.rates[0] / 4, rate
        return Round("draw", state.tasks)
    taken = _with_extremes(frame, drawn.to_numpy(), passes.to_numpy())
    taken[_latest_rows(frame, step, state)] = True
    state.partitions = -(-state.rows.weight * max(1, sum(passing)) // (state.rows.rows * state.shard_bytes))
    membership = None
    if state.rows.has_membership:
        membership = Membership(pl.concat([pack["membership"] for pack in step.packs(outputs)]).filter(taken))
    return Sample(frame.filter(taken), rows.filter(taken), state.rates[1] == 1, membership)


def parent_of(state: State, rows: Membership | None, groups: Membership | None = None) -> Parent | None:
    """Return what shapes a child job's sample, or None for any other job."""
    return Parent(state.parent_recipe, rows, groups) if state.parent_recipe and rows else None


def _settle_times(sample: pl.DataFrame, step: Step, state: State) -> bool:
    """Settle how every shard reads its times, and return whether that changed anything."""
    if state.events or state.parent_recipe:
        return False
    table = settle_times(state.rows.table(sample), step.created)
    changed = table.options.model_dump() != state.rows.options.model_dump()
    state.rows.options = table.options
    state.warnings += table.warnings
    return changed


def _wanted(step: Step, state: State) -> int:
    """As many rows as weigh one shard, within bounds."""
    k = step.spec.k if isinstance(step.spec.k, int) else step.spec.k_max or 0
    fitting = state.shard_bytes * state.rows.rows // max(1, state.rows.weight)
    return max(_LEAST_ROWS, _ROWS_PER_CLUSTER * k, min(_MOST_ROWS, fitting))


def _latest_rows(frame: pl.DataFrame, step: Step, state: State) -> list[int]:
    """Return the row with the latest time of each column whose ages are asked for."""
    ages = asked_for(step.spec, frame.columns, ["age_days"])
    times = (read_times(frame[name.rpartition(".")[0]], state.rows.options).values for name in ages)
    return [row for row in (one.arg_max() for one in times) if row is not None]


def _with_extremes(frame: pl.DataFrame, drawn: Flags, passes: Flags) -> Flags:
    """Each column's least and greatest cells give its true range, and show one that few rows have."""
    taken, mask = drawn.copy(), None if passes.all() else pl.Series(~passes)
    for index, column in enumerate(frame):
        if index >= _MOST_COLUMNS and column.filter(drawn).count():
            continue
        cells = column.alias("cell").list.len() if column.dtype == pl.List else column.alias("cell")
        cells = cells if mask is None else cells.to_frame().select(pl.when(~mask).then("cell")).to_series()
        if cells.dtype.is_float() and not math.isfinite(cells.sum()):
            cells = cells.set(~cells.is_finite().fill_null(True), None)
        if cells.count():
            taken[[row for row in (cells.arg_min(), cells.arg_max()) if row is not None]] = True
    return taken
