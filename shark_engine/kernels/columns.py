"""Packing values into blocks, and each column's statistics."""

import numpy as np
from numpy.typing import NDArray

from shark_engine.arrays import BLOCK, F32, F64, Floats
from shark_engine.kernels.simd import kernel

#: Scaled values are held within this, so that their products fit in float32.
LARGEST = 1e15
_SLOT_BITS = 12


@kernel(
    *(
        f"void(Array({kind}, 2, 'C', readonly=True), f8[::1], f8[::1], f4[:,:,::1], i8)"
        for kind in ("f4", "f8")
    )
)
def pack(values: Floats, centres: F64, factors: F64, blocks: F32, column: int) -> None:
    """Write (values − centres) · factors, for `values` of shape (n, c), from `column` on in `blocks`."""
    n, width = values.shape
    for block in range((n + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        for v in range(width):
            centre, factor, target = centres[v], factors[v], np.uint64(column + v)
            for lane in range(min(BLOCK, n - first)):
                scaled = (values[np.uint64(first + lane), v] - centre) * factor
                scaled = scaled if scaled < LARGEST else LARGEST
                blocks[block, target, lane] = scaled if scaled > -LARGEST else -LARGEST


@kernel("void(f4[:,:,::1], f8[::1], f8[:,:,::1])")
def moments(blocks: F32, mass: F64, out: F64) -> None:
    """Per column and lane, add Σ x to out[0] and Σ x² to out[1], and keep max |x| in out[2].

    `mass` has one entry per padded row, or none when every row counts once. Padding rows are zero.
    """
    counts = np.ones(BLOCK)
    for block in range(len(blocks)):
        if len(mass):
            for lane in range(BLOCK):
                counts[lane] = mass[block * BLOCK + lane]
        for v in range(blocks.shape[1]):
            for lane in range(blocks.shape[2]):
                x = np.float64(blocks[block, v, lane])
                out[0, v, lane] += counts[lane] * x
                out[1, v, lane] += counts[lane] * x * x
                out[2, v, lane] = abs(x) if abs(x) > out[2, v, lane] else out[2, v, lane]


@kernel("f8(u4[:,:,::1], i8, i8)")
def entropy(bits: NDArray[np.uint32], rows: int, column: int) -> float:
    """The entropy, in nats, of a column's distinct values; `bits` is the blocks seen as integers.

    Once the table of values is half full, each value that is not in it counts as occurring once.
    """
    slots = 1 << _SLOT_BITS
    keys = np.zeros(slots, np.uint32)
    counts = np.zeros(slots, np.int64)
    distinct = 0
    for i in range(rows):
        key = bits[i // BLOCK, column, i % BLOCK]
        slot = (np.int64(key) * 0x9E3779B1 >> (32 - _SLOT_BITS)) & (slots - 1)
        while counts[slot] and keys[slot] != key:
            slot = (slot + 1) & (slots - 1)
        if counts[slot]:
            counts[slot] += 1
        elif distinct < slots // 2:
            keys[slot], counts[slot] = key, 1
            distinct += 1
    crowding = 0.0
    for count in counts:
        if count > 1:
            crowding += count * np.log(count)
    return float(np.log(rows) - crowding / rows)
