"""Columns that most rows lack. Their gaps are slices of one run of nulls, and so take no memory."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

BYTES_PER_CELL = 16  # what Polars spends on a text cell, even a null one
LARGE_CELLS = 2**22  # in a smaller table, gaps are not worth sharing
ROWS_PER_RUN = 200  # with shorter gaps than this, their slices would cost as much as their cells
_NULLS = 2**16  # the length of the run that all gaps are slices of
_RARE = 16  # a column has shared gaps only if fewer than one row in so many has a cell


def spread(values: pl.Series, rows: NDArray[np.int64], height: int, *, share: bool) -> pl.Series:
    """Return a column with `values` at the ascending `rows`. Shared gaps make a column of many chunks."""
    if len(rows) == height:
        return values
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
    if not share or len(starts) * ROWS_PER_RUN > height:
        places = np.full(height, len(rows), np.uint32)
        places[rows] = np.arange(len(rows))
        return values.extend_constant(None, 1).gather(places)
    column = values.clear()
    for start, end in pairwise([*starts, len(rows)]):
        _extend_with_gap(column, int(rows[start]))
        column.append(values.slice(start, end - start))
    _extend_with_gap(column, height)
    return column


def _extend_with_gap(column: pl.Series, length: int) -> None:
    nulls = _nulls(column.dtype)
    while len(column) < length:
        column.append(nulls.slice(0, length - len(column)))


def shares_gaps(column: pl.Series) -> bool:
    """Return whether the column is as `spread` leaves one, so that rechunking it would fill its gaps."""
    return column.n_chunks() > 1 and column.count() * _RARE < len(column)


def on_present(column: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return `change(column)` without filling shared gaps. It must leave a null as it is."""
    if not shares_gaps(column) or not column.count():
        return change(column)
    rows = np.flatnonzero(column.is_not_null().to_numpy())
    return spread(change(column.drop_nulls().rechunk()), rows, len(column), share=True)


def shared_gaps(frame: pl.DataFrame) -> int:
    """Return how many cells take no memory."""
    return sum(column.null_count() for column in frame if shares_gaps(column))


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """Return each column in one chunk, but for those whose gaps are worth sharing."""
    if shared_gaps(frame) <= LARGE_CELLS:
        return frame.rechunk()
    return pl.DataFrame([column if shares_gaps(column) else column.rechunk() for column in frame])


@lru_cache(maxsize=8)
def _nulls(dtype: pl.DataType) -> pl.Series:
    return pl.Series(dtype=dtype).clear(_NULLS).rechunk()
