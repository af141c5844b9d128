"""Typing a table of records by the cells that are present, so that its gaps still take no memory."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.tables.gaps import LARGE_CELLS, is_rare, spread
from shark_engine.tables.readings import CellReading, Meaning
from shark_engine.tables.table import Table
from shark_engine.tables.typing.columns import type_columns

_MIN_RARE_COLUMNS = 200  # fewer cost less than setting them apart
_MIN_PREVIEW_ROWS = 100  # however wide the table, so that its columns can still be judged


def type_sparse_columns(table: Table, keep_text: Collection[str], readings: dict[str, CellReading]) -> Table:
    """Return what `type_columns` does, without filling the gaps of columns that few records have."""
    frame = table.frame
    if not table.records or frame.height * frame.width <= LARGE_CELLS:
        return type_columns(table, keep_text, readings)
    columns = frame.get_columns()
    # The first column always stays with the common ones, which so keep the table's height.
    rare = [column for column in columns[1:] if is_rare(column)]
    if len(rare) < _MIN_RARE_COLUMNS:
        return type_columns(table, keep_text, readings)

    typed_columns, rare_meanings = _type_rare_columns(rare, table, keep_text, readings)
    common = pl.DataFrame([column for column in columns if column.name not in typed_columns])
    typed = type_columns(replace(table, frame=common), keep_text, readings)
    typed_columns |= {column.name: column for column in typed.frame}
    in_order = pl.DataFrame([typed_columns[name] for name in frame.columns])
    return replace(typed, frame=in_order, meanings=typed.meanings | rare_meanings)


def first_records(table: Table) -> Table:
    """Return the table for a preview: fewer rows, and only their keys, if records made very many cells."""
    height, width = table.frame.shape
    if not table.records or height * width <= 2 * LARGE_CELLS:
        return table
    kept_rows = max(_MIN_PREVIEW_ROWS, LARGE_CELLS // width)
    heads = (column.head(kept_rows) for column in table.frame)
    frame = pl.DataFrame([column.rechunk() for column in heads if column.count() > 0])
    if frame.is_empty():
        return table
    derived = [name for name in table.derived if name in frame]
    estimated_rows = max(height, table.estimated_rows)
    return replace(table, frame=frame, sampled=True, estimated_rows=estimated_rows, derived=derived)


def _type_rare_columns(
    rare: list[pl.Series], table: Table, keep_text: Collection[str], readings: dict[str, CellReading]
) -> tuple[dict[str, pl.Series], dict[str, Meaning]]:
    """Return the typed columns and their meanings, by name, and add their readings to `readings`.

    A column that draws a warning is left out, since that has to name a row of the whole table.
    """
    present_rows = {column.name: np.flatnonzero(column.is_not_null().to_numpy()) for column in rare}
    # Columns of like counts share a frame. At least two gaps stay, since a full one may be typed otherwise.
    heights = {name: 2 ** (len(rows) + 1).bit_length() for name, rows in present_rows.items()}
    typed_columns = {}
    meanings = {}
    for height in set(heights.values()):
        packed = pl.DataFrame([_packed(column, height) for column in rare if heights[column.name] == height])
        trial_readings = dict(readings)
        typed = type_columns(replace(table, frame=packed, warnings=[]), keep_text, trial_readings)
        warned_of = {warning.column for warning in typed.warnings}
        for column in typed.frame:
            name = column.name
            if name in warned_of:
                continue
            readings[name] = trial_readings[name]
            rows = present_rows[name]
            typed_columns[name] = spread(column.head(len(rows)), rows, table.frame.height, share=True)
            if name in typed.meanings:
                meanings[name] = typed.meanings[name]
    return typed_columns, meanings


def _packed(column: pl.Series, height: int) -> pl.Series:
    """Return the present cells, and after them nulls up to that height."""
    present = column.drop_nulls().rechunk()
    return present.extend_constant(None, height - len(present))
