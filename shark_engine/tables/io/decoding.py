"""The encoding of a file, and its bytes as text.

The library knows only encodings that fit every byte, so it would name Windows-1252 for UTF-8 with one stray
byte. UTF-8 is therefore counted here, and the library is asked about the files that are not UTF-8.
"""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from charset_normalizer import from_bytes

from shark_engine.errors import InputError
from shark_engine.messages import in_files
from shark_engine.problem import Problem
from shark_engine.tables.io.colours import LONGEST_OPENING, may_hold_colours

UTF_8 = "utf-8"
_WINDOWS = "cp1252"
_MARKS = {
    codecs.BOM_UTF8: UTF_8,
    codecs.BOM_UTF32_LE: "utf-32",  # which begins like that of UTF-16
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BLOCK_BYTES = 2**18
_EVIDENCE_BYTES = 4096  # that the library is shown
_FEW_LINES = 10  # may hold bad bytes in any file, and in a longer one this share of its lines:
_FEW_SHARE = 0.05
_CHARACTER_WEIGHT = 4  # in runs of bad bytes: valid UTF-8 arises by chance far more seldom than damage does
_FOREIGN_RUN = 4  # different bytes in a row, which are a word of another script and not an accent
_DECISIVE = 100_000  # runs of bad bytes, after which counting stops
_NUL_SHARE = 0.01  # text has fewer NUL bytes than this, unless they are halves of UTF-16
_HALF_OF_UTF_16 = re.compile(rb"[^\0]\0(?!\0\0)")
_BAD_BYTES = re.compile("[\udc80-\udcff]+")
_BAD_LINE = re.compile("[\udc80-\udcff][^\n]*")
# In Windows-1252, the ends of `Spaß“` and `café »` are by chance UTF-8, but of a script other than Latin.
_CHARACTER = re.compile("[^\0-\x7f\udc80-\udcff](?<![A-Za-z][\u0250-\u1dff\u3000-\U0010ffff])")
_NOT_IN_WINDOWS = frozenset("\udc81\udc8d\udc8f\udc90\udc9d")
_FILLERS = frozenset("\udcfe\udcff")  # as letters, þ and ÿ hardly come without other accents


class Encoding(NamedTuple):
    name: str
    guessed: bool = False
    misfit_line: int = 0  # the first with bad bytes, if there are more than a few

    def check(self) -> None:
        if self.misfit_line:
            raise _misfit(self.name, self.misfit_line)


@dataclass
class _Tally:
    """What a file holds when it is read as UTF-8."""

    lines: int = 0
    characters: int = 0  # beyond ASCII
    bad_runs: int = 0
    foreign_runs: int = 0
    bad_lines: int = 0
    first_bad_line: int = 0
    bad_bytes: set[str] = field(default_factory=set)
    evidence: bytes = b""  # the text around the first bad byte

    @property
    def has_few_faults(self) -> bool:
        return self.bad_lines <= max(_FEW_LINES, _FEW_SHARE * self.lines)

    @property
    def may_be_windows(self) -> bool:
        if _CHARACTER_WEIGHT * self.characters >= self.bad_runs or 2 * self.foreign_runs > self.bad_runs:
            return False
        strays = bool(self.bad_bytes & _NOT_IN_WINDOWS) or self.bad_bytes <= _FILLERS
        return not (strays and self.has_few_faults)


def blocks(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    for at in range(start, stop, _BLOCK_BYTES):
        yield file.read(min(_BLOCK_BYTES, stop - at))


def is_plain(content: Iterable[bytes], *, whole: bool = True) -> bool:
    """Return whether the bytes are faultless UTF-8 without colour codes, and so can be parsed as they are."""
    decoder = codecs.getincrementaldecoder(UTF_8)()
    tail = b""
    try:
        for block in content:
            if may_hold_colours(block) or may_hold_colours(tail + block[:LONGEST_OPENING]):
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
    declared = given or next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    name = declared and codecs.lookup(declared).name.removesuffix("-sig")
    if name and name != UTF_8:
        return Encoding(name)
    opening = head[:_EVIDENCE_BYTES]
    if not name and len(_HALF_OF_UTF_16.findall(opening)) > 1 + _NUL_SHARE * len(opening):
        return Encoding(_best(opening, ["utf_16_le", "utf_16_be"]) or UTF_8)
    tally = _tally(content, whole)
    if not name and tally.may_be_windows and _best(tally.evidence, [_WINDOWS]):
        return Encoding(_WINDOWS, guessed=True)
    fits = given or tally.has_few_faults or tally.characters > tally.bad_runs
    return Encoding(UTF_8, misfit_line=0 if fits else tally.first_bad_line)


def decode_leniently(data: bytes, encoding: Encoding) -> str:
    """Return the start of a file as text, though it may prove to be none."""
    return _decode(data, encoding.name, "backslashreplace", final=False)


def decode(data: bytes, encoding: Encoding, *, whole: bool) -> tuple[str, list[Problem]]:
    """Return the text, and a warning that counts the bytes in doubt. Bad bytes of UTF-8 become `\\xNN`."""
    encoding.check()
    if encoding.name != UTF_8:
        text = _decode(data, encoding.name, "strict", final=whole)
        count = len(text) - len(text.encode("ascii", "ignore")) if encoding.guessed else 0
        doubt = in_files.encoding_guessed(count=count, encoding=encoding.name)
    else:
        try:
            return codecs.utf_8_decode(data, "strict", whole)[0].lstrip("\ufeff"), []
        except UnicodeDecodeError as error:
            line = _line_at_end(data[: error.start].decode())
        sound_length = len(_decode(data, UTF_8, "ignore", final=whole))
        text = _decode(data, UTF_8, "backslashreplace", final=whole)
        count = (len(text) - sound_length) // len(r"\xNN")
        doubt = in_files.bytes_escaped(count=count, line=line)
    return text, [doubt] if count else []


def _best(data: bytes, candidates: list[str]) -> str | None:
    """Return the candidate that fits best. No threshold applies, as clean tables and logs are not prose."""
    found = from_bytes(data, cp_isolation=candidates, preemptive_behaviour=False, threshold=math.inf).best()
    return codecs.lookup(found.encoding).name if found else None


def _decode(data: bytes, name: str, errors: str, *, final: bool) -> str:
    try:
        return codecs.getincrementaldecoder(name)(errors).decode(data, final).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise _misfit(name, _line_at_end(data[: error.start].decode(name, "replace"))) from None
    except UnicodeError:  # such as UTF-16 without the mark that its name promises
        raise _misfit(name, 1) from None


def _tally(content: Iterable[bytes], whole: bool) -> _Tally:
    tally = _Tally()
    for text in _with_bad_bytes(content, whole):
        if not text.isascii():
            _add(tally, text)
        tally.lines += _line_at_end(text) - 1
        if tally.bad_runs > _DECISIVE:
            break
    return tally


def _with_bad_bytes(content: Iterable[bytes], whole: bool) -> Iterator[str]:
    """Yield the blocks as text, in which each bad byte is a lone surrogate."""
    decoder = codecs.getincrementaldecoder(UTF_8)("surrogateescape")
    yield from map(decoder.decode, content)
    yield decoder.decode(b"", whole)


def _add(tally: _Tally, text: str) -> None:
    if tally.characters <= _DECISIVE:
        tally.characters += len(_CHARACTER.findall(text))
    runs = _BAD_BYTES.findall(text)
    if not runs:
        return
    if not tally.bad_runs:
        start = text.index(runs[0])
        tally.first_bad_line = tally.lines + _line_at_end(text[:start])
        around = text[max(0, start - _EVIDENCE_BYTES // 2) : start + _EVIDENCE_BYTES // 2]
        tally.evidence = around.encode(errors="surrogateescape")
    tally.bad_runs += len(runs)
    tally.foreign_runs += sum(len(set(run)) >= _FOREIGN_RUN for run in runs)
    tally.bad_lines += len(_BAD_LINE.findall(text))
    tally.bad_bytes.update("".join(runs))


def _line_at_end(text: str) -> int:
    return 1 + (text.count("\n") or text.count("\r"))


def _misfit(name: str, line: int) -> InputError:
    return InputError(
        "invalid_encoding",
        f"Line {line} is not valid {name} text. Set `encoding` to that of the file, or save it as UTF-8. "
        "With `utf-8`, bad bytes are kept as \\xNN.",
    )
