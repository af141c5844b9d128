"""Columns that most rows lack. Their gaps are slices of one run of nulls, and so take no memory.

A table may have 20,000 columns, and Polars plans a query for most methods of a series. Indexing, `slice`,
`append`, `filter` and `scatter` need none, and are some twenty times as quick on a short column.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

BYTES_PER_CELL = 16  # what Polars spends on a text cell, even a null one
LARGE_CELLS = 2**22  # in a smaller table, gaps are not worth sharing
ROWS_PER_RUN = 200  # with shorter gaps than this, their slices would cost as much as their cells
_FEW_COLUMNS = 200  # the gaps of no more columns than these cost little for each row
_NULLS = 2**16  # the length of the run that all gaps are slices of
_RARE = 16  # a column is rare if fewer than one row in so many has a cell


def worth_sharing(height: int, width: int) -> bool:
    """Return whether a table is so large and so wide that its gaps could cost far more than its cells."""
    return width > _FEW_COLUMNS and height * width > LARGE_CELLS


def spread(values: pl.Series, rows: NDArray[np.int64], height: int, *, share: bool) -> pl.Series:
    """Return a column with `values` at the ascending `rows`. Shared gaps make a column of many chunks."""
    if len(rows) == height:
        return values
    starts = _run_starts(rows) if share else []
    if not share or len(starts) * ROWS_PER_RUN > height:
        places = np.full(height, len(rows), np.uint32)
        places[rows] = np.arange(len(rows))
        with_null = values.clone().append(_nulls(values.dtype).slice(0, 1))
        return with_null.rechunk()[pl.Series(places)]
    column = values.clear()
    for start, end in pairwise([*starts, len(rows)]):
        _extend_with_gap(column, int(rows[start]))
        column.append(values.slice(start, end - start))
    _extend_with_gap(column, height)
    return column


def _run_starts(rows: NDArray[np.int64]) -> list[int]:
    """Return the indices at which a run of consecutive rows begins."""
    if not len(rows):
        return []
    later = (rows[1:] - rows[:-1] != 1).nonzero()[0] + 1
    return [0, *later.tolist()]


def interleaved(
    frames: Sequence[pl.DataFrame], places: Sequence[NDArray[np.int64]], height: int
) -> list[pl.Series]:
    """Return the frames' columns, matched by name, with the rows of each frame at its ascending `places`.

    A column gets a type that holds all its parts. The work follows the columns that each frame has, not all.
    """
    parts: dict[str, list[pl.Series]] = {}
    rows_of_parts: dict[str, list[NDArray[np.int64]]] = {}
    for frame, rows in zip(frames, places, strict=True):
        for column in frame.get_columns():
            parts.setdefault(column.name, []).append(column)
            rows_of_parts.setdefault(column.name, []).append(rows)
    share = worth_sharing(height, len(parts))
    columns = []
    for name, (values, *others) in parts.items():
        rows = rows_of_parts[name][0]
        if others:
            values = _end_to_end([values, *others])
            rows = np.concatenate(rows_of_parts[name])
            if (rows[1:] < rows[:-1]).any():
                order = np.argsort(rows, kind="stable")
                values = values.rechunk()[order]
                rows = rows[order]
        columns.append(spread(values, rows, height, share=share))
    return columns


def _end_to_end(parts: list[pl.Series]) -> pl.Series:
    if all(part.dtype == parts[0].dtype for part in parts):
        return pl.concat(parts)
    return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()


def _extend_with_gap(column: pl.Series, length: int) -> None:
    nulls = _nulls(column.dtype)
    while len(column) < length:
        column.append(nulls.slice(0, length - len(column)))


def is_rare(column: pl.Series) -> bool:
    return column.count() * _RARE < len(column)


def shares_gaps(column: pl.Series) -> bool:
    """Return whether the column is as `spread` leaves one, so that rechunking it would fill its gaps."""
    return column.n_chunks() > 1 and is_rare(column)


def on_present(column: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return `change(column)` without filling shared gaps. It must leave a null as it is."""
    if not shares_gaps(column) or not column.count():
        return change(column)
    cells, rows = present_cells(column)
    return spread(change(cells), rows, len(column), share=True)


def on_each(columns: Sequence[pl.Series], change: Callable[[pl.Series], pl.Series]) -> list[pl.Series]:
    """Return `on_present` of each of these columns of one type. `change` must take each cell by itself."""
    if len(columns) <= _FEW_COLUMNS:
        return [on_present(column, change).alias(column.name) for column in columns]
    parts = [present_cells(column) if shares_gaps(column) else (column, None) for column in columns]
    all_changed = change(pl.concat([cells for cells, _ in parts], rechunk=True)).rechunk()
    changed = []
    start = 0
    for column, (cells, rows) in zip(columns, parts, strict=True):
        own = all_changed.slice(start, len(cells)).alias(column.name)
        changed.append(own if rows is None else spread(own, rows, len(column), share=True))
        start += len(cells)
    return changed


def overwritten(column: pl.Series, rows: pl.Series, values: pl.Series) -> pl.Series:
    """Return the column with `values` in place of its cells at `rows`, without filling shared gaps."""
    if not shares_gaps(column):
        return column.clone().scatter(rows, values)
    cells, present = present_cells(column)
    cells.scatter(pl.Series(np.searchsorted(present, rows.to_numpy()).astype(np.uint32)), values)
    return spread(cells, present, len(column), share=True)


def filtered(columns: Sequence[pl.Series], is_kept: pl.Series) -> list[pl.Series]:
    """Return the columns' kept rows, without filling shared gaps."""
    if is_kept.all():
        return list(columns)
    keeps = is_kept.to_numpy()
    new_rows = keeps.cumsum() - 1
    height = int(keeps.sum())

    def kept_rows(column: pl.Series) -> pl.Series:
        if not shares_gaps(column):
            return column.filter(is_kept)
        cells, rows = present_cells(column)
        return spread(cells.filter(pl.Series(keeps[rows])), new_rows[rows[keeps[rows]]], height, share=True)

    return list(map(kept_rows, columns))


def present_cells(column: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """Return the cells that are not null, and their rows. Shared gaps are not looked into."""
    cells = column.clear()
    rows = [np.zeros(0, np.int64)]
    start = 0
    for chunk in column.get_chunks():
        if not chunk.has_nulls():
            cells.append(chunk)
            rows.append(np.arange(start, start + len(chunk)))
        elif chunk.count():
            is_present = chunk.is_not_null()
            cells.append(chunk.filter(is_present))
            rows.append(start + np.flatnonzero(is_present.to_numpy()))
        start += len(chunk)
    return cells.rechunk(), np.concatenate(rows)


def first_filled_row(column: pl.Series) -> int:
    """Return the first row that is not null, or 0 if all are."""
    start = 0
    for chunk in column.get_chunks():
        if chunk.count():
            return start + (chunk.is_not_null().arg_max() or 0) if chunk.has_nulls() else start
        start += len(chunk)
    return 0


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
