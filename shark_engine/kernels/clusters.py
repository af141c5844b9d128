"""A pass for algorithms whose clusters each have their own weights."""

import numpy as np

from shark_engine.kernels.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels.simd import kernel

#: The number of rows that are worked on together, so that the loops over them vectorise.
_BATCH = 128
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

    Each pass finds the next cheapest for a batch of rows at once, which vectorises.
    """
    previous, least, share, remaining = np.empty((4, _BATCH), np.float32)
    for first in range(0, len(out), _BATCH):
        count = min(_BATCH, len(out) - first)
        for i in range(count):
            previous[i] = -np.inf
            remaining[i] = wanted
            out[first + i] = 0.0
        unfinished = True
        while unfinished:
            for i in range(count):
                least[i] = _NO_COST
                share[i] = wanted
            for cluster in range(len(offsets)):
                row = distances[cluster, first : first + count]
                offset = offsets[cluster]
                cluster_share = shares[cluster]
                for i in range(count):
                    cost = row[i] + offset
                    is_next = (cost > previous[i]) & (cost < least[i])
                    tied = share[i] + cluster_share if cost == least[i] else share[i]
                    least[i] = cost if is_next else least[i]
                    share[i] = cluster_share if is_next else tied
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
