"""Hashes of texts that a series can store, and the numbering of distinct values."""

import numpy as np

from shark_engine.kernels.arrays import I32, I64
from shark_engine.kernels.simd import kernel
from shark_engine.kernels.strings import Bytes

#: The constants of FNV-1a, and of Fibonacci hashing. Stored series rely on them.
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel("void(u1[::1], i8[::1], i8, i8[::1])")
def hash_texts(text: Bytes, starts: I64, seed: int, out: I64) -> None:
    """Write the hash of each text. Unlike that of Polars, it is the same in every version."""
    for index in range(len(out)):
        state = np.uint64(seed)
        for place in range(starts[index], starts[index + 1]):
            state = (state ^ np.uint64(text[place])) * _FNV_PRIME
        out[index] = (state ^ (state >> np.uint64(32))) * _GOLDEN


@kernel("i8(i8[::1], i4[::1], i8[::1])")
def number_distinct(values: I64, codes: I32, firsts: I64) -> int:
    """Return how many values differ. Write each one's number, and the first place of each number."""
    bits = 1
    while (1 << bits) < 2 * len(values):
        bits += 1
    slots = np.full(1 << bits, -1, np.int32)
    count = 0
    for place in range(len(values)):
        slot = np.int64((np.uint64(values[place]) * _GOLDEN) >> np.uint64(64 - bits))
        while slots[slot] >= 0 and values[firsts[slots[slot]]] != values[place]:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = count
            firsts[count] = place
            count += 1
        codes[place] = slots[slot]
    return count
