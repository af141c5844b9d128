"""A Polars frame as a field of a pydantic model. In JSON it is Arrow, in base64."""

from base64 import b64decode, b64encode
from typing import Annotated

import polars as pl
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema


def as_arrow(frame: pl.DataFrame) -> bytes:
    # In Arrow's newer layout, a few rows of text could bring the buffers of a whole shard along.
    return frame.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()


def _to_text(frame: pl.DataFrame) -> str:
    return b64encode(as_arrow(frame)).decode()


def _to_frame(value: pl.DataFrame | str) -> pl.DataFrame:
    if isinstance(value, pl.DataFrame):
        return value
    return pl.read_ipc(b64decode(value))


Frame = Annotated[
    pl.DataFrame,
    PlainValidator(_to_frame),
    PlainSerializer(_to_text, return_type=str),
    WithJsonSchema({"type": "string"}),
]
