"""Small clusters, which describe a real table better than a few centres, and so say how unusual a row is."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from shark_engine.algorithms.tree import small_clusters
from shark_engine.kernels.arrays import F64, I32
from shark_engine.kernels.clusters import mean_of_cheapest
from shark_engine.matrix import Matrix
from shark_engine.model.geometry import Geometry
from shark_engine.progress import Progress

#: There is one small cluster for so many rows, within these bounds.
_ROWS_PER_CLUSTER = 15
_FEWEST_CLUSTERS = 4
_MOST_CLUSTERS = 64
#: A wide table gets fewer, so that their centres add no more than about this many numbers to the model.
_MOST_NUMBERS = 100_000
#: A row is measured against the nearest small clusters that together hold this share of the rows, so that
#: a handful of odd rows cannot vouch for one another.
_NEIGHBOURHOOD = 0.05
#: A small cluster has few rows, so only this share of its variance is its own, and the rest is pooled.
_UNPOOLED = 0.7
#: This share of the whole column's variance is added, so that no small cluster is very narrow.
_WIDENED = 0.1


class SmallClusters(BaseModel):
    """A row costs in each as it does in a cluster with weights of its own."""

    shares: list[float] = Field(description="Of the training rows.")
    centers: list[list[float]]
    weights: list[list[float]]
    offsets: list[float]

    @classmethod
    def fit(cls, sample: Matrix, seed: int, progress: Progress) -> Self | None:
        """Return the small clusters of a sample, or None if it is too small or too uniform to have any."""
        affordable = max(2 * _FEWEST_CLUSTERS, _MOST_NUMBERS // sample.width)
        count = min(_MOST_CLUSTERS, sample.rows // _ROWS_PER_CLUSTER, affordable)
        if count < _FEWEST_CLUSTERS:
            return None
        varies = sample.totals > 0
        if not varies.any():
            return None
        rng = np.random.default_rng([seed, 0, 0, 3])
        means, dispersions, sizes = small_clusters(sample, count, rng, progress)
        rows = sizes.sum()
        votes = np.where(varies, sample.votes, 0.0)
        unpooled = _UNPOOLED * dispersions / sizes[:, None]
        pooled = (1 - _UNPOOLED) * dispersions.sum(axis=0) / rows
        floors = np.where(varies, sample.floors + _WIDENED * sample.totals, rows) / rows
        variances = unpooled + pooled + floors
        return cls(
            shares=(sizes / rows).tolist(),
            centers=means.tolist(),
            weights=(votes / variances).tolist(),
            offsets=(np.log(variances) @ votes).tolist(),
        )

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(np.array(self.centers), np.array(self.weights), np.array(self.offsets))

    def unusualness(self, matrix: Matrix) -> F64:
        """Return each row's mean cost among its neighbours."""
        centres, metric, _ = self.geometry
        offsets = np.array(self.offsets, np.float32)
        shares = np.array(self.shares, np.float32)
        scores = np.empty(matrix.rows)
        for rows, piece in matrix.pieces(8 * len(centres)):  # small enough to stay in the cache
            distances = piece.padded_distances(centres, metric)
            mean_of_cheapest(distances, offsets, shares, _NEIGHBOURHOOD, scores[rows])
        return scores

    def against(self, point: F64, players: I32) -> tuple[F64, F64]:
        """Return what each feature adds to one row's mean cost, and the centre that counts most in it."""
        costs = self.geometry.costs(point, players)
        cheapest_first = np.argsort(self.geometry.totals(costs), kind="stable")
        covered = np.minimum(np.cumsum(np.array(self.shares)[cheapest_first]), _NEIGHBOURHOOD)
        weights = np.diff(covered, prepend=0) / _NEIGHBOURHOOD
        return weights @ costs[cheapest_first], self.geometry.centres[cheapest_first[weights.argmax()]]
