"""A pass for algorithms whose clusters each have their own weights."""

import numpy as np

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels.simd import LANES, kernel, load, splat, where_less

#: The cost that stands for no cluster.
_NO_COST = np.finfo(np.float32).max


@kernel("void(f4[:,::1], f8[::1], i4[::1])")
def cheapest(distances: F32, offsets: F64, labels: I32) -> None:
    """Set labels[i] = argmin_l distances[l, i] + offsets[l], ties to the lowest."""
    best = np.empty(len(labels))
    best[:] = np.inf
    for cluster in range(len(offsets)):
        for i in range(len(labels)):
            cost = distances[cluster, i] + offsets[cluster]
            labels[i] = cluster if cost < best[i] else labels[i]
            best[i] = cost if cost < best[i] else best[i]


@kernel("void(f4[:,:,::1], f8[::1], i4[::1], f8[:,::1], f8[:,::1], f8[::1])")
def cluster_moments(blocks: F32, mass: F64, labels: I32, sums: F64, squares: F64, sizes: F64) -> None:
    """Add each row to its cluster's Σ x and Σ x² (k, m) and size (k)."""
    for i in range(len(labels)):
        block = np.uint64(i // BLOCK)
        lane = np.uint64(i % BLOCK)
        cluster = np.uint64(labels[i])
        count = mass[i] if len(mass) else 1.0
        sizes[cluster] += count
        for v in range(sums.shape[1]):
            x = np.float64(blocks[block, v, lane])
            sums[cluster, v] += count * x
            squares[cluster, v] += count * x * x


@kernel("void(f4[:,::1], f4[::1], f4[::1], f4, f8[::1])")
def mean_of_cheapest(distances: F32, offsets: F32, shares: F32, wanted: float, out: F64) -> None:
    """Set out[i] to row i's mean cost in its cheapest clusters, whose `shares` add up to `wanted`.

    `distances` is (k, rows), with the rows padded to whole blocks. Each pass finds the next cheapest cluster
    for LANES rows at once. Clusters of equal cost count as one.
    """
    previous = np.empty(LANES, np.float32)
    least = np.empty(LANES, np.float32)
    share = np.empty(LANES, np.float32)
    remaining = np.empty(LANES, np.float32)
    for first in range(0, len(out), LANES):
        count = min(LANES, len(out) - first)
        simd.store(previous, 0, splat(-np.inf))
        simd.store(remaining, 0, splat(wanted))
        for i in range(count):
            out[first + i] = 0.0
        unfinished = True
        while unfinished:
            counted = load(previous, 0)
            lowest = splat(_NO_COST)
            its_share = splat(wanted)
            for cluster in range(len(offsets)):
                cost = simd.add(
                    load(distances, cluster * distances.shape[1] + first), splat(offsets[cluster])
                )
                cost = where_less(counted, cost, cost, splat(np.inf))
                own_share = splat(shares[cluster])
                unless_cheaper = where_less(lowest, cost, its_share, simd.add(its_share, own_share))
                its_share = where_less(cost, lowest, own_share, unless_cheaper)
                lowest = simd.minimum(cost, lowest)
            simd.store(least, 0, lowest)
            simd.store(share, 0, its_share)
            unfinished = False
            for i in range(count):
                part = min(remaining[i], share[i])
                # Once the clusters are used up, what remains is charged at the last one's cost.
                has_next = least[i] < _NO_COST or previous[i] == -np.inf
                charged = least[i] if has_next else previous[i]
                out[first + i] += np.float64(part) / wanted * charged
                previous[i] = least[i]
                remaining[i] -= part
                unfinished |= remaining[i] > 0
