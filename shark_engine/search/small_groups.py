"""The last step of a search: small groups get the centres that were spent on slicing large ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shark_engine.algorithms.assignment import labels_of
from shark_engine.algorithms.far_groups import far_group
from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Run
from shark_engine.algorithms.slices import Pair, joined, redundant_pair, sliced_pair
from shark_engine.kernels.arrays import I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress
from shark_engine.search.choice import Decision
from shark_engine.search.starts import best_of, setup_of
from shark_engine.search.winner import is_ranked_by_misfit
from shark_engine.spec import Spec

#: The most far groups that are given a cluster, since each costs a run.
_MOST_GROUPS = 10
#: A run with a redundant pair must beat this many starts that allow clusters of any sizes.
_FURTHER_STARTS = 2
#: The last number of those starts' seeds, which keeps their draws apart from all others.
_FURTHER_STREAM = 5
#: A cluster that ends with more than so many times its group's rows has slid back into a cloud.
_MOST_GROWTH = 2
#: Slices that make up this share of the rows are one cloud beside small groups.
_NEARLY_ALL = 0.9


def with_small_groups(sample: Matrix, spec: Spec, best: Run, progress: Progress) -> Run:
    """Return the best run at a given k, mended if it slices a cluster and so loses a small one."""
    if not is_ranked_by_misfit(spec):
        return best
    k = len(best.centres)
    if redundant_pair(sample, labels_of(sample, best), k):
        setup = replace(setup_of(spec, k), any_sizes=True)
        start = ALGORITHMS[spec.algorithm].start
        runs: list[Run | None] = [best]
        for index in range(_FURTHER_STARTS):
            rng = np.random.default_rng([spec.seed, k, index, _FURTHER_STREAM])
            runs.append(start(sample, setup, rng, progress))
        best = replace(best_of(runs, spec), params=best.params)
    return _with_far_groups(sample, spec, best, k, progress)


def revise_choice(
    sample: Matrix, spec: Spec, best: Run, decision: Decision, progress: Progress
) -> tuple[Run, Decision]:
    """Return the best run at the chosen k with a further cluster for each far group, and that choice."""
    if not is_ranked_by_misfit(spec):
        return best, decision
    least_k = min(decision.scores)
    most_k = max(decision.scores)
    run = _with_far_groups(sample, spec, best, most_k, progress)
    if run is not best:
        decision = decision._replace(structured=True)
    run = _without_slices(sample, spec, run, least_k, progress)
    return run, decision.preferring(len(run.centres))


def _with_far_groups(sample: Matrix, spec: Spec, run: Run, most_k: int, progress: Progress) -> Run:
    """Return the run with a cluster for each far group. From `most_k` on, two slices must make room."""
    for _ in range(_MOST_GROUPS):
        k = len(run.centres)
        labels = labels_of(sample, run).copy()
        rows = far_group(sample, labels, k)
        if rows is None:
            break
        labels[rows] = k
        if k >= most_k:
            pair = sliced_pair(sample, labels, k + 1)
            if pair is None:
                break
            labels = joined(labels, pair)
        regrouped = _regrouped(sample, spec, run, labels, progress)
        size = np.count_nonzero(labels_of(sample, regrouped) == labels[rows[0]])
        if size > _MOST_GROWTH * len(rows):
            break
        run = regrouped
    return run


def _without_slices(sample: Matrix, spec: Spec, run: Run, least_k: int, progress: Progress) -> Run:
    """Return the run with the clusters joined that it gains nothing to tell apart, if that is better.

    Other slices are joined only if they make up one cloud with nearly all the rows, beside small groups.
    """
    labels = _all_joined(sliced_pair, sample, labels_of(sample, run), least_k)
    sizes = np.bincount(labels, sample.row_masses())
    if sizes.max() < _NEARLY_ALL * sizes.sum():
        labels = _all_joined(redundant_pair, sample, labels_of(sample, run), least_k)
    if labels.max() + 1 == len(run.centres):
        return run
    return best_of([run, _regrouped(sample, spec, run, labels, progress)], spec)


def _all_joined(
    find: Callable[[Matrix, I32, int], Pair | None], sample: Matrix, labels: I32, least_k: int
) -> I32:
    """Return the labels once every pair that is found has been joined."""
    for k in range(int(labels.max()) + 1, least_k, -1):
        pair = find(sample, labels, k)
        if pair is None:
            break
        labels = joined(labels, pair)
    return labels


def _regrouped(sample: Matrix, spec: Spec, run: Run, labels: I32, progress: Progress) -> Run:
    """Return the run that starts from these labels, with the parameters of `run`."""
    regroup = ALGORITHMS[spec.algorithm].regroup
    assert regroup is not None
    setup = setup_of(spec, int(labels.max()) + 1)
    return replace(regroup(sample, labels, setup, progress), params=run.params)
