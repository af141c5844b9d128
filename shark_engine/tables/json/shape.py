"""The one Arrow schema that a run of JSON records fits."""

from typing import Any

import pyarrow as pa

from shark_engine.tables.json.values import Pairs

#: The shape of the values seen so far: None if all were null, a scalar's type, a list that holds the shape
#: of an array's items, or a dict of the shape under each of an object's keys.
Shape = Any

_SCALARS = {type(None): pa.null(), str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class IrregularError(ValueError):
    """The records do not fit one modest schema."""


def widened(shape: Shape, value: Any, depth: int) -> Shape:
    """Return a shape that also fits the value, which may be nested at most `depth` deep.

    The given shape is changed in place where it can be.
    """
    kind = type(value)
    if value is None or shape is kind:
        return shape
    if kind is Pairs and depth and (shape is None or type(shape) is dict):
        shape = shape or {}
        for key, item in value:
            shape[key] = widened(shape.get(key), item, depth - 1)
        return shape
    if kind is list and depth and (shape is None or type(shape) is list):
        [inner] = shape or [None]
        for item in value:
            inner = widened(inner, item, depth - 1)
        return [inner]
    if shape is None and kind in _SCALARS:
        return kind
    if shape in (int, float) and kind in (int, float):
        return float
    raise IrregularError


def arrow_type(shape: Shape) -> pa.DataType:
    if type(shape) is dict:
        return pa.struct({key: arrow_type(inner) for key, inner in shape.items()})
    if type(shape) is list:
        return pa.list_(arrow_type(shape[0]))
    return pa.null() if shape is None else _SCALARS[shape]


def count_arrays(shape: Shape) -> int:
    """Return how many arrays Arrow needs for a column of this shape."""
    if type(shape) is dict:
        return 1 + sum(map(count_arrays, shape.values()))
    if type(shape) is list:
        return 1 + count_arrays(shape[0])
    return 1
