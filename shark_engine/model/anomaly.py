"""How unusual each row is."""

import numpy as np

from shark_engine.kernels.arrays import F64, I32, Flags
from shark_engine.matrix import Matrix
from shark_engine.model.geometry import Geometry

#: A distance is far if it is this many times one that nearly all rows are within.
_FAR = 1.25
#: What "nearly all" means: for a cluster to be outlying, and for a new row to be novel.
_ORDINARY_QUANTILE = 0.99
_NOVEL_QUANTILE = 0.999
#: Where every distance is 0, rounding alone must not make a row novel.
_ROUNDING = 1e-9
#: A cluster is tiny if it has at most this share of the rows, or at most this many,
_TINY_SHARE = 0.01
_TINY_ROWS = 3
#: and if the mean cluster is this many times as large. With a large k, every cluster has a small share.
_TIMES_SMALLER = 4
#: The curve has ranks that are evenly spaced, and more toward the top, where anomalies are told apart.
_EVEN_RANKS = 1000
_TOP_RANKS = 500


def outlying_clusters(matrix: Matrix, labels: I32, distances: F64, geometry: Geometry) -> Flags:
    """Return which clusters are tiny, and lie farther from every ordinary centre than ordinary rows do."""
    centres = geometry.centres
    rows = len(labels)
    sizes = np.bincount(labels, minlength=len(centres))
    most_rows = min(max(_TINY_SHARE * rows, _TINY_ROWS), rows / len(centres) / _TIMES_SMALLER)
    tiny = sizes <= most_rows
    outlying = np.zeros(len(centres), np.bool_)
    if not tiny.any():
        return outlying
    usual_distance = np.quantile(distances[~tiny[labels]], _ORDINARY_QUANTILE)
    weights = geometry.weights[:, matrix.players]
    for cluster in np.flatnonzero(tiny):
        squared_distances = (weights * (centres - centres[cluster]) ** 2).sum(axis=1)
        outlying[cluster] = np.sqrt(squared_distances[~tiny].min()) > _FAR * usual_distance
    return outlying


def distances_to_ordinary(
    matrix: Matrix, labels: I32, distances: F64, geometry: Geometry, outlying: Flags
) -> tuple[F64, I32]:
    """Return each row's distance to a cluster, and that cluster.

    It is the row's own cluster, unless that is outlying. Then it is the nearest ordinary one.
    """
    if not outlying.any():
        return distances, labels
    rows = np.flatnonzero(outlying[labels])
    if not len(rows):
        return distances, labels
    outliers = matrix.subset(rows)
    scores = distances.copy()
    scores[rows] = np.inf
    references = labels.copy()
    for cluster in np.flatnonzero(~outlying):
        to_cluster = geometry.distances(outliers, np.full(len(rows), cluster, np.int32))
        nearer = to_cluster < scores[rows]
        scores[rows[nearer]] = to_cluster[nearer]
        references[rows[nearer]] = cluster
    return scores, references


def share_below(scores: F64) -> tuple[F64, list[tuple[float, float]]]:
    """Return, for each row, the share of all rows with a strictly smaller score; and that curve in brief.

    The curve is (score, share) at about 1,500 ranks, closest together at the top.
    """
    order = np.argsort(scores)
    ordered = scores[order]
    # Tied scores all take the rank of the first of them.
    below = np.arange(len(scores), dtype=np.float64)
    below[1:][ordered[1:] == ordered[:-1]] = 0
    np.maximum.accumulate(below, out=below)
    below /= len(scores)
    curve = _curve(ordered, below)
    shares = ordered  # its memory is reused, since a large job's need peaks here
    shares[order] = below
    return shares, curve


def _curve(ordered: F64, below: F64) -> list[tuple[float, float]]:
    """Return some of the sorted scores, each with the share of rows below it."""
    rows = len(ordered)
    even_ranks = np.linspace(0, rows - 1, _EVEN_RANKS)
    top_ranks = rows - np.geomspace(1, rows, _TOP_RANKS)
    ranks = np.rint(np.concatenate([even_ranks, top_ranks])).astype(int)
    # The share leaps past a long run of equal scores, so the next score is taken too.
    distinct, counts = np.unique(ordered[np.unique(ranks)], return_counts=True)
    after_ties = np.searchsorted(ordered, distinct[counts > 1], side="right").clip(max=rows - 1)
    ranks = np.append(ranks, after_ties)
    scores, firsts = np.unique(ordered[ranks], return_index=True)
    return list(zip(scores.tolist(), below[ranks[firsts]].tolist(), strict=True))


def novel_distance(distances: F64) -> float:
    """Return the distance from its centre beyond which a new row is like nothing in the training rows."""
    return _FAR * float(np.quantile(distances, _NOVEL_QUANTILE, method="higher")) + _ROUNDING
