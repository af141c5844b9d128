"""k-means with greedy k-means++ seeding: every feature weighs the same."""

from shark_engine.algorithms.lloyd import Weighting, equal_weights
from shark_engine.algorithms.run import Setup
from shark_engine.algorithms.weighted import weighted_kmeans
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix


def _sum_of_squares(dispersions: F64, _: F64) -> float:
    return float(dispersions.sum())


def _unchanged(_: F64, weights: F64) -> F64:
    return weights


def weighting(matrix: Matrix, _: Setup) -> Weighting:
    equal = equal_weights(len(matrix.totals))
    return Weighting(equal, _unchanged, criterion=_sum_of_squares, objective=_sum_of_squares)


ALGORITHM = weighted_kmeans(weighting, paper_seeds_at_random=False)
