"""How `scaling: auto` evens out the influence of features: their votes, and the floors of logged amounts."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from shark_engine.features.copies import find_copies
from shark_engine.features.probe import Probe, Traits
from shark_engine.features.screening import screen
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix

#: Correlated features share their votes by half in a table of this many, and fully in a much wider one.
#: A narrow table's correlations are mostly its clusters.
_WIDE = 32
#: A wider table's correlations would take too long to find.
_MOST_PLAYERS = 2048
#: The least variance of a logged amount, as a share of its squared span: about (span / 5)² / 12.
_RESOLUTION = 0.003
#: The span of a logged amount is between these quantiles, so that a stray value does not stretch it.
_SPAN_QUANTILES = (0.01, 0.99)
#: A feature that keeps this share of its vote or more is not reported as reduced.
_WORTH_SAYING = 0.9
#: Above this, a feature is more a copy of its partner than not.
_MOSTLY_COPY = 0.5

Cause = Literal["unrelated", "blanks", "copy", "correlated"]


class Reduction(NamedTuple):
    """A vote that was cut or shared."""

    player: int
    share: float  # that it kept
    cause: Cause  # the one that took the most
    partner: int  # the player that is most like it


class Influence(NamedTuple):
    matrix: Matrix
    reductions: list[Reduction]


def limit_influence(matrix: Matrix, traits: Traits) -> Influence:
    """Return the matrix with its votes and resolutions, and which votes were reduced."""
    probe = Probe(matrix, traits)
    resolved = replace(matrix, resolutions=_resolutions(probe), votes=traits.votes)
    if len(traits.votes) > _MOST_PLAYERS:
        return Influence(resolved, [])
    copies = find_copies(probe)
    screened = screen(probe, copies.near)
    as_copies = np.maximum(copies.exact, copies.near * (1 - screened.of_copies[:, None]))
    as_copies[traits.trusted] = 0
    likeness = np.maximum(as_copies, _redundancy(probe))
    shared = 1 / (1 + likeness.sum(axis=1))  # so five copies count as one
    shares = shared * screened.for_values * screened.for_blanks
    reductions = []
    for player in np.flatnonzero(shares < _WORTH_SAYING).tolist():
        partner = int(likeness[player].argmax())
        sharing: Cause = "copy" if as_copies[player, partner] > _MOSTLY_COPY else "correlated"
        by_cause: dict[Cause, float] = {
            "unrelated": screened.for_values[player],
            "blanks": screened.for_blanks[player],
            sharing: shared[player],
        }
        cause = min(by_cause, key=by_cause.__getitem__)
        reductions.append(Reduction(player, float(shares[player]), cause, partner))
    return Influence(replace(resolved, votes=traits.votes * shares.round(6)), reductions)


def _resolutions(probe: Probe) -> F64:
    """Return the least variance of each player, which is 0 unless it is logged.

    A logarithm magnifies jitter among small amounts, and would let it split a large group of like rows.
    """
    logged = np.flatnonzero(probe.traits.logged)
    resolutions = np.zeros(len(probe.widths))
    low, high = np.quantile(probe.values[:, probe.starts[logged]], _SPAN_QUANTILES, axis=0)
    resolutions[logged] = _RESOLUTION * (high - low) ** 2.0
    return resolutions


def _redundancy(probe: Probe) -> F64:
    """Return how far each two players count as one for being correlated, as (players, players).

    That is their r², in a wide table with near-duplicates. So it is in a roll-up, whose many sums grow with
    a group's events, and whose features from one column count as copies.
    """
    correlations = probe.correlations
    origins = probe.traits.origins
    if not origins:
        has_near_duplicates = correlations.max() ** 8  # near 0, unless some r² is near 1
        narrowness = 1 + (_WIDE / len(correlations)) ** 4
        return np.asarray(correlations * has_near_duplicates / narrowness)
    likeness = np.where(np.equal.outer(origins, origins), 1, correlations)
    np.fill_diagonal(likeness, 0)
    return likeness
