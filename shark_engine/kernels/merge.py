"""Merging small clusters into a tree, and scoring its cuts, from the clusters' sums alone."""

import numpy as np

from shark_engine.kernels.arrays import F64, I32, I64, Flags
from shark_engine.kernels.simd import inline, kernel


@inline
def _cost(
    size: float, within: F64, votes: F64, prior: F64, prior_rows: float, floors: F64, size_weight: float
) -> float:
    """Return one cluster's term of the sum that `merge` keeps low."""
    total = 0.0
    for v in range(len(within)):
        total += votes[v] * np.log((within[v] + prior_rows * prior[v]) / (size + prior_rows) + floors[v])
    return float(size * (total - size_weight * np.log(size)))


@inline
def _join(a: int, b: int, means: F64, within: F64, sizes: F64, players: I32, out: F64) -> None:
    """Write to `out` the sums of squares that clusters a and b would have as one."""
    for v in range(len(out)):
        out[v] = within[a, v] + within[b, v]
    factor = sizes[a] * sizes[b] / (sizes[a] + sizes[b])
    for column in range(len(players)):
        out[players[column]] += factor * (means[a, column] - means[b, column]) ** 2


@inline
def _best_partner(node: int, losses: F64, unmerged: Flags) -> int:
    """Return the earlier unmerged node that it loses least to join, or −1 if there is none."""
    best = -1
    for other in range(node):
        if unmerged[other] and (best < 0 or losses[node, other] < losses[node, best]):
            best = other
    return best


@inline
def _next_to_merge(nodes: int, losses: F64, partners: I64, unmerged: Flags) -> int:
    """Return the node that loses least by joining its partner. Partners that have merged are replaced."""
    best = -1
    for node in range(nodes):
        if not unmerged[node]:
            continue
        if partners[node] < 0 or not unmerged[partners[node]]:
            partners[node] = _best_partner(node, losses, unmerged)
        if partners[node] < 0:
            continue
        if best < 0 or losses[node, partners[node]] < losses[best, partners[best]]:
            best = node
    return best


@kernel("void(f8[:,::1], f8[:,::1], f8[::1], i4[::1], f8[::1], f8[::1], f8, f8[::1], f8, i8[:,::1])")
def merge(
    means: F64,
    within: F64,
    sizes: F64,
    players: I32,
    votes: F64,
    prior: F64,
    prior_rows: float,
    floors: F64,
    size_weight: float,
    out: I64,
) -> None:
    """Join clusters two by two until one is left, and write each step's pair to `out`.

    A step joins the pair that adds least to Σ n (Σ_v a_v ln s_v − size_weight · ln n). A variance s also
    counts `prior_rows` rows at the `prior`. `means`, `within` and `sizes` begin with the leaves, and get a
    further node at each step.
    """
    count = len(sizes)
    leaves = len(out) + 1
    joined = np.empty(within.shape[1])
    costs = np.empty(count)
    losses = np.empty((count, count))  # what joining a node with an earlier one would add
    partners = np.empty(count, np.int64)  # each node's best partner among the earlier ones
    unmerged = np.empty(count, np.bool_)
    for new in range(count):
        partners[new] = -1
        unmerged[new] = True
        if new >= leaves:
            a = _next_to_merge(new, losses, partners, unmerged)
            b = partners[a]
            out[new - leaves, 0] = b
            out[new - leaves, 1] = a
            unmerged[a] = False
            unmerged[b] = False
            _join(a, b, means, within, sizes, players, within[new])
            sizes[new] = sizes[a] + sizes[b]
            for column in range(means.shape[1]):
                means[new, column] = (sizes[a] * means[a, column] + sizes[b] * means[b, column]) / sizes[new]
        costs[new] = _cost(sizes[new], within[new], votes, prior, prior_rows, floors, size_weight)
        for other in range(new):
            if unmerged[other]:
                _join(new, other, means, within, sizes, players, joined)
                size = sizes[new] + sizes[other]
                together = _cost(size, joined, votes, prior, prior_rows, floors, size_weight)
                losses[new, other] = together - costs[new] - costs[other]


@kernel("UniTuple(f8, 2)(f8[:,::1], f8[::1], f8[::1], f8[::1], f8)")
def shape(within: F64, sizes: F64, votes: F64, floors: F64, unpooled: float) -> tuple[float, float]:
    """Return the clusters' misfit and unevenness, as `algorithms.tree.Shape` defines them.

    The share `unpooled` of each variance is the cluster's own, and the rest is pooled.
    """
    n = 0.0
    log_variances = 0.0
    log_pooled = 0.0
    entropy = 0.0
    all_votes = 0.0
    for cluster in range(len(sizes)):
        n += sizes[cluster]
    for cluster in range(len(sizes)):
        entropy -= sizes[cluster] / n * np.log(max(sizes[cluster] / n, 1e-300))
    for v in range(len(votes)):
        pooled = 0.0
        for cluster in range(len(sizes)):
            pooled += within[cluster, v] / n
        log_pooled += votes[v] * np.log(pooled + floors[v])
        all_votes += votes[v]
        for cluster in range(len(sizes)):
            unpooled_part = unpooled * within[cluster, v] / max(sizes[cluster], 1e-9)
            variance = unpooled_part + (1 - unpooled) * pooled + floors[v]
            log_variances += sizes[cluster] / n * votes[v] * np.log(variance)
    misfit = log_variances + 2 * entropy
    unevenness = (log_pooled - log_variances) / max(all_votes, 1e-12)
    return misfit, unevenness
