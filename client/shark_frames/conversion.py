"""A pandas or Polars frame as a plain Polars one. The client and the engine share this, and so agree."""

from importlib.util import find_spec
from typing import Any

import polars as pl

from shark_frames.cells import as_python_value, is_numpy
from shark_frames.frames import is_polars_frame, pandas_cells, pandas_columns


def to_polars(frame: Any) -> pl.DataFrame:
    """Return the frame with text for its names and null for every missing cell. A named index is kept.

    A pandas frame's times need pyarrow.
    """
    if is_polars_frame(frame):
        return _without_objects(frame.lazy().collect())
    return pl.DataFrame({name: _series_from_pandas(column) for name, column in pandas_columns(frame).items()})


def _without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with a native type for each column of Python objects."""
    objects = [column for column in frame if column.dtype == pl.Object]
    return frame.with_columns(_series_from_cells(column.to_list()).alias(column.name) for column in objects)


def _series_from_pandas(column: Any) -> pl.Series:
    import numpy as np  # which pandas brings, and Polars does not

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":  # booleans or numbers
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if getattr(column.dtype, "tz", None) is not None:  # Polars knows no zone that is a bare offset
        column = column.dt.tz_convert("UTC")
    if column.dtype.kind in "mM":  # durations or times
        return pl.Series(column.reset_index(drop=True))
    cells = pandas_cells(column)
    if column.dtype.name == "category":
        return _as_text(cells).cast(pl.Categorical)
    return _series_from_cells(cells)


def _series_from_cells(cells: list[Any]) -> pl.Series:
    """Return the cells under the one type that holds them all, or else as text."""
    if _are_float_arrays(cells) and find_spec("pyarrow"):  # without it, they go as lists
        import pyarrow as pa  # large, and only this case needs it

        return pl.Series(pa.array(cells, from_pandas=True))
    cells = [as_python_value(cell) for cell in cells]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        return _as_text(cells)
    try:
        series = pl.Series(cells, strict=False)
        if series.dtype == pl.Struct:  # records need not all have the first one's fields
            series = pl.DataFrame({"cell": cells}, strict=False, infer_schema_length=None).to_series()
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return _as_text(cells)
    has_no_native_type = series.dtype in (pl.Object, pl.Struct([]), pl.Int128, pl.UInt128)  # in Parquet
    if has_no_native_type or series.null_count() > cells.count(None):  # or some cell was lost
        return _as_text(cells)
    if series.dtype == pl.List(pl.Float64):
        return series.list.eval(pl.element().fill_nan(None))
    return series


def _are_float_arrays(cells: list[Any]) -> bool:
    """Return whether they are vectors, whose numbers would take many times the memory as Python's floats."""
    present = [cell for cell in cells if cell is not None]
    if not all(is_numpy(cell) and cell.ndim == 1 for cell in present):
        return False
    return {cell.dtype.name for cell in present} in ({"float32"}, {"float64"})


def _as_text(cells: list[Any]) -> pl.Series:
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
