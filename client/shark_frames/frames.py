"""A caller's frame, taken apart without importing the library that made it."""

import sys
from collections.abc import Container
from typing import Any


def is_frame(data: object) -> bool:
    """Return whether it is a pandas or Polars frame."""
    return is_polars_frame(data) or (hasattr(data, "iloc") and hasattr(data, "columns"))


def is_polars_frame(data: object) -> bool:
    polars = sys.modules.get("polars")  # whoever has such a frame has imported it
    return polars is not None and isinstance(data, polars.DataFrame | polars.LazyFrame)


def pandas_columns(frame: Any) -> dict[str, Any]:
    """Return a pandas frame's columns, each under a text of its own. A named index is among them."""
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named_levels:
        frame = frame.reset_index(level=named_levels)
    columns: dict[str, Any] = {}
    for label, column in frame.items():
        columns[_unused_name(label, columns)] = column
    return columns


def pandas_cells(column: Any) -> list[Any]:
    """Return a pandas column's cells, with None for every kind of missing one."""
    cells: list[Any] = column.astype(object).where(column.notna(), None).tolist()
    return cells


def _unused_name(label: object, taken: Container[str]) -> str:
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
