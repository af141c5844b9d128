"""Typing a table of records by the cells that are present, so that its gaps still take no memory."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.tables.gaps import LARGE_CELLS, spread
from shark_engine.tables.table import Meaning, Table
from shark_engine.tables.typing.columns import type_columns

_RARE = 16  # a column that fewer than one row in so many has is typed without its gaps
_MANY = 200  # such columns; fewer cost less than setting them apart
_FEWEST_ROWS = 100


def type_present(table: Table, keep_text: Collection[str]) -> Table:
    """As `type_columns`."""
    frame = table.frame
    if not table.records or frame.height * frame.width <= LARGE_CELLS:
        return type_columns(table, keep_text)
    columns = frame.get_columns()
    rare = [column for column in columns[1:] if (len(column) - column.null_count()) * _RARE < frame.height]
    if len(rare) < _MANY:
        return type_columns(table, keep_text)
    done, meanings = _typed_apart(rare, table, keep_text)
    common = pl.DataFrame([column for column in columns if column.name not in done])
    typed = type_columns(replace(table, frame=common), keep_text)
    done |= {column.name: column for column in typed.frame}
    ordered = [done.pop(name) for name in frame.columns if name in done]
    return replace(typed, frame=pl.DataFrame([*ordered, *done.values()]), meanings=typed.meanings | meanings)


def first_records(table: Table) -> Table:
    """Few bytes of records can make very many cells. A preview then has fewer rows, and only their keys."""
    height, width = table.frame.shape
    if not table.records or height * width <= 2 * LARGE_CELLS:
        return table
    heads = (column.head(max(_FEWEST_ROWS, LARGE_CELLS // width)) for column in table.frame)
    frame = pl.DataFrame([column.rechunk() for column in heads if column.count()])
    if frame.is_empty():
        return table
    derived = [name for name in table.derived if name in frame]
    rows = max(height, table.estimated_rows)
    return replace(table, frame=frame, sampled=True, estimated_rows=rows, derived=derived)


def _typed_apart(
    rare: list[pl.Series], table: Table, keep_text: Collection[str]
) -> tuple[dict[str, pl.Series], dict[str, Meaning]]:
    """Leaves out a column that draws a warning, which has to name a row of the whole table."""
    rows = {column.name: np.flatnonzero(column.is_not_null().to_numpy()) for column in rare}
    # At least two gaps stay, since a full column may be typed otherwise.
    heights = [2 ** (len(rows[column.name]) + 1).bit_length() for column in rare]
    done = {}
    meanings = {}
    for height in set(heights):
        packed = [
            column.drop_nulls().rechunk().extend_constant(None, height - len(rows[column.name]))
            for column, own in zip(rare, heights, strict=True)
            if own == height
        ]
        typed = type_columns(replace(table, frame=pl.DataFrame(packed), warnings=[]), keep_text)
        doubtful = {notice.column for notice in typed.warnings}
        for column in typed.frame:
            if column.name in rows and column.name not in doubtful:
                at = rows[column.name]
                done[column.name] = spread(column.head(len(at)), at, table.frame.height, share=True)
                if column.name in typed.meanings:
                    meanings[column.name] = typed.meanings[column.name]
    return done, meanings
