"""Squared distances from rows to given centres, and the seeding that is built on them."""

import numpy as np

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32, I64
from shark_engine.kernels.simd import LANES, fma, kernel, load, splat


@kernel("void(f4[:,:,::1], f4[:,::1], f4[:,::1], f4[:,::1])")
def to_centres(blocks: F32, centres: F32, weights: F32, out: F32) -> None:
    """Set out[l, i] = Σ_v weights[l, v] (x_iv − centres[l, v])², for `out` of shape (k, blocks · BLOCK)."""
    k, m = centres.shape
    padded = len(blocks) * BLOCK
    for first in range(0, padded, LANES):
        offset = first // BLOCK * m * BLOCK + first % BLOCK
        # Centres a and b share each load of a column. With an odd k, the last is measured twice.
        for a in range(0, k, 2):
            b = min(a + 1, k - 1)
            to_a = splat(0)
            to_b = splat(0)
            for v in range(m):
                x = load(blocks, offset + v * BLOCK)
                gap = simd.subtract(x, splat(centres[a, v]))
                to_a = fma(simd.multiply(gap, splat(weights[a, v])), gap, to_a)
                gap = simd.subtract(x, splat(centres[b, v]))
                to_b = fma(simd.multiply(gap, splat(weights[b, v])), gap, to_b)
            simd.store(out, a * padded + first, to_a)
            simd.store(out, b * padded + first, to_b)


@kernel("void(f4[:,:,::1], i4[::1], f8[:,::1], f8[:,::1], f8[::1])")
def to_own_centre(blocks: F32, labels: I32, centres: F64, weights: F64, out: F64) -> None:
    """Set out[i] = Σ_v weights[l, v] (x_iv − centres[l, v])² in float64, where l = labels[i]."""
    m = centres.shape[1]
    for i in range(len(out)):
        block = np.uint64(i // BLOCK)
        lane = np.uint64(i % BLOCK)
        cluster = np.uint64(labels[i])
        # Two sums take turns, so that an addition need not wait for the one before.
        waiting = 0.0
        latest = 0.0
        for v in range(m):
            gap = blocks[block, v, lane] - centres[cluster, v]
            total = waiting + weights[cluster, v] * gap * gap
            waiting = latest
            latest = total
        out[i] = waiting + latest


@kernel("i8(f4[:,:,::1], f4[::1], f4[:,::1], f8[::1], f4[::1], f4[:,::1])", reorder=True)
def next_seed(blocks: F32, mass: F32, weights: F32, draws: F64, closest: F32, scratch: F32) -> int:
    """Return the next seed of greedy k-means++: the best of some rows drawn by mass · `closest`.

    `draws` (trials) are sorted numbers in [0, 1); `weights` is (trials, m) and `scratch` (trials, padded
    rows). `closest` holds each row's squared distance to the seeds so far, and is updated.
    """
    trials, m = weights.shape
    rows = len(mass)
    total = 0.0
    for i in range(rows):
        total += mass[i] * closest[i]
    drawn: I64 = np.empty(trials, np.int64)
    candidates = np.empty((trials, m), np.float32)
    i = 0
    cumulative = np.float64(mass[0] * closest[0])
    for trial in range(trials):
        while cumulative <= draws[trial] * total and i < rows - 1:
            i += 1
            cumulative += mass[i] * closest[i]
        drawn[trial] = i
        for v in range(m):
            candidates[trial, v] = blocks[i // BLOCK, v, i % BLOCK]
    to_centres(blocks, candidates, weights, scratch)
    best = 0
    lowest = np.inf
    for trial in range(trials):
        cost = 0.0
        for i in range(rows):
            row_mass = mass[i]
            distance = scratch[trial, i] if scratch[trial, i] < closest[i] else closest[i]
            cost += row_mass * distance
        if cost < lowest:
            best = trial
            lowest = cost
    for i in range(rows):
        closest[i] = scratch[best, i] if scratch[best, i] < closest[i] else closest[i]
    return int(drawn[best])
