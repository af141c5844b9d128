"""Whether points have clusters, by the gap statistic against one Gaussian of the same spread."""

import numpy as np

from shark_engine.kernels.arrays import F64

#: These numbers of clusters are tried, as far as each cluster can have so many rows.
_KS = (2, 4, 8, 16, 32)
_ROWS_PER_CLUSTER = 10
_STARTS = 2
#: k-means stops at this change in the mean distance, where the points have length 1.
_TOLERANCE = 1e-3
#: The points must lie nearer to their centres than the Gaussian's do by this share.
_LEAST_GAP = 0.005
#: Chance adds up to this share, divided by the root of a cluster's rows.
_CHANCE = 0.12


def has_clusters(points: F64) -> bool:
    """Return whether k-means fits `points` (rows, uncorrelated columns) better than it fits noise."""
    ks = [k for k in _KS if k * _ROWS_PER_CLUSTER <= len(points)]
    if not ks or not points.std(axis=0).all():
        return True  # too few to tell
    rng = np.random.default_rng(0)
    points = (points - points.mean(axis=0)) / np.linalg.norm(points.std(axis=0))
    noise = rng.normal(size=points.shape)
    # Principal components are exactly uncorrelated, so the noise is made so too.
    noise = np.linalg.svd(noise - noise.mean(axis=0), full_matrices=False)[0]
    noise *= np.sqrt(len(points)) * points.std(axis=0)[: noise.shape[1]]
    for k in ks:
        gap = 1 - _distance(points, k, rng) / _distance(noise, k, rng)
        if gap > _LEAST_GAP + _CHANCE * np.sqrt(k / len(points)):
            return True
    return False


def _distance(points: F64, k: int, rng: np.random.Generator) -> float:
    """Return the root mean square distance from the points to the nearest of k centres."""
    from scipy.cluster.vq import kmeans, vq  # slow to import, and only vectors need it

    centres, _ = kmeans(points, k, iter=_STARTS, thresh=_TOLERANCE, rng=rng)
    _, distances = vq(points, centres)
    return float(np.sqrt(np.square(distances).mean()))
