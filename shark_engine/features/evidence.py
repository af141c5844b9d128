"""What each feature tells about each other one, and which features are only the same thing again."""

from collections.abc import Sequence

import numpy as np

from shark_engine.features.copies import indicator_runs, is_banding
from shark_engine.features.dependence import entropies, mutual_information
from shark_engine.features.probe import Probe
from shark_engine.kernels.arrays import I64, Flags

#: A feature has full support if what it tells about others adds up to this share of its entropy.
_ENOUGH = 0.3
#: One category lies within another, as cities do in regions, if it tells this share of the other's entropy.
_NESTED = 0.7
_SAME = 0.93  # if each tells this share of the other's, they are twins
#: Below the first support, features are unrelated. From the second on, their dependence is plain.
_UNRELATED, PLAIN = 0.1, 0.25
#: Features are compared with at most so many others, so that time grows no faster than the width.
_MOST_COMPARED = 384


class Evidence:
    """Its variables are the probe's players, and then any further rows of `codes`, (variables, rows).

    A variable's kin are itself, its `copies`, the other indicators of its category, the categories that
    nest with it, and the bands that are cut from the same number.
    """

    def __init__(self, probe: Probe, codes: I64, copies: Flags) -> None:
        players, count = len(copies), len(codes)
        self.entropies = entropies(codes)
        self.varies: Flags = self.entropies > 0
        #: Amounts, text and vectors, as against flags, levels and blanks.
        self.is_measure: Flags = np.pad(probe.levels == 0, (0, count - players))
        self.indicators = {player: run for run in indicator_runs(probe) for player in run.tolist()}

        compared = np.unique(np.linspace(0, count - 1, _MOST_COMPARED).round().astype(np.int64))
        information = np.zeros((count, count), np.float32)
        information[:, compared] = mutual_information(codes, codes[compared])
        np.fill_diagonal(information, 0)
        self._told = information / np.maximum(_ENOUGH * self.entropies[:, None], 1e-9, dtype=np.float32)

        self.kin: Flags = np.pad(copies, (0, count - players)) | np.eye(count, dtype=np.bool_)
        for player, run in self.indicators.items():
            self.kin[player, run] = True
        discrete = np.pad(probe.levels > 1, (0, count - players), constant_values=True)
        both_discrete = np.outer(discrete, discrete)
        self.kin |= both_discrete & (information > _NESTED * np.minimum.outer(self.entropies, self.entropies))
        #: Categories that divide the rows alike, as a name and its code do.
        self.twins: Flags = both_discrete & (
            information > _SAME * np.maximum.outer(self.entropies, self.entropies)
        )
        self._join_bands(probe, np.flatnonzero(probe.levels > 1))
        self._told_apart_from_kin = self._told * ~self.kin

    def all_but(self, variables: Sequence[int]) -> Flags:
        return self.varies & ~np.isin(np.arange(len(self.varies)), variables)

    def unrelated_to(self, variable: int) -> Flags:
        return np.asarray(self._told[variable] < _UNRELATED)

    def support(self, variable: int, by: Flags) -> float:
        """Return what the variable tells about those that are marked in `by`, from 0 to 1."""
        return min(1.0, float(self._told[variable, by].sum()))

    def structure_among(self, variables: Flags) -> float:
        """Return how plainly one of these depends on the rest of them, apart from its kin, from 0 to 1."""
        totals = self._told_apart_from_kin @ variables.astype(np.float32)
        return min(1.0, float(totals[variables].max(initial=0)) / PLAIN)

    def _join_bands(self, probe: Probe, discrete: I64) -> None:
        numbers = np.flatnonzero(probe.is_number & (probe.levels == 0))
        if not len(numbers):
            return
        bands: dict[int, list[int]] = {}
        for player in discrete.tolist():
            closest = int(numbers[self._told[player, numbers].argmax()])
            if self._told[player, closest] > _UNRELATED and is_banding(
                probe.codes[player], probe.number(closest)
            ):
                bands.setdefault(closest, []).append(player)
        for number, own_bands in bands.items():
            family = [*np.flatnonzero(self.kin[number]), *own_bands]
            self.kin[np.ix_(family, family)] = True
