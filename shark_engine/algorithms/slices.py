"""Two clusters that are only slices of one cloud, so that one of their centres is better spent elsewhere."""

from typing import NamedTuple

import numpy as np

from shark_engine.algorithms.far_groups import metric_of, squared_gaps
from shark_engine.algorithms.local import groups_of
from shark_engine.algorithms.rules import OWN
from shark_engine.algorithms.run import Groups
from shark_engine.algorithms.tree import variance_floors
from shark_engine.kernels.arrays import I32
from shark_engine.matrix import Matrix

#: Halving a column of noise gains nothing and leaves the variances alike, but for chance.
_NO_GAIN, _NO_UNEVENNESS = 0.1, 0.25
#: The halves of a skewed or correlated cloud have at most this unevenness for each vote.
_ALIKE = 0.05
#: Rows are counted within this share of the distance between two centres: of each, and of the border.
_REACH = 1 / 6
#: Slices have no valley: their border is at least this crowded, beside the sparser centre. Two Gaussians
#: have 0.67 if they are three standard deviations apart.
_LEVEL = 0.75


class Pair(NamedTuple):
    """A cluster and its nearest neighbour."""

    one: int
    other: int
    #: What telling them apart saves in misfit, over the cost of saying which one a row is in, less 1.
    gain: float
    unevenness: float  # the part of that saving which is due to their different variances, over all the votes

    @property
    def is_idle(self) -> bool:
        return self.unevenness < _NO_UNEVENNESS and self.gain < _NO_GAIN


def neighbours(matrix: Matrix, groups: Groups) -> list[Pair]:
    """Return each cluster with its nearest neighbour, the pairs that gain least first."""
    means, within, sizes = groups
    metric = metric_of(matrix, within.sum(axis=0))[matrix.players]
    gaps = squared_gaps(means * np.sqrt(metric))
    np.fill_diagonal(gaps, np.inf)
    pairs = {(min(pair), max(pair)) for pair in enumerate(gaps.argmin(axis=1).tolist())}
    votes = matrix.votes * (matrix.totals > 0)
    floors = variance_floors(matrix) + (1 - OWN) * within.sum(axis=0) / matrix.total_mass
    found = []
    for one, other in sorted(pairs):
        both = [one, other]
        if one == other or sizes[both].min() < 1e-6:
            continue
        shares = sizes[both] / sizes[both].sum()
        own = within[both] / sizes[both, None] + floors
        pooled = shares @ own
        together = pooled + shares.prod() * matrix.by_player((means[one] - means[other]) ** 2)
        apart = shares @ np.log(own) @ votes
        gain = (np.log(together) @ votes - apart) / (-2 * shares @ np.log(shares)) - 1
        found.append(Pair(one, other, gain, np.log(pooled) @ votes - apart))
    return sorted(found, key=lambda pair: pair.gain)


def idle_pair(matrix: Matrix, labels: I32, k: int) -> Pair | None:
    """Return two clusters that it gains nothing to tell apart, if there are any."""
    return next((pair for pair in neighbours(matrix, groups_of(matrix, labels, k)) if pair.is_idle), None)


def slices(matrix: Matrix, labels: I32, k: int) -> Pair | None:
    """Return an idle pair, or else two clusters of one shape that have no valley between them."""
    groups = groups_of(matrix, labels, k)
    for pair in neighbours(matrix, groups):
        is_alike = pair.unevenness < _ALIKE * matrix.votes.sum()
        if pair.is_idle or (is_alike and not _has_valley(matrix, labels, groups, pair)):
            return pair
    return None


def joined(labels: I32, pair: Pair) -> I32:
    """Return the labels with the pair as one cluster, and so with one cluster fewer."""
    merged = np.where(labels == pair.other, pair.one, labels)
    return (merged - (merged > pair.other)).astype(np.int32)


def _has_valley(matrix: Matrix, labels: I32, groups: Groups, pair: Pair) -> bool:
    rows = np.flatnonzero((labels == pair.one) | (labels == pair.other))
    mass = matrix.mass[rows] if len(matrix.mass) else np.ones(len(rows))
    metric = metric_of(matrix, groups.within.sum(axis=0))[matrix.players]
    offset = groups.means[pair.other] - groups.means[pair.one]
    # Each row's place on the line from one centre, at 0, to the other, at 1.
    places = (matrix.dense[rows] - groups.means[pair.one]) @ (offset * metric / (offset**2 @ metric))
    first, border, second = (mass[np.abs(places - at) < _REACH].sum() for at in (0, 0.5, 1))
    return bool(border < _LEVEL * min(first, second))
