"""Writes encoded points into the matrix. It is apart from `encoder.py`, which must not load the kernels."""

import math

import numpy as np

from shark_engine.kernels.arrays import BLOCK, F32, F64
from shark_engine.kernels.columns import pack


def write_points(points: F32 | F64, blocks: F32, first: int, factor: float = 1.0) -> None:
    """Write `points`, (rows, width), times `factor` into `blocks`, from column `first` on."""
    rows, width = points.shape
    pack(points, np.zeros(width), np.full(width, factor), blocks[: math.ceil(rows / BLOCK)], first)
