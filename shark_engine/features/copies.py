"""Features that say the same thing again. A split on one of them would look like structure in all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shark_engine.features.probe import Probe
from shark_engine.kernels.arrays import F32, F64, I64, Flags, Floats

#: Above this r², two features are the same measure in another unit, perhaps rounded.
_COPY = 0.995
#: Two features begin to count as near copies at the first r², and are so from the second. Real clusters
#: seldom correlate the ranks of two columns so closely, since the order within a cluster differs.
_NEAR_COPY_START = 0.85
_NEAR_COPY = 0.95
#: Below this r², one number is not taken for a rising or falling function of another.
_WORTH_RANKING = 0.3
#: Filled blanks hide a copy. So a number with blanks is compared again with a few others, without those rows.
_PARTNERS = 4
#: Such a pair needs this r² as it was filled, and so many rows in which both have a value.
_WORTH_PAIRING = 0.1
_FEWEST_IN_BOTH = 20
#: Flags are one category's indicators only if they cover this share of the rows. Rare ones miss by chance.
_COVERED = 0.5
#: Evenly spaced values have gaps that differ by rounding, so a gap between bands may be this much wider.
_GAP_TOLERANCE = 1.01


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
        values = probe.values[:, probe.starts[numbers]]
        linear[pairs], monotonic[pairs] = _likeness(values, linear[pairs])
    for player, partner, values in _pairs_with_blanks(probe):
        squared = _squared_correlations(values)
        if squared[0, 1] > _NEAR_COPY_START:
            pair_linear, pair_monotonic = _likeness(values, squared)
            both_ways = ([player, partner], [partner, player])
            linear[both_ways] = pair_linear[0, 1]
            monotonic[both_ways] = pair_monotonic[0, 1]
    near = np.interp(np.maximum(linear, monotonic), (_NEAR_COPY_START, _NEAR_COPY), (0, 1))
    return Copies(linear > _COPY, near)


def _likeness(values: F32, squared: F64) -> tuple[F64, F64]:
    """Return how nearly each two columns are linear, and monotonic, functions of each other, given their r².

    Values alone are fooled by a far cluster, and ranks alone by a great many zeros.
    """
    ranks, dense_ranks = _ranks(values)
    of_ranks = _squared_correlations(ranks)
    linear = np.where(of_ranks > _NEAR_COPY, squared, np.minimum(squared, of_ranks))
    of_dense_ranks = _squared_correlations(dense_ranks)
    return linear, np.where(squared > _WORTH_RANKING, of_dense_ranks, 0.0)


def _ranks(values: F32) -> tuple[F64, F64]:
    """Return the ranks from 1 within each column: with ties at their mean, and with ties counted once."""
    ranks = np.empty(values.shape, order="F")
    dense_ranks = np.empty(values.shape, order="F")
    for index, column in enumerate(values.T):
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, index] = (np.cumsum(counts) - (counts - 1) / 2)[places]
        dense_ranks[:, index] = places + 1
    return ranks, dense_ranks


def _pairs_with_blanks(probe: Probe) -> Iterator[tuple[int, int, F32]]:
    """Yield each number that has blanks with those most like it, and the rows that both have, (rows, 2)."""
    blanks = probe.traits.blanks
    for player, is_blank in blanks.items():
        if not probe.is_number[player]:
            continue
        likeness = np.where(probe.is_number, probe.correlations[player], 0.0)
        for partner in np.argsort(-likeness)[:_PARTNERS].tolist():
            in_both = ~is_blank & ~blanks.get(partner, is_blank)
            if likeness[partner] > _WORTH_PAIRING and in_both.sum() >= _FEWEST_IN_BOTH:
                values = np.column_stack([probe.number(player)[in_both], probe.number(partner)[in_both]])
                if np.ptp(values, axis=0).all():
                    yield player, partner, values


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
    return bool(gaps[is_border].max(initial=0) <= _GAP_TOLERANCE * gaps[~is_border].max())


def _squared_correlations(columns: Floats) -> F64:
    return np.asarray(np.corrcoef(columns, rowvar=False) ** 2)
