"""What a file holds when it is read as UTF-8: its valid characters, and its bad bytes.

The counts tell UTF-8 with some damage from a file in another encoding.
"""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

#: How much of a file charset-normalizer is shown.
EVIDENCE_BYTES = 4096
# Bad bytes count as few if they are on this many lines, or on this share of the lines of a longer file.
_FEW_LINES = 10
_FEW_SHARE = 0.05
# One valid character outweighs this many runs of bad bytes: UTF-8 arises by chance far more seldom than
# damage does.
_CHARACTER_WEIGHT = 4
# This many different bad bytes in a row are a word of another script, and not an accent.
_FOREIGN_RUN_LENGTH = 4
# Counting stops here, so that a large file in another encoding is not searched to its end.
_MAX_COUNT = 100_000

# The text is decoded with `surrogateescape`, which turns each bad byte into a lone surrogate.
_BAD_RUN = re.compile("[\udc80-\udcff]+")
_BAD_LINE = re.compile("[\udc80-\udcff][^\n]*")
_NOT_IN_WINDOWS_1252 = frozenset("\udc81\udc8d\udc8f\udc90\udc9d")
_FILLERS = frozenset("\udcfe\udcff")  # as letters, þ and ÿ hardly come without other accents
# A valid character beyond ASCII. One of another script right after a Latin letter does not count: in
# Windows-1252, the ends of `Spaß“` and `café »` are such UTF-8 by chance.
_CHARACTER = re.compile("[^\0-\x7f\udc80-\udcff](?<![A-Za-z][\u0250-\u1dff\u3000-\U0010ffff])")


@dataclass
class Utf8Tally:
    lines: int = 0
    characters: int = 0  # valid ones beyond ASCII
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
    def may_be_windows_1252(self) -> bool:
        if _CHARACTER_WEIGHT * self.characters >= self.bad_runs:
            return False
        if self.foreign_runs > self.bad_runs / 2:
            return False
        are_strays = bool(self.bad_bytes & _NOT_IN_WINDOWS_1252) or self.bad_bytes <= _FILLERS
        return not (are_strays and self.has_few_faults)

    def add(self, text: str) -> None:
        if not text.isascii():
            if self.characters <= _MAX_COUNT:
                self.characters += len(_CHARACTER.findall(text))
            self._add_bad_bytes(text)
        self.lines += last_line_number(text) - 1

    def _add_bad_bytes(self, text: str) -> None:
        runs = _BAD_RUN.findall(text)
        if not runs:
            return
        if not self.bad_runs:
            start = text.index(runs[0])
            self.first_bad_line = self.lines + last_line_number(text[:start])
            margin = EVIDENCE_BYTES // 2
            around = text[max(0, start - margin) : start + margin]
            self.evidence = around.encode(errors="surrogateescape")
        self.bad_runs += len(runs)
        self.foreign_runs += sum(1 for run in runs if len(set(run)) >= _FOREIGN_RUN_LENGTH)
        self.bad_lines += len(_BAD_LINE.findall(text))
        self.bad_bytes.update("".join(runs))


def tally_utf8(content: Iterable[bytes], *, whole: bool) -> Utf8Tally:
    """Return the counts for these blocks. Unless they are the `whole` file, they may end in mid-character."""
    tally = Utf8Tally()
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    for block in content:
        tally.add(decoder.decode(block))
        if tally.bad_runs > _MAX_COUNT:
            return tally
    tally.add(decoder.decode(b"", whole))
    return tally


def last_line_number(text: str) -> int:
    """Return the number, from 1, of the line on which the text ends."""
    if "\n" in text:
        return 1 + text.count("\n")
    return 1 + text.count("\r")
