"""Two clusters that are only slices of one cloud, so that one of their centres is better spent elsewhere."""

from typing import NamedTuple

import numpy as np

from shark_engine.algorithms.far_groups import squared_distances, standardising_metric
from shark_engine.algorithms.local import cluster_stats
from shark_engine.algorithms.run import ClusterStats
from shark_engine.algorithms.shark_weights import UNPOOLED_SHARE
from shark_engine.algorithms.tree import variance_floors
from shark_engine.kernels.arrays import EMPTY_SIZE, F64, I32
from shark_engine.matrix import Matrix

#: Halving a column of noise gains nothing and leaves the variances alike, but for chance.
_NO_GAIN = 0.1
_NO_UNEVENNESS = 0.25
#: The halves of a skewed or correlated cloud have at most this unevenness for each vote.
_ALIKE = 0.05
#: Rows are counted within this share of the distance between two centres: of each, and of the border.
_WINDOW = 1 / 6
#: Slices have no valley: their border is at least this crowded, beside the sparser centre. Two Gaussians
#: have 0.67 if they are three standard deviations apart.
_LEAST_BORDER = 0.75


class Pair(NamedTuple):
    """A cluster and its nearest neighbour."""

    first: int
    second: int
    #: What telling them apart saves in misfit, over the cost of saying which one a row is in, less 1.
    gain: float
    unevenness: float  # the part of that saving which is due to their different variances, over all the votes

    @property
    def is_redundant(self) -> bool:
        """Return whether it gains nothing to tell the two apart."""
        return self.unevenness < _NO_UNEVENNESS and self.gain < _NO_GAIN


def _neighbour_pairs(matrix: Matrix, groups: ClusterStats) -> list[Pair]:
    """Return each cluster with its nearest neighbour, the pairs that gain least first."""
    metric = standardising_metric(matrix, groups.dispersions)[matrix.players]
    distances = squared_distances(groups.means * np.sqrt(metric))
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argmin(axis=1).tolist()
    neighbours = {(min(pair), max(pair)) for pair in enumerate(nearest)}
    floors = variance_floors(matrix) + (1 - UNPOOLED_SHARE) * groups.dispersions / matrix.total_mass
    pairs = []
    for first, second in sorted(neighbours):
        if first == second or groups.sizes[[first, second]].min() < EMPTY_SIZE:
            continue
        pairs.append(_measured_pair(matrix, groups, first, second, floors))
    return sorted(pairs, key=lambda pair: pair.gain)


def _measured_pair(matrix: Matrix, groups: ClusterStats, first: int, second: int, floors: F64) -> Pair:
    means, within, sizes = groups
    both = [first, second]
    shares = sizes[both] / sizes[both].sum()
    # The variances of each cluster, of the two about their own centres, and of the two as one cluster.
    separate = within[both] / sizes[both, None] + floors
    pooled = shares @ separate
    together = pooled + shares.prod() * matrix.by_player((means[first] - means[second]) ** 2)

    votes = matrix.active_votes
    misfit_apart = shares @ np.log(separate) @ votes
    saving = np.log(together) @ votes - misfit_apart
    label_cost = -2 * shares @ np.log(shares)
    unevenness = np.log(pooled) @ votes - misfit_apart
    return Pair(first, second, gain=saving / label_cost - 1, unevenness=unevenness)


def redundant_pair(matrix: Matrix, labels: I32, k: int) -> Pair | None:
    """Return two clusters that it gains nothing to tell apart, if there are any."""
    for pair in _neighbour_pairs(matrix, cluster_stats(matrix, labels, k)):
        if pair.is_redundant:
            return pair
    return None


def sliced_pair(matrix: Matrix, labels: I32, k: int) -> Pair | None:
    """Return a redundant pair, or else two clusters of one shape that have no valley between them."""
    groups = cluster_stats(matrix, labels, k)
    for pair in _neighbour_pairs(matrix, groups):
        is_alike = pair.unevenness < _ALIKE * matrix.votes.sum()
        if pair.is_redundant or (is_alike and not _has_valley(matrix, labels, groups, pair)):
            return pair
    return None


def joined(labels: I32, pair: Pair) -> I32:
    """Return the labels with the pair as one cluster, and so with one cluster fewer."""
    merged = np.where(labels == pair.second, pair.first, labels)
    merged[merged > pair.second] -= 1
    return merged.astype(np.int32)


def _has_valley(matrix: Matrix, labels: I32, groups: ClusterStats, pair: Pair) -> bool:
    """Return whether the border of the two clusters is much less crowded than their centres."""
    rows = np.flatnonzero((labels == pair.first) | (labels == pair.second))
    mass = matrix.masses_of(rows)
    metric = standardising_metric(matrix, groups.dispersions)[matrix.players]
    # Each row's position on the line from one centre, at 0, to the other, at 1.
    origin = groups.means[pair.first]
    offset = groups.means[pair.second] - origin
    direction = offset * metric / (offset**2 @ metric)
    positions = (matrix.dense[rows] - origin) @ direction

    def mass_near(position: float) -> float:
        return float(mass[np.abs(positions - position) < _WINDOW].sum())

    return mass_near(0.5) < _LEAST_BORDER * min(mass_near(0), mass_near(1))
