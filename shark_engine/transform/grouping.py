"""Rolling events up into one row for each host, pair, user or window of time."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs
from pydantic import BaseModel

from shark_engine.errors import InputError
from shark_engine.kernels.arrays import Flags
from shark_engine.tables.typing.vectors import from_array, pieces, to_array
from shark_engine.transform.windows import window_starts

_MICROSECONDS = 1_000_000
_MANY_EVENTS = 2**21
_LONGEST_DAYS = 366
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_WORDS = ("sec", "second", "min", "minute", "hr", "hour", "day", "wk", "week")
_UNITS = (*_SECONDS, *_WORDS, *(f"{word}s" for word in _WORDS))
_TIMED = ("span_seconds", "gap_seconds", "regularity")


def window_seconds(text: str) -> int:
    """The length of a window such as '5m' or '2 hours'."""
    form = text.strip().lower()
    if (match := re.fullmatch(r"([0-9]{1,12}) *([a-z]+)", form)) and match[2] in _UNITS:
        seconds = int(match[1]) * _SECONDS[match[2][0]]
        if 1 <= seconds <= _LONGEST_DAYS * _SECONDS["d"]:
            return seconds
    raise InputError(
        "invalid_window",
        f"The window {text[:40]!r} is not a whole number and a unit (s, m, h, d or w) "
        f"from 1s to {_LONGEST_DAYS}d. Did you mean {_nearest_window(form[:40])!r}?",
    )


def _nearest_window(form: str) -> str:
    number, word = re.search(r"[0-9]*\.?[0-9]+", form), re.search(r"[a-z]+", form)
    lengths = {unit: _SECONDS[unit[0]] for unit in _UNITS}
    lengths |= {"ms": 0, "milliseconds": 0, "mo": 30 * 86_400, "months": 30 * 86_400}
    lengths |= dict.fromkeys(("y", "years"), 365 * 86_400)
    near = get_close_matches(word[0] if word else "s", lengths, n=1)
    seconds = round(float(number[0] if number else 1) * lengths[near[0] if near else "h"])
    seconds = min(max(seconds, 1), _LONGEST_DAYS * _SECONDS["d"])
    return next(f"{seconds // size}{unit}" for unit, size in reversed(_SECONDS.items()) if not seconds % size)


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
        own = (*(["window_start"] if self.window else []), "events", *(_TIMED if self.timed else ()))
        sources: dict[str, str | None] = {}
        for name, source in (
            *((name, name) for name in self.keys),
            *((name, None) for name in own),
            *((f"{name}.{part}", name) for name in self.amounts for part in ("sum", "median")),
            *((f"{name}.{part}", name) for name in self.levels for part in ("distinct", "top")),
            *((f"{name}.mean", name) for name in self.vectors),
            *((name, name) for name in self.carried),
        ):
            if name in sources:
                raise InputError(
                    "conflicting_roles",
                    f"Grouping would make two columns named {name!r}. Rename the column, or leave it out.",
                    column=name,
                )
            sources[name] = source
        return sources


class Groups(NamedTuple):
    frame: pl.DataFrame  # a row for each group
    members: pl.Series  # the group of each event
    inside: Flags | None = None  # of a child job: the groups that it clusters


def roll_up(frame: pl.DataFrame, times: pl.Series | None, rollup: Rollup) -> Groups:
    """`times` are Datetime("us") in UTC. Aggregates skip missing cells; a missing key is a key of its own."""
    if times is None and (rollup.window or rollup.timed):
        raise ValueError("This roll-up needs times.")
    keys, members = distinct_keys(keys_of(frame, times, rollup))
    return Groups(describe_groups(keys, members, frame.get_column, times, rollup), members)


def with_empty_windows(groups: Groups, starts: pl.Series, rollup: Rollup) -> Groups:
    """Return the groups in order of time, with one of no events for each of these starts."""
    zeros = ["events", *(["regularity"] if rollup.timed else [])]
    zeros += [f"{name}.sum" for name in rollup.amounts] + [f"{name}.distinct" for name in rollup.levels]
    empty = groups.frame.clear(len(starts))
    empty = empty.with_columns(starts, *(empty[name].fill_null(0) for name in zeros))
    frame = pl.concat([groups.frame, empty])
    order = frame["window_start"].arg_sort(nulls_last=True)
    members = order.arg_sort().gather(groups.members).alias(groups.members.name)
    if groups.inside is None:
        return Groups(frame[order], members)
    return Groups(frame[order], members, np.pad(groups.inside, (0, len(starts)))[order.to_numpy()])


def describe_groups(
    keys: pl.DataFrame,
    members: pl.Series,
    column: Callable[[str], pl.Series],
    times: pl.Series | None,
    rollup: Rollup,
) -> pl.DataFrame:
    """`column` gives the events' cells by name. Of many events, only one column is asked for at a time."""
    count, apart = keys.height, len(members) > _MANY_EVENTS
    columns = [*keys, pl.Series(np.bincount(members.to_numpy(), minlength=count))]
    with ThreadPoolExecutor(1) as beside:  # the kernel uses one core, and releases the GIL
        timing = (
            None
            if times is None or not rollup.timed
            else beside.submit(_timing, times, members, count, rollup.eased)
        )
        wait([timing] if timing and apart else [])
        aggregates: list[pl.Series] = []
        for names in [[name] for name in rollup.amounts] if apart else filter(None, [rollup.amounts]):
            aggregates += _sums_and_medians([_cells(column(name)) for name in names], members, count)
        for name in rollup.levels:
            aggregates += _distinct_and_top(_cells(column(name)), members)
        for name, length in rollup.vectors.items():
            aggregates.append(_mean_vectors(column(name), length, members, count))
        aggregates += [_distinct_and_top(_cells(column(name)), members)[1] for name in rollup.carried]
    columns += [*(timing.result() if timing else ()), *aggregates]
    return pl.DataFrame(dict(zip(rollup.sources, columns, strict=True)))


