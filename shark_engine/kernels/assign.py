"""One pass of weighted k-means: assign the rows, then derive the centres and dispersions."""

from typing import Any

import numpy as np

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels.simd import LANES, fma, inline, kernel, load, splat, spread
from shark_engine.kernels.transpose import FEW, add_across

TILE = 5  # centres whose sums stay in registers together
_EPSILON = 2.0**-24
_STRIP = 128  # columns of a block that stay in the nearest cache together
_AHEAD = _STRIP * BLOCK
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
    slopes = np.zeros((tiles, m, TILE), np.float32)  # in the order in which they are read
    biases = np.empty(tiles * TILE, np.float32)
    biases[:] = np.inf
    largest = 0.0
    for cluster in range(k):
        bias = size = 0.0
        for v in range(m):
            pull = weights[v] * centres[cluster, v]
            slopes[cluster // TILE, v, cluster % TILE] = -2.0 * pull
            bias += pull * centres[cluster, v]
            size += 2.0 * abs(pull) * reach[v]
        biases[cluster] = bias
        largest = max(largest, bias + size)
    return slopes, biases, largest


@inline
def _two_best(blocks: F32, at: int, slopes: F32, biases: F32, partial: F32) -> tuple[Any, Any, Any]:
    """The two lowest scores of the LANES rows at offset `at`, and the centre with the lowest.

    Wide rows are read a strip at a time, with their scores so far in `partial` (centres, LANES).
    """
    tiles, m = slopes.shape[:2]
    best, second, nearest = splat(np.inf), splat(np.inf), splat(0)
    # Fetching ahead is spread over all the tiles, so that memory is never idle.
    pace = ((LANES if m <= _STRIP else BLOCK) + tiles - 1) // tiles
    for left in range(0, m, _STRIP):
        right = min(left + _STRIP, m)
        ahead = at + (at % BLOCK * (m - 1) if m <= _STRIP else left * BLOCK) + _AHEAD
        for c in range(0, len(biases), TILE):
            if left:
                s0, s1 = load(partial, c * LANES), load(partial, (c + 1) * LANES)
                s2, s3 = load(partial, (c + 2) * LANES), load(partial, (c + 3) * LANES)
                s4 = load(partial, (c + 4) * LANES)
            else:
                s0, s1, s2 = splat(biases[c]), splat(biases[c + 1]), splat(biases[c + 2])
                s3, s4 = splat(biases[c + 3]), splat(biases[c + 4])
            for v in range(left, right):
                x, u = load(blocks, at + v * BLOCK), c * m + v * TILE
                simd.prefetch(blocks, ahead)
                ahead += pace
                s0 = fma(x, spread(slopes, u), s0)
                s1 = fma(x, spread(slopes, u + 1), s1)
                s2 = fma(x, spread(slopes, u + 2), s2)
                s3 = fma(x, spread(slopes, u + 3), s3)
                s4 = fma(x, spread(slopes, u + 4), s4)
            if right < m:
                simd.store(partial, c * LANES, s0)
                simd.store(partial, (c + 1) * LANES, s1)
                simd.store(partial, (c + 2) * LANES, s2)
                simd.store(partial, (c + 3) * LANES, s3)
                simd.store(partial, (c + 4) * LANES, s4)
                continue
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
def exact_cost(rows: F32, i: int, centres: F64, cluster: int, weights: F64) -> float:
    cost = 0.0
    for v in range(len(weights)):
        cost += weights[v] * (rows[np.uint64(i), v] - centres[np.uint64(cluster), v]) ** 2
    return cost


@inline
def move(rows: F32, i: int, count: float, old: int, new: int, sums: F64, sizes: F64) -> None:
    """Take `count` of row i from cluster `old`, unless that is −1, to cluster `new`."""
    sizes[new] += count
    for v in range(sums.shape[1]):
        sums[np.uint64(new), v] += count * rows[np.uint64(i), v]
    if old >= 0:
        sizes[old] -= count
        for v in range(sums.shape[1]):
            sums[np.uint64(old), v] -= count * rows[np.uint64(i), v]


@inline
def _add_row(blocks: F32, i: int, left: int, right: int, count: float, cluster: int, sums: F64) -> None:
    """Add `count` of row i's columns `left` to `right` to a cluster's sums."""
    m, block, lane = sums.shape[1], np.uint64(i) // np.uint64(BLOCK), np.uint64(i) % np.uint64(BLOCK)
    at, rest = np.int64(block) * m * BLOCK + np.int64(lane), right - ((right - left) & (FEW - 1))
    for v in range(left, rest, FEW):
        add_across(sums, cluster * m + v, blocks, at + v * BLOCK, count)
    for v in range(rest, right):
        sums[np.uint64(cluster), np.uint64(v)] += count * blocks[block, np.uint64(v), lane]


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
    `labels` is −1 before the first pass. `sums` (k, m) and `sizes` (k) follow the rows that move; with
    `sums` of shape (k, 0), only the labels are found.
    Scores are float32; where rounding could have picked the winner, the plain definition decides in float64.
    """
    m = len(weights)
    slopes, biases, largest = _fold(centres, weights, reach)
    rounding = 2.0 * (2.0 + np.sqrt(m)) * _EPSILON
    picks = np.empty(LANES, np.float32)
    row, partial = np.empty((1, m), np.float32), np.empty((len(biases), LANES), np.float32)
    former = np.empty(LANES, np.int32)
    moved = 0
    for first in range(start, stop, LANES):
        block, lane0 = first // BLOCK, first % BLOCK
        at = block * m * BLOCK + lane0
        best, second, nearest = _two_best(blocks, at, slopes, biases, partial)
        margin = simd.subtract(second, best)
        unsure = simd.lanes_not_above(margin, splat(rounding * largest + 1e-35))
        if unsure:
            doubt = fma(_magnitude(blocks, at, weights, second), splat(rounding), splat(1e-35))
            unsure &= simd.lanes_not_above(margin, doubt)
        pending = (unsure | simd.lanes_unlike(labels, first, nearest)) & ((1 << min(LANES, stop - first)) - 1)
        simd.store(picks, 0, nearest)
        movers = 0
        while pending:
            lane = simd.lowest_bit(pending)
            pending &= pending - 1
            i, new = np.uint64(first + lane), int(picks[lane])
            if unsure >> lane & 1:
                for v in range(m):
                    row[0, v] = blocks[np.uint64(block), v, np.uint64(lane0 + lane)]
                lowest = np.inf
                for cluster in range(len(centres)):
                    cost = exact_cost(row, 0, centres, cluster, weights)
                    if cost < lowest * (1.0 - TIE):
                        new, lowest = cluster, cost
            if new != labels[i]:
                moved, movers = moved + 1, movers | 1 << lane
                former[lane], labels[i] = labels[i], new
                count = mass[i] if len(mass) else 1.0
                sizes[new] += count
                if former[lane] >= 0:
                    sizes[former[lane]] -= count
        for left in range(0, sums.shape[1] if movers else 0, _STRIP):
            pending, right = movers, min(left + _STRIP, m)
            while pending:
                lane = simd.lowest_bit(pending)
                pending &= pending - 1
                count = mass[first + lane] if len(mass) else 1.0
                _add_row(blocks, first + lane, left, right, count, labels[first + lane], sums)
                if former[lane] >= 0:
                    _add_row(blocks, first + lane, left, right, -count, former[lane], sums)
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
        size = sizes[cluster]
        for v in range(m):
            centres[cluster, v] = sums[cluster, v] / size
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


@kernel("f8[::1](f8[::1], f8[::1], f8[::1])")
def inverse_shares(votes: F64, dispersions: F64, floors: F64) -> F64:
    """votes / (dispersions + floors), scaled to sum to 1; equal if all are zero.

    On a small table, NumPy's four calls for this would be a fifth of a pass.
    """
    weights, total = np.empty(len(votes)), 0.0
    for v in range(len(votes)):
        weights[v] = votes[v] / (dispersions[v] + floors[v])
        total += weights[v]
    for v in range(len(votes)):
        weights[v] = weights[v] / total if total > 0 else 1 / len(votes)
    return weights
