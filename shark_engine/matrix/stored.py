"""A matrix on disk: its blocks as they lie in memory, and the rest beside them.

The blocks are a raw file so that they can be mapped. safetensors would copy them into each process that
loads them, and would not start them on a cache line.
"""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

import numpy as np

from shark_engine.matrix.matrix import Matrix

_SMALL_FIELDS = [field.name for field in fields(Matrix) if field.name not in ("blocks", "rows")]


def save_matrix(matrix: Matrix, folder: Path, name: str) -> None:
    (folder / f"{name}.blocks").write_bytes(matrix.blocks.data)
    small = {field: getattr(matrix, field) for field in _SMALL_FIELDS}
    np.savez(folder / f"{name}.npz", rows=matrix.rows, shape=matrix.blocks.shape, **small)


def load_matrix(fetch: Callable[[str], Path], name: str) -> Matrix:
    """Return the matrix that was saved under this name. `fetch` gives the path of a file by its name."""
    with np.load(fetch(f"{name}.npz")) as stored:
        rows = int(stored["rows"])
        shape = tuple(stored["shape"])
        small = {field: stored[field] for field in _SMALL_FIELDS}
    # Mapped copy-on-write, which Numba takes for an ordinary array. Nothing writes to it.
    blocks = np.memmap(fetch(f"{name}.blocks"), np.float32, "c", shape=shape)
    return Matrix(np.asarray(blocks), rows, **small)
