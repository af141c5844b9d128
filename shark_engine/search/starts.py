"""Many starts of an algorithm, and the best of them. A start depends only on the seed and its number."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import RUN_OR_NONE, ClusterStats, Run, Setup
from shark_engine.algorithms.tree import FEWEST_LEAVES, grow
from shark_engine.catalog import CATALOG
from shark_engine.kernels.arrays import EMPTY_SIZE, F64
from shark_engine.matrix import Matrix
from shark_engine.matrix.sampling import search_sample
from shark_engine.matrix.threads import map_in_threads
from shark_engine.messages import in_search
from shark_engine.progress import SILENT, Progress
from shark_engine.search.cuts import MEASURED_TREE, Cuts, MeasuredTree
from shark_engine.spec import Method, Spec
from shark_engine.time_slice import UNLIMITED, TimeSlice

_Outcome = TypeVar("_Outcome")

#: The number of starts, by protocol, where the spec gives none.
_RESTARTS = {"default": 5, "paper": 25}
#: Without `k_max`, k goes up to the square root of the rows, but no further than this.
_MOST_AUTO_K = 50
#: `k=auto` grows a tree for each restart, up to this many.
_MOST_TREES = 25
#: Trees are cut up to this k at least, so that a short table too has a curve beyond its elbow.
_FEWEST_CUTS = 8
#: A tree has at least this many leaves for each cluster of its finest cut.
_LEAVES_PER_CLUSTER = 1.3
#: The last number of a random generator's seed, which keeps the draws for each purpose apart.
_TUNING_STREAM = 1
_TREE_STREAM = 4


def scaling_of(spec: Spec) -> tuple[Method, bool]:
    """Return the spec's scaling method, and whether it may adapt to the columns, as by a logarithm."""
    if spec.scaling != "auto":
        return spec.scaling, False
    return CATALOG[spec.algorithm].scaling, spec.protocol == "default"


def restarts_of(spec: Spec) -> int:
    return _RESTARTS[spec.protocol] if spec.restarts is None else spec.restarts


def values_of_k(matrix: Matrix, spec: Spec) -> list[int]:
    """Return the values of k to try. No value is above the number of distinct rows."""
    if spec.k == "auto":
        option = "k_min"
        least = spec.k_min
        most = max(least, _default_k_max(matrix)) if spec.k_max is None else spec.k_max
    else:
        option = "k"
        least = spec.k
        most = spec.k
    distinct = len(matrix.distinct_rows(min(most, matrix.rows)))
    if distinct < least:
        raise in_search.too_few_distinct_rows(option=option, k=least, distinct=distinct)
    return list(range(least, distinct + 1))


def search_matrix(matrix: Matrix, spec: Spec, k: int) -> Matrix:
    """Return the rows to search for up to k clusters. The paper's protocol takes no sample."""
    if spec.protocol == "paper":
        return matrix
    return search_sample(matrix, k, spec.seed, sweep=spec.k == "auto")


def run_starts(
    sample: Matrix,
    spec: Spec,
    k: int,
    restarts: Sequence[int],
    progress: Progress = SILENT,
    time_slice: TimeSlice = UNLIMITED,
    centres: F64 | None = None,
) -> Iterator[Run | None]:
    """Return the runs of the starts at k that have these numbers. None stands for a discarded run."""
    algorithm = ALGORITHMS[spec.algorithm]
    setup = replace(setup_of(spec, k), centres=centres)
    tuning_began = time.perf_counter()
    if algorithm.tune:
        tuning_rng = np.random.default_rng([spec.seed, k, 0, _TUNING_STREAM])
        setup = algorithm.tune(sample, setup, tuning_rng, progress.part(0, 0))
    tuning_seconds = time.perf_counter() - tuning_began

    def run_start(index: int) -> Run | None:
        began = time.perf_counter()
        rng = np.random.default_rng([spec.seed, k, restarts[index]])
        run = algorithm.start(sample, setup, rng, progress.step(index, len(restarts)))
        if run is None:
            return None
        seconds = time.perf_counter() - began
        if index == 0:
            seconds += tuning_seconds
        # A sweep would hold hundreds of sets of labels, which one pass makes again.
        labels = None if centres is None else run.labels
        return replace(run, params=dict(setup.params), seconds=seconds, labels=labels)

    def as_piece(index: int) -> Run | None:
        return time_slice.piece(restarts[index], partial(run_start, index), RUN_OR_NONE)

    return _map_pieces(as_piece, len(restarts), time_slice)


