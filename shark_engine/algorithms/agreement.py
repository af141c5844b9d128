"""Measures of a labelling that the searches use as well as the result."""

import numpy as np

from shark_engine.kernels.arrays import F64, I32, I64
from shark_engine.matrix import Matrix, probe_rows

#: A contingency table with more cells than this is counted by sorting, to bound its memory.
_MOST_CELLS = 2**24
#: The distances of so many rows to all the others are held at once, which fits the processor's cache.
_PIECE = 64


def adjusted_rand(first: I32, second: I32) -> float:
    """Return the adjusted Rand index of two labellings by codes from 0.

    scikit-learn's sorts and checks its input, which on a million rows costs more than clustering them.
    """
    height = int(first.max()) + 1
    width = int(second.max()) + 1
    cells = first.astype(np.int64) * width + second
    cell_counts = np.bincount(cells) if height * width < _MOST_CELLS else np.unique_counts(cells).counts
    together_in_both = _pairs_within(cell_counts)
    together_in_first = _pairs_within(np.bincount(first))
    together_in_second = _pairs_within(np.bincount(second))
    all_pairs = _pairs_within(np.array([len(first)]))
    expected = together_in_first * together_in_second / max(all_pairs, 1)
    most = (together_in_first + together_in_second) / 2
    if together_in_both == most:
        return 1.0
    return (together_in_both - expected) / (most - expected)


def _pairs_within(sizes: I64) -> float:
    """Return the number of ordered pairs of rows that share a group, for groups of these sizes."""
    return float(sizes @ (sizes - 1.0))


def silhouette(matrix: Matrix, labels: I32, weights: F64) -> float | None:
    """Return the mean silhouette width under the player weights, on a fixed sample of at most 2,048 rows."""
    rows = probe_rows(matrix.rows)
    if not 1 < len(np.unique(labels[rows])) < len(rows):
        return None
    points = matrix.take(rows) * np.sqrt(weights[matrix.players])
    return float(_silhouette_widths(points - points.mean(axis=0), labels[rows]).mean())


def _silhouette_widths(points: F64, labels: I32) -> F64:
    """Return the width of each point, in the order of their labels. A point alone in its cluster has 0."""
    _, sizes = np.unique(labels, return_counts=True)
    sums = _distance_sums(points[np.argsort(labels, kind="stable")], np.cumsum(sizes) - sizes)
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    own = (np.arange(len(points)), clusters)
    companions = sizes[clusters] - 1
    within = sums[own] / np.maximum(companions, 1)
    sums[own] = np.inf
    to_nearest = (sums / sizes).min(axis=1)
    larger = np.maximum(within, to_nearest)
    widths = np.zeros(len(points))
    np.divide(to_nearest - within, larger, out=widths, where=(companions > 0) & (larger > 0))
    return widths


def _distance_sums(points: F64, starts: I64) -> F64:
    """Return each point's summed distances to each run of points, (points, runs). They begin at `starts`."""
    squared_lengths = np.einsum("ij,ij->i", points, points)
    sums = np.empty((len(points), len(starts)))
    for first in range(0, len(points), _PIECE):
        piece = slice(first, first + _PIECE)
        squares = -2 * points[piece] @ points.T
        squares += squared_lengths[piece, None]
        squares += squared_lengths
        np.maximum(squares, 0, out=squares)
        np.fill_diagonal(squares[:, piece], 0)
        sums[piece] = np.add.reduceat(np.sqrt(squares, out=squares), starts, axis=1)
    return sums
