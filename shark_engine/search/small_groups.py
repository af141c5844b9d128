"""The last step of a search: small groups get the centres that were spent on slicing large ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shark_engine.algorithms.assignment import labels_of
from shark_engine.algorithms.far_groups import far_group
from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Run
from shark_engine.algorithms.slices import Pair, idle_pair, joined, slices
from shark_engine.kernels.arrays import I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress
from shark_engine.search.choice import Decision
from shark_engine.search.starts import best_of, setup_of
from shark_engine.search.winner import is_ranked_by_misfit
from shark_engine.spec import Spec

_MOST_GROUPS = 10  # each costs a run
_FURTHER_STARTS = 2
#: A cluster that ends with more than so many times its group's rows has slid back into a cloud.
_MOST_GROWTH = 2
_NEARLY_ALL = 0.9  # a share of the rows


def with_small_groups(sample: Matrix, spec: Spec, best: Run, progress: Progress) -> Run:
    """Return the best run at a given k, mended if it slices a cluster and so loses a small one."""
    if not is_ranked_by_misfit(spec):
        return best
    k = len(best.centres)
    if idle_pair(sample, labels_of(sample, best), k):
        setup = replace(setup_of(spec, k), any_sizes=True)
        start = ALGORITHMS[spec.algorithm].start
        further = [
            start(sample, setup, np.random.default_rng([spec.seed, k, place, 5]), progress)
            for place in range(_FURTHER_STARTS)
        ]
        best = replace(best_of([best, *further], spec), params=best.params)
    return _with_far_groups(sample, spec, best, k, progress)


def revise_choice(
    sample: Matrix, spec: Spec, best: Run, decision: Decision, progress: Progress
) -> tuple[Run, Decision]:
    """Return the best run at the chosen k with a further cluster for each far group, and that choice."""
    if not is_ranked_by_misfit(spec):
        return best, decision
    least_k, most_k = min(decision.scores), max(decision.scores)
    run = _with_far_groups(sample, spec, best, most_k, progress)
    if run is not best:
        decision = decision._replace(structured=True)
    run = _without_slices(sample, spec, run, least_k, progress)
    return run, decision.preferring(len(run.centres))


def _with_far_groups(sample: Matrix, spec: Spec, run: Run, most_k: int, progress: Progress) -> Run:
    """Give each far group a new cluster. From `most_k` clusters on, two slices must be joined for it."""
    for _ in range(_MOST_GROUPS):
        k = len(run.centres)
        labels = labels_of(sample, run).copy()
        rows = far_group(sample, labels, k)
        if rows is None:
            break
        labels[rows] = k
        if k >= most_k:
            pair = slices(sample, labels, k + 1)
            if pair is None:
                break
            labels = joined(labels, pair)
        regrouped = _regrouped(sample, spec, run, labels, progress)
        size = (labels_of(sample, regrouped) == labels[rows[0]]).sum()
        if size > _MOST_GROWTH * len(rows):
            break
        run = regrouped
    return run


def _without_slices(sample: Matrix, spec: Spec, run: Run, least_k: int, progress: Progress) -> Run:
    """Join the clusters that it gains nothing to tell apart, if the run is then better.

    Other slices are joined only if they make up one cloud with nearly all the rows, beside small groups.
    """
    labels = _all_joined(slices, sample, labels_of(sample, run), least_k)
    sizes = np.bincount(labels, sample.mass if len(sample.mass) else None)
    if sizes.max() < _NEARLY_ALL * sizes.sum():
        labels = _all_joined(idle_pair, sample, labels_of(sample, run), least_k)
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
    regroup = ALGORITHMS[spec.algorithm].regroup
    assert regroup
    return replace(
        regroup(sample, labels, setup_of(spec, int(labels.max()) + 1), progress), params=run.params
    )
