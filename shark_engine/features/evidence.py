"""What each feature tells about each other one, and which features are only the same thing again."""

from collections.abc import Sequence

import numpy as np

from shark_engine.features.copies import indicator_runs, is_banding
from shark_engine.features.dependence import entropies, mutual_information
from shark_engine.features.probe import Probe
from shark_engine.kernels.arrays import F32, I64, Flags

#: A feature has full support if what it tells about others adds up to this share of its entropy.
_ENOUGH = 0.3
#: One category lies within another, as cities do in regions, if it tells this share of the other's entropy.
_NESTED = 0.7
#: Two categories are equivalent if each tells this share of the other's entropy.
_EQUIVALENT = 0.93
#: Below the first support, features are unrelated. From the second on, their dependence is plain.
_UNRELATED = 0.1
PLAIN = 0.25
#: Features are compared with at most so many others, so that time grows no faster than the width.
_MOST_COMPARED = 384


class Evidence:
    """The dependence among variables: the probe's players, and then any further rows of `codes`.

    `codes` is (variables, rows). A variable's family is itself, its `copies`, the other indicators of its
    category, the categories that nest with it, and the bands that are cut from the same number.
    """

    def __init__(self, probe: Probe, codes: I64, copies: Flags) -> None:
        padding = (0, len(codes) - len(copies))  # for the variables that are no players
        self.entropies = entropies(codes)
        self.varies: Flags = self.entropies > 0
        #: Amounts, text and vectors, as against flags, levels and blanks.
        self.is_measure: Flags = np.pad(probe.levels == 0, padding)
        #: For each flag of a category that came one-hot, all the flags of that category.
        self.indicators = {player: run for run in indicator_runs(probe) for player in run.tolist()}

        information = _information(codes)
        enough = np.maximum(_ENOUGH * self.entropies[:, None], 1e-9, dtype=np.float32)
        self._support = information / enough

        is_discrete = np.pad(probe.levels > 1, padding, constant_values=True)
        both_discrete = np.outer(is_discrete, is_discrete)
        nested = information > _NESTED * np.minimum.outer(self.entropies, self.entropies)
        equivalent = information > _EQUIVALENT * np.maximum.outer(self.entropies, self.entropies)
        #: Categories that divide the rows alike, as a name and its code do.
        self.equivalent: Flags = both_discrete & equivalent

        self.family: Flags = np.pad(copies, padding) | np.eye(len(codes), dtype=np.bool_)
        for player, run in self.indicators.items():
            self.family[player, run] = True
        self.family |= both_discrete & nested
        self._join_bands(probe)
        self._support_outside_family = np.where(self.family, np.float32(0), self._support)

    def all_but(self, variables: Sequence[int]) -> Flags:
        return self.varies & ~np.isin(np.arange(len(self.varies)), variables)

    def unrelated_to(self, variable: int) -> Flags:
        return np.asarray(self._support[variable] < _UNRELATED)

    def support(self, variable: int, by: Flags) -> float:
        """Return what the variable tells about those that are marked in `by`, from 0 to 1."""
        return min(1.0, float(self._support[variable, by].sum()))

    def structure_among(self, variables: Flags) -> float:
        """Return how plainly one of these depends on the rest of them, apart from its family, from 0 to 1."""
        totals = self._support_outside_family @ variables.astype(np.float32)
        return min(1.0, float(totals[variables].max(initial=0)) / PLAIN)

    def _join_bands(self, probe: Probe) -> None:
        """Make one family of each number and the categories that are bands cut from it."""
        numbers = np.flatnonzero(probe.is_number & (probe.levels == 0))
        if not len(numbers):
            return
        bands_of: dict[int, list[int]] = {}
        for player in np.flatnonzero(probe.levels > 1).tolist():
            closest = int(numbers[self._support[player, numbers].argmax()])
            is_related = self._support[player, closest] > _UNRELATED
            if is_related and is_banding(probe.codes[player], probe.number(closest)):
                bands_of.setdefault(closest, []).append(player)
        for number, bands in bands_of.items():
            members = [*np.flatnonzero(self.family[number]), *bands]
            self.family[np.ix_(members, members)] = True


def _information(codes: I64) -> F32:
    """Return the mutual information of each two variables. It is 0 on the diagonal, and if not compared."""
    count = len(codes)
    compared = np.unique(np.linspace(0, count - 1, _MOST_COMPARED).round().astype(np.int64))
    information = np.zeros((count, count), np.float32)
    information[:, compared] = mutual_information(codes, codes[compared])
    np.fill_diagonal(information, 0)
    return information
