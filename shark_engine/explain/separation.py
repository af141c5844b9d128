"""How well each feature tells a cluster from the other rows, from those on either side, or from one rival.

A score is gap² / (gap² + both variances), from 0 to 1, on the encoded columns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shark_engine.features.encoder import Encoder
from shark_engine.features.encoding import spans
from shark_engine.kernels.arrays import F32, F64, I32, Flags
from shark_engine.matrix import Matrix

#: Below this score, two means are less than 0.6 standard deviations apart.
WORTH_SAYING = 0.15
#: A divisor is at least this, so that a constant column scores 0.
_TINY = 1e-30


class Separation(NamedTuple):
    scores: F64  # (features)
    columns: list[int]  # for each feature, the column that the cluster has most in excess
    outside: F64  # (width) the mean of the rows that the cluster is compared with


class Sides(NamedTuple):
    """For each feature's first column: the clusters with lower means, and those with higher ones."""

    scores: F64  # the mean of the two sides' scores by their rows, or 0 unless both are worth saying
    lesser_share: F64  # of the other rows, on the side that has fewer


class Moments:
    """The clusters' means and variances. `points` are a sample of each, and `labels` are theirs."""

    def __init__(
        self, matrix: Matrix, encoders: Sequence[Encoder], points: F32, labels: I32, centres: F64, sizes: F64
    ) -> None:
        self.matrix = matrix
        self.spans = spans(encoders)
        self.starts = [span.start for span in self.spans]
        self.dense = [encoder.dense for encoder in encoders]
        self.centres = centres
        self.sizes = sizes
        samples = [points[labels == cluster] for cluster in range(len(centres))]
        # Clusters are compared with one another by these, so that a value too rare to be sampled is no gap.
        self.means: F64 = np.array([sample.mean(axis=0, dtype=np.float64) for sample in samples])
        self.variances: F64 = np.array([sample.var(axis=0, dtype=np.float64) for sample in samples])
        #: The mean squared distance of each cluster's sample from its centre, by column.
        self.mean_squares = self.variances + (self.means - centres) ** 2

    def from_rest(self, cluster: int) -> Separation:
        """Return how well each feature tells the cluster from all the other rows."""
        shares = self._shares_of_others(cluster)
        outside = shares @ self.centres
        gaps = self.centres[cluster] - outside
        spread = self.mean_squares[cluster] + shares @ (self.mean_squares + (self.centres - outside) ** 2)
        # A sample misses rare values, but the variance of the whole column bounds the spread from below.
        whole = self.matrix.squares / self.matrix.rows - self.matrix.mean**2
        share = self.sizes[cluster] / self.matrix.rows
        least_spread = whole - share * (1 - share) * gaps**2
        return self._by_feature(gaps, np.maximum(spread, least_spread), outside)

    def from_rival(self, cluster: int, rival: int) -> Separation:
        """Return how well each feature tells the cluster from one other."""
        gaps = self.means[cluster] - self.means[rival]
        return self._by_feature(gaps, self.variances[cluster] + self.variances[rival], self.centres[rival])

    def from_each(self, cluster: int, feature: int, column: int) -> F64:
        """Return the score against every cluster by one column of a feature, or by all of a dense one's."""
        span = self.spans[feature] if self.dense[feature] else slice(column, column + 1)
        gaps = self.means[cluster, span] - self.means[:, span]
        return _along_the_gap(gaps, self.variances[cluster, span] + self.variances[:, span])

    def from_either_side(self, cluster: int) -> Sides:
        """Return how well each feature tells the cluster from those below it and those above it."""
        gaps = self.means[:, self.starts] - self.means[cluster, self.starts]
        variances = self.variances[:, self.starts]
        shares = self._shares_of_others(cluster)[:, None]

        def of_side(side: Flags) -> tuple[F64, F64]:
            """Return the side's share of the other rows, and the score against it."""
            on_side = np.where(side, shares, 0.0)
            share = on_side.sum(axis=0)
            weights = on_side / np.maximum(share, _TINY)
            gap = (weights * gaps).sum(axis=0)
            spread = variances[cluster] + (weights * (variances + (gaps - gap) ** 2)).sum(axis=0)
            return share, _score(gap**2, spread)

        share_below, score_below = of_side(gaps < 0)
        share_above, score_above = of_side(gaps > 0)
        both_worthy = np.minimum(score_below, score_above) >= WORTH_SAYING
        scores = share_below * score_below + share_above * score_above
        scores = np.where(both_worthy, np.minimum(scores, 1), 0.0)
        return Sides(scores, np.minimum(share_below, share_above))

    def by_spread(self, cluster: int) -> F64:
        """Return how unlike the other clusters' each feature's first column is in variance, from 0 to 1."""
        inside = self.variances[cluster, self.starts]
        outside = self._shares_of_others(cluster) @ self.variances[:, self.starts]
        return np.asarray((np.sqrt(inside) - np.sqrt(outside)) ** 2 / np.maximum(inside + outside, _TINY))

    def nearest(self, cluster: int, among: Flags) -> int:
        distances = ((self.centres - self.centres[cluster]) ** 2).sum(axis=1)
        return int(np.where(among, distances, np.inf).argmin())

    def _shares_of_others(self, cluster: int) -> F64:
        sizes = self.sizes.copy()
        sizes[cluster] = 0
        return np.asarray(sizes / sizes.sum())

    def _by_feature(self, gaps: F64, spread: F64, outside: F64) -> Separation:
        columns = [span.start + int(gaps[span].argmax()) for span in self.spans]
        scores = _score(gaps[columns] ** 2, spread[columns])
        for feature in np.flatnonzero(self.dense):
            span = self.spans[feature]
            scores[feature] = _along_the_gap(gaps[span], spread[span])
        return Separation(scores, columns, outside)


def _along_the_gap(gaps: F64, spread: F64) -> F64:
    """Return the score on the line between two means, whose columns are the last axis."""
    squared = (gaps**2).sum(axis=-1)
    return _score(squared, (gaps**2 * spread).sum(axis=-1) / np.maximum(squared, _TINY))


def _score(squared_gap: F64, spread: F64) -> F64:
    return np.asarray(squared_gap / np.maximum(squared_gap + spread, _TINY))
