"""The sample that a large table is searched on."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from shark_engine.kernels.arrays import F32, F64, I64
from shark_engine.matrix import Matrix

#: A sample has at least this many rows, and at least so many for each cluster.
_FEWEST_ROWS = 4096
_ROWS_PER_CLUSTER = 200
#: A search at one k takes one row in so many, up to `_AMPLE_ROWS`. That costs about what finishing does.
_ONE_ROW_IN = 16
_AMPLE_ROWS = 16384
#: Distances are held above this before they are squared, since denormal numbers would be slow.
_LEAST_SQUARED = np.float32(1e-15)
#: Weighted rows are repeated up to this many in all, unless there are more than that already.
_MOST_REPEATED = 2**16


def sample_size(rows: int, k: int, *, sweep: bool) -> int:
    """Return how many rows the search needs. A table under twice that size is searched whole.

    On few rows, some split of a large cluster looks better by chance than a small cluster that is real. So
    a search at one k takes more, as long as that costs about what finishing on all the rows does.
    """
    wanted = max(_FEWEST_ROWS, _ROWS_PER_CLUSTER * k)
    if not sweep:
        wanted = max(wanted, min(rows // _ONE_ROW_IN, _AMPLE_ROWS))
    return wanted if rows > 2 * wanted else rows


def search_sample(matrix: Matrix, k: int, seed: int, *, sweep: bool) -> Matrix:
    """Return the sample to search, or the matrix itself if that is small.

    Each row has the inverse of its chance as its mass, so sums over the sample estimate those of the whole.
    """
    size = sample_size(matrix.rows, k, sweep=sweep)
    if size == matrix.rows:
        return matrix
    chances = _chances(matrix, size)
    draws = np.random.default_rng(seed).random(matrix.rows, np.float32)
    rows = np.flatnonzero(draws < chances)
    mass = matrix.masses_of(rows) / chances[rows].astype(np.float64)
    return matrix.subset(rows, mass * (matrix.total_mass / mass.sum()))


def _chances(matrix: Matrix, size: int) -> F32:
    """Return each row's chance of being drawn.

    Half of `size` is drawn evenly, and half by squared distance from the mean. A further eighth is drawn by
    the fourth power of that, so that a small distant cluster is kept with enough rows to measure it.
    """
    distances = _relative_distances(matrix)
    chances = np.full(matrix.rows, size / 2 / matrix.rows, np.float32)
    chances += _shared_out(size / 2, distances)
    for _ in range(2):
        np.maximum(distances, _LEAST_SQUARED, out=distances)
        np.square(distances, out=distances)
    chances += _shared_out(size / 8, distances)
    if len(matrix.mass):  # a heavy row must not be missed
        chances = np.maximum(chances, size * matrix.mass / matrix.total_mass, dtype=np.float32)
    np.minimum(chances, 1, out=chances)
    return chances


def _relative_distances(matrix: Matrix) -> F32:
    """Return each row's standardised squared distance from the mean, as a share of the largest."""
    spread = matrix.totals + matrix.floors
    least_spread = spread[spread > 0].min(initial=1)
    weights = np.divide(least_spread, spread, out=np.zeros_like(spread), where=spread > 0)
    distances: F32 = matrix.distances(matrix.mean[None], weights)[0]
    distances /= max(distances.max(), np.float32(1e-30))
    return distances


def _shared_out(draws: float, scores: F32) -> F32:
    """Return chances that are in proportion to the scores and add up to `draws`."""
    return scores * np.float32(draws / max(scores.sum(dtype=np.float64), 1))


def halves(matrix: Matrix, k: int, rng: Generator) -> Iterator[Matrix]:
    """Yield two random samples that share no row: half the rows each, or as many as a search needs."""
    needed = max(_FEWEST_ROWS, _ROWS_PER_CLUSTER * k)
    size = min(matrix.rows, needed) // 2
    for rows in rng.choice(matrix.rows, (2, size), replace=False):
        mass = matrix.mass[rows] if len(matrix.mass) else None
        yield matrix.subset(rows, mass)


def in_proportion(mass: F64) -> I64:
    """Return row indices, each repeated as often as its mass says, or in proportion if that is too many.

    A row with any mass is there at least once, since it counts for a column's range.
    """
    cumulative = np.cumsum(mass)
    total = cumulative[-1]
    count = min(round(total), max(len(mass), _MOST_REPEATED))
    evenly_spaced = (np.arange(count) + 0.5) * (total / count)
    repeats = np.bincount(np.searchsorted(cumulative, evenly_spaced), minlength=len(mass))
    repeats[(repeats == 0) & (mass > 0)] = 1
    return np.repeat(np.arange(len(mass)), repeats)
