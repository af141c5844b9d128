"""An object in a store as a file, of which only what is read is fetched."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO

#: Returns the bytes from a start up to an end, both of which lie within the file.
FetchRange = Callable[[int, int], Any]
#: Small reads are served from one request of this size.
_BUFFER_BYTES = 2**18
#: The largest request. Its answer is held in memory beside the reader's copy.
_MAX_REQUEST_BYTES = 2**24


def ranged_file(fetch: FetchRange, size: int) -> BinaryIO:
    return io.BufferedReader(_RangeReader(fetch, size), _BUFFER_BYTES)


class _RangeReader(io.RawIOBase):
    def __init__(self, fetch: FetchRange, size: int) -> None:
        self._fetch = fetch
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("The position is before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        piece = self._read_piece(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def readall(self) -> bytes:
        pieces: list[memoryview] = []
        while True:
            piece = self._read_piece(self._size)
            if not piece:
                return b"".join(pieces)
            pieces.append(piece)

    def _read_piece(self, wanted: int) -> memoryview:
        """Return up to `wanted` bytes, from one request."""
        end = min(self._position + min(wanted, _MAX_REQUEST_BYTES), self._size)
        if end <= self._position:
            return memoryview(b"")
        piece = memoryview(self._fetch(self._position, end))
        self._position += len(piece)
        return piece
