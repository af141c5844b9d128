"""W-k-means (Huang, Ng, Rong and Li, 2005): distances use w^β, with w ∝ D^(−1/(β−1))."""

from shark_engine.algorithms.lloyd import Weighting, equal_weights, inverse_or_zero, normalised
from shark_engine.algorithms.run import Setup
from shark_engine.algorithms.weighted import weighted_kmeans
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix


def weighting(matrix: Matrix, setup: Setup) -> Weighting:
    beta = setup.number("beta")
    inverse = inverse_or_zero(matrix)

    def reweigh(dispersions: F64, _: F64) -> F64:
        shares = normalised(inverse(dispersions))
        return normalised(shares ** (1 / (beta - 1)))

    def objective(dispersions: F64, weights: F64) -> float:
        return float(weights**beta @ dispersions)

    def metric(weights: F64) -> F64:
        return normalised(weights**beta)

    equal = equal_weights(len(matrix.totals))
    return Weighting(equal, reweigh, criterion=objective, objective=objective, metric=metric)


ALGORITHM = weighted_kmeans(weighting)
