"""Rows as a series keeps them: in their own units, since each job has its own encoders.

A column is named by its type too, as `number:bytes`. Null means that the row's job lacked the column, so a
missing cell is NaN, an empty list or `GAP`.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from shark_engine.columns.conversion import LONGEST_TEXT
from shark_engine.columns.kinds import CYCLES, Use
from shark_engine.columns.vectors import vector_kind
from shark_engine.features.numbers import numbers
from shark_engine.tables.typing.cells import to_levels

#: A missing level or text.
GAP = "\0"
VECTORS = pl.List(pl.Float32)
#: Only so many items of a list are kept, which bounds the size of a remembered row.
_MOST_ITEMS = 300


def stored_name(name: str, use: Use) -> str:
    """Return a column's name with its type. Levels and texts share one, as a column may be either."""
    stored_type = "string" if use in ("category", "text") else use
    return f"{stored_type}:{name}"


def plain_name(stored: str) -> str:
    return stored.partition(":")[2]


def to_cells(
    features: pl.DataFrame, uses: Mapping[str, Use], constants: Iterable[pl.Series] = ()
) -> pl.DataFrame:
    """Return the features, and the table's constant columns, as a series keeps them."""
    columns = [_stored(features[name], use) for name, use in uses.items()]
    for constant in constants:
        columns += _stored_constant(constant)
    return pl.DataFrame(columns)


def to_features(cells: pl.DataFrame, uses: Mapping[str, Use]) -> pl.DataFrame:
    """Return those of the features in `uses` that the cells have, as the encoders take them."""
    features = {}
    for name, use in uses.items():
        column = cells.get_column(stored_name(name, use), default=None)
        if column is not None:
            features[name] = column.replace(GAP, None) if column.dtype == pl.String else column
    return pl.DataFrame(features)


def with_vectors(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the cells with a column of vectors beside each that format 2 remembered as lists of words."""
    vectors = []
    for stored in [name for name in cells.columns if name.startswith("list:")]:
        lists = cells[stored].alias(plain_name(stored))
        kind = vector_kind(lists)
        is_whole = (lists.list.len() < _MOST_ITEMS).all()
        if kind and kind.use and is_whole and stored_name(lists.name, "vector") not in cells:
            vectors.append(lists.cast(VECTORS, strict=False).alias(stored_name(lists.name, "vector")))
    return cells.with_columns(vectors)


def _stored_constant(column: pl.Series) -> list[pl.Series]:
    """Return a constant column as each type that it could have once it varies."""
    if column.dtype.is_nested() or not column.count():
        return []
    stored = [_stored(to_levels(column), "category")]
    if column.dtype.is_numeric():
        stored.append(_stored(column, "number"))
    elif column.dtype == pl.Boolean:
        stored.append(_stored(column, "boolean"))
    return stored


def _stored(column: pl.Series, use: Use) -> pl.Series:
    name = stored_name(column.name, use)
    column = column.alias("cell")  # Polars would take a name such as `^a$` for a pattern
    if use in ("number", "boolean", *CYCLES):
        return pl.Series(name, numbers(column, np.nan), pl.Float64)
    if use == "vector":
        return column.cast(VECTORS).fill_null(pl.lit([], VECTORS)).alias(name)
    if use == "list":
        return column.list.head(_MOST_ITEMS).fill_null(pl.lit([], pl.List(pl.String))).alias(name)
    if use == "text":
        column = column.str.head(LONGEST_TEXT)
    return column.fill_null(GAP).alias(name)
