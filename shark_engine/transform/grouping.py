"""Rolling events up into one row for each host, pair, user or window of time."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import Flags
from shark_engine.messages import in_transforms
from shark_engine.transform.aggregates import distinct_and_top, mean_vectors, sums_and_medians, timing
from shark_engine.transform.windows import window_starts

#: Of more events than this, one column is worked on at a time, to save memory.
_MANY_EVENTS = 2**21
TIMING_COLUMNS = ("span_seconds", "gap_seconds", "regularity")


class Rollup(BaseModel):
    """What makes a group, and which columns describe it."""

    keys: list[str]
    window: int | None  # seconds, counted from the epoch
    zone: str | None = None  # on whose clocks they are counted, if not UTC's
    keeps_empty: bool = False  # whether a window without events is a group
    timed: bool  # whether span_seconds, gap_seconds and regularity are made
    eased: bool = False  # whether regularity is `ease`d; in models of formats 1 and 2 it is not
    amounts: list[str]  # each gives NAME.sum and NAME.median
    levels: list[str]  # each gives NAME.distinct and NAME.top
    vectors: dict[str, int] = {}  # each gives NAME.mean, and has this length
    carried: list[str]  # each keeps its name and takes the group's commonest value

    @property
    def sources(self) -> dict[str, str | None]:
        """The grouped table's columns in order, each with the column that it is made from, if one."""
        columns: list[tuple[str, str | None]] = [(name, name) for name in self.keys]
        if self.window:
            columns.append(("window_start", None))
        columns.append(("events", None))
        if self.timed:
            columns += [(name, None) for name in TIMING_COLUMNS]
        for name in self.amounts:
            columns += [(f"{name}.sum", name), (f"{name}.median", name)]
        for name in self.levels:
            columns += [(f"{name}.distinct", name), (f"{name}.top", name)]
        columns += [(f"{name}.mean", name) for name in self.vectors]
        columns += [(name, name) for name in self.carried]
        sources: dict[str, str | None] = {}
        for name, source in columns:
            if name in sources:
                raise in_transforms.grouped_name_taken(column=name)
            sources[name] = source
        return sources


class Groups(NamedTuple):
    frame: pl.DataFrame  # a row for each group
    members: pl.Series  # the group of each event
    inside: Flags | None = None  # of a child job: the groups that it clusters


def roll_up(frame: pl.DataFrame, times: pl.Series | None, rollup: Rollup) -> Groups:
    """Return the events' groups. `times` are Datetime("us") in UTC.

    Aggregates skip missing cells, and a missing key is a key of its own.
    """
    if times is None and (rollup.window or rollup.timed):
        raise ValueError("This roll-up needs times.")
    keys, members = distinct_keys(keys_of(frame, times, rollup))
    return Groups(describe_groups(keys, members, frame.get_column, times, rollup), members)


def with_empty_windows(groups: Groups, starts: pl.Series, rollup: Rollup) -> Groups:
    """Return the groups in order of time, with one of no events for each of these starts."""
    zeros = ["events"]
    zeros += [f"{name}.sum" for name in rollup.amounts]
    zeros += [f"{name}.distinct" for name in rollup.levels]
    if rollup.timed:
        zeros.append("regularity")
    empty = groups.frame.clear(len(starts))
    empty = empty.with_columns(starts, *(empty[name].fill_null(0) for name in zeros))
    frame = pl.concat([groups.frame, empty])
    order = frame["window_start"].arg_sort(nulls_last=True)
    members = order.arg_sort().gather(groups.members).alias(groups.members.name)
    if groups.inside is None:
        return Groups(frame[order], members)
    inside = np.pad(groups.inside, (0, len(starts)))
    return Groups(frame[order], members, inside[order.to_numpy()])


def describe_groups(
    keys: pl.DataFrame,
    members: pl.Series,
    column: Callable[[str], pl.Series],
    times: pl.Series | None,
    rollup: Rollup,
) -> pl.DataFrame:
    """Return a row for each of the `keys`. `column` gives the events' cells by name."""
    count = keys.height
    one_at_a_time = len(members) > _MANY_EVENTS
    columns = [*keys, pl.Series(np.bincount(members.to_numpy(), minlength=count))]
    with ThreadPoolExecutor(1) as thread:  # the timing kernel uses one core, and releases the GIL
        pending_timing = None
        if times is not None and rollup.timed:
            pending_timing = thread.submit(timing, times, members, count, rollup.eased)
            if one_at_a_time:
                wait([pending_timing])
        aggregates = _aggregate(column, members, count, rollup, one_at_a_time)
    if pending_timing:
        columns += pending_timing.result()
    return pl.DataFrame(dict(zip(rollup.sources, columns + aggregates, strict=True)))


def _aggregate(
    column: Callable[[str], pl.Series], members: pl.Series, count: int, rollup: Rollup, one_at_a_time: bool
) -> list[pl.Series]:
    """Return the groups' columns that are made from the events' columns, in the order of `rollup.sources`."""
    aggregates: list[pl.Series] = []
    if one_at_a_time:
        for name in rollup.amounts:
            aggregates += sums_and_medians([_plain_cells(column(name))], members, count)
    elif rollup.amounts:
        aggregates += sums_and_medians(
            [_plain_cells(column(name)) for name in rollup.amounts], members, count
        )
    for name in rollup.levels:
        aggregates += distinct_and_top(_plain_cells(column(name)), members)
    for name, length in rollup.vectors.items():
        aggregates.append(mean_vectors(column(name), length, members, count))
    for name in rollup.carried:
        _, top = distinct_and_top(_plain_cells(column(name)), members)
        aggregates.append(top)
    return aggregates


def keys_of(frame: pl.DataFrame, times: pl.Series | None, rollup: Rollup) -> list[pl.Series]:
    """Return the events' key columns, and last their windows if there are any."""
    keys = [_plain_cells(frame[name]) for name in rollup.keys]
    if times is not None and rollup.window:
        keys.append(window_starts(times, rollup.window, rollup.zone))
    return keys


def _plain_cells(column: pl.Series) -> pl.Series:
    """Return the cells with null for any that is missing, and a name that is no pattern to Polars."""
    cells = column.alias("cell")
    # A sum is finite only if every term is, and costs less than a mask.
    if cells.dtype.is_float() and not math.isfinite(cells.sum()):
        return cells.to_frame().select(pl.when(pl.col("cell").is_finite()).then("cell")).to_series()
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum, pl.Null) else cells


def distinct_keys(keys: Iterable[pl.Series]) -> tuple[pl.DataFrame, pl.Series]:
    """Return each group's keys, in order of first appearance, and the group of each event."""
    table = pl.DataFrame({str(index): key for index, key in enumerate(keys)})
    first_of_group = table.with_row_index().select(pl.col("index").min().over(table.columns)).to_series()
    is_first = first_of_group == pl.int_range(table.height, dtype=pl.UInt32, eager=True)
    members = (is_first.cum_sum() - 1).gather(first_of_group).alias("group")
    return table[is_first.arg_true()], members
