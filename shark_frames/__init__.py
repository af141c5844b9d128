"""A pandas or Polars frame as a plain Polars one. The client and the engine share this, and so agree."""

from typing import Any

import numpy as np
import polars as pl

__all__ = ["is_frame", "to_polars"]


def is_frame(data: object) -> bool:
    """Return whether it is a pandas or Polars frame. pandas need not be installed."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return True
    return hasattr(data, "iloc") and hasattr(data, "columns")


def to_polars(frame: Any) -> pl.DataFrame:
    """Return the frame with text for its names and null for every missing cell. A named index is kept."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _without_objects(frame.lazy().collect())
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named_levels:
        frame = frame.reset_index(level=named_levels)
    columns: dict[str, pl.Series] = {}
    for label, column in frame.items():
        name = _unused_name(label, columns)
        columns[name] = _series_from_pandas(column)
    return pl.DataFrame(columns)


def _without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with a native type for each column of Python objects."""
    objects = [column for column in frame if column.dtype == pl.Object]
    return frame.with_columns(_series_from_cells(column.to_list()).alias(column.name) for column in objects)


def _unused_name(label: object, taken: dict[str, pl.Series]) -> str:
    """Return the label as text. A MultiIndex's levels are joined by dots, and a repeat gets a number."""
    if isinstance(label, tuple):
        wanted = ".".join(str(level) for level in label if level != "")
    else:
        wanted = str(label)
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


def _series_from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":  # booleans or numbers
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "tz", None) is not None:  # Polars knows no zone that is a bare offset
        column = column.dt.tz_convert("UTC")
    if column.dtype.kind in "mM":  # durations or times
        return pl.Series(column.reset_index(drop=True))
    cells = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.name == "category":
        return _as_text(cells).cast(pl.Categorical)
    return _series_from_cells(cells)


def _series_from_cells(cells: list[Any]) -> pl.Series:
    """Return the cells under the one type that holds them all, or else as text."""
    if _are_float_arrays(cells):
        import pyarrow as pa  # large, and only this case needs it

        return pl.Series(pa.array(cells, from_pandas=True))
    cells = [_as_python_value(cell) for cell in cells]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        return _as_text(cells)
    try:
        series = pl.Series(cells, strict=False)
        if series.dtype == pl.Struct:  # records need not all have the first one's fields
            series = pl.DataFrame({"cell": cells}, strict=False, infer_schema_length=None).to_series()
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return _as_text(cells)
    has_no_native_type = series.dtype in (pl.Object, pl.Struct([]))
    if has_no_native_type or series.null_count() > cells.count(None):  # or some cell was lost
        return _as_text(cells)
    if series.dtype == pl.List(pl.Float64):
        return series.list.eval(pl.element().fill_nan(None))
    return series


def _are_float_arrays(cells: list[Any]) -> bool:
    """Return whether they are vectors, whose numbers would take many times the memory as Python's floats."""
    present = [cell for cell in cells if cell is not None]
    if not all(isinstance(cell, np.ndarray) and cell.ndim == 1 for cell in present):
        return False
    return {cell.dtype.name for cell in present} in ({"float32"}, {"float64"})


def _as_python_value(cell: object) -> object:
    """Return a NumPy value as Python's, and any collection as a list."""
    if isinstance(cell, np.datetime64):
        return cell.astype("datetime64[us]").item()
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, tuple) else cell


def _as_text(cells: list[Any]) -> pl.Series:
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
