"""SHARK (Fawley and de Amorim, arXiv 2508.07952): weigh each feature by the inverse of its Shapley value.

The iteration is `lloyd.iterate`, and the weights are in `shark_weights`. This module chooses the starts.
"""

from dataclasses import replace
from functools import partial

from numpy.random import Generator

from shark_engine.algorithms.assignment import labels_of
from shark_engine.algorithms.lloyd import Weighting, iterate
from shark_engine.algorithms.local import cluster_stats
from shark_engine.algorithms.misfit import criterion, is_narrow, is_one_wide_feature, misfit
from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.relocation import relocate
from shark_engine.algorithms.run import ClusterStats, Run, Setup
from shark_engine.algorithms.shark_weights import floored_weighting, paper_weighting
from shark_engine.algorithms.tree import (
    ANY_SIZES,
    EVEN_SIZES,
    MOST_UNEVENNESS,
    grow,
    leaves_for,
    shape_measure,
)
from shark_engine.algorithms.weighted import weighted_kmeans
from shark_engine.kernels.arrays import I32
from shark_engine.matrix import Matrix
from shark_engine.progress import Progress


def weighting(matrix: Matrix, setup: Setup) -> Weighting:
    return paper_weighting(matrix) if setup.paper else floored_weighting(matrix)


#: The iteration from k-means++ seeds, or from random rows under the paper's protocol.
_PLAIN = weighted_kmeans(weighting)


def start(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    """Return the run from a tree's cut, or from the usual seeds if that has the lower misfit."""
    if setup.paper or is_one_wide_feature(matrix):
        return _PLAIN.start(matrix, setup, rng, progress)
    from_tree = _from_tree(matrix, setup, rng, progress) if setup.centres is None else None
    from_seeds = None
    # A tree's small clusters take no account of correlations, which a narrow table's runs are ranked by.
    if from_tree is None or is_narrow(matrix):
        from_seeds = _PLAIN.start(matrix, setup, rng, progress)
    runs = [_ranked(matrix, run) for run in (from_tree, from_seeds) if run is not None]
    return min(runs, key=lambda run: run.criterion)


def _from_tree(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    """Return the run from a tree's cut at k, or None if the tree's sample had too few distinct rows."""
    size_weight = ANY_SIZES if setup.any_sizes else EVEN_SIZES
    tree = grow(matrix, leaves_for(setup.k), rng, progress, size_weight)
    cut = tree.cut(setup.k)
    if len(cut.sizes) < setup.k:
        return None
    partition = Partition(matrix, cut.means)
    run = _iterate_from(partition, cut, setup, progress)
    clusters = cluster_stats(matrix, labels_of(matrix, run), setup.k)
    shape_of = shape_measure(matrix)
    # Among clusters of unlike shapes, moves that suit pooled variances would undo what the tree found.
    if shape_of(clusters).unevenness >= MOST_UNEVENNESS:
        return run
    judge = partial(misfit, matrix)
    return relocate(partition, run, floored_weighting(matrix), setup.max_iter, rng, progress, judge)


def _iterate_from(partition: Partition, groups: ClusterStats, setup: Setup, progress: Progress) -> Run:
    """Return the run from the partition's centres and the weights that these clusters give."""
    floored = floored_weighting(partition.matrix)
    weights = floored.reweigh(groups.dispersions, floored.initial)
    return iterate(partition, weights, floored, setup.max_iter, progress)


def _ranked(matrix: Matrix, run: Run) -> Run:
    """Return the run with its misfit as its criterion."""
    return replace(run, criterion=criterion(matrix, run))


def resume(matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    on_all_rows = _PLAIN.resume(matrix, run, setup, progress)
    return replace(on_all_rows, criterion=run.criterion)


def regroup(matrix: Matrix, labels: I32, setup: Setup, progress: Progress) -> Run:
    groups = cluster_stats(matrix, labels, setup.k)
    run = _iterate_from(Partition(matrix, groups.means), groups, setup, progress)
    return _ranked(matrix, run)


ALGORITHM = replace(_PLAIN, start=start, resume=resume, regroup=regroup)
