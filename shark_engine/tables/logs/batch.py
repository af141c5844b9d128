"""The pairs of some lines, and the keys that a line repeats."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from shark_engine.tables.logs.byte_ranges import as_arrow, with_nulls_between

#: So many values of one key in one line get a column each. A policy server's steps may be some hundreds.
MAX_REPEATS = 500
#: After a key, it names the column that lists the key's further values.
REST = "#rest"


class Batch(NamedTuple):
    """The pairs of some lines. Those with the same key are in the order of their rows."""

    rows: np.ndarray  # among these lines
    codes: np.ndarray  # of the keys
    keys: list[str]  # by code
    values: pa.Array  # each pair's value and then a null
    noted: np.ndarray = np.zeros(0, np.intp)  # the indices of the pairs that the caller will look at
    is_quoted: np.ndarray = np.zeros(0, bool)  # whether each of those was one text in double quotes


def with_repeats_numbered(batch: Batch) -> Batch:
    """Return the batch with a key of its own for each time that a line repeats one: LEN, LEN#2."""
    codes = batch.codes.astype(np.min_scalar_type(len(batch.keys)))  # NumPy sorts short integers by radix
    order = np.argsort(codes, kind="stable")
    ordered_codes = codes[order]
    ordered_rows = batch.rows[order]
    is_repeat = (ordered_rows[1:] == ordered_rows[:-1]) & (ordered_codes[1:] == ordered_codes[:-1])
    repeats = np.flatnonzero(is_repeat) + 1
    if not len(repeats):
        return batch
    run_starts = np.where(np.diff(repeats, prepend=-1) > 1, repeats, 0)
    numbers = np.minimum(repeats - np.maximum.accumulate(run_starts) + 2, MAX_REPEATS + 1)
    distinct, places = np.unique(numbers * len(batch.keys) + ordered_codes[repeats], return_inverse=True)
    keys = list(batch.keys)
    for both in distinct.tolist():
        number, code = divmod(both, len(batch.keys))
        keys.append(batch.keys[code] + (REST if number > MAX_REPEATS else f"#{number}"))
    codes = batch.codes.astype(np.intp)
    codes[order[repeats]] = len(batch.keys) + places
    numbered = batch._replace(codes=codes, keys=keys)
    surplus = order[repeats[numbers > MAX_REPEATS]]
    return _with_surplus_listed(numbered, surplus) if len(surplus) else numbered


def _with_surplus_listed(batch: Batch, surplus: np.ndarray) -> Batch:
    """Return the batch with one pair for those at `surplus` that share a row and a key. None is noted."""
    values = pl.Series(batch.values).gather_every(2)
    pairs = pl.DataFrame({"row": batch.rows, "code": batch.codes, "value": values}).with_row_index()
    listed = pl.format("[{}]", pl.col("value").str.join(", "))
    lists = pairs[surplus].group_by("row", "code").agg(pl.col("index").first(), value=listed)
    values.scatter(lists["index"], lists["value"])
    is_kept = np.ones(len(values), bool)
    is_kept[surplus] = False
    stays_noted = is_kept[batch.noted]
    is_kept[lists["index"].to_numpy()] = True
    return Batch(
        rows=batch.rows[is_kept],
        codes=batch.codes[is_kept],
        keys=batch.keys,
        values=with_nulls_between(as_arrow(values.filter(is_kept))),
        noted=(is_kept.cumsum() - 1)[batch.noted[stays_noted]],
        is_quoted=batch.is_quoted[stays_noted],
    )
