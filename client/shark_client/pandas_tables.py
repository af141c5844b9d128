"""Rows of JSON as a pandas frame, with the types that JSON loses."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

#: The types of the service's own fields, for a column that has no value to tell it.
_FIELD_TYPES = {
    "row": "Int64",
    "cluster": "Int64",
    "distance": "float64",
    "anomaly": "float64",
    "novel": "boolean",
    "unusual": "boolean",
}
#: How the service writes a time.
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


def pandas_frame(rows: list[dict[str, Any]], names: Sequence[str]) -> Any:
    """Return a frame with these columns of the rows."""
    return pd.DataFrame({name: _column(name, [row.get(name) for row in rows]) for name in names})


def _column(name: str, cells: list[Any]) -> Any:
    present = [cell for cell in cells if cell is not None]
    kinds = set(map(type, present))
    if not present:
        return pd.Series(cells, dtype=_FIELD_TYPES.get(name, "string"))
    if kinds in ({int}, {bool}) and len(present) < len(cells):
        return pd.Series(pd.array(cells))  # a nullable type, since floats would round long numbers
    if kinds == {str} and name != "id" and all(map(_TIME.fullmatch, present)):
        with suppress(ValueError):  # text can have the shape of a time and be none
            return pd.to_datetime(pd.Series(cells), format="ISO8601", utc=True)
    return pd.Series(cells)
