"""The figure by which SHARK's runs are ranked: how badly a mixture of Gaussians fits their clusters."""

import numpy as np

from shark_engine.algorithms.assignment import labels_of
from shark_engine.algorithms.local import cluster_stats
from shark_engine.algorithms.run import ClusterStats, Run
from shark_engine.algorithms.shark_weights import UNPOOLED_SHARE
from shark_engine.algorithms.tree import shape_measure
from shark_engine.kernels.arrays import F64, I32
from shark_engine.matrix import Matrix

#: In ranking, a cluster gains little from being tighter than this share of a column's variance.
_ADDED_VARIANCE = 0.02
#: With more features than this, a cluster's rows are too few to show its correlations.
_MOST_NARROW = 16


def is_narrow(matrix: Matrix) -> bool:
    """Return whether the features are all numbers, and few enough for each cluster to show correlations."""
    return 1 < matrix.width == len(matrix.votes) <= _MOST_NARROW


def is_one_wide_feature(matrix: Matrix) -> bool:
    """Return whether the only feature has many columns, as text does. Its runs are not ranked by misfit.

    It has far more directions than votes, so the misfit would charge more for splitting a cluster than it
    credits, and keep one large cluster beside scraps.
    """
    return len(matrix.votes) == 1 < matrix.width


def misfit(matrix: Matrix, run: Run) -> float:
    """Return the misfit of the run's clusters, each with variances of its own and no correlations."""
    groups = cluster_stats(matrix, labels_of(matrix, run), len(run.centres))
    return _misfit_of_groups(matrix, groups)


def misfit_of_one_cluster(matrix: Matrix) -> float:
    whole = ClusterStats(matrix.mean[None], matrix.totals[None], np.array([matrix.total_mass]))
    return _misfit_of_groups(matrix, whole)


def _misfit_of_groups(matrix: Matrix, groups: ClusterStats) -> float:
    shape_of = shape_measure(matrix, _ADDED_VARIANCE)
    return shape_of(groups).misfit


def criterion(matrix: Matrix, run: Run) -> float:
    """Return the misfit, less what the correlations within clusters save in a narrow table."""
    if is_one_wide_feature(matrix):
        return run.criterion
    if not is_narrow(matrix):
        return misfit(matrix, run)
    return misfit(matrix, run) - _saved_by_correlations(matrix, labels_of(matrix, run))


def _saved_by_correlations(matrix: Matrix, labels: I32) -> float:
    """Return −Σ (n_l / n) ln det R_l for correlation matrices R_l, less the BIC's penalty; or else 0."""
    varies = matrix.varies
    covariances, shares = _covariances(matrix, labels)
    covariances = covariances[:, varies][:, :, varies]
    floors = (matrix.floors + _ADDED_VARIANCE * matrix.totals)[varies] / matrix.total_mass
    pooled = np.tensordot(shares, covariances, 1)
    regularised = UNPOOLED_SHARE * covariances + (1 - UNPOOLED_SHARE) * pooled + np.diag(floors)
    # A feature with part of a vote takes that much part in the correlations.
    factors = np.sqrt(matrix.votes[varies] / regularised.diagonal(axis1=1, axis2=2))
    correlations = regularised * factors[:, :, None] * factors[:, None, :]
    width = len(floors)
    correlations[:, range(width), range(width)] = 1
    parameters = len(shares) * width * (width - 1) / 2
    penalty = parameters * np.log(matrix.rows) / matrix.rows
    saved = -shares @ np.linalg.slogdet(correlations).logabsdet
    return max(0.0, float(saved - penalty))


def _covariances(matrix: Matrix, labels: I32) -> tuple[F64, F64]:
    """Return each cluster's covariances, (k, m, m), and its share of the rows. Empty ones are left out."""
    mass = matrix.row_masses()
    sizes = np.bincount(labels, mass)
    covariances = []
    for cluster in np.flatnonzero(sizes):
        rows = np.flatnonzero(labels == cluster)
        values = matrix.dense[rows]
        weights = mass[rows] / sizes[cluster]
        centred = values - weights @ values
        covariances.append((centred.T * weights) @ centred)
    return np.array(covariances), sizes[sizes > 0] / sizes.sum()
