"""The layout of a matrix: float32 blocks of shape (blocks, columns, BLOCK), padded with rows of zeros."""

import math
from functools import lru_cache

import numpy as np

from shark_engine.kernels import columns
from shark_engine.kernels.arrays import BLOCK, F32, I64, Floats

#: Enough rows to judge the shape of a column by.
_PROBE_ROWS = 2048
_CACHE_LINE_BYTES = 64
_VALUE_BYTES = 4


def empty_blocks(rows: int, width: int, *, zeroed: bool = True) -> F32:
    """Return blocks that start on a cache line."""
    shape = (math.ceil(rows / BLOCK), width, BLOCK)
    size = math.prod(shape)
    allocate = np.zeros if zeroed else np.empty
    buffer = allocate(size + _CACHE_LINE_BYTES // _VALUE_BYTES, np.float32)
    bytes_to_line = -buffer.ctypes.data % _CACHE_LINE_BYTES
    start = bytes_to_line // _VALUE_BYTES
    return buffer[start : start + size].reshape(shape)


def to_blocks(values: Floats) -> F32:
    rows, width = values.shape
    blocks = empty_blocks(rows, width)
    columns.pack(np.ascontiguousarray(values), np.zeros(width), np.ones(width), blocks, 0)
    return blocks


def to_rows(blocks: F32, rows: int) -> F32:
    """Return the first `rows` rows as a row-major array."""
    padded = blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])
    return np.ascontiguousarray(padded[:rows])


def take_rows(blocks: F32, rows: I64) -> F32:
    """Return the rows at these indices as a row-major array."""
    return blocks[rows // BLOCK, :, rows % BLOCK]


@lru_cache(maxsize=16)
def probe_rows(rows: int, most: int = _PROBE_ROWS) -> I64:
    """Return a fixed random choice of row indices, in order. The array is shared, so do not write to it."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
