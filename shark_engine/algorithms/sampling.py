"""The sample that a large table is searched on."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from shark_engine.matrix import Matrix

_FEWEST_ROWS = 4096
_ROWS_PER_CLUSTER = 200


def sample_size(rows: int, k: int) -> int:
    """How many rows the search needs. A table under twice that size is searched whole."""
    wanted = max(_FEWEST_ROWS, _ROWS_PER_CLUSTER * k)
    return wanted if rows > 2 * wanted else rows


def search_sample(matrix: Matrix, k: int, seed: int) -> Matrix:
    """Rows drawn half evenly and half by squared distance from the mean, so that a small distant cluster
    is kept. Each carries the inverse of its chance as its mass, so sums over the sample estimate the whole.
    """
    size = sample_size(matrix.rows, k)
    if size == matrix.rows:
        return matrix
    spread = matrix.totals + matrix.floors
    weights = np.divide(
        spread[spread > 0].min(initial=1), spread, out=np.zeros_like(spread), where=spread > 0
    )
    far = matrix.distances(matrix.mean[None], weights)[0]
    chances = np.minimum(
        1, far * np.float32(size / 2 / max(far.sum(dtype=np.float64), 1e-30)) + size / 2 / matrix.rows
    )
    rows = np.flatnonzero(np.random.default_rng(seed).random(matrix.rows, np.float32) < chances)
    mass = 1 / chances[rows].astype(np.float64)
    return matrix.subset(rows, mass * (matrix.rows / mass.sum()))


def halves(matrix: Matrix, k: int, rng: Generator) -> Iterator[Matrix]:
    """Two random samples that share no row: half the rows each, or as many as a search needs."""
    size = min(matrix.rows // 2, max(_FEWEST_ROWS // 2, _ROWS_PER_CLUSTER // 2 * k))
    for rows in rng.choice(matrix.rows, (2, size), replace=False):
        yield matrix.subset(rows, matrix.mass[rows] if len(matrix.mass) else None)
