"""Which of the runs at one k wins."""

import numpy as np

from shark_engine.algorithms.ranking import is_narrow, is_one_wide_feature, misfit_of_one_cluster
from shark_engine.algorithms.registry import ALGORITHMS
from shark_engine.algorithms.run import Run
from shark_engine.matrix import Matrix
from shark_engine.search.starts import best_of
from shark_engine.spec import Spec

#: Runs are tied if their misfits differ by less than this share of what the best one gains on one cluster.
_TIED = 0.1
#: Two runs are the same clustering if their clusters' sizes differ by less than this share of the rows.
_SAME = 0.01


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
    tie = best.criterion + _TIED * (misfit_of_one_cluster(sample) - best.criterion)
    shares = np.sort([run.sizes for run in runs], axis=1) / sample.total_mass
    agreed = [
        run
        for run, own in zip(runs, shares, strict=True)
        if run.criterion <= tie and own[0] > 0 and (np.abs(shares - own).sum(axis=1) < _SAME).mean() > 0.5
    ]
    return best_of(agreed, spec) if agreed else best
