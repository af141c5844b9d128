"""Small groups that lie far from every cluster, with empty space between.

No criterion that sums over rows cares for ten of them: halving a large cloud gains more. So they are
looked for among the rows that lie farthest from their centres.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from shark_engine.algorithms.local import groups_of
from shark_engine.algorithms.run import Groups
from shark_engine.kernels.arrays import F64, I32, I64, Flags
from shark_engine.matrix import Matrix

_FEWEST_ROWS = 5  # fewer are outliers, which `anomaly` shows
#: A far group lies so many standard deviations of a cluster from it, along the line between their centres,
_FAR = 7.0
#: and so many of its own, which the scattered rows of a heavy tail do not.
_COMPACT = 4.0
#: This stretch of that line holds at most `_STRAYS` rows for each of the group's.
_GAP, _STRAYS = (0.5, 0.7), 0.1
_CORE = 0.9  # the least share of a cluster that lies short of the gap
_WITHIN_ONE_DEVIATION = 0.68
_CANDIDATES = 400  # the farthest rows, among which a group must have some
_TRIES = 12
_REFINEMENTS = 2
_NEIGHBOURS = 3  # the nearest clusters, from each of which it must stand apart


class _Scene(NamedTuple):
    matrix: Matrix
    labels: I32
    groups: Groups
    mass: F64  # (n)


def far_group(matrix: Matrix, labels: I32, k: int) -> I64 | None:
    """Return the rows of a far group that has none of the k clusters to itself, if there is one."""
    groups = groups_of(matrix, labels, k)
    scene = _Scene(matrix, labels, groups, matrix.mass if len(matrix.mass) else np.ones(matrix.rows))
    metric = metric_of(matrix, groups.within.sum(axis=0))
    own = matrix.own_distances(labels, groups.means, metric)
    tried = np.zeros(matrix.rows, np.bool_)
    untried = (rows for rows in _huddles(matrix, own, metric) if not tried[rows[0]])
    for rows in islice(untried, _TRIES):
        tried[rows] = True
        for _ in range(_REFINEMENTS):
            centre = matrix.dense[rows].mean(axis=0, dtype=np.float64)
            rows = np.flatnonzero(matrix.distances(centre[None], metric)[0] < own)
            if len(rows) < _FEWEST_ROWS:
                break
        else:
            if _stands_apart(scene, rows):
                return rows
    return None


def _huddles(matrix: Matrix, own: F64, metric: F64) -> Iterator[I64]:
    """Yield each far row with the others that are nearer to it than to their centres, the farthest first.

    `own` is each row's squared distance to its centre. Lone outliers are passed over.
    """
    typical = float(np.median(own))
    far = np.argsort(-own, kind="stable")[: min(_CANDIDATES, matrix.rows // 2)]
    points = matrix.dense[far].astype(np.float64) * np.sqrt(metric[matrix.players])
    between = squared_gaps(points)
    # A row lies off its group's centre as any row does, and so is farther from the others than that is.
    allowance = np.clip(1.5 * (own[far] - typical), 0, typical)
    is_near = between - allowance[:, None] < own[far]
    for seed in np.flatnonzero(is_near.sum(axis=1) >= _FEWEST_ROWS):
        yield np.append(far[seed], far[is_near[seed]])


def metric_of(matrix: Matrix, dispersions: F64) -> F64:
    """Return the player weights under which distances are in standard deviations within the clusters."""
    variances = (dispersions + matrix.floors) / matrix.total_mass
    return np.divide(matrix.votes, variances, out=np.zeros_like(variances), where=matrix.totals > 0)


def squared_gaps(points: F64) -> F64:
    """Return the squared distance between each two of the points."""
    products = points @ points.T
    return np.asarray(products.diagonal()[:, None] + products.diagonal() - 2 * products)


def _stands_apart(scene: _Scene, rows: I64) -> bool:
    matrix, k = scene.matrix, len(scene.groups.sizes)
    labels = scene.labels.copy()
    labels[rows] = k
    groups = groups_of(matrix, labels, k + 1)
    host = np.bincount(scene.labels[rows]).argmax()
    if (labels == host).sum() < _FEWEST_ROWS:
        return False  # it has a cluster already
    metric = metric_of(matrix, groups.within.sum(axis=0))[matrix.players]
    distances = (groups.means[k] - groups.means[:k]) ** 2 @ metric
    nearest = np.argsort(np.where(groups.sizes[:k] > 0, distances, np.inf))[: min(k, _NEIGHBOURS)]
    return all(_is_far(scene, rows, np.flatnonzero(labels == cluster), metric) for cluster in nearest)


def _is_far(scene: _Scene, rows: I64, cluster: I64, metric: F64) -> bool:
    """Return whether the rows are far from those of a cluster. `metric` has a weight for each column."""
    if not len(cluster):
        return True
    matrix, mass = scene.matrix, scene.mass
    own, others = matrix.dense[rows], matrix.dense[cluster]
    origin = mass[cluster] @ others / mass[cluster].sum()
    centre = own.mean(axis=0, dtype=np.float64)
    squared_length = max(float((centre - origin) ** 2 @ metric), 1e-300)
    direction = (centre - origin) * metric / squared_length
    # Each row's place on the line from the cluster's centre, at 0, to the group's, at 1.
    own_places = (own - origin) @ direction
    places = (others - origin) @ direction
    # In a wide table, much of the length is only the noise in the mean of a few rows.
    noise = ((own - centre) ** 2 @ metric).mean() / (len(rows) - 1)
    length = np.sqrt(max(1 - noise / squared_length, 0))
    # The floors keep one rare flag or level from making a group. Lone outliers do not widen the cluster.
    floor = direction**2 @ (matrix.floors / matrix.total_mass)[matrix.players]
    core = mass[cluster] * (np.abs(places) < _GAP[0])
    if core.sum() < _CORE * mass[cluster].sum():
        return False
    deviation = np.sqrt(core @ places**2 / core.sum() + floor)
    own_deviation = np.quantile(np.abs(own_places - np.median(own_places)), _WITHIN_ONE_DEVIATION)
    strays = mass[cluster] @ _is_in_gap(places) + mass[rows] @ _is_in_gap(own_places)
    is_far = length >= max(_FAR * deviation, _COMPACT * own_deviation)
    return bool(is_far and strays <= _STRAYS * mass[rows].sum())


def _is_in_gap(places: F64) -> Flags:
    return (places > _GAP[0]) & (places < _GAP[1])
