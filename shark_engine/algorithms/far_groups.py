"""Small groups that lie far from every cluster, with empty space between.

No criterion that sums over rows cares for ten of them: halving a large cloud gains more. So they are
looked for among the rows that lie farthest from their centres.
"""

from collections.abc import Iterator

import numpy as np

from shark_engine.algorithms.local import cluster_stats
from shark_engine.kernels.arrays import F64, I32, I64, Flags
from shark_engine.matrix import Matrix

#: Fewer rows are outliers, which `anomaly` shows.
_FEWEST_ROWS = 5
#: A far group lies this many of a cluster's standard deviations from it, along the line between them.
_FAR = 7.0
#: It also lies this many of its own away, which the scattered rows of a heavy tail do not.
_COMPACT = 4.0
#: This stretch of the line, from the cluster at 0 to the group at 1, must be nearly empty.
_GAP_START = 0.5
_GAP_END = 0.7
#: The gap holds at most this many rows for each of the group's.
_MOST_STRAYS = 0.1
#: At least this share of a cluster lies short of the gap.
_LEAST_CORE = 0.9
#: The share of a Gaussian that is within one standard deviation of its centre.
_WITHIN_ONE_DEVIATION = 0.68
#: A group must have some rows among this many of the farthest.
_FARTHEST_ROWS = 400
#: The most candidates that are tested, since each costs passes over the rows.
_MOST_CANDIDATES = 12
#: How often a candidate's rows are found again from their mean.
_REFINEMENTS = 2
#: A group must stand apart from each of this many nearest clusters.
_NEIGHBOURS = 3


def far_group(matrix: Matrix, labels: I32, k: int) -> I64 | None:
    """Return the rows of a far group that has none of the k clusters to itself, if there is one."""
    groups = cluster_stats(matrix, labels, k)
    metric = standardising_metric(matrix, groups.dispersions)
    distances = matrix.distances_to_assigned(labels, groups.means, metric)
    is_tried = np.zeros(matrix.rows, np.bool_)
    tries = 0
    for candidate in _candidates(matrix, distances, metric):
        if is_tried[candidate[0]]:
            continue
        is_tried[candidate] = True
        rows = _refined(matrix, candidate, distances, metric)
        if rows is not None and _stands_apart(matrix, labels, k, rows):
            return rows
        tries += 1
        if tries == _MOST_CANDIDATES:
            break
    return None


def _candidates(matrix: Matrix, distances: F64, metric: F64) -> Iterator[I64]:
    """Yield each far row with the others that are nearer to it than to their centres, the farthest first.

    `distances` holds each row's squared distance to its centre. Lone outliers are passed over.
    """
    typical = float(np.median(distances))
    far = np.argsort(-distances, kind="stable")[: min(_FARTHEST_ROWS, matrix.rows // 2)]
    points = matrix.dense[far].astype(np.float64) * np.sqrt(metric[matrix.players])
    between = squared_distances(points)
    # A row lies off its group's centre as any row does, and so is farther from the others than that is.
    allowance = np.clip(1.5 * (distances[far] - typical), 0, typical)
    is_near = between - allowance[:, None] < distances[far]
    for seed in np.flatnonzero(is_near.sum(axis=1) >= _FEWEST_ROWS):
        yield np.append(far[seed], far[is_near[seed]])


def _refined(matrix: Matrix, rows: I64, distances: F64, metric: F64) -> I64 | None:
    """Return all rows that are nearer to the candidate's mean than to their centres, or None if too few."""
    for _ in range(_REFINEMENTS):
        centre = matrix.dense[rows].mean(axis=0, dtype=np.float64)
        rows = np.flatnonzero(matrix.distances(centre[None], metric)[0] < distances)
        if len(rows) < _FEWEST_ROWS:
            return None
    return rows


def standardising_metric(matrix: Matrix, dispersions: F64) -> F64:
    """Return the player weights under which distances are in standard deviations within the clusters."""
    variances = (dispersions + matrix.floors) / matrix.total_mass
    return np.divide(matrix.votes, variances, out=np.zeros_like(variances), where=matrix.varies)


def squared_distances(points: F64) -> F64:
    """Return the squared distance between each two of the points."""
    products = points @ points.T
    return np.asarray(products.diagonal()[:, None] + products.diagonal() - 2 * products)


def _stands_apart(matrix: Matrix, labels: I32, k: int, rows: I64) -> bool:
    """Return whether the rows, taken out of their clusters, are far from each of the nearest clusters."""
    new_labels = labels.copy()
    new_labels[rows] = k
    main_cluster = np.bincount(labels[rows]).argmax()
    if np.count_nonzero(new_labels == main_cluster) < _FEWEST_ROWS:
        return False  # it has a cluster already
    groups = cluster_stats(matrix, new_labels, k + 1)
    metric = standardising_metric(matrix, groups.dispersions)[matrix.players]
    distances = (groups.means[k] - groups.means[:k]) ** 2 @ metric
    distances[groups.sizes[:k] <= 0] = np.inf
    nearest = np.argsort(distances)[:_NEIGHBOURS]
    return all(_is_far(matrix, rows, np.flatnonzero(new_labels == cluster), metric) for cluster in nearest)


def _is_far(matrix: Matrix, group_rows: I64, cluster_rows: I64, metric: F64) -> bool:
    """Return whether a group's rows are far from a cluster's. `metric` has a weight for each column."""
    if not len(cluster_rows):
        return True
    group = matrix.dense[group_rows]
    cluster = matrix.dense[cluster_rows]
    group_mass = matrix.masses_of(group_rows)
    cluster_mass = matrix.masses_of(cluster_rows)

    # Each row's position on the line from the cluster's centre, at 0, to the group's, at 1.
    origin = cluster_mass @ cluster / cluster_mass.sum()
    centre = group.mean(axis=0, dtype=np.float64)
    squared_length = max(float((centre - origin) ** 2 @ metric), 1e-300)
    direction = (centre - origin) * metric / squared_length
    group_positions = (group - origin) @ direction
    cluster_positions = (cluster - origin) @ direction

    # Only the cluster's core counts for its deviation, so that lone outliers do not widen it.
    core_mass = np.where(np.abs(cluster_positions) < _GAP_START, cluster_mass, 0.0)
    if core_mass.sum() < _LEAST_CORE * cluster_mass.sum():
        return False
    # The floors keep one rare flag or level from making a group.
    floor = direction**2 @ (matrix.floors / matrix.total_mass)[matrix.players]
    cluster_deviation = np.sqrt(core_mass @ cluster_positions**2 / core_mass.sum() + floor)
    group_offsets = np.abs(group_positions - np.median(group_positions))
    group_deviation = np.quantile(group_offsets, _WITHIN_ONE_DEVIATION)

    # In a wide table, much of the length is only the noise in the mean of a few rows.
    noise = ((group - centre) ** 2 @ metric).mean() / (len(group) - 1)
    length = np.sqrt(max(1 - noise / squared_length, 0))
    is_far = length >= max(_FAR * cluster_deviation, _COMPACT * group_deviation)
    strays = cluster_mass @ _is_in_gap(cluster_positions) + group_mass @ _is_in_gap(group_positions)
    return bool(is_far and strays <= _MOST_STRAYS * group_mass.sum())


def _is_in_gap(positions: F64) -> Flags:
    return (positions > _GAP_START) & (positions < _GAP_END)
