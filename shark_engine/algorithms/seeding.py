"""Starting centres."""

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.run import Setup
from shark_engine.kernels.arrays import BLOCK, F64
from shark_engine.kernels.distances import next_seed
from shark_engine.matrix import Matrix
from shark_engine.progress import SILENT, Progress


def first_centres(
    matrix: Matrix, setup: Setup, weights: F64, rng: Generator, progress: Progress, *, at_random: bool = False
) -> F64:
    """Return the caller's centres if there are any, and else rows drawn at random or by k-means++."""
    if setup.centres is not None:
        return setup.centres
    if at_random:
        return random_rows(matrix, setup.k, rng)
    return greedy_plus_plus(matrix, setup.k, weights, rng, progress)


def random_rows(matrix: Matrix, k: int, rng: Generator) -> F64:
    """Return k distinct rows, drawn uniformly."""
    rows = matrix.distinct_rows(k, rng.permutation(matrix.rows))
    return matrix.take(rows).astype(np.float64)


def greedy_plus_plus(
    matrix: Matrix,
    k: int,
    weights: F64,
    rng: Generator,
    progress: Progress = SILENT,
    trials: int | None = None,
) -> F64:
    """Return k seeds by k-means++ under the player weights, each the best of `trials` draws."""
    if trials is None:
        trials = 2 + int(np.log(k))
    mass = matrix.row_masses()
    # The draw stays just short of the total, which the cumulative sum may miss by rounding.
    first_draw = rng.random() * (mass.sum() - 1e-6)
    chosen = [int(np.searchsorted(np.cumsum(mass), first_draw))]
    first_seed = matrix.take(np.array(chosen)).astype(np.float64)
    closest = matrix.distances(first_seed, weights)[0].copy()

    trial_weights = np.tile(weights[matrix.players].astype(np.float32), (trials, 1))
    scratch = np.empty((trials, len(matrix.blocks) * BLOCK), np.float32)
    counts = mass.astype(np.float32)
    for draws in np.sort(rng.random((k - 1, trials)), axis=1):
        progress()
        chosen.append(next_seed(matrix.blocks, counts, trial_weights, draws, closest, scratch))
    return matrix.take(np.array(chosen)).astype(np.float64)
