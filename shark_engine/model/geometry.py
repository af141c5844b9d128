"""Where clusters lie. Estimators, labels, predictions, explanations and the report all measure here."""

from typing import NamedTuple, Self

import numpy as np

from shark_engine.algorithms.assignment import nearest
from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import F64, I32, Flags
from shark_engine.matrix import Matrix


class Geometry(NamedTuple):
    """A row costs Σ_v metric[l, v] (x_v − centres[l, v])² + offsets[l] in cluster l."""

    centres: F64  # (k, m)
    metric: F64  # (players), or (k, players) with offsets
    offsets: F64 | None = None  # (k)

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(run.centres, run.metric, run.offsets)

    @property
    def weights(self) -> F64:
        """Return the metric as distances use it, (k, players), with each cluster's scaled to sum to 1."""
        shares = self.metric / self.metric.sum(axis=-1, keepdims=True)
        return np.broadcast_to(shares, (len(self.centres), shares.shape[-1]))

    def nearest(self, matrix: Matrix) -> I32:
        """Return the cluster in which each row costs least."""
        return nearest(matrix, *self)

    def distances(self, matrix: Matrix, labels: I32) -> F64:
        """Return each row's weighted Euclidean distance to the centre that `labels` gives it."""
        return np.sqrt(matrix.distances_to_assigned(labels, np.array(self.centres), self.weights))

    def costs(self, point: F64, players: I32) -> F64:
        """Return what each feature adds to one row's cost in each cluster, as (k, players)."""
        first_columns = np.flatnonzero(np.diff(players, prepend=-1))
        squared_distances = np.add.reduceat((point - self.centres) ** 2, first_columns, axis=1)
        return np.asarray(squared_distances * self.metric)

    def totals(self, costs: F64) -> F64:
        """Return the row's whole cost in each cluster, given its `costs` by feature."""
        offsets = 0 if self.offsets is None else self.offsets
        return np.asarray(costs.sum(axis=1) + offsets)

    def folded(self, point: F64, players: I32, fixed: Flags) -> Self:
        """Return the geometry for rows that all equal `point` in the `fixed` players.

        Those become one last player, whose value in every row is 0. It has their summed weight w, and a
        centre c in each cluster such that w c² is their summed cost.
        """
        weight = self.metric[..., fixed].sum(axis=-1, keepdims=True)
        cost = self.costs(point, players)[:, fixed].sum(axis=1, keepdims=True)
        centre = np.sqrt(cost / np.where(weight, weight, 1))
        centres = np.hstack([self.centres[:, ~fixed[players]], centre])
        metric = np.concatenate([self.metric[..., ~fixed], weight], axis=-1)
        return self._replace(centres=np.ascontiguousarray(centres), metric=np.ascontiguousarray(metric))
