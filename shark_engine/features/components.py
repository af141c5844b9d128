"""The principal components of vectors, as far as they stand out from noise."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import F64, Flags
from shark_engine.matrix import probe_rows
from shark_engine.tables.typing.vectors import MOST_COMPONENTS, SAMPLE_NUMBERS, pieces, to_array

#: Components that are kept beyond those that stand out, since part of the signal lies within the noise.
#: With few rows for each number they are mostly chance, so there are this many for each row per number.
_SPARE = 4
_MOST_SPARE = 48
#: A vector this short is kept whole: it has too few directions to tell the level of its noise from.
SHORT_VECTOR = 16
#: The components are found on a sample, so that their cost does not grow with the table.
_SAMPLE_ROWS = 2**16
#: A vector is clipped to so many times the distance from the centre that 99% lie within. It stays an
#: outlier, but no longer sets the components and the scale for all the rest.
_REACH = 4.0
_USUAL_QUANTILE = 0.99
#: So many rows are enough for a median.
_CENTRE_ROWS = 256
#: By chance, the largest variance of noise passes its limit by a few of these, times rows^(-2/3).
_MARGIN = 4.0
#: A variance under this share of the largest is only float32 rounding.
_ROUNDING = 1e-6


class Components(NamedTuple):
    mean: F64  # (length)
    axes: F64  # (length, components), orthonormal
    variances: F64  # (components), the largest first
    distinct: int  # how many of them stand out from noise
    reach: float | None  # the farthest that a vector counts as lying from the mean


def principal_components(lists: pl.Series, length: int) -> Components:
    """Return the components of a sample of those cells that have `length` numbers."""
    values = _sample(lists, length)
    if not (values != values[:1]).any():
        mean = values[:1].sum(axis=0)  # zeros, if there is no vector at all
        return Components(mean, np.eye(length, 1), np.zeros(1), 0, None)
    centre = np.median(values[probe_rows(len(values), _CENTRE_ROWS)], axis=0)
    values -= centre
    usual_length = float(np.quantile(_lengths(values), _USUAL_QUANTILE, method="lower"))
    reach = _REACH * usual_length if usual_length else None
    _clip_lengths(values, reach)
    shift = values.mean(axis=0)
    values -= shift
    # Single precision is twice as fast, and at this scale no square overflows.
    size = max(values.max(), -values.min())
    values /= size
    centred = values.astype(np.float32)
    del values
    variances, axes = _leading_axes(centred)
    total = float(np.einsum("ij,ij->i", centred, centred).sum(dtype=np.float64)) / len(centred)
    distinct = _above_noise(variances, total, len(centred), length)
    spare = int(np.clip(_SPARE * len(centred) / length, _SPARE, _MOST_SPARE))
    kept = length if length <= SHORT_VECTOR else distinct + spare
    return Components(centre + shift, axes[:, :kept], variances[:kept] * size**2, distinct, reach)


def project(lists: pl.Series, mean: F64, axes: F64, reach: float | None) -> tuple[F64, Flags]:
    """Return each cell's coordinates (cells, components), and which cells are vectors. The others get 0."""
    points = []
    present = []
    for piece in pieces(lists):
        values, is_vector = to_array(piece, len(mean))
        offsets = values - mean
        _clip_lengths(offsets, reach)
        coordinates = np.zeros((len(piece), axes.shape[1]))
        coordinates[is_vector] = offsets @ axes
        points.append(coordinates)
        present.append(is_vector)
    return np.concatenate(points), np.concatenate(present)


def _sample(lists: pl.Series, length: int) -> F64:
    """Return some of the cells that have `length` numbers, as (rows, length)."""
    rows = (lists.list.len() == length).arg_true()
    most_rows = max(2, min(_SAMPLE_ROWS, SAMPLE_NUMBERS // length))
    rows = rows.gather(probe_rows(len(rows), most_rows))
    return np.concatenate([to_array(piece, length)[0] for piece in pieces(lists.gather(rows))])


def _lengths(offsets: F64) -> F64:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)))


def _clip_lengths(offsets: F64, reach: float | None) -> None:
    """Shorten the offsets that are longer than `reach` to it."""
    if reach is not None:
        offsets *= reach / np.maximum(_lengths(offsets), reach)[:, None]


def _leading_axes(centred: np.ndarray) -> tuple[F64, F64]:
    """Return the largest variances and their axes, from the smaller of the two Gram matrices."""
    from scipy.linalg import eigh  # slow to import, and only vectors need it

    rows, length = centred.shape
    gram = centred @ centred.T if rows < length else centred.T @ centred
    wanted = [max(0, len(gram) - MOST_COMPONENTS), len(gram) - 1]
    squares, axes = eigh(gram, subset_by_index=wanted)
    spanned = np.flatnonzero(squares > _ROUNDING * squares[-1])[::-1]
    axes = axes[:, spanned]
    if rows < length:
        axes = centred.T @ axes
    variances = squares[spanned].astype(np.float64) / rows
    return variances, axes.astype(np.float64) / np.linalg.norm(axes, axis=0)


def _above_noise(variances: F64, total: float, rows: int, length: int) -> int:
    """Return how many leading variances exceed the most that noise of the remaining variance would have.

    That limit is the upper edge of the Marchenko-Pastur law.
    """
    for count, variance in enumerate(variances):
        free_rows = max(rows - 1 - count, 1)
        free_columns = length - count
        noise = (total - variances[:count].sum()) / free_columns
        edge = noise * (1 + np.sqrt(free_columns / free_rows)) ** 2
        if variance <= edge * (1 + _MARGIN * (free_rows + free_columns) ** (-2 / 3)):
            # Noise has as many directions as there are rows or columns; what has fewer is no noise.
            return len(variances) if len(variances) < min(rows - 1, length, MOST_COMPONENTS) else count
    return len(variances)
