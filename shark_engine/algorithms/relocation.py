"""Escaping a local optimum: free the centre that is missed least, and split the cluster that gains most."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.lloyd import Weighting, iterate
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import EMPTY_SIZE, F64
from shark_engine.kernels.split import cut, highest_of_each
from shark_engine.progress import Progress

#: The number of single moves that are tried from one optimum before it is accepted.
_TRIES = 2
#: Single moves are made up from this many of the cheapest merges and of the best splits.
_SHORTLIST = 3
#: The passes in which a move must prove itself.
_TRIAL_PASSES = 6
#: The passes of 2-means that refine a split.
_SPLIT_PASSES = 3
#: A move is tried when its split regains at least this share of what its merge costs. The estimate is
#: pessimistic, since rows and weights adjust afterwards.
_PROMISING = 0.25
#: A part with less than this share of its cluster's rows may belong to a small distant group.
_SMALL_PART = 0.05
#: A move must lower the criterion by this share, which is more than rounding does.
_LEAST_IMPROVEMENT = 1e-9


class _Splits(NamedTuple):
    """A way to cut each cluster in two."""

    gains: F64  # (k) the fall in the weighted sum of squares
    halves: F64  # (2, k, m) the centres of the outer and inner parts
    outer_sizes: F64  # (k)


class _Merges(NamedTuple):
    """The cheapest way to be rid of each cluster."""

    costs: F64  # (k) the rise in the weighted sum of squares
    partners: list[int]  # (k) the cluster that it would join
    cheapest_first: list[int]  # of two clusters that are each other's partner, only the first is here


class _Move(NamedTuple):
    freed: int  # the cluster that joins its partner, which frees its centre
    split: int  # the cluster that gets that centre as a second one


def relocate(
    partition: Partition,
    run: Run,
    weighting: Weighting,
    max_iter: int,
    rng: Generator,
    progress: Progress,
    judge: Callable[[Run], float] = lambda run: run.criterion,
) -> Run:
    """Return `run`, whose state is `partition`, improved for as long as a move lowers what `judge` gives."""
    k = len(run.centres)
    if k <= 2 or run.sizes.min() <= EMPTY_SIZE:  # a move takes three clusters
        return run
    for _ in range(2 * k):
        current = judge(run)
        to_beat = current - _LEAST_IMPROVEMENT * abs(current)
        for centres in _proposals(partition, run.metric, rng):
            trial = partition.with_centres(centres)
            trial_run = iterate(trial, run.weights, weighting, min(_TRIAL_PASSES, max_iter), progress)
            if judge(trial_run) < to_beat:
                partition = trial
                run = _completed(trial, trial_run, weighting, max_iter, progress)
                break
        else:  # no proposal was better
            return run
    return run


def _completed(
    partition: Partition, trial: Run, weighting: Weighting, max_iter: int, progress: Progress
) -> Run:
    """Return a trial run carried on to its end, with all its passes counted."""
    if trial.converged or trial.iterations >= max_iter:
        return trial
    run = iterate(partition, trial.weights, weighting, max_iter - trial.iterations, progress)
    return replace(run, iterations=trial.iterations + run.iterations)


def _proposals(partition: Partition, metric: F64, rng: Generator) -> Iterator[F64]:
    """Yield sets of centres worth trying: every move that pays by itself at once, then the best singly."""
    even, lopsided = _even_and_lopsided_splits(partition, metric, rng)
    prefers_lopsided = lopsided.gains > even.gains
    gains = np.maximum(even.gains, lopsided.gains)
    halves = np.where(prefers_lopsided[:, None], lopsided.halves, even.halves)
    merges = _cheapest_merges(partition, metric)

    paying = _paying_moves(merges, gains)
    if len(paying) > 1:
        yield _centres_after(partition, merges, halves, paying)

    singles = _best_single_moves(merges, gains)
    for move in singles:
        if gains[move.split] > _PROMISING * merges.costs[move.freed]:
            yield _centres_after(partition, merges, halves, [move])

    # A small distant group may lie in several clusters, so that its gain in each is underrated.
    is_small = lopsided.outer_sizes < _SMALL_PART * partition.sizes
    small_gains = np.where(is_small, lopsided.gains, 0)
    move = _Move(freed=merges.cheapest_first[0], split=int(small_gains.argmax()))
    was_tried = prefers_lopsided[move.split] and move in singles
    if small_gains[move.split] > _PROMISING * merges.costs[move.freed] and not was_tried:
        centres = partition.centres.copy()
        partner = merges.partners[move.freed]
        centres[partner] = _joint_centre(partition, move.freed, partner)
        centres[move.freed] = lopsided.halves[0, move.split]
        yield centres


def _paying_moves(merges: _Merges, gains: F64) -> list[_Move]:
    """Return moves that each gain more than they cost, and of which no two touch the same cluster."""
    moves = []
    touched: set[int] = set()
    for split in np.argsort(-gains, kind="stable").tolist():
        freed = _cheapest_without(merges, touched | {split})
        if freed is None or gains[split] <= merges.costs[freed]:
            break
        if split not in touched:
            moves.append(_Move(freed, split))
            touched |= {freed, merges.partners[freed], split}
    return moves


def _cheapest_without(merges: _Merges, excluded: set[int]) -> int | None:
    """Return the cluster that is cheapest to free by a merge that touches none of the excluded."""
    for cluster in merges.cheapest_first:
        if cluster not in excluded and merges.partners[cluster] not in excluded:
            return cluster
    return None


def _best_single_moves(merges: _Merges, gains: F64) -> list[_Move]:
    """Return the few moves that cost least beyond what they gain."""
    best_splits = np.argsort(-gains, kind="stable")[:_SHORTLIST].tolist()
    moves = []
    for freed in merges.cheapest_first[:_SHORTLIST]:
        for split in best_splits:
            if split not in (freed, merges.partners[freed]):
                moves.append(_Move(freed, split))
    moves.sort(key=lambda move: merges.costs[move.freed] - gains[move.split])
    return moves[:_TRIES]


def _centres_after(partition: Partition, merges: _Merges, halves: F64, moves: list[_Move]) -> F64:
    centres = partition.centres.copy()
    for freed, split in moves:
        partner = merges.partners[freed]
        centres[partner] = _joint_centre(partition, freed, partner)
        centres[freed] = halves[0, split]
        centres[split] = halves[1, split]
    return centres


def _joint_centre(partition: Partition, first: int, second: int) -> F64:
    pair = [first, second]
    sizes = partition.sizes[pair]
    return np.asarray(sizes @ partition.centres[pair] / sizes.sum())


def _cheapest_merges(partition: Partition, metric: F64) -> _Merges:
    centres = partition.centres
    sizes = partition.sizes
    products = np.einsum("av,bv->ab", centres * metric[partition.matrix.players], centres)
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    pair_costs = np.maximum(distances, 0) * np.outer(sizes, sizes) / (sizes[:, None] + sizes)
    np.fill_diagonal(pair_costs, np.inf)
    costs = pair_costs.min(axis=1)
    partners = pair_costs.argmin(axis=1).tolist()
    cheapest_first = []
    for cluster in np.argsort(costs, kind="stable").tolist():
        partner = partners[cluster]
        if partners[partner] != cluster or cluster < partner:
            cheapest_first.append(cluster)
    return _Merges(costs, partners, cheapest_first)


def _even_and_lopsided_splits(partition: Partition, metric: F64, rng: Generator) -> tuple[_Splits, _Splits]:
    """Return two ways to cut each cluster.

    The first starts through the centre, which finds two groups of like size. The second starts halfway to
    the farthest row, which finds a small distant group.
    """
    matrix = partition.matrix
    centres = partition.centres
    weights = metric[matrix.players]
    distances = matrix.distances_to_assigned(partition.labels, centres, metric)
    distant = _highest_rows(partition, distances * rng.random(matrix.rows))
    farthest = _highest_rows(partition, distances)
    even = _two_means(partition, weights, outer=distant, inner=2 * centres - distant)
    lopsided = _two_means(partition, weights, outer=farthest, inner=centres)
    return even, lopsided


def _highest_rows(partition: Partition, scores: F64) -> F64:
    """Return the values of the row with the highest score in each cluster, as (k, m)."""
    rows = np.full(len(partition.centres), -1)
    highest_of_each(partition.labels, scores, rows)
    return np.asarray(partition.matrix.dense[rows], np.float64)


def _two_means(partition: Partition, weights: F64, outer: F64, inner: F64) -> _Splits:
    """Return the splits that 2-means reaches within each cluster, from its `outer` and `inner` centres."""
    matrix = partition.matrix
    is_outer = np.zeros(matrix.rows, np.int32)
    outer_sums = np.zeros_like(partition.centres)
    outer_sizes = np.zeros(len(partition.centres))
    for _ in range(_SPLIT_PASSES):
        normals = (outer - inner) * weights
        thresholds = (normals * (outer + inner)).sum(axis=1) / 2
        planes = (normals.astype(np.float32), thresholds.astype(np.float32))
        cut(matrix.dense, matrix.mass, partition.labels, *planes, is_outer, outer_sums, outer_sizes)
        inner_sizes = partition.sizes - outer_sizes
        outer = outer_sums / np.maximum(outer_sizes, EMPTY_SIZE)[:, None]
        inner = (partition.sums - outer_sums) / np.maximum(inner_sizes, EMPTY_SIZE)[:, None]
    distances = ((outer - inner) ** 2 * weights).sum(axis=1)
    gains = distances * outer_sizes * inner_sizes / np.maximum(partition.sizes, EMPTY_SIZE)
    has_two_parts = np.minimum(outer_sizes, inner_sizes) > EMPTY_SIZE
    halves = np.where(has_two_parts[:, None], [outer, inner], partition.centres)
    return _Splits(np.where(has_two_parts, gains, 0.0), halves, outer_sizes)
