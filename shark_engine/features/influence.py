"""Two limits on a column's influence that `scaling: auto` adds, for tables such as flow logs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shark_engine.arrays import F32, F64
from shark_engine.matrix import Matrix, probe_rows

#: Votes are shared in tables of this many columns. A narrow table's correlations are mostly its
#: clusters, and a wider one's would take quadratic time to find.
_WIDE = range(33, 2049)
_STRONG = 0.5**2  # r²
#: The least variance of a logged amount, as a share of its squared span: about (span / 6.5)² / 12.
_RESOLUTION = 0.002


def limit_influence(matrix: Matrix, logged: Sequence[bool]) -> Matrix:
    """`logged` says which players are on a logarithmic scale."""
    wide = len(logged) in _WIDE and matrix.width in _WIDE
    if not wide and not any(logged):
        return matrix
    probe = matrix.take(probe_rows(matrix.rows))
    low, high = np.quantile(probe, [0.01, 0.99], axis=0)
    # A logarithm magnifies jitter among small amounts, and would let it split a flood of like rows.
    resolutions = _RESOLUTION * matrix.by_player((high - low) ** 2.0) * np.array(logged)
    return replace(matrix, resolutions=resolutions, votes=_votes(matrix, probe) if wide else matrix.votes)


def _votes(matrix: Matrix, probe: F32) -> F64:
    """1 / Σ r² over the players that each is strongly correlated with, itself included.

    Five copies of a column then count as one. Between categories, r² is the RV coefficient.
    """
    centred = probe - probe.mean(axis=0, dtype=np.float64)
    shared = matrix.by_player(matrix.by_player((centred.T @ centred) ** 2).T)
    own = np.sqrt(np.maximum(shared.diagonal(), 1e-200))
    shared = shared / own / own[:, None]
    np.fill_diagonal(shared, 1)
    return np.asarray(1 / np.where(shared >= _STRONG, shared, 0).sum(axis=1).round(9))
