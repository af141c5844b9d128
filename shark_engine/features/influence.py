"""How `scaling: auto` evens out the influence of columns, in tables such as flow logs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shark_engine.kernels.arrays import F32, F64
from shark_engine.matrix import Matrix, probe_rows

#: Votes are shared by half in a table of this many features, and fully in a much wider one. A narrow
#: table's correlations are mostly its clusters.
_WIDE = 32
_MOST_COLUMNS = 2048  # a wider table's correlations would take too long to find
#: The least variance of a logged amount, as a share of its squared span: about (span / 5)² / 12.
_RESOLUTION = 0.003


def limit_influence(
    matrix: Matrix, logged: Sequence[bool], origins: Sequence[str] = (), votes: F64 | float = 1.0
) -> Matrix:
    """Of each player: whether it is `logged`, what it was derived from, and its encoder's votes."""
    probe = matrix.take(probe_rows(matrix.rows))
    low, high = np.quantile(probe, [0.01, 0.99], axis=0)
    # A logarithm magnifies jitter among small amounts, and would let it split a flood of like rows.
    resolutions = _RESOLUTION * matrix.by_player((high - low) ** 2.0) * np.array(logged)
    shares = _shares(matrix, probe, origins) if matrix.width <= _MOST_COLUMNS else np.ones(len(logged))
    return replace(matrix, resolutions=resolutions, votes=votes * shares)


def _shares(matrix: Matrix, probe: F32, origins: Sequence[str]) -> F64:
    """1 / Σ r² over all the players, as far as the table is wide and holds near-duplicates; else 1.

    Five copies of a column then count as one. Between categories, r² is the RV coefficient. Those derived
    from one column count as copies, and so do the many sums that grow with a group's events.
    """
    centred = probe - probe.mean(axis=0, dtype=np.float64)
    shared = matrix.by_player(matrix.by_player((centred.T @ centred) ** 2).T)
    own = np.sqrt(np.maximum(shared.diagonal(), 1e-200))
    shared = shared / own / own[:, None]
    if origins:
        shared[np.equal.outer(origins, origins)] = 1
    np.fill_diagonal(shared, 0)
    strength = 1 if origins else shared.max() ** 8 / (1 + (_WIDE / len(shared)) ** 4)
    return np.asarray(1 / (1 + (strength * shared.sum(axis=1)).round(6)))
