"""NumPy's .npy: a vector, a matrix or a vector of records. Pickles are never loaded."""

import math
import warnings
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from shark_engine.messages import in_binary
from shark_engine.spec import Limits
from shark_engine.tables.binary.frames import named_table, parsing
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.source import HEAD_BYTES, Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_HEADER_START = 12  # past the magic, the version and the header's length
_MIN_SAMPLE_ROWS = 2
_LAST_CODE_POINT = 0x10FFFF
_FIRST_SURROGATE = 0xD800
_LAST_SURROGATE = 0xDFFF


def is_npy(source: Source) -> bool:
    return source.head.startswith(npy_format.MAGIC_PREFIX)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    with parsing("a NumPy array"), warnings.catch_warnings(action="ignore"):
        array = _open_array(source)
        rows = len(array)
        check_width(math.prod(array.shape[1:]) * _count_columns(array.dtype), limits)
        if source.sampled:
            row_bytes = array[:1].nbytes
            array = array[: HEAD_BYTES // row_bytes + _MIN_SAMPLE_ROWS]
        frame = pl.DataFrame(list(_columns(array, "")))
        return named_table(frame, "npy", options, limits, rows)


def _open_array(source: Source) -> NDArray[Any]:
    """Return the array, mapped from the file, if it has the shape of a table."""
    header = source.head[_HEADER_START:].partition(b"\n")[0]
    if b"'|O'" in header:  # NumPy would refuse these objects in the same way as a damaged file
        raise in_binary.npy_pickled()
    array = np.asarray(npy_format.open_memmap(source.path, "r", max_header_size=HEAD_BYTES))
    max_dimensions = 1 if array.dtype.names else 2
    if not 1 <= array.ndim <= max_dimensions:
        raise in_binary.npy_shape_unsupported(shape=list(array.shape))
    if not array.nbytes:
        raise in_binary.npy_empty()
    return array


def _count_columns(dtype: np.dtype[Any]) -> int:
    """Return how many columns one element of this type fills."""
    repeats = math.prod(dtype.shape)
    if not dtype.base.names:
        return repeats
    return repeats * sum(_count_columns(dtype.base[name]) for name in dtype.base.names)


def _columns(array: NDArray[Any], name: str) -> Iterator[pl.Series]:
    """Yield a column for each position and field of a row. The `name` of the whole array is empty."""
    if array.ndim > 1:
        for index in range(array.shape[1]):
            yield from _columns(array[:, index], f"{name or 'column'}_{index + 1}")
    elif array.dtype.names:
        for field in array.dtype.names:
            yield from _columns(array[field], f"{name}.{field}" if name else field)
    else:
        name = name or "column_1"
        yield pl.Series(name, _copy_for_polars(array, name))


def _copy_for_polars(values: NDArray[Any], name: str) -> NDArray[Any]:
    """Return the values in memory, in a type that Polars takes."""
    dtype = values.dtype
    if dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    if dtype.kind == "f":
        return values.astype(np.float32 if dtype.itemsize <= 4 else np.float64)
    if dtype.kind in "Mm":
        return values.astype(f"{dtype.kind}8[us]")
    if dtype.kind not in "Ubiu":
        raise in_binary.npy_type_unsupported(column=name, dtype=str(dtype))
    values = values.astype(dtype.newbyteorder("="))
    if dtype.kind == "U":
        _check_unicode(values.view(np.uint32))
    return values


def _check_unicode(code_points: NDArray[np.uint32]) -> None:
    """Refuse what is no character, since Polars does not check."""
    is_surrogate = (code_points >= _FIRST_SURROGATE) & (code_points <= _LAST_SURROGATE)
    if is_surrogate.any() or (code_points > _LAST_CODE_POINT).any():
        raise ValueError("not Unicode")
