"""One pass of weighted k-means: assign the rows, then derive the centres and dispersions."""

from typing import Any

import numpy as np

from shark_engine.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels import simd
from shark_engine.kernels.simd import LANES, fma, inline, kernel, load, splat

TILE = 5  # centres whose sums stay in registers together
_EPSILON = 2.0**-24
#: Costs this close are a tie, whatever order their terms were added in.
TIE = 1e-13


@inline
def _rank(score: Any, index: int, best: Any, second: Any, nearest: Any) -> tuple[Any, Any, Any]:
    return (
        simd.minimum(score, best),
        simd.minimum(second, simd.maximum(score, best)),
        simd.where_less(score, best, splat(index), nearest),
    )


@inline
def _fold(centres: F64, weights: F64, reach: F64) -> tuple[F32, F32, float]:
    """Σ w (x − z)² ranks the centres as bias + Σ x · slope does, with slope = −2wz and bias = Σ wz².

    Also returns the largest size that the terms of such a score can add up to.
    """
    k, m = centres.shape
    tiles = (k + TILE - 1) // TILE
    slopes = np.zeros((tiles * TILE, m), np.float32)
    biases = np.empty(tiles * TILE, np.float32)
    biases[:] = np.inf
    largest = 0.0
    for cluster in range(k):
        bias = size = 0.0
        for v in range(m):
            pull = weights[v] * centres[cluster, v]
            slopes[cluster, v] = -2.0 * pull
            bias += pull * centres[cluster, v]
            size += 2.0 * abs(pull) * reach[v]
        biases[cluster] = bias
        largest = max(largest, bias + size)
    return slopes, biases, largest


@inline
def _two_best(blocks: F32, at: int, slopes: F32, biases: F32) -> tuple[Any, Any, Any]:
    """The two lowest scores of the LANES rows at offset `at`, and the centre with the lowest."""
    m = slopes.shape[1]
    best, second, nearest = splat(np.inf), splat(np.inf), splat(0)
    ahead = at + max(m, 64) * BLOCK
    for c in range(0, len(biases), TILE):
        s0, s1, s2 = splat(biases[c]), splat(biases[c + 1]), splat(biases[c + 2])
        s3, s4 = splat(biases[c + 3]), splat(biases[c + 4])
        u = np.uint64(c)  # unsigned indices spare the test for negative ones
        for v in range(m):
            x = load(blocks, at + v * BLOCK)
            simd.prefetch(blocks, ahead + v * BLOCK + (c & 1) * (LANES - 16))
            s0 = fma(x, splat(slopes[u, v]), s0)
            s1 = fma(x, splat(slopes[u + np.uint64(1), v]), s1)
            s2 = fma(x, splat(slopes[u + np.uint64(2), v]), s2)
            s3 = fma(x, splat(slopes[u + np.uint64(3), v]), s3)
            s4 = fma(x, splat(slopes[u + np.uint64(4), v]), s4)
        best, second, nearest = _rank(s0, c, best, second, nearest)
        best, second, nearest = _rank(s1, c + 1, best, second, nearest)
        best, second, nearest = _rank(s2, c + 2, best, second, nearest)
        best, second, nearest = _rank(s3, c + 3, best, second, nearest)
        best, second, nearest = _rank(s4, c + 4, best, second, nearest)
    return best, second, nearest


@inline
def _magnitude(blocks: F32, at: int, weights: F64, score: Any) -> Any:
    """A bound on the terms of any score near `score`: such a centre has ‖z‖ ≤ ‖x‖ + √(‖x‖² + score)."""
    total = simd.maximum(score, simd.subtract(splat(0), score))
    for v in range(len(weights)):
        x = load(blocks, at + v * BLOCK)
        total = fma(simd.multiply(x, splat(weights[v])), x, total)
    return simd.multiply(total, splat(8))


@inline
def _nearest_exactly(row: F64, centres: F64, weights: F64) -> int:
    nearest, best = 0, np.inf
    for cluster in range(len(centres)):
        cost = 0.0
        for v in range(len(row)):
            cost += weights[v] * (row[v] - centres[cluster, v]) ** 2
        if cost < best * (1.0 - TIE):
            nearest, best = cluster, cost
    return nearest


