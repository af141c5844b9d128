"""Many small clusters, merged into a tree that has a cut for every k.

SHARK's own criterion prefers slicing a large diffuse cluster to keeping a small tight one. A likelihood in
which each cluster has its own variances does not, so that is what merges, and what ranks the runs.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.local import cluster_stats, iterate_locally
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import ClusterStats
from shark_engine.algorithms.seeding import greedy_plus_plus
from shark_engine.algorithms.shark_weights import UNPOOLED_SHARE, floored_weighting, local_weighting
from shark_engine.kernels.arrays import F64, I64
from shark_engine.kernels.merge import merge, shape
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress

#: The passes with pooled variances, and then with each cluster's own. Small clusters need not converge.
_POOLED_PASSES = 6
_LOCAL_PASSES = 3
#: Small clusters are fitted on a sample of this many rows, or of so many for each if that is more.
_SAMPLE_ROWS = 4096
_ROWS_PER_LEAF = 40
#: A matrix is not worth sampling unless it is this many times the size of the sample.
_WORTH_SAMPLING = 1.5
#: In a merge, a variance also counts this many rows at the pooled variance, which steadies a tiny leaf.
_PRIOR_ROWS = 2
#: Each leaf's seed is the best of this many draws.
_SEED_TRIALS = 3
#: A tree has three leaves for each cluster, but no fewer than 40, and at most 100 to spare.
_LEAVES_PER_CLUSTER = 3
FEWEST_LEAVES = 40
_MOST_SPARE_LEAVES = 100
#: Unevenness is measured with a tenth of the floors. Whole ones would make clusters of flags look alike.
_FLOOR_DIVISOR = 10
#: Clusters whose `unevenness` is below this are of one shape, as SHARK's own criterion assumes.
MOST_UNEVENNESS = 0.12
#: What a cluster's share of the rows counts for in a merge. At 2, as in a likelihood, slices of a large
#: cluster are joined before any small cluster is. Real classes are mostly more even than that makes them.
EVEN_SIZES = 1.0
ANY_SIZES = 2.0


class Shape(NamedTuple):
    #: −2 ln of a row's likelihood, less a constant, if each cluster is a Gaussian with its own variances.
    misfit: float
    #: What those variances save on pooled ones, per vote.
    unevenness: float


class Tree(NamedTuple):
    nodes: ClusterStats  # the leaves, then what each merge made
    children: I64  # (merges, 2)

    @property
    def leaves(self) -> int:
        return len(self.children) + 1

    def cut(self, k: int) -> ClusterStats:
        """Return k clusters, or the leaves if there are fewer. The last k − 1 merges are undone."""
        undone = min(k, self.leaves) - 1
        root = len(self.nodes.sizes) - 1
        reached = np.append(root, self.children[::-1][:undone])
        nodes = reached[reached <= root - undone]
        return ClusterStats(self.nodes.means[nodes], self.nodes.within[nodes], self.nodes.sizes[nodes])

    def cuts(self, most: int) -> Iterator[ClusterStats]:
        """Return the cuts from one cluster up to `most`, or to as many as there are leaves."""
        return map(self.cut, range(1, min(most, self.leaves) + 1))


def leaves_for(k: int) -> int:
    return max(FEWEST_LEAVES, min(_LEAVES_PER_CLUSTER * k, k + _MOST_SPARE_LEAVES))


def small_clusters(matrix: Matrix, count: int, rng: Generator, progress: Progress) -> ClusterStats:
    """Return up to `count` clusters, each fitted with variances of its own. A large matrix is sampled."""
    sample = _sampled(matrix, max(_SAMPLE_ROWS, _ROWS_PER_LEAF * count), rng)
    count = len(sample.distinct_rows(min(count, sample.rows)))
    weighting = floored_weighting(sample)
    # Seeds take no account of mass, so the distant rows that a sample favours are the likelier to get one.
    unweighted = replace(sample, mass=np.empty(0))
    centres = greedy_plus_plus(unweighted, count, weighting.initial, rng, progress, _SEED_TRIALS)
    pooled = iterate(Partition(sample, centres), weighting.initial, weighting, _POOLED_PASSES, progress)
    assert pooled.labels is not None
    local = iterate_locally(sample, pooled.labels, count, local_weighting(sample), _LOCAL_PASSES, progress)
    assert local.labels is not None
    means, within, sizes = cluster_stats(sample, local.labels, count)
    has_rows = sizes > 0
    return ClusterStats(means[has_rows], within[has_rows], sizes[has_rows])


def _sampled(matrix: Matrix, size: int, rng: Generator) -> Matrix:
    """Return `size` random rows that have the mass of the whole, or the whole if it is little larger."""
    if matrix.rows <= _WORTH_SAMPLING * size:
        return matrix
    rows = np.sort(rng.choice(matrix.rows, size, replace=False))
    mass = matrix.masses_of(rows)
    return matrix.subset(rows, mass * (matrix.total_mass / mass.sum()))


def grow(
    matrix: Matrix, leaves: int, rng: Generator, progress: Progress, size_weight: float = EVEN_SIZES
) -> Tree:
    """Return the tree that merges up to `leaves` small clusters into one."""
    small = small_clusters(matrix, leaves, rng, progress)
    # Each merge makes a node, so there is room for one fewer than the leaves.
    nodes = ClusterStats(*(np.concatenate([part, np.zeros_like(part[1:])]) for part in small))
    children = np.zeros((len(small.sizes) - 1, 2), np.int64)
    prior = small.dispersions / matrix.total_mass
    prior_mass = _PRIOR_ROWS * matrix.total_mass / matrix.rows
    floors = variance_floors(matrix)
    merge(*nodes, matrix.players, matrix.active_votes, prior, prior_mass, floors, size_weight, children)
    return Tree(nodes, children)


def shape_measure(matrix: Matrix, added_variance: float = 0.0) -> Callable[[ClusterStats], Shape]:
    """Return a function from clusters to their shape.

    The share `added_variance` of the whole table's variance is added to each cluster's.
    """
    votes = matrix.active_votes
    floors = variance_floors(matrix) + added_variance * matrix.totals / matrix.total_mass

    def shape_of(groups: ClusterStats) -> Shape:
        misfit, _ = shape(groups.within, groups.sizes, votes, floors, UNPOOLED_SHARE)
        _, unevenness = shape(groups.within, groups.sizes, votes, floors / _FLOOR_DIVISOR, UNPOOLED_SHARE)
        return Shape(misfit, unevenness)

    return shape_of


def variance_floors(matrix: Matrix) -> F64:
    """Return what is added to each player's variance within a cluster. It is 1 for a constant player."""
    positive = matrix.floors + 1e-12 * matrix.totals  # so that a variance always has a logarithm
    return np.where(matrix.varies, positive, 1.0) / matrix.total_mass
