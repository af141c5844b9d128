"""The assignment of `assign`, screened in 16-bit integers, which x86 multiplies twice as fast as floats.

A centre is ruled out only when no rounding could make it the nearest. Those that remain are compared in
float64, so the labels are the same. Integers travel in float32 arrays and vectors, as bits.
"""

import numpy as np

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels.assign import TIE, TILE, exact_cost, move_row
from shark_engine.kernels.simd import LANES, add_pair_products, inline, kernel, load, splat, spread

_INT16_MAX = 32767
#: Screening is given up when more than this share of the comparisons is left to float64.
_MOST_EXACT = 1 / 16


@inline
def _levels(m: int) -> float:
    """Return the integer for a column's largest magnitude. Rows and slopes share a sum's 31 bits evenly."""
    return float(min(_INT16_MAX, int(np.sqrt(2.0**31 / m))))


@kernel("void(f4[:,:,::1], f8[::1], i4[:,:,::1])")
def quantise(blocks: F32, reach: F64, out: I32) -> None:
    """Round the columns to integers, and pack them in pairs into `out` (blocks, ⌈m / 2⌉, BLOCK)."""
    for block in range(len(blocks)):
        for v in range(len(reach)):
            factor = _levels(len(reach)) / reach[v] if reach[v] else 0.0
            shift = 16 * (v & 1)  # an odd column takes the upper half
            for lane in range(blocks.shape[2]):
                level = np.int32(np.rint(blocks[block, v, lane] * factor))
                out[block, v >> 1, lane] |= (level & 0xFFFF) << shift


