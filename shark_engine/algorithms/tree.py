"""Many small clusters, merged into a tree that has a cut for every k.

SHARK's own criterion prefers slicing a large diffuse cluster to keeping a small tight one. A likelihood in
which each cluster has its own variances does not, so that is what merges, and what ranks the runs.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.lloyd import iterate
from shark_engine.algorithms.local import groups_of, iterate_locally
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.rules import OWN, floored_rule, local_rule
from shark_engine.algorithms.run import Groups
from shark_engine.algorithms.seeding import greedy_plus_plus
from shark_engine.kernels.arrays import F64, I64
from shark_engine.kernels.merge import merge, shape
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress

_POOLED_PASSES, _LOCAL_PASSES = 6, 3  # small clusters need not converge
_MOST_ROWS, _ROWS_PER_LEAF = 4096, 40
_PRIOR_ROWS, _DRAWS = 2, 3
#: Clusters whose `unevenness` is below this are of one shape, as SHARK's own criterion assumes.
EVEN = 0.12
#: What a cluster's share of the rows counts for in a merge. At 2, as in a likelihood, slices of a large
#: cluster are joined before any small cluster is. Real classes are mostly more even than that makes them.
EVEN_SIZES, ANY_SIZES = 1.0, 2.0


class Shape(NamedTuple):
    #: −2 ln of a row's likelihood, less a constant, if each cluster is a Gaussian with its own variances.
    misfit: float
    #: What those variances save on pooled ones, per vote.
    unevenness: float


class Tree(NamedTuple):
    nodes: Groups  # the leaves, then what each merge made
    children: I64  # (merges, 2)

    def cut(self, k: int) -> Groups:
        """Return k clusters, or the leaves if there are fewer."""
        return deque(self.cuts(k), 1).pop()

    def cuts(self, most: int) -> Iterator[Groups]:
        """From one cluster up to `most`, or to as many as there are leaves."""
        leaves = len(self.children) + 1
        standing = [2 * leaves - 2]
        for merged in range(2 * leaves - 2, 2 * leaves - 2 - min(most, leaves), -1):
            yield Groups(*(part[standing] for part in self.nodes))
            if merged >= leaves:
                standing = [*(node for node in standing if node != merged), *self.children[merged - leaves]]


def leaves_for(k: int) -> int:
    return max(40, min(3 * k, k + 100))


def small_clusters(matrix: Matrix, count: int, rng: Generator, progress: Progress) -> Groups:
    """Up to `count`, each with variances of its own. A large matrix is sampled."""
    if matrix.rows > 1.5 * (size := max(_MOST_ROWS, _ROWS_PER_LEAF * count)):
        rows = np.sort(rng.choice(matrix.rows, size, replace=False))
        mass = matrix.mass[rows] if len(matrix.mass) else np.ones(size)
        matrix = matrix.subset(rows, mass * (matrix.total_mass / mass.sum()))
    count, rule = len(matrix.distinct_rows(min(count, matrix.rows))), floored_rule(matrix)
    # Seeds take no account of mass, so the distant rows that a sample favours are the likelier to get one.
    centres = greedy_plus_plus(replace(matrix, mass=np.empty(0)), count, rule.initial, rng, progress, _DRAWS)
    labels = iterate(Partition(matrix, centres), rule.initial, rule, _POOLED_PASSES, progress).labels
    assert labels is not None
    labels = iterate_locally(matrix, labels, count, local_rule(matrix), _LOCAL_PASSES, progress).labels
    assert labels is not None
    means, within, sizes = groups_of(matrix, labels, count)
    return Groups(means[sizes > 0], within[sizes > 0], sizes[sizes > 0])


def grow(
    matrix: Matrix, leaves: int, rng: Generator, progress: Progress, entropy: float = EVEN_SIZES
) -> Tree:
    small = small_clusters(matrix, leaves, rng, progress)
    n = matrix.total_mass
    nodes = Groups(*(np.concatenate([part, np.zeros_like(part[1:])]) for part in small))
    children = np.zeros((len(small.sizes) - 1, 2), np.int64)
    prior = (small.within.sum(axis=0) / n, _PRIOR_ROWS * n / matrix.rows, variance_floors(matrix))
    merge(*nodes, matrix.players, _votes(matrix), *prior, entropy, children)
    return Tree(nodes, children)


def shaper(matrix: Matrix, widened: float = 0.0) -> Callable[[Groups], Shape]:
    """Every variance is `widened` by that share of the whole table's."""
    votes, floors = _votes(matrix), variance_floors(matrix) + widened * matrix.totals / matrix.total_mass

    def shape_of(groups: Groups) -> Shape:
        # Whole floors would make clusters of flags and levels look alike.
        misfit, _ = shape(groups.within, groups.sizes, votes, floors, OWN)
        return Shape(misfit, shape(groups.within, groups.sizes, votes, floors / 10, OWN)[1])

    return shape_of


def _votes(matrix: Matrix) -> F64:
    return matrix.votes * (matrix.totals > 0)


def variance_floors(matrix: Matrix) -> F64:
    """Return what is added to each player's variance within a cluster. It is 1 for a constant player."""
    return np.where(matrix.totals > 0, matrix.floors + 1e-12 * matrix.totals, 1.0) / matrix.total_mass
