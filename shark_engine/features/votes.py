"""The votes of a table's features, and the words for those that were cut or shared."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.features.encoder import Encoder
from shark_engine.features.influence import Cause, Reduction, limit_influence
from shark_engine.features.probe import Traits
from shark_engine.matrix import Matrix, probe_rows
from shark_engine.messages import in_fitting
from shark_engine.problem import Problem
from shark_engine.wording import truncate

_REASONS: dict[Cause, str] = {
    "unrelated": "Its vote was cut, because it tells little about the other features.",
    "blanks": "It shares a vote with the columns that are blank in the same rows, "
    "because those blanks tell little about the other features.",
    "copy": "It shares a vote with {partner!r}, which says the same.",
    "correlated": "It shares its vote with correlated features, above all {partner!r}.",
}
#: Sharing among merely correlated features is usual in a wide table, and gets no warning.
_WARNINGS = {
    "unrelated": in_fitting.unrelated_features,
    "blanks": in_fitting.features_blank_together,
    "copy": in_fitting.copied_features,
}
#: A feature that keeps this share of its vote or more gets no warning.
_WORTH_A_WARNING = 0.6
#: A message quotes so many characters of a name.
_LONGEST_NAME = 100


class Vote(NamedTuple):
    """What is left of a feature's vote, and why."""

    share: float
    reason: str


class Votes(NamedTuple):
    matrix: Matrix
    reduced: dict[str, Vote]  # by feature
    warnings: list[Problem]


def with_votes(
    matrix: Matrix,
    encoders: Sequence[Encoder],
    frame: pl.DataFrame,
    trusted: Collection[str],
    origins: Sequence[str],
) -> Votes:
    """Return the matrix that `encoders` made of `frame`, with its votes settled.

    `Traits` says what `trusted` and `origins` are.
    """
    names = [encoder.name for encoder in encoders]
    traits = Traits(
        votes=np.array([encoder.votes for encoder in encoders]),
        logged=np.array([encoder.logged for encoder in encoders]),
        dense=np.array([encoder.dense for encoder in encoders]),
        trusted=np.array([name in trusted for name in names]),
        origins=origins,
        blanks=_blanks(frame[names]),
    )
    limited, reductions = limit_influence(matrix, traits)
    reduced = {}
    for reduction in reductions:
        partner = truncate(names[reduction.partner], _LONGEST_NAME)
        reason = _REASONS[reduction.cause].format(partner=partner)
        reduced[names[reduction.player]] = Vote(round(reduction.share, 3), reason)
    return Votes(_with_floors(limited, encoders), reduced, _warnings(reductions, names))


def _with_floors(matrix: Matrix, encoders: Sequence[Encoder]) -> Matrix:
    """Return the matrix with each encoder's `floor` added to its resolution.

    A floor flattens the criterion's logarithm, so the votes are raised to keep its slope.
    """
    floors = np.array([encoder.floor for encoder in encoders])
    resolutions = matrix.resolutions + floors * matrix.totals / matrix.total_mass
    return replace(matrix, resolutions=resolutions, votes=matrix.votes * (1 + floors))


def _blanks(frame: pl.DataFrame) -> dict[int, np.ndarray]:
    probe = frame[probe_rows(frame.height)].fill_nan(None)
    return {player: column.is_null().to_numpy() for player, column in enumerate(probe) if column.has_nulls()}


def _warnings(reductions: list[Reduction], names: list[str]) -> list[Problem]:
    notable = [reduction for reduction in reductions if reduction.share < _WORTH_A_WARNING]
    warnings = []
    for cause, warning in _WARNINGS.items():
        affected = [names[reduction.player] for reduction in notable if reduction.cause == cause]
        if not affected:
            continue
        column = affected[0] if len(affected) == 1 else None
        warnings.append(warning(column=column, names=affected))
    return warnings
