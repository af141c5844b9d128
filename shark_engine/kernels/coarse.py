"""Rows and slopes as 16-bit integers, which x86 multiplies twice as fast as floats.

`assign` screens with them: a centre is ruled out only when no rounding could make it the nearest.
Integers travel in float32 arrays and vectors, as bits.
"""

import numpy as np

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32
from shark_engine.kernels.simd import inline, kernel
from shark_engine.kernels.tile import TILE

_INT16_MAX = 32767
#: How many values before their use they are fetched.
_AHEAD = 4096


@inline
def _levels(m: int) -> float:
    """Return the integer for a column's largest magnitude. Rows and slopes share a sum's 31 bits evenly."""
    return float(min(_INT16_MAX, int(np.sqrt(2.0**31 / m))))


@kernel("void(f4[:,:,::1], f8[::1], i4[:,:,::1])")
def quantise(blocks: F32, reach: F64, out: I32) -> None:
    """Round the columns to integers, and pack them in pairs into `out` (blocks, ⌈m / 2⌉, BLOCK)."""
    m = len(reach)
    levels = _levels(m)
    for block in range(len(blocks)):
        for pair in range(out.shape[1]):
            even = np.uint64(2 * pair)
            odd = np.uint64(min(2 * pair + 1, m - 1))  # a last column without a partner meets a slope of 0
            even_factor = levels / reach[even] if reach[even] else 0.0
            odd_factor = levels / reach[odd] if reach[odd] else 0.0
            for line in range(0, 2 * BLOCK, simd.LINE):
                simd.prefetch(blocks, (block * m + 2 * pair) * BLOCK + line + _AHEAD)
            for lane in range(blocks.shape[2]):
                low = np.int32(np.rint(blocks[block, even, lane] * even_factor))
                high = np.int32(np.rint(blocks[block, odd, lane] * odd_factor))
                out[block, pair, lane] = low & 0xFFFF | high << 16


@inline
def integer_scores(centres: F64, weights: F64, reach: F64, slopes: F32, biases: F32) -> float:
    """Fill `slopes` (tiles, pairs, TILE) and `biases`; return how far rounding may set two scores apart."""
    k, m = centres.shape
    levels = _levels(m)
    per_level = -2.0 / levels
    widest = 0.0
    steepest = np.empty(m)
    steepest[:] = 0
    for cluster in range(k):
        width = 0.0
        for v in range(m):
            slope = abs(per_level * reach[v] * weights[v] * centres[cluster, v])
            width += slope
            steepest[v] = slope if slope > steepest[v] else steepest[v]
        widest = max(widest, width)
    # The unit is the smallest at which a score fits in 32 bits and a slope in 16.
    unit = max(widest * levels / (2.0**31 - m * levels), 1e-300)
    for v in range(m):
        unit = max(unit, steepest[v] / _INT16_MAX)
    per_unit = 1 / unit

    halves = slopes.view(np.int16)
    largest_bias = 0.0
    for cluster in range(k):
        tile = np.uint64(cluster // TILE)
        place = 2 * (cluster % TILE)
        bias = 0.0
        for v in range(m):
            weighted = weights[v] * centres[cluster, v]
            slope = per_level * reach[v] * weighted * per_unit
            halves[tile, np.uint64(v >> 1), np.uint64(place + (v & 1))] = np.int32(np.rint(slope))
            bias += weighted * centres[cluster, v]
        bias = min(bias * per_unit, 1e38)
        biases[cluster] = bias
        largest_bias = max(largest_bias, bias)
    # A level and a slope are each off by half a unit at most. Float32 then rounds a few times, and a few
    # more for each strip of 256 columns.
    roundings = 16 + m / 16
    return float(1.001 * (widest * per_unit + m * levels) + (2.0**31 + largest_bias) * roundings * 2.0**-24)
