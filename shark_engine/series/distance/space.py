"""A series' old rows and a job's new ones in one space, where a distance of 1 is a difference worth telling.

A distance is a sum over coordinates. A gap g costs g² / 2 up to 1 and g / 2 from there on, but never more
than the coordinate's cap. So another level costs 1, and so does an amount that is off by two of its units.
A text with no word in common costs 3.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from shark_engine.kernels import near
from shark_engine.kernels.arrays import F32, F64, I32, I64, Flags
from shark_engine.series.distance.column_points import ONE_DIFFERENCE, ColumnHistory, column_points
from shark_engine.series.distance.tokens import OldRowCounts

_NO_ROW = -1


class Neighbours(NamedTuple):
    distances: F32
    rows: I32  # indices of the rows that were searched; −1 if there were none


class Representatives(NamedTuple):
    assigned: I32  # for each point, its representative: one of the existing ones, or after those a chosen one
    chosen: I64  # the points that became representatives


@dataclass(frozen=True)
class Space:
    names: list[str]  # of the columns
    columns: I64  # (width) each coordinate's index in `names`
    caps: F32  # (width) the most that each coordinate adds to a distance
    old: F32  # (old rows, width), NaN where the row's job lacked a column
    new: F32  # (new rows, width)
    #: What a row's own tokens add to its distance from any other: those that no other old row has had.
    old_penalties: F32
    new_penalties: F32
    histories: dict[str, ColumnHistory]  # by column, up to and with this job

    @classmethod
    def of(
        cls,
        old: pl.DataFrame,
        counts: OldRowCounts,
        new: pl.DataFrame,
        labels: I32,
        text_columns: Collection[str],
        histories: Mapping[str, ColumnHistory],
    ) -> Self:
        """Return the space of the new rows' columns. `labels` are the clusters of those rows."""
        parts = []
        penalties = np.zeros(old.height + new.height, np.float32)
        updated = {}
        for new_cells in new:
            name = new_cells.name
            old_cells = old.get_column(name, default=new_cells.clear(old.height))
            history = histories.get(name, ColumnHistory())
            part = column_points(old_cells, counts, new_cells, labels, name in text_columns, history)
            parts.append(part)
            # All the values of a new column are unseen, which says nothing of its rows or of later jobs.
            unseen_shares = []
            if old_cells.count() and counts.has_baseline:
                unseen_shares = [*history.unseen_shares, part.unseen_share]
                if part.penalties is not None:
                    penalties += part.penalties
            updated[name] = ColumnHistory(scale=part.scale, unseen_shares=unseen_shares)

        points = np.concatenate([part.points.T for part in parts]).T
        columns = np.repeat(np.arange(len(parts)), [part.points.shape[1] for part in parts])
        return cls(
            names=new.columns,
            columns=columns,
            caps=np.array([part.cap for part in parts], np.float32)[columns],
            old=np.ascontiguousarray(points[: old.height]),
            new=np.ascontiguousarray(points[old.height :]),
            old_penalties=penalties[: old.height],
            new_penalties=penalties[old.height :],
            histories=updated,
        )

    def nearest(self, points: F32, among: F32, near_enough: float, skipped: I64 | None = None) -> Neighbours:
        """Return for each point a row of `among` that is nearer than `near_enough`, or else the nearest.

        `skipped` gives each point a row to pass over, such as itself. A column that a row lacks is free.
        """
        distances = np.empty(len(points), np.float32)
        rows = np.full(len(points), _NO_ROW if skipped is None else skipped, np.int32)
        by_coordinate = np.ascontiguousarray(among.T)
        near.nearest(points, by_coordinate, len(among), self.caps, 0, near_enough, False, distances, rows)
        return Neighbours(distances, rows)

    def representatives(
        self, points: F32, radius: float, most: int, existing: F32 | None = None
    ) -> Representatives:
        """Return a representative within the radius of each point, by Hartigan's leader algorithm.

        A point that has none becomes one. Once the `most` have been chosen, it takes the nearest instead.
        A column that an `existing` representative lacks counts as different.
        """
        if existing is None:
            existing = points[:0]
        count = len(existing)
        by_coordinate = np.zeros((len(self.caps), count + min(most, len(points))), np.float32)
        by_coordinate[:, :count] = existing.T
        distances = np.empty(len(points), np.float32)
        assigned = np.full(len(points), _NO_ROW, np.int32)
        near.nearest(points, by_coordinate, count, self.caps, 1, radius, True, distances, assigned)
        # A chosen representative is the first point that is assigned to it.
        with_chosen = np.flatnonzero(assigned >= count)
        _, firsts = np.unique(assigned[with_chosen], return_index=True)
        return Representatives(assigned, with_chosen[firsts])

    def with_other_levels(self, points: F32, among: F32) -> I64:
        """Return the first of the points to have each level that no row of `among` has."""
        rows = [np.empty(0, np.int64)]
        for coordinate in np.flatnonzero(self.caps == ONE_DIFFERENCE):
            levels, firsts = np.unique(points[:, coordinate], return_index=True)
            rows.append(firsts[~np.isin(levels, among[:, coordinate])])
        return np.unique(np.concatenate(rows))

    def pairwise_distances(self, points: F32) -> F32:
        distances = np.empty((len(points), len(points)), np.float32)
        near.between(points, np.ascontiguousarray(points.T), self.caps, distances)
        return distances

    def costs(self, points: F32, others: F32) -> F32:
        """Return what each coordinate adds to the distance between each point and its other."""
        gaps = np.nan_to_num(np.abs(points - others))
        return np.asarray(np.minimum(gaps * np.minimum(gaps, 1) / 2, self.caps))

    def column_costs(self, points: F32, others: F32) -> F64:
        """Return what each column adds, on average, to the distance between a point and its other."""
        return np.asarray(np.bincount(self.columns, self.costs(points, others).mean(axis=0)), np.float64)


def is_comparable(points: F32) -> Flags:
    """Return whether each old row has any of the job's columns. One without would be near to every row."""
    return np.asarray(~np.isnan(points).all(axis=1))
