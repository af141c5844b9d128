"""The cells of a column of Python objects, in which None is a missing one. NumPy need not be installed."""

import sys
from typing import Any


def are_float_arrays(cells: list[Any]) -> bool:
    """Return whether they are vectors, whose numbers would take many times the memory as Python's floats."""
    present = [cell for cell in cells if cell is not None]
    if not all(_is_numpy(cell) and cell.ndim == 1 for cell in present):
        return False
    return {cell.dtype.name for cell in present} in ({"float32"}, {"float64"})


def as_python_value(cell: Any) -> Any:
    """Return a NumPy value as Python's, and any collection as a list."""
    if _is_numpy(cell):
        is_time = cell.dtype.kind == "M" and cell.ndim == 0
        return cell.astype("datetime64[us]").item() if is_time else cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, tuple) else cell


def are_mixed(cells: list[Any]) -> bool:
    """Return whether only text can hold them all."""
    kinds = {type(cell) for cell in cells if cell is not None}
    return len(kinds) > 1 and kinds != {int, float}


def as_texts(cells: list[Any]) -> list[str | None]:
    return [None if cell is None else str(cell) for cell in cells]


def _is_numpy(cell: object) -> bool:
    numpy = sys.modules.get("numpy")  # whoever has such a cell has imported it
    return numpy is not None and isinstance(cell, (numpy.ndarray, numpy.generic))
