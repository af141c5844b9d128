"""Merging small clusters into a tree, and scoring its cuts, from the clusters' sums alone."""

import numpy as np

from shark_engine.kernels.arrays import F64, I32, I64
from shark_engine.kernels.simd import inline, kernel


@inline
def _cost(
    size: float, within: F64, votes: F64, prior: F64, rows: float, floors: F64, entropy: float
) -> float:
    total = 0.0
    for v in range(len(within)):
        total += votes[v] * np.log((within[v] + rows * prior[v]) / (size + rows) + floors[v])
    return float(size * (total - entropy * np.log(size)))


@inline
def _join(a: int, b: int, means: F64, within: F64, sizes: F64, players: I32, out: F64) -> None:
    for v in range(len(out)):
        out[v] = within[a, v] + within[b, v]
    factor = sizes[a] * sizes[b] / (sizes[a] + sizes[b])
    for column in range(len(players)):
        out[players[column]] += factor * (means[a, column] - means[b, column]) ** 2


@kernel("void(f8[:,::1], f8[:,::1], f8[::1], i4[::1], f8[::1], f8[::1], f8, f8[::1], f8, i8[:,::1])")
def merge(
    means: F64,
    within: F64,
    sizes: F64,
    players: I32,
    votes: F64,
    prior: F64,
    rows: float,
    floors: F64,
    entropy: float,
    out: I64,
) -> None:
    """out[step] = the pair that adds the least to Σ n (Σ_v a_v ln s_v − entropy · ln n), and joins it.

    The first three arrays begin with the leaves. A variance s also counts `rows` rows at the `prior`.
    """
    count, leaves, joined = len(sizes), len(out) + 1, np.empty(within.shape[1])
    own, losses = np.empty(count), np.empty((count, count))
    nearest = np.empty(count, np.int64)  # each node's best partner among the earlier ones
    standing = np.empty(count, np.bool_)
    for new in range(count):
        nearest[new], standing[new] = -1, True
        if new >= leaves:
            a = -1
            for node in range(new):
                if standing[node] and (nearest[node] < 0 or not standing[nearest[node]]):
                    nearest[node] = -1
                    for b in range(node):
                        if standing[b] and (
                            nearest[node] < 0 or losses[node, b] < losses[node, nearest[node]]
                        ):
                            nearest[node] = b
                if not standing[node] or nearest[node] < 0:
                    continue
                if a < 0 or losses[node, nearest[node]] < losses[a, nearest[a]]:
                    a = node
            b = nearest[a]
            out[new - leaves, 0], out[new - leaves, 1] = b, a
            standing[a] = standing[b] = False
            _join(a, b, means, within, sizes, players, within[new])
            sizes[new] = sizes[a] + sizes[b]
            for column in range(means.shape[1]):
                means[new, column] = (sizes[a] * means[a, column] + sizes[b] * means[b, column]) / sizes[new]
        own[new] = _cost(sizes[new], within[new], votes, prior, rows, floors, entropy)
        for b in range(new):
            if standing[b]:
                _join(new, b, means, within, sizes, players, joined)
                losses[new, b] = (
                    _cost(sizes[new] + sizes[b], joined, votes, prior, rows, floors, entropy)
                    - own[new]
                    - own[b]
                )


@kernel("UniTuple(f8, 2)(f8[:,::1], f8[::1], f8[::1], f8[::1], f8)")
def shape(within: F64, sizes: F64, votes: F64, floors: F64, own: float) -> tuple[float, float]:
    """The misfit and unevenness of clusters whose variances are `own` parts theirs, the rest pooled."""
    n = logs = shared = entropy = all_votes = 0.0
    for cluster in range(len(sizes)):
        n += sizes[cluster]
    for cluster in range(len(sizes)):
        entropy -= sizes[cluster] / n * np.log(max(sizes[cluster] / n, 1e-300))
    for v in range(len(votes)):
        pooled = 0.0
        for cluster in range(len(sizes)):
            pooled += within[cluster, v] / n
        shared, all_votes = shared + votes[v] * np.log(pooled + floors[v]), all_votes + votes[v]
        for cluster in range(len(sizes)):
            variance = own * within[cluster, v] / max(sizes[cluster], 1e-9) + (1 - own) * pooled + floors[v]
            logs += sizes[cluster] / n * votes[v] * np.log(variance)
    return logs + 2 * entropy, (shared - logs) / max(all_votes, 1e-12)
