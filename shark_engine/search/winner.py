"""Which of the runs at one k wins."""

import numpy as np

from shark_engine.algorithms.misfit import is_narrow, is_one_wide_feature, misfit_of_one_cluster
from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Run
from shark_engine.matrix import Matrix
from shark_engine.search.starts import best_of
from shark_engine.spec import Spec

#: Runs are tied if their misfits differ by less than this share of what the best one gains on one cluster.
_TIED = 0.1
#: Two runs are the same clustering if their clusters' sizes differ by less than this share of the rows.
_SAME = 0.01
#: Most starts agree on a clustering if more than this share of them reach it.
_MAJORITY = 0.5


def is_ranked_by_misfit(spec: Spec) -> bool:
    return spec.protocol != "paper" and ALGORITHMS[spec.algorithm].regroup is not None


def winner_of(sample: Matrix, spec: Spec, runs: list[Run]) -> Run:
    """Return the best run; or the one that most starts agree on, if the two are tied.

    A fixed point that one start happened on would change with the seed, for next to no gain. In a narrow
    table the starts are of two kinds, so their agreement says less, and the best always wins.
    """
    best = best_of(runs, spec)
    if not is_ranked_by_misfit(spec) or is_narrow(sample) or is_one_wide_feature(sample):
        return best
    highest_tied = best.criterion + _TIED * (misfit_of_one_cluster(sample) - best.criterion)
    all_shares = np.sort([run.sizes for run in runs], axis=1) / sample.total_mass
    agreed = []
    for run, shares in zip(runs, all_shares, strict=True):
        is_same = np.abs(all_shares - shares).sum(axis=1) < _SAME
        has_all_clusters = shares[0] > 0
        if run.criterion <= highest_tied and has_all_clusters and is_same.mean() > _MAJORITY:
            agreed.append(run)
    return best_of(agreed, spec) if agreed else best
