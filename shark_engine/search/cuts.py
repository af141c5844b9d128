"""The choice of k from trees: every k is scored by its cuts, and only the likely ones are fitted."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from shark_engine.algorithms.run import Appraisal, ClusterStats, Run
from shark_engine.algorithms.tree import MOST_UNEVENNESS, Tree, shape_measure
from shark_engine.kernels.arrays import F64, Flags
from shark_engine.matrix import Matrix
from shark_engine.packing import Record
from shark_engine.search.choice import LEAST_SHARPNESS, PREFERRED_LEAD, Decision, Fit, GainCurve
from shark_engine.time_slice import Codec

#: The knee is the least k that reaches this share of the largest improvement in fit.
_KNEE_SHARE = 0.6
#: Fewer clusters than the knee's may be chosen if they are of one shape and reach this share.
_BROAD_SHARE = 1 / 3
#: A series keeps its usual k while that would be the knee for some share this near to `_KNEE_SHARE`.
_SERIES_SLACK = 0.12
#: An elbow of the cuts that is at least this sharp may become a real one with fitted runs.
_PROMISING_SHARPNESS = 1.15
#: An elbow this sharp is beyond doubt. It overrides a series' usual k, and any sharper one at a lower k.
_UNMISTAKABLE_SHARPNESS = 5.0
#: An elbow is looked for where the BIC has at least this share of its peak.
_NEAR_PEAK = 0.9
#: Runs are fitted at this many values of k on either side of an elbow.
_FITTED_EACH_SIDE = 2
#: Scores fall at this slight rate away from the k that a rule picks, which breaks their ties.
_TIE_BREAK = 0.01


class MeasuredTree(NamedTuple):
    """A tree, and the figures of its cut at each k, which is at index k − 1."""

    tree: Tree
    falls: F64
    shapes: F64  # (k, 2) the fields of a `Shape`
    weights: F64  # (k, players)
    objectives: F64
    mean_dispersions: F64  # over the features, which is the objective under equal weights

    @classmethod
    def of(cls, sample: Matrix, tree: Tree, most: int, appraise: Appraisal) -> Self:
        shape_of = shape_measure(sample)
        figures = []
        for groups in tree.cuts(most):
            weights, objective = appraise(groups)
            fall = _fit_of(sample, groups).fall
            figures.append((fall, shape_of(groups), weights, objective, groups.dispersions.mean()))
        figures += [figures[-1]] * (most - len(figures))  # a small tree repeats its finest cut
        return cls(tree, *(np.array(column) for column in zip(*figures, strict=True)))

    def as_record(self) -> Record:
        record = self._asdict() | self.tree.nodes._asdict() | {"children": self.tree.children}
        del record["tree"]
        return record

    @classmethod
    def from_record(cls, record: Record) -> Self:
        nodes = ClusterStats(*(record[name] for name in ClusterStats._fields))
        return cls(Tree(nodes, record["children"]), *(record[name] for name in cls._fields[1:]))


MEASURED_TREE = Codec(MeasuredTree.as_record, MeasuredTree.from_record)


class Cuts:
    """What several trees say of each k, from 1 on. In an array, k is at index k − 1."""

    def __init__(self, sample: Matrix, trees: Sequence[MeasuredTree]) -> None:
        self.sample = sample
        self.trees = trees
        best_trees = np.argmax([measured.falls for measured in trees], axis=0)
        self._best_fits = {
            k: _fit_of(sample, trees[best].tree.cut(k)) for k, best in enumerate(best_trees, 1)
        }

        shapes = np.stack([measured.shapes for measured in trees], axis=1)
        misfits, unevenness = shapes.mean(axis=1).T
        improvements = misfits[0] - misfits
        #: Each k's improvement in fit on one cluster, as a share of the largest.
        self.improvement_shares: F64 = improvements / max(improvements.max(), 1e-12)
        #: Whether the clusters at each k are of one shape.
        self.is_even: Flags = unevenness < MOST_UNEVENNESS

    def worth_fitting(self, ks: list[int]) -> list[int]:
        """Return the values of k at which real runs should settle an elbow or a faint gain.

        Cuts alone cannot, since they blur the borders of compact clusters.
        """
        curve = self._curve({})
        elbow = _elbow(curve)
        if curve.has_structure() and not self._is_elbow(curve, elbow, _PROMISING_SHARPNESS):
            return []
        elbow_k = elbow + 1
        return [k for k in ks if k > 1 and abs(k - elbow_k) <= _FITTED_EACH_SIDE]

    def choose(self, runs: Mapping[int, Run], ks: list[int], usual: int | None = None) -> Decision:
        """Return the decision for a sharp elbow, else for a few broad clusters, else for the knee.

        A series keeps its `usual` k while that is near the knee, and no elbow is unmistakable.
        """
        curve = self._curve(runs)
        tried = np.array(ks) - 1
        if not curve.has_structure():
            return Decision.of(ks, curve.bic[tried], structured=False)

        knee_scores = np.minimum(self.improvement_shares / _KNEE_SHARE, 1) - _TIE_BREAK * np.log(curve.ks)
        knee = int(knee_scores.argmax())
        broad = int(curve.gains_per_log_k.argmax())
        elbow = _elbow(curve)
        # The far end of a curve is ragged, so an elbow well past the knee must be sharper.
        least_sharpness = max(LEAST_SHARPNESS, (elbow + 1) / (knee + 1))
        if self._is_elbow(curve, elbow, least_sharpness):
            scores = _elbow_scores(curve, elbow)
        elif broad < knee and self.is_even[broad] and self.improvement_shares[broad] >= _BROAD_SHARE:
            scores = curve.gains_per_log_k
        else:
            scores = knee_scores

        if usual is not None and usual in ks:
            is_unmistakable = self._is_elbow(curve, elbow, max(least_sharpness, _UNMISTAKABLE_SHARPNESS))
            if not is_unmistakable and self._is_near_knee(usual - 1, broad):
                scores = np.where(curve.ks == usual, scores.max() + PREFERRED_LEAD, scores)
        return Decision.of(ks, scores[tried], structured=True)

    def _is_elbow(self, curve: GainCurve, index: int, least_sharpness: float) -> bool:
        return bool(self.is_even[index]) and curve.sharpness(index) >= least_sharpness

    def _is_near_knee(self, index: int, broad: int) -> bool:
        """Return whether this k improves the fit nearly enough, and no lower k does so by a wide margin."""
        needed = _BROAD_SHARE if index == broad else _KNEE_SHARE - _SERIES_SLACK
        best_lower = self.improvement_shares[:index].max(initial=0)
        return bool(self.improvement_shares[index] >= needed and best_lower < _KNEE_SHARE + _SERIES_SLACK)

    def _curve(self, runs: Mapping[int, Run]) -> GainCurve:
        """Return the curve of the best fit at each k, among the cuts and these runs."""
        best_fits = dict(self._best_fits)
        for k, run in runs.items():
            fitted = Fit.of(self.sample, run.centres, run.dispersions, run.sizes)
            if fitted.fall > best_fits[k].fall:
                best_fits[k] = fitted
        return GainCurve(self.sample, best_fits)


def _fit_of(sample: Matrix, groups: ClusterStats) -> Fit:
    return Fit.of(sample, groups.means, groups.dispersions, groups.sizes)


def _elbow(curve: GainCurve) -> int:
    """Return the index, near the BIC's peak, of the last unmistakable elbow, or else of the sharpest.

    Past the true k the BIC is almost level; and a distant family makes an earlier elbow of its own.
    """
    peak = curve.bic[curve.peak]
    lowest = min(peak, _NEAR_PEAK * peak)  # the peak may be negative
    near_peak = np.flatnonzero(curve.bic >= lowest).tolist()

    def rank(index: int) -> tuple[float, int]:
        return min(curve.sharpness(index), _UNMISTAKABLE_SHARPNESS), index

    return int(max(near_peak, key=rank))


def _elbow_scores(curve: GainCurve, elbow: int) -> F64:
    """Return the BIC, lowered so that the elbow has the highest score."""
    ceiling = curve.bic[elbow] - _TIE_BREAK * np.abs(curve.ks - curve.ks[elbow])
    scores: F64 = np.minimum(curve.bic, ceiling)
    scores[elbow:] = np.minimum.accumulate(scores[elbow:])  # so that a `k_min` past it is chosen
    return scores
