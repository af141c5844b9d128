"""A caller's table and options, as the parts of a multipart form."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl


@contextmanager
def form(data: Any, options: Mapping[str, Any]) -> Iterator[list[tuple[str, Any]]]:
    """httpx's `files`, which can be sent more than once. Without `data`, there are only the options."""
    parts = [(name, (None, _text(value))) for name, value in options.items() if value is not None]
    if data is None:
        yield parts
        return
    with _file(data) as file:
        yield [*parts, ("file", ("table", file, "application/octet-stream"))]


def to_json(value: Any) -> str:
    """JSON, with NumPy's and pandas' values as plain ones, and anything else (a date, say) as text."""
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def _file(data: Any) -> IO[bytes]:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())  # a pipe cannot rewind
    if isinstance(data, bytes):
        return io.BytesIO(data)
    if isinstance(data, list | tuple):
        return io.BytesIO(to_json(data).encode())
    buffer = io.BytesIO()
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        data.lazy().collect().write_parquet(buffer)
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        _from_pandas(data).write_parquet(buffer)
    elif not hasattr(data, "__array__"):
        kind = type(data).__name__
        raise TypeError(f"Cannot send a {kind}. Give a path, bytes, a DataFrame, an array or a list of rows.")
    elif (array := np.asarray(data)).dtype.kind in "biuf":
        np.save(buffer, array, allow_pickle=False)
    else:
        return _file(array.tolist())
    return buffer


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs PyArrow for text. An index is kept if it has a name."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=named)
    return pl.DataFrame([_series(column).alias(str(name)) for name, column in frame.items()])


def _series(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    series = pl.Series(cells, strict=False)
    if series.dtype == pl.Object or series.null_count() > column.isna().sum():  # no one type holds them all
        return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return series
