"""The plane in which a clustering is drawn."""

import numpy as np

from shark_engine.kernels.arrays import F32, F64, I32, I64
from shark_engine.matrix import Matrix

#: A drawing needs only a rough principal component.
_POWER_STEPS = 12
#: A singular value under this share of the largest is only rounding.
_ROUNDING = 1e-6


def plane_coordinates(matrix: Matrix, weights: F64, centres: F64, labels: I32, rows: I64) -> F64:
    """Return the rows' coordinates, (rows, 2), in the plane that best separates the weighted centres.

    Each centre counts by its cluster's size, so that a few distant rows do not take an axis. Where the
    centres span less than a plane, the other axes are the principal components of what is left.
    """
    scale = np.sqrt(np.atleast_2d(weights).mean(axis=0))[matrix.players]
    sizes = np.bincount(labels, minlength=len(centres))
    middle = np.average(centres, axis=0, weights=sizes)
    weighted = (centres - middle) * scale * np.sqrt(sizes)[:, None]
    _, singular_values, directions = np.linalg.svd(weighted, full_matrices=False)
    spanned = directions[singular_values > _ROUNDING * singular_values[0]]
    axes = spanned[: min(2, len(centres) - 1)]
    points = matrix.take(rows)
    points -= middle
    points *= scale
    coordinates = np.zeros((len(rows), 2))
    for index in range(min(2, matrix.width)):
        axis = axes[index] if index < len(axes) else _principal_component(points)
        sign = np.sign(axis[np.abs(axis).argmax()])  # which the decomposition leaves open
        axis = (axis * sign).astype(np.float32)
        along = points @ axis
        coordinates[:, index] = along
        points -= np.outer(along, axis)
    return coordinates


def _principal_component(points: F32) -> F64:
    """Return the first principal axis, or zeros if the points do not vary.

    It is found by power iteration, which is linear in the columns.
    """
    centred = points - points.mean(axis=0)
    axis: F64 = np.random.default_rng(0).normal(size=points.shape[1:])
    for _ in range(_POWER_STEPS):
        axis = (centred @ axis.astype(np.float32) @ centred).astype(np.float64)
        length = np.linalg.norm(axis)
        if length:
            axis /= length
    return axis
