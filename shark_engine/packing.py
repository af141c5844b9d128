"""Records of JSON values and arrays, as the bytes in which an unfinished job keeps them."""

import io
import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

Record = dict[str, Any]


def pack(records: Iterable[Record]) -> bytes:
    """Return a line of JSON, then the arrays whose types and shapes it gives."""
    arrays = io.BytesIO()
    entries = []
    for record in records:
        values = {}
        layouts = {}
        for name, value in record.items():
            if isinstance(value, np.ndarray):
                layouts[name] = [value.dtype.str, value.shape]
                arrays.write(value.tobytes())
            else:
                values[name] = value
        entries.append([values, layouts])
    return json.dumps(entries).encode() + b"\n" + arrays.getvalue()


def unpack(packed: bytes) -> list[Record]:
    stream = io.BytesIO(packed)
    records = []
    for record, layouts in json.loads(stream.readline()):
        for name, (dtype, shape) in layouts.items():
            numbers = np.frombuffer(stream.read(np.dtype(dtype).itemsize * math.prod(shape)), dtype)
            record[name] = numbers.reshape(shape).copy()
        records.append(record)
    return records
