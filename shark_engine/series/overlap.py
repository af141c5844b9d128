"""How much of each cluster of one job lies within each cluster of another.

The clusters' samples are encoded alike, on the columns that they share, so k, the rows and their ranges are
free to differ.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.features.encoding import AnyEncoder, matrix_of
from shark_engine.kernels.arrays import F64
from shark_engine.messages import in_jobs

#: A cluster's extent ends at this quantile of its rows, so that a few outliers do not stretch it.
_EXTENT_QUANTILE = 0.98
#: A cluster may drift beyond its old extent by so many standard deviations within clusters.
_ALLOWED_DRIFT = 0.5
#: This keeps the scale of a constant feature finite.
_LEAST_VARIANCE = 1e-12


class Overlap(NamedTuple):
    """Both are (old clusters, new clusters)."""

    of_old: F64  # the share of the old cluster's rows that lie within the new one
    of_new: F64  # the share of the new cluster's rows that lie within the old one


def overlap_of(old: list[pl.DataFrame], new: list[pl.DataFrame], encoders: list[AnyEncoder]) -> Overlap:
    """Return the overlap of the clusters with these samples. They must have a feature in common."""
    old_points, new_points = _in_one_space(old, new, encoders)
    return Overlap(_shares_within(old_points, new_points), _shares_within(new_points, old_points).T)


def shared_encoders(sample: pl.DataFrame, encoders: list[AnyEncoder]) -> list[AnyEncoder]:
    """Return the encoders of the features that the sample has too."""
    return [encoder for encoder in encoders if _can_encode(encoder, sample)]


def _can_encode(encoder: AnyEncoder, sample: pl.DataFrame) -> bool:
    """Return whether any cell of its feature is present. Vectors of another length are another feature."""
    if encoder.name not in sample:
        return False
    cells = sample[encoder.name]
    if encoder.kind == "vector":
        return (cells.list.len() == encoder.length).any()
    return cells.count() > 0


def _in_one_space(
    old: list[pl.DataFrame], new: list[pl.DataFrame], encoders: list[AnyEncoder]
) -> tuple[list[F64], list[F64]]:
    """Return the old and the new clusters' points, scaled so that the spread within clusters is about 1."""
    old_rows = pl.concat(old)
    shared = shared_encoders(old_rows, encoders)
    if not shared:
        raise in_jobs.no_feature_in_common()
    old_matrix = matrix_of(shared, old_rows)
    new_matrix = matrix_of(shared, pl.concat(new))
    old_points = _by_cluster(old_matrix.dense.astype(np.float64), old)
    new_points = _by_cluster(new_matrix.dense.astype(np.float64), new)

    squares = np.zeros(old_matrix.width)
    for points in old_points + new_points:
        squares += len(points) * points.var(axis=0)
    floors = old_matrix.floors + new_matrix.floors
    variances = (old_matrix.by_player(squares) + floors) / (old_matrix.rows + new_matrix.rows)
    scale = 1 / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))[old_matrix.players]
    return [points * scale for points in old_points], [points * scale for points in new_points]


def _by_cluster(points: F64, samples: list[pl.DataFrame]) -> list[F64]:
    ends = np.cumsum([sample.height for sample in samples])
    return np.split(points, ends[:-1])


def _shares_within(sources: list[F64], targets: list[F64]) -> F64:
    """Return (sources, targets): the share of a source's points that lie within their nearest target."""
    centres = np.array([points.mean(axis=0) for points in targets])
    squared_norms = (centres**2).sum(axis=1)
    shares = np.zeros((len(sources), len(targets)))
    for source, points in enumerate(sources):
        # |x − c|² = |x|² + |c|² − 2 x·c, whose first term is the same for every centre.
        nearest = (squared_norms - 2 * points @ centres.T).argmin(axis=1)
        for target in np.unique(nearest):
            within = _count_within(points[nearest == target], targets[target], centres[target])
            shares[source, target] = within / len(points)
    return shares


def _count_within(points: F64, cluster: F64, centre: F64) -> int:
    """Return how many of the points lie within the extent of the cluster, which has this centre.

    The extent is measured along the line between the two centres. In many dimensions a row of another
    family is barely farther from a centre than its own rows are, but on that line they do not overlap.
    """
    direction = points.mean(axis=0) - centre
    length = np.linalg.norm(direction)
    if length:
        direction /= length
    # Part of that length is sampling error, which would push small clusters apart. So the extent grows by it.
    squared_error = points.var(axis=0).sum() / len(points) + cluster.var(axis=0).sum() / len(cluster)
    true_length = np.sqrt(max(length**2 - squared_error, 0))
    extent = np.quantile(cluster @ direction, _EXTENT_QUANTILE) + _ALLOWED_DRIFT + length - true_length
    return int((points @ direction <= extent).sum())
