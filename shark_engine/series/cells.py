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

GAP = "\0"
VECTORS = pl.List(pl.Float32)
_MOST_ITEMS = 300


def stored_name(name: str, use: Use) -> str:
    return f"{'string' if use in ('category', 'text') else use}:{name}"


def plain_name(stored: str) -> str:
    return stored.partition(":")[2]


def to_cells(
    features: pl.DataFrame, uses: Mapping[str, Use], constants: Iterable[pl.Series] = ()
) -> pl.DataFrame:
    """A constant column may vary tomorrow, as any kind, so it is kept as each that it could be."""
    columns = [_stored(features[name], use) for name, use in uses.items()]
    for column in constants:
        if not column.dtype.is_nested():
            use: Use | None = (
                "number" if column.dtype.is_numeric() else "boolean" if column.dtype == pl.Boolean else None
            )
            one = column.drop_nulls().head(1)
            kinds = [_stored(to_levels(one), "category"), *([_stored(one, use)] if use else [])]
            columns += [kind.new_from_index(0, features.height) for kind in kinds if len(kind)]
    return pl.DataFrame(columns)


def to_features(cells: pl.DataFrame, uses: Mapping[str, Use]) -> pl.DataFrame:
    """The reverse, for those of `uses` that the cells have."""
    found = {name: cells[stored] for name, use in uses.items() if (stored := stored_name(name, use)) in cells}
    return pl.DataFrame(
        {name: one.replace(GAP, None) if one.dtype == pl.String else one for name, one in found.items()}
    )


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


def _stored(column: pl.Series, use: Use) -> pl.Series:
    name, column = stored_name(column.name, use), column.alias("cell")
    if use in ("number", "boolean", *CYCLES):
        return pl.Series(name, numbers(column, np.nan), pl.Float64)
    if use == "vector":
        return column.cast(VECTORS).fill_null(pl.lit([], VECTORS)).alias(name)
    if use == "list":
        return column.list.head(_MOST_ITEMS).fill_null(pl.lit([], pl.List(pl.String))).alias(name)
    return (column.str.head(LONGEST_TEXT) if use == "text" else column).fill_null(GAP).alias(name)
