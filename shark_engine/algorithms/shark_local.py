"""SHARK with weights per cluster: hard EM for a mixture of Gaussians with diagonal covariances."""

from dataclasses import replace

from numpy.random import Generator

from shark_engine.algorithms import shark
from shark_engine.algorithms.assignment import labels_of, nearest
from shark_engine.algorithms.local import iterate_locally
from shark_engine.algorithms.run import Algorithm, Appraisal, ClusterStats, Run, Setup
from shark_engine.algorithms.shark_weights import local_weighting
from shark_engine.kernels.arrays import F64, I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress


def start(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    pooled = shark.ALGORITHM.start(matrix, setup, rng, progress)
    if pooled is None:
        return None
    return _with_cluster_weights(matrix, pooled, setup, progress)


def regroup(matrix: Matrix, labels: I32, setup: Setup, progress: Progress) -> Run:
    pooled = shark.regroup(matrix, labels, setup, progress)
    return _with_cluster_weights(matrix, pooled, setup, progress)


def _with_cluster_weights(matrix: Matrix, pooled: Run, setup: Setup, progress: Progress) -> Run:
    labels = labels_of(matrix, pooled)
    run = iterate_locally(matrix, labels, setup.k, local_weighting(matrix), setup.max_iter, progress)
    # Starts rank by the fixed point of SHARK that they set out from: that picks better ones on real tables.
    return replace(run, criterion=pooled.criterion)


def resume(matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    labels = nearest(matrix, run.centres, run.metric, run.offsets, progress)
    on_all_rows = iterate_locally(matrix, labels, setup.k, local_weighting(matrix), setup.max_iter, progress)
    return replace(on_all_rows, criterion=run.criterion)


def appraise(matrix: Matrix, _: Setup) -> Appraisal:
    reweigh = local_weighting(matrix)

    def appraisal(groups: ClusterStats) -> tuple[F64, float]:
        costs = reweigh(groups)
        return costs.weights(groups.sizes), costs.objective

    return appraisal


def step(matrix: Matrix, run: Run, _: Setup, groups: ClusterStats) -> Run:
    reweigh = local_weighting(matrix)
    costs = reweigh(groups)
    return replace(
        run,
        centres=groups.means,
        sizes=groups.sizes,
        dispersions=groups.dispersions,
        weights=costs.weights(groups.sizes),
        metric=costs.metric,
        offsets=costs.offsets,
        objective=costs.objective,
    )


ALGORITHM = Algorithm(start, resume, appraise=appraise, step=step, regroup=regroup)
