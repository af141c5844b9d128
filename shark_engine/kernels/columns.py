"""Packing values into blocks, and each column's statistics."""

import numpy as np
from numpy.typing import NDArray

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, F32, F64, I64, Floats
from shark_engine.kernels.simd import LANES, LINE, inline, kernel
from shark_engine.kernels.transpose import SIDE, pack_square

#: Scaled values are held within this, so that their products fit in float32.
LARGEST = 1e15
#: A hash table of a column's values has 2 to this power of slots.
_SLOT_BITS = 12
_VALUES = [f"Array({kind}, 2, 'C', readonly=True)" for kind in ("f4", "f8")]
#: How many values before their use they are fetched.
_AHEAD = 4096
#: A long row is fetched this many values at a time.
_STRIP = 256


@inline
def _slot_of(key: np.uint32) -> np.int64:
    """Return a key's slot in a hash table, by Fibonacci hashing."""
    return (np.int64(key) * 0x9E3779B1 >> (32 - _SLOT_BITS)) & ((1 << _SLOT_BITS) - 1)


@inline
def _clipped(value: float) -> float:
    value = value if value < LARGEST else LARGEST
    return value if value > -LARGEST else -LARGEST


@kernel(*(f"void({values}, f8[::1], f8[::1], f4[:,:,::1], i8)" for values in _VALUES))
def pack(values: Floats, centres: F64, factors: F64, blocks: F32, column: int) -> None:
    """Write (values − centres) · factors, for `values` (n, c), from `column` on in zeroed `blocks`."""
    n, width = values.shape
    # A long row is fetched further along itself, and short ones some blocks ahead.
    ahead = 4 * LINE if width > _STRIP else (1 + 128 // width) * BLOCK * width
    for block in range((n + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        target = (block * blocks.shape[1] + column) * BLOCK
        if width < SIDE or first + BLOCK > n:
            for v in range(width):
                for lane in range(min(BLOCK, n - first)):
                    value = (values[np.uint64(first + lane), v] - centres[v]) * factors[v]
                    blocks[block, np.uint64(column + v), lane] = _clipped(value)
            continue
        for left in range(0, width, SIDE):
            v = min(left, width - SIDE)  # the last square overlaps the one before
            for lane in range(0, BLOCK, SIDE):
                source = (first + lane) * width + v
                for row in range(SIDE):
                    simd.prefetch(values, source + row * width + ahead)
                pack_square(values, source, centres, factors, v, LARGEST, blocks, target + v * BLOCK + lane)


@kernel(*(f"void(Array({kind}, 2, 'C', readonly=True), {kind}[::1], {kind}[::1])" for kind in ("f4", "f8")))
def widen(values: Floats, lows: Floats, highs: Floats) -> None:
    """Make `lows` and `highs` (c) take in the rows of `values` (n, c). NaN or ±∞ leaves NaN in `lows`."""
    n, width = values.shape
    for i in range(n):
        for left in range(0, width, _STRIP):
            count = min(_STRIP, width - left)
            for line in range(0, count, LINE):
                simd.prefetch(values, i * width + left + line + _AHEAD)
            for step in range(count):
                v = np.uint64(left + step)
                x = values[i, v]
                low = lows[v]
                high = highs[v]
                # x − x is NaN or 0. A test for NaN would become a masked store, which is slow on AMD.
                lows[v] = (x if x < low else low) - (x - x)
                highs[v] = x if x > high else high


@kernel("void(f4[:,:,::1], f8[::1], f8[:,::1])", reorder=True)
def moments(blocks: F32, mass: F64, out: F64) -> None:
    """Per column, add Σ x to out[0] and Σ x² to out[1], and put max |x| in out[2].

    `mass` has one entry per padded row, or none when every row counts once. Padding rows are zero.
    """
    width, lanes = blocks.shape[1:]
    counts = np.ones(BLOCK)
    for block in range(len(blocks)):
        if len(mass):
            for lane in range(BLOCK):
                counts[lane] = mass[block * BLOCK + lane]
        for v in range(width):
            simd.prefetch(blocks, (block * width + v) * BLOCK + _AHEAD)
            simd.prefetch(blocks, (block * width + v) * BLOCK + _AHEAD + BLOCK // 2)
            total = 0.0
            square = 0.0
            for lane in range(lanes):
                x = np.float64(blocks[block, v, lane])
                total += counts[lane] * x
                square += counts[lane] * x * x
            out[0, v] += total
            out[1, v] += square
            for lane in range(0, BLOCK, LANES):
                top = simd.largest_magnitude(simd.load(blocks, (block * width + v) * BLOCK + lane))
                out[2, v] = top if top > out[2, v] else out[2, v]


@kernel("void(u4[:,:,::1], i8[::1], b1[::1])")
def find_repeats(bits: NDArray[np.uint32], rows: I64, out: NDArray[np.bool_]) -> None:
    """Set out[v] if two of these few rows have the same value in column v."""
    slots = 1 << _SLOT_BITS
    keys = np.zeros(slots, np.uint32)
    # A slot is taken only if it is marked v + 1, so the table need not be cleared between columns.
    columns = np.zeros(slots, np.int32)
    for v in range(len(out)):
        for i in rows:
            key = bits[i // BLOCK, v, i % BLOCK]
            simd.prefetch(bits, (i // BLOCK * len(out) + v + 2) * BLOCK + i % BLOCK)
            slot = _slot_of(key)
            while columns[slot] == v + 1 and keys[slot] != key:
                slot = (slot + 1) & (slots - 1)
            if columns[slot] == v + 1:
                out[v] = True
                break
            keys[slot] = key
            columns[slot] = v + 1


@kernel("f8(u4[:,:,::1], i8, i8)")
def entropy(bits: NDArray[np.uint32], rows: int, column: int) -> float:
    """Return the entropy, in nats, of a column's distinct values; `bits` is the blocks seen as integers.

    Once the table of values is half full, each value that is not in it counts as occurring once.
    """
    slots = 1 << _SLOT_BITS
    keys = np.zeros(slots, np.uint32)
    counts = np.zeros(slots, np.int64)
    distinct = 0
    for i in range(rows):
        key = bits[i // BLOCK, column, i % BLOCK]
        slot = _slot_of(key)
        while counts[slot] and keys[slot] != key:
            slot = (slot + 1) & (slots - 1)
        if counts[slot]:
            counts[slot] += 1
        elif distinct < slots // 2:
            keys[slot] = key
            counts[slot] = 1
            distinct += 1
    count_logs = 0.0
    for count in counts:
        if count > 1:
            count_logs += count * np.log(count)
    return float(np.log(rows) - count_logs / rows)
