"""The iteration for algorithms whose clusters each have their own weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shark_engine.algorithms.assignment import nearest
from shark_engine.algorithms.run import ClusterStats, Run
from shark_engine.kernels.arrays import F64, I32
from shark_engine.kernels.clusters import cluster_moments
from shark_engine.matrix import Matrix
from shark_engine.matrix.threads import blocks_of, map_in_threads, spans
from shark_engine.progress import SILENT, Progress


class Costs(NamedTuple):
    """A row costs Σ_v metric[l, v] (x_v − z_lv)² + offsets[l] in cluster l."""

    metric: F64
    offsets: F64
    objective: float

    def weights(self, sizes: F64) -> F64:
        """Return one weight for each player: the mean of the clusters' weights over the rows."""
        cluster_weights = self.metric / self.metric.sum(axis=1, keepdims=True)
        return np.asarray(sizes @ cluster_weights / sizes.sum())


def cluster_stats(matrix: Matrix, labels: I32, k: int) -> ClusterStats:
    """Return the means, sums of squares and sizes of the k clusters that the labels make."""

    def moments_of(span: slice) -> tuple[F64, F64, F64]:
        sums = np.zeros((k, matrix.width))
        squares = np.zeros((k, matrix.width))
        sizes = np.zeros(k)
        cluster_moments(matrix.blocks[blocks_of(span)], matrix.mass[span], labels[span], sums, squares, sizes)
        return sums, squares, sizes

    parts = map_in_threads(moments_of, spans(matrix.rows, matrix.width))
    sums, squares, sizes = next(parts)
    for more_sums, more_squares, more_sizes in parts:
        sums += more_sums
        squares += more_squares
        sizes += more_sizes
    return stats_from_sums(matrix, sums, squares, sizes)


def stats_from_sums(matrix: Matrix, sums: F64, squares: F64, sizes: F64) -> ClusterStats:
    """Return the clusters that have these Σ x and Σ x², each (k, m), and these sizes."""
    means = sums / divisible(sizes)[:, None]
    within = np.maximum(squares - means * sums, 0)
    return ClusterStats(means, matrix.by_player(within), sizes)


def divisible(sizes: F64) -> F64:
    """Return cluster sizes that can be divided by, even those of empty clusters."""
    return np.maximum(sizes, 1e-9)


def iterate_locally(
    matrix: Matrix,
    labels: I32,
    k: int,
    reweigh: Callable[[ClusterStats], Costs],
    max_iter: int,
    progress: Progress = SILENT,
) -> Run:
    """Return the run from `labels` that moves the centres, reweighs and assigns until no label changes.

    A pass that would empty a cluster is not taken, and ends the run unconverged.
    """
    passes = 0
    while True:
        passes += 1
        groups = cluster_stats(matrix, labels, k)
        costs = reweigh(groups)
        new_labels = nearest(matrix, groups.means, costs.metric, costs.offsets, progress)
        converged = np.array_equal(new_labels, labels)
        if converged or passes == max_iter:
            break
        if np.bincount(new_labels, minlength=k).min() == 0:
            break
        labels = new_labels
    return Run(
        centres=groups.means,
        weights=costs.weights(groups.sizes),
        metric=costs.metric,
        offsets=costs.offsets,
        dispersions=groups.dispersions,
        sizes=groups.sizes,
        criterion=costs.objective,
        objective=costs.objective,
        iterations=passes,
        converged=converged,
        labels=labels,
    )
