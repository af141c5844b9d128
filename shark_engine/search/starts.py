"""Many starts of an algorithm, and the best of them. A start depends only on the seed and its place."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Groups, Run, Setup
from shark_engine.algorithms.tree import Tree, grow, leaves_for
from shark_engine.catalog import CATALOG
from shark_engine.errors import InputError
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.matrix.sampling import search_sample
from shark_engine.matrix.threads import each
from shark_engine.progress import SILENT, Progress
from shark_engine.search.cuts import Cuts
from shark_engine.spec import Method, Spec

_RESTARTS = {"default": 5, "paper": 25}
_MOST_AUTO_K, _MOST_TREES, _LEAST_REACH = 50, 25, 8


def scaling_of(spec: Spec) -> tuple[Method, bool]:
    """The scaling that the spec comes to, and whether it may adapt to the columns, as by a logarithm."""
    if spec.scaling != "auto":
        return spec.scaling, False
    return CATALOG[spec.algorithm].scaling, spec.protocol == "default"


def restarts_of(spec: Spec) -> int:
    return spec.restarts or _RESTARTS[spec.protocol]


def values_of_k(matrix: Matrix, spec: Spec) -> list[int]:
    """Those to try. None is above the number of distinct rows."""
    name, low, high = "k", spec.k, spec.k
    if low == "auto" or high == "auto":
        name, low = "k_min", spec.k_min
        high = spec.k_max or max(low, _usual_most(matrix))
    distinct = len(matrix.distinct_rows(min(high, matrix.rows)))
    if distinct < low:
        there = "is only 1 distinct row" if distinct == 1 else f"are only {distinct} distinct rows"
        raise InputError("too_few_rows", f"{name} is {low}, but there {there}. Lower it, or send more rows.")
    return list(range(low, distinct + 1))


def search_matrix(matrix: Matrix, spec: Spec, k: int) -> Matrix:
    return matrix if spec.protocol == "paper" else search_sample(matrix, k, spec.seed, sweep=spec.k == "auto")


def run_starts(
    sample: Matrix,
    spec: Spec,
    k: int,
    restarts: Sequence[int],
    progress: Progress = SILENT,
    centres: F64 | None = None,
) -> list[Run | None]:
    """The runs at these places among the starts for k. None stands for one that was discarded."""
    algorithm, setup = ALGORITHMS[spec.algorithm], replace(setup_of(spec, k), centres=centres)
    began = time.perf_counter()
    if algorithm.tune:
        setup = algorithm.tune(
            sample, setup, np.random.default_rng([spec.seed, k, 0, 1]), progress.part(0, 0)
        )
    tuning = time.perf_counter() - began

    def run_at(index: int) -> Run | None:
        began, rng = time.perf_counter(), np.random.default_rng([spec.seed, k, restarts[index]])
        run = algorithm.start(sample, setup, rng, progress.step(index, len(restarts)))
        seconds = time.perf_counter() - began + (0 if index else tuning)
        # A sweep would hold hundreds of sets of labels, which one pass makes again.
        labels = run.labels if run and centres is not None else None
        return run and replace(run, params=dict(setup.params), seconds=seconds, labels=labels)

    return list(each(run_at, range(len(restarts))))


def cuts_of(sample: Matrix, spec: Spec, ks: list[int], progress: Progress = SILENT) -> Cuts | None:
    """From a tree for each restart; None for an algorithm or protocol that must be run at every k.

    They reach at least as far as the default range, so that a low `k_max` does not move the knee.
    """
    if spec.protocol == "paper" or not (appraise := ALGORITHMS[spec.algorithm].appraise):
        return None
    most, count = max(ks[-1], _usual_most(sample), _LEAST_REACH), min(restarts_of(spec), _MOST_TREES)
    leaves = max(leaves_for(1), math.ceil(1.3 * most))

    def tree_at(place: int) -> Tree:
        rng = np.random.default_rng([spec.seed, 0, place, 4])
        return grow(sample, leaves, rng, progress.step(place, count))

    return Cuts(sample, each(tree_at, range(count)), most, appraise(sample, setup_of(spec, most)))


def best_of(runs: Sequence[Run | None], spec: Spec) -> Run:
    """The run with the lowest criterion among those that kept the most clusters; of equals, the first."""
    valid = [run for run in runs if run is not None]
    if not valid:
        detail = (
            f"Every run of {spec.algorithm} lost a cluster, and the paper's protocol discards such runs. "
            "Lower k, or use the default protocol."
        )
        raise InputError("no_valid_run", detail)
    return min(valid, key=lambda run: (int((run.sizes < 1e-6).sum()), run.criterion))


def finish(matrix: Matrix, sample: Matrix, spec: Spec, run: Run, progress: Progress = SILENT) -> Run:
    """The winning run, carried over to all the rows if it was found on a sample."""
    if sample is matrix:
        return run
    setup = setup_of(spec, len(run.centres)).with_params(run.params)
    return replace(ALGORITHMS[spec.algorithm].resume(matrix, run, setup, progress), params=run.params)


def step(sample: Matrix, spec: Spec, run: Run, groups: Groups) -> Run:
    """One step of a run that was found on a sample, from the sums over all the rows."""
    take, scale = ALGORITHMS[spec.algorithm].step, sample.total_mass / groups.sizes.sum()
    assert take
    means = np.where(groups.sizes[:, None] > 0, groups.means, run.centres)
    setup = setup_of(spec, len(run.centres)).with_params(run.params)
    return take(sample, run, setup, Groups(means, scale * groups.within, scale * groups.sizes))


def _usual_most(matrix: Matrix) -> int:
    return min(math.ceil(math.sqrt(matrix.rows)), _MOST_AUTO_K)


def setup_of(spec: Spec, k: int) -> Setup:
    return Setup(k, spec.protocol == "paper", spec.max_iter, spec.params)
