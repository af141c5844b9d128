"""The encoding of a file, and its bytes as text.

charset-normalizer knows only encodings that fit every byte, so it would name Windows-1252 for UTF-8 with one
stray byte. UTF-8 is therefore counted first, and the library is asked about the files that are not UTF-8.
"""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from charset_normalizer import from_bytes

from shark_engine.messages import in_files
from shark_engine.problem import Problem
from shark_engine.tables.io.colours import LONGEST_OPENING, may_hold_colours
from shark_engine.tables.io.utf8_tally import EVIDENCE_BYTES, last_line_number, tally_utf8

UTF_8 = "utf-8"
_WINDOWS_1252 = "cp1252"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: UTF_8,
    codecs.BOM_UTF32_LE: "utf-32",  # which begins like that of UTF-16
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BLOCK_BYTES = 2**18
_MAX_NUL_SHARE = 0.01  # text has fewer NUL bytes than this, unless they are halves of UTF-16
_HALF_OF_UTF_16 = re.compile(rb"[^\0]\0(?!\0\0)")


class Encoding(NamedTuple):
    name: str
    guessed: bool = False
    first_bad_line: int = 0  # the first with bad bytes, if there are more than a few

    def check(self) -> None:
        """Refuse the file if it has too many bad bytes to be in this encoding."""
        if self.first_bad_line:
            raise in_files.invalid_encoding(line=self.first_bad_line, encoding=self.name)


def blocks(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    """Yield the bytes from `start` to `stop`, a block at a time."""
    file.seek(start)
    for position in range(start, stop, _BLOCK_BYTES):
        yield file.read(min(_BLOCK_BYTES, stop - position))


def is_plain(content: Iterable[bytes], *, whole: bool = True) -> bool:
    """Return whether the bytes are faultless UTF-8 without colour codes, and so can be parsed as they are."""
    decoder = codecs.getincrementaldecoder(UTF_8)()
    tail = b""
    try:
        for block in content:
            seam = tail + block[:LONGEST_OPENING]
            if may_hold_colours(block) or may_hold_colours(seam):
                return False
            if not (tail.isascii() and block.isascii()):
                decoder.decode(block)
            tail = block[-LONGEST_OPENING:]
        decoder.decode(b"", whole)
    except UnicodeDecodeError:
        return False
    return True


def choose_encoding(
    head: bytes, content: Iterable[bytes], given: str | None, *, whole: bool = True
) -> Encoding:
    """Return the encoding of a file. Its `content`, from the start, may be left empty if it `is_plain`."""
    declared = _declared_encoding(head, given)
    if declared and declared != UTF_8:
        return Encoding(declared)
    opening = head[:EVIDENCE_BYTES]
    if not declared and _looks_like_utf_16(opening):
        return Encoding(_best_fit(opening, ["utf_16_le", "utf_16_be"]) or UTF_8)
    tally = tally_utf8(content, whole=whole)
    if not declared and tally.may_be_windows_1252 and _best_fit(tally.evidence, [_WINDOWS_1252]):
        return Encoding(_WINDOWS_1252, guessed=True)
    if given or tally.has_few_faults or tally.characters > tally.bad_runs:
        return Encoding(UTF_8)
    return Encoding(UTF_8, first_bad_line=tally.first_bad_line)


def _declared_encoding(head: bytes, given: str | None) -> str | None:
    """Return the encoding that the caller names, or else the file's byte order mark."""
    if given:
        return codecs.lookup(given).name.removesuffix("-sig")
    for mark, name in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return name
    return None


def _looks_like_utf_16(opening: bytes) -> bool:
    return len(_HALF_OF_UTF_16.findall(opening)) > 1 + _MAX_NUL_SHARE * len(opening)


def _best_fit(data: bytes, candidates: list[str]) -> str | None:
    """Return the candidate that fits best. No threshold applies, as clean tables and logs are not prose."""
    best = from_bytes(data, cp_isolation=candidates, preemptive_behaviour=False, threshold=math.inf).best()
    return codecs.lookup(best.encoding).name if best else None


def decode_leniently(data: bytes, encoding: Encoding) -> str:
    """Return the start of a file as text, even if the file proves not to be text."""
    return _decode(data, encoding.name, "backslashreplace", final=False)


def decode(data: bytes, encoding: Encoding, *, whole: bool) -> tuple[str, list[Problem]]:
    """Return the text, and a warning that counts the bytes in doubt. Bad bytes of UTF-8 become `\\xNN`."""
    encoding.check()
    if encoding.name == UTF_8:
        return _decode_utf_8(data, whole=whole)
    text = _decode(data, encoding.name, "strict", final=whole)
    if not encoding.guessed or text.isascii():
        return text, []
    count = len(text) - len(text.encode("ascii", "ignore"))
    return text, [in_files.encoding_guessed(count=count, encoding=encoding.name)]


def _decode_utf_8(data: bytes, *, whole: bool) -> tuple[str, list[Problem]]:
    try:
        text, _ = codecs.utf_8_decode(data, "strict", whole)
        return text.lstrip("\ufeff"), []
    except UnicodeDecodeError as error:
        line = last_line_number(data[: error.start].decode())
    valid_length = len(_decode(data, UTF_8, "ignore", final=whole))
    text = _decode(data, UTF_8, "backslashreplace", final=whole)
    count = (len(text) - valid_length) // len(r"\xNN")
    return text, [in_files.bytes_escaped(count=count, line=line)]


def _decode(data: bytes, name: str, errors: str, *, final: bool) -> str:
    decoder = codecs.getincrementaldecoder(name)(errors)
    try:
        return decoder.decode(data, final).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = last_line_number(data[: error.start].decode(name, "replace"))
        raise in_files.invalid_encoding(line=line, encoding=name) from None
    except UnicodeError:  # such as UTF-16 without the mark that its name promises
        raise in_files.invalid_encoding(line=1, encoding=name) from None