def keys_of(frame: pl.DataFrame, times: pl.Series | None, rollup: Rollup) -> list[pl.Series]:
    keys = [_cells(frame[name]) for name in rollup.keys]
    if times is not None and rollup.window:
        keys.append(window_starts(times, rollup.window, rollup.zone))
    return keys


def _cells(column: pl.Series) -> pl.Series:
    """With null for whatever is missing, and without the name, which Polars might take for a pattern."""
    cells = column.alias("cell")
    if cells.dtype.is_float():
        return cells.to_frame().select(pl.when(pl.col("cell").is_finite()).then("cell")).to_series()
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum, pl.Null) else cells


def distinct_keys(keys: Iterable[pl.Series]) -> tuple[pl.DataFrame, pl.Series]:
    """Each group's keys, in order of first appearance, and the group of each event."""
    table = pl.DataFrame({str(at): key for at, key in enumerate(keys)})
    leader = table.with_row_index().select(pl.col("index").min().over(table.columns)).to_series()
    leads = leader == pl.int_range(len(leader), dtype=pl.UInt32, eager=True)
    return table[leads.arg_true()], (leads.cum_sum() - 1).gather(leader).alias("group")


def _timing(times: pl.Series, members: pl.Series, count: int, eased: bool) -> list[pl.Series]:
    """The columns of `_TIMED`."""
    from shark_engine.kernels.arrivals import describe, ease

    known, never = times.is_not_null(), np.iinfo(np.int64).min
    ends, gap, regularity = np.full((2, count), never), np.full(count, np.nan), np.zeros(count)
    events = (part.filter(known).cast(pl.Int64).to_numpy(writable=True) for part in (times, members))
    describe(*events, *ends, gap, regularity)
    first, last = (pl.Series(end).replace(never, None) for end in ends)
    return [
        pl.Series((last - first).to_numpy() / _MICROSECONDS, nan_to_null=True),
        pl.Series(gap / _MICROSECONDS, nan_to_null=True),
        pl.Series(ease(regularity) if eased else regularity),
    ]


def _sums_and_medians(amounts: list[pl.Series], members: pl.Series, count: int) -> Iterator[pl.Series]:
    """Whole numbers have whole sums, unless one is beyond 64 bits."""
    from shark_engine.kernels.sums import group_sums

    table = pl.DataFrame({str(at): cells for at, cells in enumerate(amounts)})
    whole = cs.integer() - cs.by_dtype(pl.Int128, pl.UInt128)
    groups = table.group_by(members, maintain_order=True).agg(
        whole.cast(pl.Int128).sum().name.suffix(".sum"), pl.all().cast(pl.Float64).median()
    )
    for cells in table:
        if (exact := groups.get_column(f"{cells.name}.sum", default=None)) is None:
            values = cells.cast(pl.Float64).fill_null(0).to_numpy()
            yield pl.Series(group_sums(values, members.to_numpy(), count))
        else:
            sums = exact.cast(pl.Int64, strict=False)
            yield exact.cast(pl.Float64) if sums.has_nulls() else sums
        yield groups[cells.name]


def _mean_vectors(cells: pl.Series, length: int, members: pl.Series, count: int) -> pl.Series:
    """Return each group's mean vector, or null if it has none."""
    sums = np.zeros((count, length))
    sizes = np.zeros(count)
    start = 0
    for piece in pieces(cells):
        values, found = to_array(piece, length)
        groups = members.slice(start, len(piece)).to_numpy()[found]
        np.add.at(sums, groups, values)
        np.add.at(sizes, groups, 1)
        start += len(piece)
    sums /= np.maximum(sizes, 1)[:, None]
    return from_array(sums, sizes > 0)


def _distinct_and_top(cells: pl.Series, members: pl.Series) -> list[pl.Series]:
    """Of values that are equally common, the smallest is the top."""
    cell = pl.col("cell")
    counted = pl.DataFrame([members, cells]).group_by("group", "cell").agg(seen=cell.count())
    commonest = pl.when(pl.col("seen") == pl.col("seen").max().over("group")).then(cell)
    groups = counted.with_columns(top=commonest).group_by("group")
    _, distinct, top = groups.agg(cell.count().cast(pl.Int64), pl.col("top").min()).sort("group")
    return [distinct, top]
