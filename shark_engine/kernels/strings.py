"""A column of text as kernels read it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shark_engine.columns.conversion import LONGEST_TEXT
from shark_engine.kernels.arrays import I64

Bytes = NDArray[np.uint8]


def utf8(column: pl.Series) -> tuple[Bytes, I64]:
    """Return the cells' bytes end to end, and where each cell starts (n + 1).

    A long cell is cut, and a missing one is empty.
    """
    cells = column.alias("").fill_null("").str.head(LONGEST_TEXT)
    starts = np.zeros(len(cells) + 1, np.int64)
    np.cumsum(cells.str.len_bytes().to_numpy(), out=starts[1:])
    joined = cells.str.join("").cast(pl.Binary).item()
    return np.frombuffer(bytearray(joined), np.uint8), starts
