"""Lasso-weighted k-means (Chakraborty and Das, 2022). As in its authors' work, λ is divided by m²."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms import kmeans
from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.algorithms.assignment import nearest
from shark_engine.algorithms.lloyd import Weighting, equal_weights, inverse_or_zero, iterate, normalised
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Run, Setup
from shark_engine.algorithms.weighted import weighted_kmeans
from shark_engine.kernels.arrays import EMPTY_SIZE, F64
from shark_engine.matrix import Matrix
from shark_engine.matrix.sampling import halves
from shark_engine.progress import Progress

#: The values of λ m that `auto` tries. From about β on, every weight is zero.
_GRID = np.geomspace(1, 1e-3, 7)
#: The number of pairs of half-samples on which each value is tried.
_PAIRS = 5
#: A λ that gives no valid clustering is cut tenfold at most this many times.
_MOST_CUTS = 12


def _weights(inverse: F64, setup: Setup) -> F64:
    """Return the soft-thresholded weights, for the inverses of the dispersions."""
    alpha = setup.number("alpha")
    beta = setup.number("beta")
    penalty = setup.number("lambda") / len(inverse) ** 2
    shrunk = np.maximum(alpha * inverse - penalty, 0)
    return np.asarray((shrunk / beta) ** (1 / (beta - 1)))


def weighting(matrix: Matrix, setup: Setup) -> Weighting:
    m = len(matrix.totals)
    inverse = inverse_or_zero(matrix)
    alpha = setup.number("alpha")
    beta = setup.number("beta")
    penalty = setup.number("lambda") / m**2

    def reweigh(dispersions: F64, weights: F64) -> F64:
        updated = _weights(inverse(dispersions), setup)
        return updated if updated.any() else weights

    def factors(weights: F64) -> F64:
        return np.asarray(weights**beta + penalty * weights)

    def objective(dispersions: F64, weights: F64) -> float:
        return float(factors(weights) @ dispersions - alpha * weights.sum())

    def metric(weights: F64) -> F64:
        return normalised(factors(weights))

    return Weighting(equal_weights(m), reweigh, criterion=objective, objective=objective, metric=metric)


def tune(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Setup:
    """Return the setup with α from a k-means start, and a λ under which the clustering is valid."""
    kmeans_run, setup = _with_alpha(matrix, setup, rng, progress)
    if setup.params["lambda"] == "auto":
        setup = setup.with_params({"lambda": _most_stable(matrix, setup, rng, progress)})
    for _ in range(_MOST_CUTS):
        if _continued(matrix, kmeans_run, setup, progress):
            break
        setup = setup.with_params({"lambda": setup.number("lambda") / 10})
    return setup


def _with_alpha(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> tuple[Run, Setup]:
    """Return a k-means run, and the setup with the α at which its weights sum to 1 when λ is 0.

    That is α = β (Σ D^(−1/(β−1)))^(−(β−1)).
    """
    kmeans_run = kmeans.ALGORITHM.start(matrix, replace(setup, paper=False), rng, progress)
    assert kmeans_run  # only the paper's protocol discards a run
    beta = setup.number("beta")
    inverse = inverse_or_zero(matrix)(kmeans_run.dispersions)
    total = float((inverse ** (1 / (beta - 1))).sum())
    if total == 0:
        total = 1.0
    return kmeans_run, setup.with_params({"alpha": beta * total ** (1 - beta)})


def _continued(matrix: Matrix, kmeans_run: Run, setup: Setup, progress: Progress) -> Run | None:
    """Return the run that starts where k-means ended, or None if λ leaves no weight or too few clusters."""
    inverse = inverse_or_zero(matrix)(kmeans_run.dispersions)
    weights = _weights(inverse, setup) if inverse.any() else kmeans_run.weights
    if not weights.any():
        return None
    partition = Partition(matrix, kmeans_run.centres, repairs=False)
    run = iterate(partition, weights, weighting(matrix, setup), setup.max_iter, progress)
    return run if run.sizes.min() > EMPTY_SIZE else None


def _most_stable(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> float:
    """Return the λ under which two halves of the rows agree best on the clusters; of equals, the largest."""
    grid = _GRID / len(matrix.totals)
    agreement = np.zeros(len(grid))
    if matrix.rows >= 2 * setup.k:
        for _ in range(_PAIRS):
            agreement += _agreement_of_halves(matrix, setup, grid, rng, progress)
    return float(grid[agreement.argmax()])


def _agreement_of_halves(matrix: Matrix, setup: Setup, grid: F64, rng: Generator, progress: Progress) -> F64:
    """Return for each λ the adjusted Rand index of the labels from two random halves, or 0 if one fails."""
    starts = []
    for half in halves(matrix, setup.k, rng):
        kmeans_run, half_setup = _with_alpha(half, setup, rng, progress)
        starts.append((half, kmeans_run, half_setup))
    agreement = np.zeros(len(grid))
    for index, penalty in enumerate(grid):
        first, second = (
            _continued(half, kmeans_run, half_setup.with_params({"lambda": penalty}), progress)
            for half, kmeans_run, half_setup in starts
        )
        if first is not None and second is not None:
            first_labels = nearest(matrix, first.centres, first.metric)
            second_labels = nearest(matrix, second.centres, second.metric)
            agreement[index] = adjusted_rand(first_labels, second_labels)
    return agreement


ALGORITHM = replace(weighted_kmeans(weighting), tune=tune, appraise=None)
