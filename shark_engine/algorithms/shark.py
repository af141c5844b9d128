"""SHARK (Fawley and de Amorim, arXiv 2508.07952): weigh each feature by the inverse of its Shapley value."""

from dataclasses import replace
from functools import partial

from numpy.random import Generator

from shark_engine.algorithms.assignment import labels_of
from shark_engine.algorithms.lloyd import Rule, iterate
from shark_engine.algorithms.local import groups_of
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.ranking import criterion, is_narrow, is_one_wide_feature, misfit
from shark_engine.algorithms.relocation import relocate
from shark_engine.algorithms.rules import floored_rule, paper_rule
from shark_engine.algorithms.run import Groups, Run, Setup
from shark_engine.algorithms.tree import ANY_SIZES, EVEN, EVEN_SIZES, grow, leaves_for, shaper
from shark_engine.algorithms.weighted import weighted_kmeans
from shark_engine.kernels.arrays import I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress


def rule(matrix: Matrix, setup: Setup) -> Rule:
    return paper_rule(matrix) if setup.paper else floored_rule(matrix)


_PLAIN = weighted_kmeans(rule)


def start(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    """The ordinary iteration, from a tree's cut. Runs are ranked by their misfit."""
    if setup.paper or is_one_wide_feature(matrix):
        return _PLAIN.start(matrix, setup, rng, progress)
    runs = [_from_tree(matrix, setup, rng, progress)] if setup.centres is None else []
    # A tree's small clusters take no account of correlations, which a narrow table's runs are ranked by.
    if not any(runs) or is_narrow(matrix):
        runs.append(_PLAIN.start(matrix, setup, rng, progress))
    return min((_ranked(matrix, run) for run in runs if run), key=lambda run: run.criterion)


def _from_tree(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    """Return None if the tree's sample lacked some of the few distinct rows."""
    entropy = ANY_SIZES if setup.any_sizes else EVEN_SIZES
    cut = grow(matrix, leaves_for(setup.k), rng, progress, entropy).cut(setup.k)
    if len(cut.sizes) < setup.k:
        return None
    partition = Partition(matrix, cut.means)
    run = _iterate_from(partition, cut, setup, progress)
    # Among clusters of unlike shapes, moves that suit pooled variances would undo what the tree found.
    if shaper(matrix)(groups_of(matrix, labels_of(matrix, run), setup.k)).unevenness >= EVEN:
        return run
    judge = partial(misfit, matrix)
    return relocate(partition, run, floored_rule(matrix), setup.max_iter, rng, progress, judge)


def _iterate_from(partition: Partition, groups: Groups, setup: Setup, progress: Progress) -> Run:
    floored = floored_rule(partition.matrix)
    weights = floored.reweigh(groups.within.sum(axis=0), floored.initial)
    return iterate(partition, weights, floored, setup.max_iter, progress)


def _ranked(matrix: Matrix, run: Run) -> Run:
    return replace(run, criterion=criterion(matrix, run))


def resume(matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    return replace(_PLAIN.resume(matrix, run, setup, progress), criterion=run.criterion)


def regroup(matrix: Matrix, labels: I32, setup: Setup, progress: Progress) -> Run:
    groups = groups_of(matrix, labels, setup.k)
    return _ranked(matrix, _iterate_from(Partition(matrix, groups.means), groups, setup, progress))


ALGORITHM = replace(_PLAIN, start=start, resume=resume, regroup=regroup)