@inline
def _integer_scores(centres: F64, weights: F64, reach: F64, levels: float) -> tuple[F32, F32, float]:
    """Return the scores' slopes and biases in one unit, and how far rounding may set two scores apart."""
    k, m = centres.shape
    factors = np.empty(m)
    for v in range(m):
        factors[v] = -2.0 * weights[v] * reach[v] / levels
    widest = 0.0
    steepest = np.zeros(m)
    for cluster in range(k):
        width = 0.0
        for v in range(m):
            slope = abs(factors[v] * centres[cluster, v])
            width += slope
            steepest[v] = slope if slope > steepest[v] else steepest[v]
        widest = max(widest, width)
    # The unit is the smallest at which a score fits in 32 bits and a slope in 16.
    per_unit = 1 / max(widest * levels / (2.0**31 - m * levels), steepest.max() / _INT16_MAX, 1e-300)

    padded = (k + TILE - 1) // TILE * TILE
    slopes = np.zeros((padded, m + m % 2), np.int16)
    biases = np.zeros(padded, np.float32)
    for cluster in range(k):
        bias = 0.0
        for v in range(m):
            slopes[cluster, v] = np.int32(np.rint(factors[v] * centres[cluster, v] * per_unit))
            bias += weights[v] * centres[cluster, v] ** 2
        biases[cluster] = min(bias * per_unit, 1e38)
    # A level and a slope are each off by half a unit at most, and float32 then rounds the sum.
    doubt = 1.001 * (widest * per_unit + m * levels) + (2.0**31 + biases.max()) * 2.0**-20
    pairs = slopes.view(np.float32)
    tiles = np.empty((padded // TILE, (m + 1) // 2 * TILE), np.float32)
    for cluster in range(padded):  # in the order in which they are read
        for v in range(pairs.shape[1]):
            tiles[cluster // TILE, v * TILE + cluster % TILE] = pairs[cluster, v]
    return tiles, biases, doubt


@inline
def _products(pairs: F32, offset: int, slopes: F32, out: F32) -> None:
    """Write Σ level · slope to `out`, for each centre and the LANES rows at `offset`."""
    for tile in range(len(slopes)):
        sum0 = splat(0)
        sum1 = splat(0)
        sum2 = splat(0)
        sum3 = splat(0)
        sum4 = splat(0)
        centre = tile * TILE
        for v in range(slopes.shape[1] // TILE):
            x = load(pairs, offset + v * BLOCK)
            slope_offset = tile * slopes.shape[1] + v * TILE
            sum0 = add_pair_products(x, spread(slopes, slope_offset), sum0)
            sum1 = add_pair_products(x, spread(slopes, slope_offset + 1), sum1)
            sum2 = add_pair_products(x, spread(slopes, slope_offset + 2), sum2)
            sum3 = add_pair_products(x, spread(slopes, slope_offset + 3), sum3)
            sum4 = add_pair_products(x, spread(slopes, slope_offset + 4), sum4)
        simd.store(out, centre * LANES, sum0)
        simd.store(out, (centre + 1) * LANES, sum1)
        simd.store(out, (centre + 2) * LANES, sum2)
        simd.store(out, (centre + 3) * LANES, sum3)
        simd.store(out, (centre + 4) * LANES, sum4)


@kernel(
    "UniTuple(i8, 2)(f4[:,:,::1], f4[:,::1], f8[::1], f8[::1],"
    " f8[:,::1], f8[::1], i4[::1], f8[:,::1], f8[::1])",
    reorder=True,
)
def assign_coarsely(
    pairs: F32,
    rows: F32,
    mass: F64,
    reach: F64,
    centres: F64,
    weights: F64,
    labels: I32,
    sums: F64,
    sizes: F64,
) -> tuple[int, int]:
    """Do what `assign` does, and return how many rows moved and how many were done.

    `pairs` is the output of `quantise`, and `rows` (n, m) holds the same rows as floats. The pass stops
    early where 16 bits tell too little, as when outliers stretch the columns.
    """
    n = len(rows)
    k = len(centres)
    slopes, biases, doubt = _integer_scores(centres, weights, reach, _levels(len(reach)))
    scores = np.empty((len(biases), LANES), np.float32)
    nearest_by_lane = np.empty(LANES, np.float32)
    limits = np.empty(LANES, np.float32)
    moved = 0
    compared = 0
    for first in range(0, n, LANES):
        if compared > _MOST_EXACT * k * (first + 8 * LANES):
            return moved, first
        offset = first // BLOCK * pairs.shape[1] * BLOCK + first % BLOCK
        _products(pairs, offset, slopes, scores)
        best = splat(np.inf)
        second = splat(np.inf)
        nearest = splat(0)
        index = splat(0)
        for centre in range(k):
            score = simd.add(simd.from_integers(load(scores, centre * LANES)), splat(biases[centre]))
            simd.store(scores, centre * LANES, score)
            second = simd.minimum(second, simd.maximum(score, best))
            nearest = simd.where_less(score, best, index, nearest)
            best = simd.minimum(best, score)
            index = simd.add(index, splat(1))

        # `unsure`, `changed` and `pending` have a bit for each lane.
        limit = simd.add(best, splat(doubt))
        unsure = simd.lanes_not_above(second, limit)
        changed = simd.lanes_unlike(labels, first, nearest)
        real_rows = (1 << min(LANES, n - first)) - 1
        pending = (unsure | changed) & real_rows
        simd.store(nearest_by_lane, 0, nearest)
        simd.store(limits, 0, limit)
        while pending:
            lane = simd.lowest_bit(pending)
            pending &= pending - 1
            i = first + lane
            new_label = int(nearest_by_lane[lane])
            if unsure >> lane & 1:
                lowest = np.inf
                for centre in range(k):
                    if scores[centre, lane] <= limits[lane]:
                        compared += 1
                        cost = exact_cost(rows, i, centres, centre, weights)
                        if cost < lowest * (1.0 - TIE):
                            new_label = centre
                            lowest = cost
            if new_label != labels[i]:
                moved += 1
                count = mass[i] if len(mass) else 1.0
                move_row(rows, i, count, labels[i], new_label, sums, sizes)
                labels[i] = new_label
    return moved, n
