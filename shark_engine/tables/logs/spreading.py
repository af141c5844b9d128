"""Pairs, spread into a column for each key."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables import gaps
from shark_engine.tables.headers import check_width
from shark_engine.tables.logs.batch import Batch, with_repeats_numbered

#: With more cells than this for each pair, lines are mostly gaps, and only their pairs are laid out.
_MAX_CELLS_PER_PAIR = 16


class _Cells(NamedTuple):
    """What some lines have under one key."""

    rows: np.ndarray  # in the whole log, ascending
    values: pa.Array


def spread(
    bounds: Sequence[int], batch_of: Callable[[int, int], Batch], limits: Limits
) -> tuple[dict[str, pl.Series], pl.DataFrame]:
    """Return the columns in the order in which their keys come, and a frame of the noted pairs.

    That frame has their `row`, `key`, `value` and `is_quoted`.
    `batch_of` gives the pairs of the lines between two of the `bounds`.
    """
    total = bounds[-1]
    seen: set[str] = set()
    pair_counts: list[int] = []
    line_counts: list[int] = []

    def read_batch(start: int, stop: int) -> tuple[dict[str, _Cells], pa.Table]:
        batch = with_repeats_numbered(batch_of(start, stop))
        used = np.flatnonzero(np.bincount(batch.codes))
        seen.update([batch.keys[code] for code in used])
        check_width(len(seen), limits)
        pair_counts.append(len(batch.rows))
        line_counts.append(stop - start)
        check_gaps(total, len(seen), sum(pair_counts) * total // sum(line_counts), limits)
        is_sparse = len(used) * (stop - start) > _MAX_CELLS_PER_PAIR * len(batch.rows)
        cells = _grouped(batch, start) if is_sparse else _pivot(batch, used, start, stop)
        return cells, _noted(batch, start)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        batches, noted = zip(*pool.map(read_batch, bounds[:-1], bounds[1:]), strict=True)
        parts: dict[str, list[_Cells]] = {}
        for batch in batches:
            for key, cells in batch.items():
                parts.setdefault(key, []).append(cells)
            batch.clear()
        keys = list(parts)
        share = gaps.worth_sharing(total, len(keys))

        def join(key: str) -> pl.Series:
            rows, values = zip(*parts.pop(key), strict=True)
            column = pl.Series(key, pa.concat_arrays(values))
            if len(column) == total:
                return column
            return gaps.spread(column, np.concatenate(rows), total, share=share)

        # Short columns are joined sooner than a thread is woken.
        joined = pool.map(join, keys) if len(batches) > 1 and not share else map(join, keys)
        columns = dict(zip(keys, joined, strict=True))
    return columns, pl.DataFrame(pa.concat_tables(noted)).cast({"row": pl.UInt32})


def check_gaps(rows: int, keys: int, cells: int, limits: Limits) -> None:
    """Refuse a table with so few filled `cells` that its gaps alone would pass the limit."""
    if (rows * keys - cells) * gaps.BYTES_PER_CELL > limits.max_file_bytes:
        raise in_logs.log_too_sparse(lines=rows, fields=keys, limit=limits.max_file_bytes)


def _noted(batch: Batch, start: int) -> pa.Table:
    return pa.table(
        {
            "row": batch.rows[batch.noted] + start,
            "key": pa.array(batch.keys, pa.large_string()).take(batch.codes[batch.noted]),
            "value": batch.values.take(2 * batch.noted),
            "is_quoted": batch.is_quoted,
        }
    )


def _pivot(batch: Batch, used: np.ndarray, start: int, stop: int) -> dict[str, _Cells]:
    """Return a cell in every line for each of the `used` codes, in the order in which they first come."""
    if not len(used):
        return {}
    height = stop - start
    first_cells = np.zeros(len(batch.keys), np.intp)
    first_cells[used] = np.arange(len(used)) * height
    indices = np.full(len(used) * height, len(batch.values) - 1)
    indices[first_cells[batch.codes] + batch.rows] = np.arange(0, len(batch.values), 2)
    cells = batch.values.take(indices)
    in_order = used[indices.reshape(-1, height).min(axis=1).argsort()]
    rows = np.arange(start, stop)
    return {batch.keys[code]: _Cells(rows, cells.slice(first_cells[code], height)) for code in in_order}


def _grouped(batch: Batch, start: int) -> dict[str, _Cells]:
    """Return only the cells that each key has, in the order in which the keys first come."""
    order = np.argsort(batch.codes, kind="stable")
    codes, firsts, counts = np.unique(batch.codes[order], return_index=True, return_counts=True)
    rows = batch.rows[order].astype(np.int64) + start
    values = batch.values.take(2 * order)
    cells = {}
    for index in np.argsort(order[firsts]):
        span = slice(firsts[index], firsts[index] + counts[index])
        cells[batch.keys[codes[index]]] = _Cells(rows[span], values[span])
    return cells
