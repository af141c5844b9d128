"""The choice of k, from the best clustering that is known at each.

A clustering is read as a Gaussian mixture with one diagonal covariance. Its gain is what it saves, per row,
on one cluster: the fall in Σ a ln(φ + r), less 2 H for saying which cluster a row is in.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from shark_engine.algorithms.misfit import is_one_wide_feature
from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import EMPTY_SIZE, F64, I64
from shark_engine.matrix import Matrix
from shark_engine.messages import in_fitting
from shark_engine.problem import Problem

#: At an elbow, the curve is at least this many times as steep before as after.
LEAST_SHARPNESS = 2.0
#: The slope after a point counts as at least this share of the mean slope up to it.
_MINIMUM_SLOPE = 0.02
#: With fewer points than this after it, a point cannot be told to be an elbow.
_FEWEST_POINTS_AFTER = 3
#: The lead in score that is given to a k which is chosen for another reason.
PREFERRED_LEAD = 0.01
#: A BIC below this, over the square root of the rows, may be chance.
_CHANCE_BIC = 3
#: The whole covariance is affordable up to this many columns, and needs so many rows for each.
_MOST_CORRELATED = 500
_ROWS_PER_COLUMN = 10


class Fit(NamedTuple):
    """What the choice needs of a run, or of a tree's cut."""

    fall: float  # in Σ a ln(φ + r), from one cluster
    sizes: F64
    centres: F64 | None  # None in a table too wide to test for correlations

    @classmethod
    def of(cls, sample: Matrix, centres: F64, dispersions: F64, sizes: F64) -> Self:
        varies = sample.varies
        ratios = (sample.totals + sample.floors)[varies] / (dispersions + sample.floors)[varies]
        fall = float(sample.votes[varies] @ np.log(ratios))
        is_testable = sample.width <= min(_MOST_CORRELATED, sample.rows / _ROWS_PER_COLUMN)
        return cls(fall, sizes, centres if is_testable else None)

    @property
    def gain(self) -> float:
        return self.fall - 2 * _entropy(self.sizes)


class GainCurve:
    """The fits' figures, in the order of k."""

    def __init__(self, sample: Matrix, fits: Mapping[int, Fit]) -> None:
        self.sample = sample
        self.fits = fits
        self.ks: I64 = np.array(list(fits))
        self.falls: F64 = np.array([fit.fall for fit in fits.values()])
        gains = np.array([fit.gain for fit in fits.values()])
        # Each further cluster has a mean for each feature, and a size.
        parameters = (self.ks - 1) * (np.minimum(sample.votes, 1).sum() + 1)
        #: The gain less the BIC's penalty, so that higher is better.
        self.bic: F64 = gains - parameters * np.log(sample.rows) / sample.rows
        self.peak = int(self.bic.argmax())
        penalised_past_peak = np.where(self.ks <= self.ks[self.peak], gains, self.bic)
        self.gains_per_log_k: F64 = penalised_past_peak / np.log(self.ks + 0.5)

    def has_structure(self) -> bool:
        """Return whether some k beats one cluster, and also one Gaussian with correlations."""
        beats_chance = self.bic[self.peak] > _CHANCE_BIC / np.sqrt(self.sample.rows)
        return bool(beats_chance) and _beats_one_gaussian(self.sample, self.fits)

    def sharpness(self, index: int) -> float:
        """Return how many times steeper the curve is before the point at this index than after it."""
        if index >= len(self.ks) - _FEWEST_POINTS_AFTER:
            return 0.0
        k = self.ks[index]
        fall = self.falls[index]
        others = np.flatnonzero(self.ks != k)
        slopes = (self.falls[others] - fall) / (self.ks[others] - k)
        slope_from_one_cluster = fall / max(k - 1, 1)
        before = slopes[:index].min(initial=slope_from_one_cluster)
        after = max(slopes[index:].max(), _MINIMUM_SLOPE * fall / k, 1e-12)
        return float(before / after)


