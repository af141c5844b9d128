"""NumPy's .npy: a vector, a matrix or a vector of records. Pickles are never loaded."""

import math
import warnings
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from shark_engine.errors import InputError
from shark_engine.spec import Limits
from shark_engine.tables.binary.frames import named_table, parsing
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.source import HEAD_BYTES, Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table


def is_npy(source: Source) -> bool:
    return source.head.startswith(npy_format.MAGIC_PREFIX)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    with parsing("a NumPy array"), warnings.catch_warnings(action="ignore"):
        if b"'|O'" in source.head[12:].partition(b"\n")[0]:  # NumPy refuses these as it does a damaged file
            raise InputError(
                "unsupported_format",
                "The array holds pickled Python objects, which are never loaded. "
                "Save it with a numeric, text or structured dtype.",
            )
        array = np.asarray(npy_format.open_memmap(source.path, "r", max_header_size=HEAD_BYTES))
        shape, dtype = array.shape, array.dtype
        if len(shape) not in ((1,) if dtype.names else (1, 2)):
            raise InputError(
                "unsupported_format", f"The array has shape {shape}. Reshape it to rows and columns."
            )
        if not array.nbytes:
            raise InputError("no_rows", "The array is empty. Send at least one row of values.")
        check_width(math.prod(shape[1:]) * _width(dtype), limits)
        if source.sampled:
            array = array[: HEAD_BYTES // array[:1].nbytes + 2]
        frame = pl.DataFrame(list(_columns(array, "")))
        return named_table(frame, "npy", options, limits, shape[0])


def _width(dtype: np.dtype[Any]) -> int:
    fields = dtype.base.names
    return math.prod(dtype.shape) * (sum(_width(dtype.base[name]) for name in fields) if fields else 1)


def _columns(array: NDArray[Any], name: str) -> Iterator[pl.Series]:
    if array.ndim > 1:
        for index in range(array.shape[1]):
            yield from _columns(array[:, index], f"{name or 'column'}_{index + 1}")
    elif array.dtype.names:
        for field in array.dtype.names:
            yield from _columns(array[field], f"{name}.{field}" if name else field)
    else:
        yield pl.Series(name or "column_1", _copied(array, name or "column_1"))


def _copied(values: NDArray[Any], name: str) -> NDArray[Any]:
    """The values in memory, in a type that Polars takes."""
    dtype = values.dtype
    if dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    if dtype.kind == "f":
        return values.astype(np.float32 if dtype.itemsize <= 4 else np.float64)
    if dtype.kind in "Mm":
        return values.astype(f"{dtype.kind}8[us]")
    if dtype.kind == "U":
        values = values.astype(dtype.newbyteorder("="))
        points = values.view(np.uint32)
        if ((points > 0x10FFFF) | (points >> 11 == 0xD800 >> 11)).any():  # Polars does not check
            raise ValueError("not Unicode")
        return values
    if dtype.kind in "biu":
        return values.astype(dtype.newbyteorder("="))
    raise InputError(
        "unsupported_column", f"Column {name!r} has type {dtype}. Convert it to numbers or text.", column=name
    )
