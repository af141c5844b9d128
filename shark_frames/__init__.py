"""A pandas or Polars frame as a plain Polars one. The client and the engine share this, and so agree."""

from typing import Any

import numpy as np
import polars as pl

__all__ = ["is_frame", "to_polars"]


def is_frame(data: object) -> bool:
    """Return whether it is a pandas or Polars frame. pandas need not be installed."""
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or (
        hasattr(data, "iloc") and hasattr(data, "columns")
    )


def to_polars(frame: Any) -> pl.DataFrame:
    """Return the frame with text for its names and null for every missing cell. A named index is kept."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        whole = frame.lazy().collect()
        objects = [column for column in whole if column.dtype == pl.Object]
        return whole.with_columns(_of_cells(column.to_list()).alias(column.name) for column in objects)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(level=named)
    columns: dict[str, pl.Series] = {}
    for label, column in frame.items():
        columns[_free_name(label, columns)] = _of_pandas(column)
    return pl.DataFrame(columns)


def _free_name(label: object, taken: dict[str, pl.Series]) -> str:
    """The levels of a MultiIndex are joined by dots, and a name that repeats gets a number."""
    wanted = (
        ".".join(str(level) for level in label if level != "") if isinstance(label, tuple) else str(label)
    )
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


def _of_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "tz", None) is not None:  # Polars knows no zone that is a bare offset
        column = column.dt.tz_convert("UTC")
    if column.dtype.kind in "mM":
        return pl.Series(column.reset_index(drop=True))
    cells = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.name == "category":
        return _as_text(cells).cast(pl.Categorical)
    return _of_cells(cells)


def _of_cells(cells: list[Any]) -> pl.Series:
    """Return the cells under the one type that holds them all, or else as text."""
    if _are_float_arrays(cells):
        import pyarrow as pa  # large, and only this case needs it

        return pl.Series(pa.array(cells, from_pandas=True))
    cells = [_plain(cell) for cell in cells]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        return _as_text(cells)
    try:
        series = pl.Series(cells, strict=False)
        if series.dtype == pl.Struct:  # records need not all have the first one's fields
            series = pl.DataFrame({"cell": cells}, strict=False, infer_schema_length=None).to_series()
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return _as_text(cells)
    if series.dtype in (pl.Object, pl.Struct([])) or series.null_count() > cells.count(None):
        return _as_text(cells)
    return series.list.eval(pl.element().fill_nan(None)) if series.dtype == pl.List(pl.Float64) else series


def _are_float_arrays(cells: list[Any]) -> bool:
    """Return whether they are vectors, whose numbers would take many times the memory as Python's floats."""
    present = [cell for cell in cells if cell is not None]
    if not all(isinstance(cell, np.ndarray) and cell.ndim == 1 for cell in present):
        return False
    return {cell.dtype.name for cell in present} in ({"float32"}, {"float64"})


def _plain(cell: object) -> object:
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
