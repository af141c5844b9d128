"""Many starts of an algorithm, and the best of them. A start depends only on the seed and its place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shark_engine.algorithms import ALGORITHMS
from shark_engine.algorithms.run import Run, Setup
from shark_engine.algorithms.sampling import search_sample
from shark_engine.errors import InputError
from shark_engine.features.scaling import Method
from shark_engine.matrix import Matrix
from shark_engine.progress import SILENT, Progress
from shark_engine.spec import Spec

_RESTARTS = {"default": 5, "paper": 25}


class Start(NamedTuple):
    k: int
    restart: int


def scaling_of(spec: Spec) -> tuple[Method, bool]:
    """The scaling that the spec comes to, and whether heavy tails may be log-transformed."""
    if spec.scaling != "auto":
        return spec.scaling, False
    return ALGORITHMS[spec.algorithm].scaling, spec.protocol == "default"


def check_k(matrix: Matrix, spec: Spec) -> None:
    distinct = len(matrix.distinct_rows(min(spec.k, matrix.rows)))
    if distinct < spec.k:
        there = "is only 1 distinct row" if distinct == 1 else f"are only {distinct} distinct rows"
        raise InputError("too_few_rows", f"k is {spec.k}, but there {there}. Lower k, or send more rows.")


def search_matrix(matrix: Matrix, spec: Spec) -> Matrix:
    return matrix if spec.protocol == "paper" else search_sample(matrix, spec.k, spec.seed)


def starts(spec: Spec) -> list[Start]:
    return [Start(spec.k, restart) for restart in range(spec.restarts or _RESTARTS[spec.protocol])]


def run_start(sample: Matrix, spec: Spec, start: Start, progress: Progress = SILENT) -> Run | None:
    rng = np.random.default_rng([spec.seed, start.k, start.restart])
    return ALGORITHMS[spec.algorithm].start(sample, _setup(spec, start.k), rng, progress)


def best_of(runs: Sequence[Run | None]) -> Run:
    """The run with the lowest criterion; of equals, the first."""
    valid = [run for run in runs if run is not None]
    if not valid:
        detail = (
            f"All {len(runs)} runs lost a cluster, and the paper's protocol discards such runs. "
            "Lower k, or use the default protocol, which repairs them."
        )
        raise InputError("no_valid_run", detail)
    return min(valid, key=lambda run: run.criterion)


def finish(matrix: Matrix, sample: Matrix, spec: Spec, run: Run, progress: Progress = SILENT) -> Run:
    """The winning run, carried over to all the rows if it was found on a sample."""
    if sample is matrix:
        return run
    return ALGORITHMS[spec.algorithm].resume(matrix, run, _setup(spec, len(run.centres)), progress)


def fit(matrix: Matrix, spec: Spec) -> Run:
    """The whole search, in this process."""
    check_k(matrix, spec)
    sample = search_matrix(matrix, spec)
    return finish(matrix, sample, spec, best_of([run_start(sample, spec, start) for start in starts(spec)]))


def _setup(spec: Spec, k: int) -> Setup:
    return Setup(k, spec.protocol == "paper", spec.max_iter)