class Decision(NamedTuple):
    """The chosen k, and the score of each k that was tried."""

    k: int
    scores: dict[int, float]  # the highest is chosen
    structured: bool = True  # whether any k describes the rows better than one cluster does

    @classmethod
    def of(cls, ks: list[int], scores: F64, structured: bool) -> Self:
        if not structured:
            scores = np.minimum.accumulate(scores)  # so that the least k is chosen
        return cls(ks[scores.argmax()], dict(zip(ks, scores.tolist(), strict=True)), structured)

    def preferring(self, k: int) -> Self:
        """Return the decision for another k of its range, which then has the highest score."""
        if k == self.k:
            return self
        return self._replace(k=k, scores=self.scores | {k: self.scores[self.k] + PREFERRED_LEAD})

    @property
    def warnings(self) -> list[Problem]:
        if not self.structured:
            return [in_fitting.no_structure()]
        ks = list(self.scores)
        could_be_higher = self.k == ks[-1]
        could_be_lower = self.k == ks[0] and self.k > 2
        if len(ks) < 2 or not (could_be_higher or could_be_lower):
            return []
        return [in_fitting.k_at_edge(k=int(self.k), least=int(ks[0]), most=int(ks[-1]))]


def choose_by_runs(sample: Matrix, runs: Mapping[int, Run]) -> Decision:
    """Return the decision for the BIC's peak if that is a sharp elbow, else for the most gain per ln k.

    The BIC is right when clusters are as the mixture assumes. On real tables it keeps rising, because
    any correlated or skewed cloud can be tiled: but that gains only in proportion to ln k.
    """
    fits = {k: Fit.of(sample, run.centres, run.dispersions, run.sizes) for k, run in runs.items()}
    curve = GainCurve(sample, fits)
    scores = curve.bic
    structured = curve.has_structure()
    if structured and curve.sharpness(curve.peak) < LEAST_SHARPNESS:
        scores = curve.gains_per_log_k
    return Decision.of(list(runs), scores, structured)


def _entropy(sizes: F64) -> float:
    shares = sizes[sizes > EMPTY_SIZE] / sizes.sum()
    return float(-shares @ np.log(shares))


def _beats_one_gaussian(sample: Matrix, fits: Mapping[int, Fit]) -> bool:
    """Return whether some fit still gains once correlations are allowed for, by Akaike's criterion."""
    if any(fit.centres is None for fit in fits.values()):
        return True
    scatter = _floored_scatter(sample)
    log_total = np.linalg.slogdet(scatter).logabsdet
    for k, fit in fits.items():
        offsets = np.asarray(fit.centres) - sample.mean
        between = (offsets.T * fit.sizes) @ offsets
        log_within = np.linalg.slogdet(scatter - between).logabsdet
        gain = log_total - log_within - 2 * _entropy(fit.sizes)
        penalty = 2 * (k - 1) * (sample.width + 1) / sample.rows
        if gain > penalty:
            return True
    return False


def _floored_scatter(sample: Matrix) -> F64:
    """Return the (m, m) sums of products about the mean, with the floors added to the diagonal."""
    # A vector's resolution is that of all its columns together, and would drown each one.
    is_wide = np.bincount(sample.players) > 1
    wide_resolutions = np.where(is_wide, sample.total_mass * sample.resolutions, 0.0)
    floors = sample.floors - wide_resolutions + 1e-9 * sample.totals
    floors[sample.totals == 0] += 1  # so that a constant column leaves the matrix invertible
    column_floors = floors[sample.players]
    if is_one_wide_feature(sample):  # the floor of a flood of one message is that of all columns too
        column_floors = column_floors / sample.width
    centred = sample.dense - sample.mean
    weighted = centred.T * sample.mass if len(sample.mass) else centred.T
    return np.asarray(weighted @ centred + np.diag(column_floors))
