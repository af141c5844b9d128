"""SHARK with weights per cluster: hard EM for a mixture of Gaussians with diagonal covariances."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms import shark
from shark_engine.algorithms.assignment import labels_of, nearest
from shark_engine.algorithms.local import Costs, Groups, iterate_locally
from shark_engine.algorithms.run import Algorithm, Run, Setup
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress

#: How much of a cluster's variance is its own. The rest is pooled, which steadies small clusters.
OWN = 0.9


def rule(matrix: Matrix) -> Callable[[Groups], Costs]:
    """A row costs Σ_v a_v [((x_v − z_lv)² + r_v/n) / s_lv + ln s_lv] − 2 ln(n_l/n), for votes a."""
    n, varies = matrix.total_mass, matrix.totals > 0
    floors = np.where(varies, matrix.floors / n, 1.0)
    votes = matrix.votes * varies if varies.any() else matrix.votes

    def reweigh(groups: Groups) -> Costs:
        sizes = np.maximum(groups.sizes, 1e-9)
        variances = OWN * groups.within / sizes[:, None] + (1 - OWN) * groups.within.sum(axis=0) / n + floors
        metric = votes / variances
        offsets = metric @ floors + np.log(variances) @ votes - 2 * np.log(sizes / n)
        return Costs(metric, offsets, float((metric * groups.within).sum() + sizes @ offsets) / n)

    return reweigh


def start(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    pooled = shark.ALGORITHM.start(matrix, setup, rng, progress)
    if pooled is None:
        return None
    run = iterate_locally(matrix, labels_of(matrix, pooled), setup.k, rule(matrix), setup.max_iter, progress)
    # Starts rank as SHARK's do: on security tables the mixture's own likelihood picks worse ones.
    return replace(run, criterion=pooled.criterion)


def resume(matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    labels = nearest(matrix, run.centres, run.metric, run.offsets, progress)
    whole = iterate_locally(matrix, labels, setup.k, rule(matrix), setup.max_iter, progress)
    return replace(whole, criterion=run.criterion)


ALGORITHM = Algorithm(start, resume)
