"""Feature weight self-adjustment (Tsai and Chiu, 2008): weights drift toward between / within."""

import numpy as np

from shark_engine.algorithms.lloyd import Weighting, equal_weights, normalised
from shark_engine.algorithms.run import Setup
from shark_engine.algorithms.weighted import weighted_kmeans
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix


def weighting(matrix: Matrix, _: Setup) -> Weighting:
    totals = matrix.totals
    # A feature that is split perfectly has no dispersion to divide by.
    least_dispersions = np.where(matrix.varies, 1e-12 * totals, 1.0)

    def reweigh(dispersions: F64, weights: F64) -> F64:
        between = np.maximum(totals - dispersions, 0)
        within = np.maximum(dispersions, least_dispersions)
        return (weights + normalised(between / within)) / 2

    def separation(dispersions: F64, weights: F64) -> float:
        between = weights @ (totals - dispersions)
        within = weights @ np.maximum(dispersions, least_dispersions)
        return float(between / within)

    def criterion(dispersions: F64, weights: F64) -> float:
        return -separation(dispersions, weights)

    return Weighting(equal_weights(len(totals)), reweigh, criterion=criterion, objective=separation)


ALGORITHM = weighted_kmeans(weighting)
