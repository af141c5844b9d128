"""Entropy-weighted k-means (Jing, Ng and Huang, 2007): each cluster's weights are softmax(−D / γ)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.assignment import nearest
from shark_engine.algorithms.lloyd import equal_weights
from shark_engine.algorithms.local import Costs, iterate_locally
from shark_engine.algorithms.run import Algorithm, ClusterStats, Run, Setup
from shark_engine.algorithms.seeding import first_centres
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress

#: Weights are held above what float32 can tell from zero, so that the other features still break ties.
_LEAST_EXPONENT = -60


def weighting(gamma: float) -> Callable[[ClusterStats], Costs]:
    def reweigh(groups: ClusterStats) -> Costs:
        least = groups.within.min(axis=1, keepdims=True)
        powers = np.exp(np.maximum((least - groups.within) / gamma, _LEAST_EXPONENT))
        totals = powers.sum(axis=1, keepdims=True)
        # At these weights, Σ w D + γ Σ w ln w comes to −γ ln Σ exp(−D / γ).
        objective = float((least - gamma * np.log(totals)).sum())
        return Costs(metric=powers / totals, offsets=np.zeros(len(least)), objective=objective)

    return reweigh


def start(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    equal = equal_weights(len(matrix.totals))
    centres = first_centres(matrix, setup, equal, rng, progress, at_random=setup.paper)
    labels = nearest(matrix, centres, equal)
    reweigh = weighting(setup.number("gamma"))
    return iterate_locally(matrix, labels, setup.k, reweigh, setup.max_iter, progress)


def resume(matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    labels = nearest(matrix, run.centres, run.metric, run.offsets, progress)
    reweigh = weighting(setup.number("gamma"))
    return iterate_locally(matrix, labels, setup.k, reweigh, setup.max_iter, progress)


ALGORITHM = Algorithm(start, resume)
