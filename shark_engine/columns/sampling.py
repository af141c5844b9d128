"""The cells by which a long column is judged."""

import math

import polars as pl

from shark_engine.tables.typing.shortcuts import gather_every

#: A column's kind is judged on at most this many cells, so that its cost does not grow with the table.
_SAMPLE_SIZE = 1000
#: Fewer values than this may count up, or all differ, by chance.
MIN_EVIDENCE = 20


def even_sample(values: pl.Series) -> pl.Series:
    """Return evenly spaced cells of a column that is not empty."""
    return gather_every(values, math.ceil(len(values) / _SAMPLE_SIZE))
