"""Remembered vectors and tonight's as coordinates of a series' space."""

import numpy as np
import polars as pl

from shark_engine.features.components import WHOLE, principal_components, project
from shark_engine.kernels.arrays import F32, I32
from shark_engine.tables.typing.vectors import commonest_length

_MOST_COMPONENTS = 32  # each is a coordinate of every comparison
_SPARE = 4  # components of noise, against which a difference is judged
#: What two rows of one cluster usually cost. The nearest known row then costs well below 1.
_USUAL_COST = 1.2
#: The least variance within clusters, as a share of the whole, so that jitter among copies is no difference.
_LEAST_WITHIN = 0.05


def coordinates(known: pl.Series, tonight: pl.Series, labels: I32) -> F32:
    """Return (remembered + tonight, components). `labels` are tonight's clusters.

    The components are found anew from both, since what is new lies in directions that no earlier job had.
    A remembered row is NaN if its job lacked the column, or had vectors of another length.
    """
    length = commonest_length(tonight) or 1
    cells = pl.concat([known, tonight])
    components = principal_components(cells, length)
    kept = length if length <= WHOLE else min(components.distinct + _SPARE, _MOST_COMPONENTS)
    points, present = project(cells, components.mean, components.axes[:, :kept], components.reach)
    new = points[len(known) :]
    sums = np.array([np.bincount(labels, column) for column in new.T]).T
    centres = sums / np.maximum(np.bincount(labels), 1)[:, None]
    within = np.square(new - centres[labels]).sum(axis=1).mean()
    within = max(within, _LEAST_WITHIN * components.variances[:kept].sum(), np.finfo(float).tiny)
    # A small gap costs half its square, and two rows of a cluster differ by twice its variance.
    points *= np.sqrt(_USUAL_COST / within)
    missing = (known.list.len() == 0).fill_null(False).to_numpy()
    points[: len(known)][~present[: len(known)] & ~missing] = np.nan
    return points.astype(np.float32)
