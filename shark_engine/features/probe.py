"""A fixed sample of the encoded rows, on which features are compared with one another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from shark_engine.features.dependence import MOST_VALUES, number_codes, point_codes
from shark_engine.kernels.arrays import F32, F64, I64, Flags
from shark_engine.matrix import Matrix, probe_rows

#: A number is uneven if the widest gap between its values is more than this many times the narrowest.
_UNEVEN = 1.1


@dataclass(frozen=True)
class Traits:
    """What is known of each player beside its encoded values. The arrays are (players)."""

    votes: F64  # before any is cut or shared
    logged: Flags
    dense: Flags  # its columns are coordinates, as those of text are
    trusted: Flags  # the caller says that it is a category that matters
    origins: Sequence[str] = ()  # in a roll-up, the column that it was derived from
    blanks: dict[int, Flags] = field(default_factory=dict)  # by player, its missing cells among `probe_rows`

    @classmethod
    def of_numbers(cls, logged: Sequence[bool]) -> Self:
        nowhere = np.zeros(len(logged), np.bool_)
        return cls(np.ones(len(logged)), np.array(logged), dense=nowhere, trusted=nowhere)


class Probe:
    """The sampled rows. Its arrays are (players), unless they say otherwise."""

    def __init__(self, matrix: Matrix, traits: Traits) -> None:
        self.matrix = matrix
        self.traits = traits
        self.values: F32 = matrix.take(probe_rows(matrix.rows))  # (rows, columns)
        self.widths: I64 = np.bincount(matrix.players)
        self.starts: I64 = np.cumsum(self.widths) - self.widths
        self.is_number: Flags = (self.widths == 1) & ~traits.dense
        self.is_category: Flags = (self.widths > 1) & ~traits.dense

    def number(self, player: int) -> F32:
        return self.values[:, self.starts[player]]

    def is_uneven(self, player: int) -> bool:
        """Return whether it is a number with unevenly spaced values: amounts, and no flag, code or rating."""
        gaps = np.diff(np.unique(self.number(player)))
        return bool(self.is_number[player] and gaps.max(initial=0) > _UNEVEN * gaps.min(initial=np.inf))

    @cached_property
    def levels(self) -> I64:
        """Return how many levels each category has, or values each number with few; 0 for the rest."""
        levels = np.where(self.is_category, self.widths, 0)
        might_have_few = self.is_number & (self.matrix.entropies <= np.log(MOST_VALUES + 1))
        for player in np.flatnonzero(might_have_few).tolist():
            distinct = len(np.unique(self.number(player)))
            levels[player] = distinct if distinct <= MOST_VALUES else 0
        return levels

    @cached_property
    def codes(self) -> I64:
        """Return each player's cells as small whole numbers, (players, rows)."""
        codes = np.empty((len(self.widths), len(self.values)), np.int64)
        for player, start in enumerate(self.starts):
            columns = self.values[:, start : start + self.widths[player]]
            if self.is_number[player]:
                codes[player] = number_codes(columns[:, 0])
            elif self.is_category[player]:
                codes[player] = columns.argmax(axis=1)
            else:
                codes[player] = point_codes(columns)
        return codes

    @cached_property
    def correlations(self) -> F64:
        """Return the r² of each two players, and 0 on the diagonal.

        For a player of several columns it is the RV coefficient.
        """
        centred = self.values - self.values.mean(axis=0, dtype=np.float64)
        by_column = (centred.T @ centred) ** 2
        products = self.matrix.by_player(self.matrix.by_player(by_column).T)
        norms = np.sqrt(np.maximum(products.diagonal(), 1e-200))
        squared = products / norms / norms[:, None]
        np.fill_diagonal(squared, 0)
        return np.asarray(squared)