def cuts_of(
    sample: Matrix, spec: Spec, ks: list[int], progress: Progress, time_slice: TimeSlice
) -> Cuts | None:
    """Return the cuts of a tree for each restart, or None if the algorithm must be run at every k.

    They reach at least as far as the default range, so that a low `k_max` does not move the knee.
    """
    appraise = ALGORITHMS[spec.algorithm].appraise
    if spec.protocol == "paper" or appraise is None:
        return None
    most_k = max(ks[-1], _default_k_max(sample), _FEWEST_CUTS)
    leaves = max(FEWEST_LEAVES, math.ceil(_LEAVES_PER_CLUSTER * most_k))
    count = min(restarts_of(spec), _MOST_TREES)
    appraisal = appraise(sample, setup_of(spec, most_k))

    def grow_tree(index: int) -> MeasuredTree:
        rng = np.random.default_rng([spec.seed, 0, index, _TREE_STREAM])
        tree = grow(sample, leaves, rng, progress.step(index, count))
        return MeasuredTree.of(sample, tree, most_k, appraisal)

    def as_piece(index: int) -> MeasuredTree:
        return time_slice.piece(index, partial(grow_tree, index), MEASURED_TREE)

    return Cuts(sample, list(_map_pieces(as_piece, count, time_slice)))


def _map_pieces(piece: Callable[[int], _Outcome], count: int, time_slice: TimeSlice) -> Iterator[_Outcome]:
    """Return each piece's outcome. Where time can run out, they are done one after another."""
    if time_slice.is_limited:
        return map(piece, range(count))
    return map_in_threads(piece, range(count))


def best_of(runs: Iterable[Run | None], spec: Spec) -> Run:
    """Return the run with the lowest criterion of those that kept the most clusters; of equals, the first."""
    valid = [run for run in runs if run is not None]
    if not valid:
        raise in_search.every_run_lost_a_cluster(algorithm=spec.algorithm)
    return min(valid, key=lambda run: (np.count_nonzero(run.sizes < EMPTY_SIZE), run.criterion))


def resume_on_all_rows(
    matrix: Matrix, sample: Matrix, spec: Spec, run: Run, progress: Progress = SILENT
) -> Run:
    """Return the winning run, carried over to all the rows if it was found on a sample."""
    if sample is matrix:
        return run
    setup = setup_of(spec, len(run.centres)).with_params(run.params)
    on_all_rows = ALGORITHMS[spec.algorithm].resume(matrix, run, setup, progress)
    return replace(on_all_rows, params=run.params)


def step_from_sums(sample: Matrix, spec: Spec, run: Run, groups: ClusterStats) -> Run:
    """Return a run that was found on a sample after one more step, taken from the sums over all the rows."""
    take_step = ALGORITHMS[spec.algorithm].step
    assert take_step is not None
    # An empty cluster keeps its centre. The sums are scaled to the sample, whose floors the step uses.
    means = np.where(groups.sizes[:, None] > 0, groups.means, run.centres)
    scale = sample.total_mass / groups.sizes.sum()
    scaled = ClusterStats(means, scale * groups.within, scale * groups.sizes)
    setup = setup_of(spec, len(run.centres)).with_params(run.params)
    return take_step(sample, run, setup, scaled)


def _default_k_max(matrix: Matrix) -> int:
    return min(math.ceil(math.sqrt(matrix.rows)), _MOST_AUTO_K)


def setup_of(spec: Spec, k: int) -> Setup:
    return Setup(k, paper=spec.protocol == "paper", max_iter=spec.max_iter, params=spec.params)
