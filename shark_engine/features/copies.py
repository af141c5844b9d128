"""Features that say the same thing again. A split on one of them would look like structure in all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from shark_engine.features.probe import Probe
from shark_engine.kernels.arrays import F32, F64, I64, Flags, Floats

_COPY = 0.995  # an r²: the same measure in another unit, perhaps rounded
#: Two features begin to count as near copies at the first r², and are so from the second. Real clusters
#: seldom correlate the ranks of two columns so closely, since the order within a cluster differs.
_NEAR_COPY = (0.85, 0.95)
#: Below this r², one number is not taken for a rising or falling function of another.
_WORTH_RANKING = 0.3
#: Filled blanks hide a copy. So a number with blanks is compared again with a few others, without those rows.
_PARTNERS, _WORTH_PAIRING, _FEWEST_IN_BOTH = 4, 0.1, 20
#: Flags are one category's indicators only if they cover this share of the rows. Rare ones miss by chance.
_COVERED = 0.5


class Copies(NamedTuple):
    """Both are (players, players), and have nothing on the diagonal."""

    exact: Flags
    near: F64  # from 0 to 1. It is 1 for exact copies, and for one measure on two scales


def find_copies(probe: Probe) -> Copies:
    linear = probe.correlations.copy()
    monotonic = np.zeros_like(linear)
    related = linear > _WORTH_RANKING
    numbers = np.flatnonzero(probe.is_number & related[:, probe.is_number].any(axis=1))
    if len(numbers):
        pairs = np.ix_(numbers, numbers)
        linear[pairs], monotonic[pairs] = _likeness(probe.values[:, probe.starts[numbers]], linear[pairs])
    for one, other, values in _pairs_with_blanks(probe):
        squared = _squared_correlations(values)
        if squared[0, 1] > _NEAR_COPY[0]:
            pair = [one, other], [other, one]
            linear[pair], monotonic[pair] = (found[0, 1] for found in _likeness(values, squared))
    return Copies(linear > _COPY, np.interp(np.maximum(linear, monotonic), _NEAR_COPY, (0, 1)))


def _likeness(values: F32, squared: F64) -> tuple[F64, F64]:
    """Return how nearly each two columns are linear, and monotonic, functions of each other, given their r².

    Values alone are fooled by a far cluster, and ranks alone by a flood of zeros.
    """
    ranks = _squared_correlations(rankdata(values, axis=0))
    linear = np.where(ranks > _NEAR_COPY[1], squared, np.minimum(squared, ranks))
    return linear, _squared_correlations(rankdata(values, "dense", axis=0)) * (squared > _WORTH_RANKING)


def _pairs_with_blanks(probe: Probe) -> Iterator[tuple[int, int, F32]]:
    """Yield each number that has blanks with those most like it, and the rows that both have, (rows, 2)."""
    blanks = probe.traits.blanks
    for one in [player for player in blanks if probe.is_number[player]]:
        likeness = probe.correlations[one] * probe.is_number
        for other in np.argsort(-likeness)[:_PARTNERS].tolist():
            both = ~blanks[one] & ~blanks.get(other, blanks[one])
            if likeness[other] > _WORTH_PAIRING and both.sum() >= _FEWEST_IN_BOTH:
                values = np.column_stack([probe.number(one)[both], probe.number(other)[both]])
                if np.ptp(values, axis=0).all():
                    yield one, other, values


def indicator_runs(probe: Probe) -> list[I64]:
    """Return each run of neighbouring flags of which at most one is set: a category that came one-hot."""
    runs: list[list[int]] = []
    covered: list[np.ndarray] = []
    for player in np.flatnonzero(probe.is_number & (probe.levels == 2)).tolist():
        is_set = probe.codes[player] == 1
        if runs and runs[-1][-1] == player - 1 and not (covered[-1] & is_set).any():
            runs[-1].append(player)
            covered[-1] |= is_set
        else:
            runs.append([player])
            covered.append(is_set)
    pairs = zip(runs, covered, strict=True)
    return [np.array(run) for run, rows in pairs if len(run) > 1 and rows.mean() >= _COVERED]


def is_banding(codes: I64, number: F32) -> bool:
    """Return whether the levels are bands cut from the number, as age groups are from age.

    Bands do not overlap, and unlike real clusters they have no wider gaps between them than within.
    """
    order = np.argsort(number, kind="stable")
    is_border = np.diff(codes[order]) != 0
    if is_border.all() or is_border.sum() != len(np.unique(codes)) - 1:
        return False
    gaps = np.diff(number[order])
    return bool(gaps[is_border].max(initial=0) <= 1.01 * gaps[~is_border].max())


def _squared_correlations(columns: Floats) -> F64:
    return np.asarray(np.corrcoef(columns, rowvar=False) ** 2)
