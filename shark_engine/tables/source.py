"""The bytes to be read, and their decoding as text."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from shark_engine.errors import InputError, LimitError
from shark_engine.result import Notice
from shark_engine.spec import Limits

HEAD_BYTES = 2**20
_HEAD_LINES = 4  # a head grows until it holds this many lines, for very wide tables
_MAX_HEAD_BYTES = 8 * HEAD_BYTES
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


def open_source(path: Path, encoding: str | None, limits: Limits, *, sample: bool) -> Source:
    size = path.stat().st_size
    if size > limits.max_file_bytes:
        raise LimitError(
            "file_too_large",
            f"The file has {size:,} bytes and the limit is {limits.max_file_bytes:,}. Send fewer rows.",
        )
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        while len(head) < min(size, _MAX_HEAD_BYTES) and _line_ends(head) < _HEAD_LINES:
            head += file.read(HEAD_BYTES)
    complete = len(head) >= size
    return Source(path, head, complete, sample and not complete, encoding or _wide_encoding(head))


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
