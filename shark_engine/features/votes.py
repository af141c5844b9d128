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
from shark_engine.result import Notice, cut

_REASONS: dict[Cause, str] = {
    "unrelated": "Its vote was cut, because it tells little about the other features.",
    "blanks": "It shares a vote with the columns that are blank in the same rows, "
    "because those blanks tell little about the other features.",
    "copy": "It shares a vote with {partner!r}, which says the same.",
    "correlated": "It shares its vote with correlated features, above all {partner!r}.",
}
_OVERRULE = "Name a column in `categorical` to keep its vote."
#: Sharing among merely correlated features is usual in a wide table, and gets no warning.
_WARNINGS: dict[Cause, str] = {
    "unrelated": "These tell little about the other features, so their votes were cut: {names}. " + _OVERRULE,
    "blanks": "These are blank together, in rows that are like the rest, so they share a vote: {names}.",
    "copy": "These repeat other features, and share a vote with them: {names}.",
}
_WORTH_A_WARNING = 0.6  # a share of a vote
_MOST_NAMED = 8


class Vote(NamedTuple):
    """What is left of a feature's vote, and why."""

    share: float
    reason: str


class Votes(NamedTuple):
    matrix: Matrix
    reduced: dict[str, Vote]  # by feature
    warnings: list[Notice]


def with_votes(
    matrix: Matrix,
    encoders: Sequence[Encoder],
    frame: pl.DataFrame,
    trusted: Collection[str],
    origins: Sequence[str],
) -> Votes:
    """Settle the votes of the matrix that `encoders` made of `frame`. For the rest, see `Traits`."""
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
    for one in reductions:
        partner = cut(names[one.partner], 100)
        reduced[names[one.player]] = Vote(round(one.share, 3), _REASONS[one.cause].format(partner=partner))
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


def _warnings(reductions: list[Reduction], names: list[str]) -> list[Notice]:
    warnings = []
    for cause, wording in _WARNINGS.items():
        hit = [names[one.player] for one in reductions if one.cause == cause and one.share < _WORTH_A_WARNING]
        if not hit:
            continue
        listed = ", ".join(repr(cut(name, 100)) for name in hit[:_MOST_NAMED])
        if len(hit) > _MOST_NAMED:
            listed += f" and {len(hit) - _MOST_NAMED} more"
        code = "vote_cut" if cause == "unrelated" else "vote_shared"
        column = hit[0] if len(hit) == 1 else None
        warnings.append(Notice(code=code, message=wording.format(names=listed), column=column))
    return warnings
