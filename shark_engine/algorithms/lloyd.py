"""The iteration that k-means and its feature-weighted relatives share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.progress import SILENT, Progress

#: A dispersion below this share of its feature's total is zero but for rounding.
_ROUNDING = 1e-20


@dataclass(frozen=True)
class Weighting:
    """How an algorithm weighs features, which is all that sets one of this family apart."""

    #: The weights of the first pass.
    initial: F64
    #: From the dispersions φ and the current weights, the next weights.
    reweigh: Callable[[F64, F64], F64]
    #: From φ and the weights, the figure that ranks runs. The lowest wins.
    criterion: Callable[[F64, F64], float]
    #: From φ and the weights, the algorithm's published objective.
    objective: Callable[[F64, F64], float]
    #: From the weights, what multiplies each feature's squared difference in a distance.
    metric: Callable[[F64], F64] = np.asarray


def iterate(
    partition: Partition, weights: F64, weighting: Weighting, max_iter: int, progress: Progress = SILENT
) -> Run:
    """Return the run that these centres and weights lead to. `partition` is updated in place.

    With SHARK's weighting, this is Algorithm 1 of the paper.
    """
    passes = 0
    converged = False
    while passes < max_iter and not converged:
        passes += 1
        # 1. Assign each row to its nearest centre, under the current weights.
        metric = weighting.metric(weights)
        moved_rows = partition.assign(metric, progress)
        # 2. Move each centre to the mean of its rows, and measure each feature's dispersion φ.
        empty_clusters = partition.update()
        if empty_clusters:
            if not partition.repairs:
                break
            partition.repair(metric)
        # 3. Stop if no row moved. Otherwise weigh the features anew from φ, which are their Shapley values.
        converged = moved_rows == 0
        if not converged or passes == 1:
            weights = weighting.reweigh(partition.dispersions, weights)
    return _run_of(partition, weights, weighting, passes, converged)


def _run_of(partition: Partition, weights: F64, weighting: Weighting, passes: int, converged: bool) -> Run:
    return Run(
        centres=partition.centres,
        weights=weights,
        metric=weighting.metric(weights),
        dispersions=partition.dispersions,
        sizes=partition.sizes,
        criterion=weighting.criterion(partition.dispersions, weights),
        objective=weighting.objective(partition.dispersions, weights),
        iterations=passes,
        converged=converged,
        labels=partition.labels,
    )


def inverse_or_zero(matrix: Matrix) -> Callable[[F64], F64]:
    """Return a function that gives 1/φ for dispersions φ, and 0 where φ is zero but for rounding."""
    negligible = np.where(matrix.varies, _ROUNDING * matrix.totals, np.inf)

    def inverse(dispersions: F64) -> F64:
        return 1 / np.where(dispersions > negligible, dispersions, np.inf)

    return inverse


def equal_weights(players: int) -> F64:
    return np.full(players, 1 / players)


def normalised(weights: F64) -> F64:
    """Return the weights scaled to sum to 1, or equal weights if all are zero."""
    total = weights.sum()
    return weights / total if total > 0 else equal_weights(len(weights))
