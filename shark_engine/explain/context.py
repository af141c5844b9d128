"""Who and when: what a cluster holds in columns that need not be features, counted on all its rows."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.explain.cells import plain_cell
from shark_engine.kernels.arrays import I32, I64
from shark_engine.result import Context, Tally, Timeline
from shark_engine.tables.typing.addresses import in_short_form

_TOP, _MOST_CLASSES = 5, 100
_MOST_STEPS = 60
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_STEPS = (
    1,
    5,
    15,
    _MINUTE,
    5 * _MINUTE,
    15 * _MINUTE,
    30 * _MINUTE,
    _HOUR,
    3 * _HOUR,
    12 * _HOUR,
    _DAY,
    7 * _DAY,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class When(NamedTuple):
    first: datetime | None
    last: datetime | None
    counts: list[int]


def contexts(columns: pl.DataFrame, labels: I32, k: int) -> list[list[Context]]:
    """For each cluster, the columns in which it has any value."""
    return contexts_from({column.name: counted(column, labels) for column in columns}, k)


def contexts_from(counts: Mapping[str, pl.LazyFrame], k: int) -> list[list[Context]]:
    found: list[list[Context]] = [[] for _ in range(k)]
    for name, pairs in counts.items():
        for cluster, (distinct, top) in _tallies(pairs, _TOP).items():
            found[cluster].append(Context(name=name, distinct=distinct, top=top))
    return found


def classes(counts: pl.LazyFrame | None, k: int) -> list[list[Tally] | None]:
    tallies = {} if counts is None else _tallies(counts, _MOST_CLASSES)
    return [None if counts is None else tallies.get(cluster, (0, []))[1] for cluster in range(k)]


def counted(column: pl.Series, labels: I32 | pl.Series) -> pl.LazyFrame:
    """Each `cluster` and `value`, with its number of rows in `len`."""
    cells = pl.LazyFrame({"cluster": labels, "value": in_short_form(column)}).drop_nulls().drop_nans()
    return cells.group_by("cluster", "value").len()


def _tallies(counts: pl.LazyFrame, most: int) -> dict[int, tuple[int, list[Tally]]]:
    """By cluster: how many values it has, and the commonest. Of equals, the smallest comes first."""
    top = pl.struct("value", "len").top_k_by(["len", "value"], most, reverse=[False, True])
    found = {}
    for cluster, distinct, pairs in (
        counts.group_by("cluster").agg(distinct=pl.len(), top=top).collect().iter_rows()
    ):
        pairs.sort(key=lambda pair: (-pair["len"], pair["value"]))
        found[cluster] = distinct, [Tally(value=plain_cell(one["value"]), count=one["len"]) for one in pairs]
    return found


def round_step(low: int, high: int) -> int | None:
    """The least that covers these seconds in a few dozen steps, unless that is over a week."""
    return next((step for step in _STEPS if high // step - low // step < _MOST_STEPS), None)


def timelines(
    times: pl.Series, labels: pl.Series, k: int, column: str, mass: I64 | None = None
) -> tuple[Timeline | None, list[When]]:
    """`labels` has the cluster of each event, or null. With no null, each may stand for a `mass` of them."""
    events = pl.DataFrame({"cluster": labels, "time": times.to_physical()}).drop_nulls()
    whens = [When(None, None, []) for _ in range(k)]
    if events.is_empty():
        return None, whens
    clusters, seconds = events["cluster"].to_numpy(), events["time"].to_numpy() // 10**6
    low, high = int(seconds.min()), int(seconds.max())
    weeks = (1 + (high - low) // (_STEPS[-1] * (_MOST_STEPS - 1))) * _STEPS[-1]
    step = round_step(low, high) or weeks
    steps = high // step - low // step + 1
    counts = np.bincount(clusters * steps + (seconds // step - low // step), mass, k * steps).astype(np.int64)
    whens = [When(None, None, [0] * steps) for _ in range(k)]  # as of a cluster of empty windows
    ends = events.group_by("cluster").agg(first=pl.col("time").min(), last=pl.col("time").max())
    for cluster, first, last in ends.iter_rows():
        whens[cluster] = When(_time(first), _time(last), counts[cluster * steps :][:steps].tolist())
    return Timeline(column=column, start=_time(low // step * step * 10**6), step_seconds=step), whens


def _time(microseconds: int) -> datetime:
    """Held within the years that Python has."""
    return _EPOCH + timedelta(microseconds=min(max(microseconds, -62 * 10**15), 253 * 10**15))
