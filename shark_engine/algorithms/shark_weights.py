"""How SHARK weighs features: as the paper does, with a floor, and for each cluster by itself."""

from collections.abc import Callable

import numpy as np

from shark_engine.algorithms.lloyd import Weighting, equal_weights, inverse_or_zero, normalised
from shark_engine.algorithms.local import Costs, divisible
from shark_engine.algorithms.run import ClusterStats
from shark_engine.kernels.arrays import F64
from shark_engine.kernels.assign import inverse_shares
from shark_engine.matrix import Matrix

#: How much of a cluster's variance is its own. The rest is pooled, which steadies small clusters.
UNPOOLED_SHARE = 0.9


def paper_weighting(matrix: Matrix) -> Weighting:
    """Return the paper's weighting: w ∝ 1/φ, and 0 where φ is 0.

    Σ w φ is then the harmonic mean of the dispersions that are not 0.
    """
    inverse = inverse_or_zero(matrix)

    def reweigh(dispersions: F64, _: F64) -> F64:
        return normalised(inverse(dispersions))

    def harmonic_mean(dispersions: F64, weights: F64) -> float:
        return float(reweigh(dispersions, weights) @ dispersions)

    equal = equal_weights(len(matrix.totals))
    return Weighting(equal, reweigh, criterion=harmonic_mean, objective=harmonic_mean)


def floored_weighting(matrix: Matrix) -> Weighting:
    """Return the default weighting: w ∝ a/(φ + r), for votes a and floors r.

    Its criterion is Σ a ln(φ + r), which no step can raise. The votes are mostly 1.
    """
    varies = matrix.varies
    floors = np.where(varies, matrix.floors, np.inf)

    def reweigh(dispersions: F64, _: F64) -> F64:
        return np.asarray(inverse_shares(matrix.votes, dispersions, floors))

    def sum_of_logs(dispersions: F64, _: F64) -> float:
        return float(matrix.votes[varies] @ np.log((dispersions + floors)[varies]))

    initial = inverse_shares(matrix.votes, matrix.totals, floors)  # as for one cluster
    return Weighting(initial, reweigh, criterion=sum_of_logs, objective=paper_weighting(matrix).objective)


def local_weighting(matrix: Matrix) -> Callable[[ClusterStats], Costs]:
    """Return a function from clusters to their costs, where each cluster has variances s of its own.

    In cluster l, a row costs Σ_v a_v [((x_v − z_lv)² + r_v/n) / s_lv + ln s_lv] − 2 ln(n_l/n), for votes a.
    """
    n = matrix.total_mass
    floors = np.where(matrix.varies, matrix.floors / n, 1.0)
    votes = matrix.active_votes if matrix.varies.any() else matrix.votes

    def reweigh(groups: ClusterStats) -> Costs:
        sizes = divisible(groups.sizes)
        unpooled = UNPOOLED_SHARE * groups.within / sizes[:, None]
        pooled = (1 - UNPOOLED_SHARE) * groups.dispersions / n
        variances = unpooled + pooled + floors
        metric = votes / variances
        offsets = metric @ floors + np.log(variances) @ votes - 2 * np.log(sizes / n)
        total_cost = float((metric * groups.within).sum() + sizes @ offsets)
        return Costs(metric, offsets, objective=total_cost / n)

    return reweigh
