"""The bytes to be read, and their decoding as text."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from shark_engine.errors import InputError
from shark_engine.result import Notice
from shark_engine.spec import Limits
from shark_engine.tables.compression import check_size, compression, expand

HEAD_BYTES = 2**20
_HEAD_LINES = 4  # a head grows until it holds this many lines, for very wide tables
_MAX_HEAD_BYTES = 8 * HEAD_BYTES
_SAMPLE_BYTES = 2 * _MAX_HEAD_BYTES  # unpacked for a preview
_SMALL_FILE_BYTES = 4 * 2**20
_MAX_LAYERS = 2
_NEEDED_WHOLE = re.compile(rb"PAR1|PK\x03\x04|\x93NUMPY|\x1f\x8b|\x28\xb5\x2f\xfd")
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WINDOWS_1252 = {
    chr(0xDC00 + byte): bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)
}


@dataclass(frozen=True)
class Source:
    path: Path
    head: bytes
    complete: bool  # the head is the whole file
    sampled: bool  # the file is longer, but only the head may be read
    encoding: str | None  # None is UTF-8, with Windows-1252 for any byte that is not
    size: int  # of the whole content; estimated for a sample of large compressed text
    previewed: bool = False  # a format that expands must stop early, even in a small file

    def opening(self, size: int = _MAX_HEAD_BYTES) -> str:
        """The first bytes as text, for detection. It may end in mid-line."""
        return _decode(self.head[:size], self.encoding, final=False)[0]

    def text(self) -> tuple[str, list[Notice]]:
        """All that may be read, as text."""
        data = self.head if self.complete or self.sampled else self.path.read_bytes()
        text, guessed = _decode(data, self.encoding, final=not self.sampled)
        if not guessed:
            return text, []
        message = (
            f"{guessed} byte(s) are not UTF-8 and were read as Windows-1252. "
            "Set `encoding` if names or categories look wrong."
        )
        return text, [Notice(code="encoding_guessed", message=message, count=guessed)]


@contextmanager
def open_source(path: Path, encoding: str | None, limits: Limits, *, sample: bool) -> Iterator[Source]:
    """The file without its compression. What was unpacked to disk lasts as long as the context."""
    size = path.stat().st_size
    check_size(size, limits, "has")
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        for layer in count():
            if not (kind := compression(file)):
                break
            if layer == _MAX_LAYERS:
                raise InputError(
                    "unsupported_format", "The file is compressed many times over. Compress it only once."
                )
            path = Path(stack.enter_context(TemporaryDirectory(prefix="shark-"))) / "unpacked"
            size = _unpack(file, kind, path, limits, sample=sample)
            file = stack.enter_context(path.open("rb"))
        head = file.read(HEAD_BYTES)
        while len(head) < min(size, _MAX_HEAD_BYTES) and _line_ends(head) < _HEAD_LINES:
            head += file.read(HEAD_BYTES)
        complete = len(head) >= size
        encoding = encoding or _wide_encoding(head)
        yield Source(path, head, complete, sample and not complete, encoding, size, sample)


def _unpack(file: BinaryIO, kind: str, target: Path, limits: Limits, *, sample: bool) -> int:
    """Write the content to `target` and give its size. A sample of text is its start, and an estimate."""
    packed, size, start = os.fstat(file.fileno()).st_size, 0, b""
    # A small file is measured first, so that one that expands past the limit never reaches the disk.
    measured = sum(map(len, expand(file, kind, limits))) if packed <= _SMALL_FILE_BYTES else 0
    file.seek(0)
    with target.open("wb") as out:
        for chunk in expand(file, kind, limits):
            start += chunk[: 8 - len(start)]
            size += out.write(chunk)
            if sample and size > _SAMPLE_BYTES and not _NEEDED_WHOLE.match(start):
                return measured or size * packed // file.tell()
    return size


def _line_ends(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:512:2], head[1:512:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if 2 * high.count(0) > len(high) and 0 not in low:
            return encoding
    return None


def _decode(data: bytes, encoding: str | None, *, final: bool) -> tuple[str, int]:
    """The text, and how many bytes had to be guessed."""
    guessed = 0
    try:
        text = codecs.getincrementaldecoder(encoding or "utf-8")().decode(data, final)
    except UnicodeError as error:
        if encoding:
            raise InputError(
                "invalid_encoding",
                f"The file is not valid {encoding} text ({error}). Set `encoding`, or save it as UTF-8.",
            ) from None
        escaped = data.decode("utf-8", "surrogateescape")
        text, guessed = re.subn("[\udc80-\udcff]", lambda byte: _WINDOWS_1252[byte[0]], escaped)
    return text.lstrip("\ufeff"), guessed
