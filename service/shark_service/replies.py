"""An answer that a request worker has written. A long one is in a nameless file, and is sent in pieces."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any, Self

from pydantic_core import to_json

from shark_store.store import Store

#: The most of an answer that the API holds at once.
PIECE_BYTES = 2**18


@dataclass
class Reply:
    body: bytes | IO[bytes]
    media_type: str = "application/json"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    rest: Callable[[Store], "Reply"] | None = None  # writes what follows, once the caller has read this
    about: Any = None  # for the route, and not sent

    @classmethod
    def of(cls, content: object, media_type: str = "application/json", **fields: Any) -> Self:
        """Return a reply of text, bytes, an iterator of bytes, or anything else as JSON."""
        pieces = _as_pieces(content)
        start = bytearray()
        for piece in pieces:
            if len(start) + len(piece) > PIECE_BYTES:
                file = TemporaryFile()  # noqa: SIM115
                file.writelines(chain([start, piece], pieces))
                file.seek(0)
                return cls(file, media_type, **fields)
            start += piece
        return cls(bytes(start), media_type, **fields)

    @property
    def size(self) -> int:
        return len(self.body) if isinstance(self.body, bytes) else os.fstat(self.body.fileno()).st_size

    def pieces(self) -> Iterator[bytes]:
        if isinstance(self.body, bytes):
            yield self.body
            return
        with self.body as file:
            yield from iter(partial(file.read, PIECE_BYTES), b"")

    def __del__(self) -> None:
        if not isinstance(self.body, bytes):
            self.body.close()


def _as_pieces(content: object) -> Iterator[bytes]:
    if isinstance(content, Iterator):
        return content
    if isinstance(content, bytes):
        return iter([content])
    if isinstance(content, str):
        return iter([content.encode()])
    return iter([to_json(content, by_alias=True, inf_nan_mode="null")])
