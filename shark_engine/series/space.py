"""Remembered rows and tonight's in one space, where a distance of 1 is one difference worth telling.

Another level costs 1, and an amount that is off by two of its units; wholly other text costs 3.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels import near
from shark_engine.kernels.arrays import F32, F64, I32, I64
from shark_engine.matrix import probe_rows
from shark_engine.series.amounts import Unit
from shark_engine.series.cells import VECTORS
from shark_engine.series.tokens import Seen, tokens_of
from shark_engine.series.vectors import coordinates

_LEVEL, _DEAREST = 1.0, 3.0  # what another level costs, and the most that an amount or a text can
#: An amount that is usually beyond its known range in this share of the rows, as a counter is, tells nothing.
_DRIFTING = 0.9


class Habit(BaseModel):
    """What a series has learnt of a column."""

    unit: Unit | None = None
    churns: list[float] = []  # the share of each recent job's rows that had an unseen value


class Found(NamedTuple):
    distances: F32
    rows: I32  # places among those that were searched; −1 if there were none


@dataclass(frozen=True)
class Space:
    names: list[str]
    columns: I64  # (width) the place in `names` of each coordinate
    caps: F32  # (width)
    old: F32  # (remembered, width), NaN where the row's job lacked a column
    new: F32  # (tonight, width)
    strange: F32  # (remembered + tonight) what unseen tokens add to a row's distance from any other
    habits: dict[str, Habit]  # with tonight's part

    @classmethod
    def of(
        cls,
        old: pl.DataFrame,
        seen: Seen,
        new: pl.DataFrame,
        labels: I32,
        texts: Collection[str],
        habits: Mapping[str, Habit],
    ) -> "Space":
        """Over tonight's columns. `labels` are tonight's clusters."""
        parts, caps, strange, found = [], [], np.zeros(old.height + new.height, np.float32), {}
        for column in new:
            name, known = column.name, old.get_column(column.name, default=column.clear(old.height))
            habit, absent = habits.get(name, Habit()), known.is_null().to_numpy()
            if column.dtype == pl.Float64:
                values, probe, unit = column.to_numpy(), probe_rows(new.height), habit.unit
                unit = unit if unit and unit.settled else Unit.of(values[probe], labels[probe])
                part = unit.measured(np.append(known.to_numpy(), values))
                churn = _beyond(part[: old.height][~absent], part[old.height :])
                part[: old.height][absent] = np.nan
                parts.append(part[:, None])
                caps.append(
                    0 if not absent.all() and median_low([*habit.churns, churn]) > _DRIFTING else _DEAREST
                )
            elif column.dtype == VECTORS:
                unit = None
                churn = 0.0
                parts.append(coordinates(known, column, labels))
                caps.append(_DEAREST)
            else:
                split, unit = name in texts or column.dtype == pl.List, None
                part, unseen, churn = tokens_of(pl.concat([known, column]), split, seen, habit.churns)
                parts.append(part)
                caps.append(_DEAREST / part.shape[1] if split else _LEVEL)
                strange += 0 if absent.all() else unseen
            found[name] = Habit(unit=unit, churns=[] if absent.all() else [*habit.churns, churn])
        points = np.concatenate([part.T for part in parts]).T
        columns = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        old_points, new_points = map(np.ascontiguousarray, (points[: old.height], points[old.height :]))
        return cls(
            new.columns, columns, np.array(caps, np.float32)[columns], old_points, new_points, strange, found
        )

    def nearest(self, points: F32, among: F32, enough: float = 0, own: I64 | None = None) -> Found:
        """A row that is nearer than `enough`, or else the nearest; but not the point's `own`."""
        found = Found(
            np.empty(len(points), np.float32), np.full(len(points), -1 if own is None else own, np.int32)
        )
        near.nearest(points, np.ascontiguousarray(among.T), len(among), self.caps, 0, enough, False, *found)
        return found

    def leaders(self, points: F32, among: F32, radius: float, room: int) -> tuple[I32, I64]:
        """For each point, a row within `radius`; and the points that had none, and so follow `among`.

        After `room` of those, a point takes the nearest. A column that a row lacks counts as different.
        """
        known = np.zeros((len(self.caps), len(among) + min(room, len(points))), np.float32)
        known[:, : len(among)] = among.T
        found = Found(np.empty(len(points), np.float32), np.full(len(points), -1, np.int32))
        near.nearest(points, known, len(among), self.caps, 1, radius, True, *found)
        added = np.flatnonzero(found.rows >= len(among))
        return found.rows, added[np.unique(found.rows[added], return_index=True)[1]]

    def with_other_levels(self, points: F32, among: F32) -> I64:
        """The first of the points to have each level that none of `among` has."""
        found = [np.empty(0, np.int64)]
        for at in np.flatnonzero(self.caps == _LEVEL):
            levels, first = np.unique(points[:, at], return_index=True)
            found.append(first[~np.isin(levels, among[:, at])])
        return np.unique(np.concatenate(found))

    def between(self, points: F32) -> F32:
        out = np.empty((len(points), len(points)), np.float32)
        near.between(points, np.ascontiguousarray(points.T), self.caps, out)
        return out

    def costs(self, points: F32, others: F32) -> F64:
        """(names) the mean that each column adds to the distances between these pairs."""
        gaps = np.nan_to_num(np.abs(points - others))
        costs = np.minimum(gaps * np.minimum(gaps, 1) / 2, self.caps).mean(axis=0)
        return np.asarray(np.bincount(self.columns, costs), np.float64)


def _beyond(known: F32, tonight: F32) -> float:
    """The share of tonight's amounts that lie outside all the remembered ones."""
    return float(((tonight > known.max(initial=-np.inf)) | (tonight < known.min(initial=np.inf))).mean())
