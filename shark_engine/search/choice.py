"""The choice of k, from the best clustering that is known at each.

A clustering is read as a Gaussian mixture with one diagonal covariance. Its gain is what it saves, per row,
on one cluster: the fall in Σ a ln(φ + r), less 2 H for saying which cluster a row is in.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from shark_engine.algorithms.ranking import is_one_wide_feature
from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import F64, I64
from shark_engine.matrix import Matrix
from shark_engine.messages import in_fitting
from shark_engine.problem import Problem

SHARP = 2.0  # the least sharpness of an elbow
_LEVEL = 0.02  # of the mean slope so far: a lesser one is no more level
_PREFERRED = 0.01  # the lead in score of a k that is chosen for another reason
_MOST_CORRELATED = 500  # columns for which the whole covariance is affordable


class Fit(NamedTuple):
    """What the choice needs of a run, or of a tree's cut."""

    fall: float  # in Σ a ln(φ + r), from one cluster
    sizes: F64
    centres: F64 | None  # None in a table too wide to test for correlations

    @classmethod
    def of(cls, sample: Matrix, centres: F64, dispersions: F64, sizes: F64) -> Self:
        varies = sample.totals > 0
        ratios = (sample.totals + sample.floors)[varies] / (dispersions + sample.floors)[varies]
        narrow = sample.width <= min(_MOST_CORRELATED, sample.rows / 10)
        return cls(float(sample.votes[varies] @ np.log(ratios)), sizes, centres if narrow else None)

    @property
    def gain(self) -> float:
        return self.fall - 2 * _entropy(self.sizes)


class Curve:
    """The fits' figures, in the order of k."""

    def __init__(self, sample: Matrix, fits: Mapping[int, Fit]) -> None:
        self.sample, self.fits, n = sample, fits, sample.rows
        self.ks: I64 = np.array(list(fits))
        self.falls: F64 = np.array([fit.fall for fit in fits.values()])
        self.gains: F64 = np.array([fit.gain for fit in fits.values()])
        self.bic: F64 = self.gains - (self.ks - 1) * (np.minimum(sample.votes, 1).sum() + 1) * np.log(n) / n
        self.peak = int(self.bic.argmax())
        self.per_log: F64 = np.where(self.ks <= self.ks[self.peak], self.gains, self.bic) / np.log(
            self.ks + 0.5
        )

    def has_structure(self) -> bool:
        return self.bic[self.peak] > 3 / np.sqrt(self.sample.rows) and _beats_one_gaussian(
            self.sample, self.fits
        )

    def sharpness(self, at: int) -> float:
        """How many times steeper the curve is before that place than after it."""
        ks, falls = self.ks, self.falls
        if at >= len(ks) - 3:  # too little of the curve follows to tell
            return 0.0
        others = np.flatnonzero(ks != ks[at])
        slopes = (falls[others] - falls[at]) / (ks[others] - ks[at])
        before = slopes[:at].min(initial=falls[at] / max(ks[at] - 1, 1))
        return float(before / max(slopes[at:].max(), _LEVEL * falls[at] / ks[at], 1e-12))


class Decision(NamedTuple):
    k: int
    scores: dict[int, float]  # the highest is chosen
    structured: bool = True  # whether any k describes the rows better than one cluster does

    @classmethod
    def of(cls, ks: list[int], scores: F64, structured: bool) -> Self:
        scores = scores if structured else np.minimum.accumulate(scores)  # so that the least k is chosen
        return cls(ks[scores.argmax()], dict(zip(ks, scores.tolist(), strict=True)), structured)

    def preferring(self, k: int) -> Self:
        """Return the decision for another k of its range, which then has the highest score."""
        if k == self.k:
            return self
        return self._replace(k=k, scores=self.scores | {k: self.scores[self.k] + _PREFERRED})

    @property
    def warnings(self) -> list[Problem]:
        if not self.structured:
            return [in_fitting.no_structure()]
        ks = list(self.scores)
        if len(ks) < 2 or not (self.k == ks[-1] or self.k == ks[0] > 2):
            return []
        return [in_fitting.k_at_edge(k=int(self.k), least=int(ks[0]), most=int(ks[-1]))]


def choose_by_runs(sample: Matrix, runs: Mapping[int, Run]) -> Decision:
    """The peak of the BIC where that is a sharp elbow; else the k that gains most for its ln k.

    The BIC is right when clusters are as the mixture assumes. On real tables it keeps rising, because
    any correlated or skewed cloud can be tiled: but that gains only in proportion to ln k.
    """
    curve = Curve(
        sample, {k: Fit.of(sample, run.centres, run.dispersions, run.sizes) for k, run in runs.items()}
    )
    scores, structured = curve.bic, curve.has_structure()
    if structured and curve.sharpness(curve.peak) < SHARP:
        scores = curve.per_log
    return Decision.of(list(runs), scores, structured)


def _entropy(sizes: F64) -> float:
    shares = sizes[sizes > 1e-6] / sizes.sum()
    return float(-shares @ np.log(shares))


def _beats_one_gaussian(sample: Matrix, fits: Mapping[int, Fit]) -> bool:
    """Whether some fit still gains once correlations are allowed for, by Akaike's criterion."""
    n, m = sample.rows, sample.width
    if any(fit.centres is None for fit in fits.values()):
        return True
    centred = sample.dense - sample.mean
    # A vector's resolution is that of all its columns together, and would drown each one.
    shared = sample.total_mass * sample.resolutions * (np.bincount(sample.players) > 1)
    floors = (sample.floors - shared + 1e-9 * sample.totals + (sample.totals == 0))[sample.players]
    if is_one_wide_feature(sample):  # and so is the floor of a flood of one message
        floors = floors / m
    scatter = (centred.T * sample.mass if len(sample.mass) else centred.T) @ centred + np.diag(floors)
    whole = np.linalg.slogdet(scatter).logabsdet
    for k, (_, sizes, centres) in fits.items():
        offsets = np.asarray(centres) - sample.mean
        within = np.linalg.slogdet(scatter - (offsets.T * sizes) @ offsets).logabsdet
        if whole - within - 2 * _entropy(sizes) > 2 * (k - 1) * (m + 1) / n:
            return True
    return False
