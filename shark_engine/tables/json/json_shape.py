"""The one Arrow schema that a run of JSON records fits."""

from typing import Any

import pyarrow as pa

from shark_engine.tables.json.json_values import Pairs

# None so far, a scalar's type, [the shape of the items], or the shape under each key.
Shape = Any

_SCALARS = {type(None): pa.null(), str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class IrregularError(ValueError):
    """The records do not fit one modest schema."""


def widened(shape: Shape, value: Any, depth: int) -> Shape:
    """The shape, changed in place where it can be, that also holds a value nested at most `depth` deep."""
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
    return pa.list_(arrow_type(shape[0])) if type(shape) is list else _SCALARS[shape or type(None)]


def size(shape: Shape) -> int:
    """How many arrays Arrow needs for it."""
    return 1 + sum(map(size, shape.values() if type(shape) is dict else shape if type(shape) is list else ()))
