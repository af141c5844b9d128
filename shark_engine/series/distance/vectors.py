"""Vectors as coordinates of a series' space."""

import numpy as np
import polars as pl

from shark_engine.features.components import SHORT_VECTOR, principal_components, project
from shark_engine.kernels.arrays import F32, I32, Floats
from shark_engine.tables.typing.vectors import commonest_length

_MOST_COMPONENTS = 32  # each is a coordinate of every comparison
_SPARE_COMPONENTS = 4  # of noise, against which a difference is judged
#: What two rows of one cluster usually cost. The nearest known row then costs well below 1.
_USUAL_COST = 1.2
#: The least variance within clusters, as a share of the whole, so that jitter among copies is no difference.
_LEAST_WITHIN = 0.05


def vector_points(old: pl.Series, new: pl.Series, labels: I32) -> F32:
    """Return (old + new rows, components). `labels` are the new rows' clusters.

    The components are found anew from both, since what is new lies in directions that no earlier job had.
    An old row is NaN if its job lacked the column, or had vectors of another length.
    """
    length = commonest_length(new) or 1
    cells = pl.concat([old, new])
    components = principal_components(cells, length)
    kept = (
        length if length <= SHORT_VECTOR else min(components.distinct + _SPARE_COMPONENTS, _MOST_COMPONENTS)
    )
    points, is_present = project(cells, components.mean, components.axes[:, :kept], components.reach)

    least_variance = _LEAST_WITHIN * components.variances[:kept].sum()
    variance = max(_variance_within(points[len(old) :], labels), least_variance, np.finfo(float).tiny)
    # A small gap costs half its square, and two rows of a cluster differ by twice its variance.
    points *= np.sqrt(_USUAL_COST / variance)

    is_missing_cell = (old.list.len() == 0).fill_null(False).to_numpy()
    is_incomparable = ~is_present[: len(old)] & ~is_missing_cell
    points[np.flatnonzero(is_incomparable)] = np.nan
    return points.astype(np.float32)


def _variance_within(points: Floats, labels: I32) -> np.float64:
    """Return the mean squared distance of a point from its cluster's centre."""
    sums = np.array([np.bincount(labels, coordinate) for coordinate in points.T]).T
    centres = sums / np.maximum(np.bincount(labels), 1)[:, None]
    return np.float64(np.square(points - centres[labels]).sum(axis=1).mean())
