"""The cells of a column of Python objects, in which None is a missing one. NumPy need not be installed."""

import sys
from typing import Any


def as_python_value(cell: Any) -> Any:
    """Return a NumPy value as Python's, and any collection as a list."""
    if is_numpy(cell):
        is_time = cell.dtype.kind == "M" and cell.ndim == 0
        return cell.astype("datetime64[us]").item() if is_time else cell.tolist()
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, tuple) else cell


def is_numpy(cell: object) -> bool:
    numpy = sys.modules.get("numpy")  # whoever has such a cell has imported it
    return numpy is not None and isinstance(cell, (numpy.ndarray, numpy.generic))