@kernel(
    "i8(f4[:,:,::1], f8[::1], f8[::1], i8, i8, f8[:,::1], f8[::1], i4[::1], f8[:,::1], f8[::1])",
    reorder=True,
)
def assign(
    blocks: F32,
    mass: F64,
    reach: F64,
    start: int,
    stop: int,
    centres: F64,
    weights: F64,
    labels: I32,
    sums: F64,
    sizes: F64,
) -> int:
    """Give rows `start` to `stop` their nearest centre, ties to the lowest, and count those that moved.

    `reach` (m) is each column's largest magnitude; `mass` (n) is empty when every row counts once.
    `labels` is −1 before the first pass. `sums` (k, m) and `sizes` (k) follow the rows that move.
    Scores are float32; where rounding could have picked the winner, the plain definition decides in float64.
    """
    m = len(weights)
    slopes, biases, largest = _fold(centres, weights, reach)
    rounding = 2.0 * (2.0 + np.sqrt(m)) * _EPSILON
    picks = np.empty(LANES, np.float32)
    row = np.empty(m)
    moved = 0
    for first in range(start, stop, LANES):
        block, lane0 = first // BLOCK, first % BLOCK
        at = block * m * BLOCK + lane0
        best, second, nearest = _two_best(blocks, at, slopes, biases)
        margin = simd.subtract(second, best)
        unsure = simd.lanes_not_above(margin, splat(rounding * largest + 1e-35))
        if unsure:
            doubt = fma(_magnitude(blocks, at, weights, second), splat(rounding), splat(1e-35))
            unsure &= simd.lanes_not_above(margin, doubt)
        pending = (unsure | simd.lanes_unlike(labels, first, nearest)) & ((1 << min(LANES, stop - first)) - 1)
        simd.store(picks, 0, nearest)
        while pending:
            lane = simd.lowest_bit(pending)
            pending &= pending - 1
            place = np.uint64(lane0 + lane)
            for v in range(m):
                row[v] = blocks[np.uint64(block), v, place]
            old = labels[first + lane]
            new = _nearest_exactly(row, centres, weights) if unsure >> lane & 1 else int(picks[lane])
            if new == old:
                continue
            moved += 1
            labels[first + lane] = new
            count = mass[first + lane] if len(mass) else 1.0
            sizes[new] += count
            for v in range(m):
                sums[new, v] += count * row[v]
            if old >= 0:
                sizes[old] -= count
                for v in range(m):
                    sums[old, v] -= count * row[v]
    return moved


@kernel("i8(f4[:,:,::1], f8[::1], i8, i4[::1], f8[::1], i4[::1], f8[:,::1], f8[::1], f8[:,::1], f8[::1])")
def summarise(
    blocks: F32,
    mass: F64,
    rows: int,
    players: I32,
    squares: F64,
    labels: I32,
    sums: F64,
    sizes: F64,
    centres: F64,
    dispersions: F64,
) -> int:
    """Fill `centres` (k, m) with the means and `dispersions` (players) with φ; count the empty clusters.

    φ_v = Σ x² − Σ_l n_l z_lv² needs no pass over the rows, except where the subtraction cancels.
    An empty cluster keeps the centre it had.
    """
    k, m = sums.shape
    within = np.empty(m)
    for v in range(m):
        within[v] = squares[v]
    empty = 0
    for cluster in range(k):
        if sizes[cluster] < 1e-6:
            empty += 1
            continue
        for v in range(m):
            centres[cluster, v] = sums[cluster, v] / sizes[cluster]
        for v in range(m):
            within[v] -= centres[cluster, v] * sums[cluster, v]
    dispersions[:] = 0.0
    for v in range(m):
        if within[v] < 1e-9 * squares[v]:
            within[v] = 0.0
            for i in range(rows):
                gap = blocks[i // BLOCK, v, i % BLOCK] - centres[labels[i], v]
                within[v] += gap * gap * (mass[i] if len(mass) else 1.0)
        dispersions[players[v]] += within[v]
    return empty
