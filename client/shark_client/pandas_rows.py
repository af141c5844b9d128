"""A pandas frame as rows for JSON, which is how it is sent without Polars and pyarrow."""

from datetime import timedelta
from typing import Any

from shark_frames.cells import as_python_value
from shark_frames.frames import pandas_cells, pandas_columns


def rows_of(frame: Any) -> list[dict[str, Any]]:
    columns = {name: _cells(name, column) for name, column in pandas_columns(frame).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _cells(name: str, column: Any) -> list[Any]:
    if column.dtype.name == "category" and _look_like_numbers(column.cat.categories):
        raise ValueError(
            f"Column {name!r} is a category of numbers, which would be taken for amounts. Install Polars and "
            "pyarrow, or give it another type and name it in `categorical`."
        )
    if getattr(column.dtype, "tz", None) is not None:  # as the service writes them
        moments = pandas_cells(column.dt.tz_convert(None))
        return [None if moment is None else f"{moment.isoformat()}Z" for moment in moments]
    if column.dtype.kind == "m":  # durations
        column = column.dt.as_unit("us") / timedelta(seconds=1)  # as the service reads them from Parquet
    return [as_python_value(cell) for cell in pandas_cells(column)]


def _look_like_numbers(levels: Any) -> bool:
    """Return whether a category's levels are numbers, numbers as text, or the intervals of `pd.cut`."""
    import pandas as pd

    if isinstance(levels, pd.IntervalIndex):
        return True
    return len(levels) > 0 and bool(pd.to_numeric(levels.map(str), errors="coerce").notna().all())
