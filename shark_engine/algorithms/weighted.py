"""Turns a weighting into a whole algorithm: seeding, iteration and relocation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.lloyd import Weighting, iterate
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.relocation import relocate
from shark_engine.algorithms.run import Algorithm, Appraisal, ClusterStats, Run, Setup
from shark_engine.algorithms.seeding import first_centres
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress

#: Weights that drift toward their value, as FWSA's do, get this many steps to settle.
_SETTLING_STEPS = 10

MakeWeighting = Callable[[Matrix, Setup], Weighting]


def weighted_kmeans(make_weighting: MakeWeighting, *, paper_seeds_at_random: bool = True) -> Algorithm:
    """Return k-means with the feature weights that `make_weighting` defines."""
    return Algorithm(
        start=partial(_start, make_weighting, paper_seeds_at_random),
        resume=partial(_resume, make_weighting),
        appraise=partial(_appraise, make_weighting),
        step=partial(_step, make_weighting),
    )


def _start(
    make_weighting: MakeWeighting,
    paper_seeds_at_random: bool,
    matrix: Matrix,
    setup: Setup,
    rng: Generator,
    progress: Progress,
) -> Run | None:
    weighting = make_weighting(matrix, setup)
    at_random = setup.paper and paper_seeds_at_random
    centres = first_centres(
        matrix, setup, weighting.metric(weighting.initial), rng, progress, at_random=at_random
    )
    partition = Partition(matrix, centres, repairs=not setup.paper)
    run = iterate(partition, weighting.initial, weighting, setup.max_iter, progress)
    if setup.paper:
        return run if run.sizes.all() else None
    if setup.centres is not None:
        return run
    return relocate(partition, run, weighting, setup.max_iter, rng, progress)


def _resume(make_weighting: MakeWeighting, matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    weighting = make_weighting(matrix, setup)
    return iterate(Partition(matrix, run.centres), run.weights, weighting, setup.max_iter, progress)


def _appraise(make_weighting: MakeWeighting, matrix: Matrix, setup: Setup) -> Appraisal:
    weighting = make_weighting(matrix, setup)

    def settle(groups: ClusterStats) -> tuple[F64, float]:
        dispersions = groups.dispersions
        weights = weighting.initial
        for _ in range(_SETTLING_STEPS):
            previous = weights
            weights = weighting.reweigh(dispersions, previous)
            if np.array_equal(previous, weights):
                break
        return weights, weighting.objective(dispersions, weights)

    return settle


def _step(make_weighting: MakeWeighting, matrix: Matrix, run: Run, setup: Setup, groups: ClusterStats) -> Run:
    weighting = make_weighting(matrix, setup)
    dispersions = groups.dispersions
    weights = weighting.reweigh(dispersions, run.weights)
    return replace(
        run,
        centres=groups.means,
        sizes=groups.sizes,
        dispersions=dispersions,
        weights=weights,
        metric=weighting.metric(weights),
        objective=weighting.objective(dispersions, weights),
    )
