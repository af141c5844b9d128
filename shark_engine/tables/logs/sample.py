"""The lines by which a log is told from a table."""

import re
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import polars as pl

from shark_engine.tables.io.source import Source, is_text
from shark_engine.tables.logs.lines import split

MOST = 0.6  # of the lines must fit a format
EVEN = 0.9  # of a table's lines have the same number of cells
_BYTES = 2**18
_LINES = 200
_CHARACTERS = 4000  # of each line
_NAME = r"""[ "']*+(?:[^\W\d]|[@%_])[\w .@%/()#-]*+["' ]*+"""
_NAMES = re.compile(rf"(?:{_NAME})?+(?:[,;|\t](?:{_NAME})?+)*+")
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLES: WeakKeyDictionary[Source, pl.Series] = WeakKeyDictionary()  # every format asks


def sample(source: Source) -> pl.Series:
    """Lines spread over the opening, without comments. There are none if a header stands above them."""
    if (found := _SAMPLES.get(source)) is None:
        found = _SAMPLES[source] = _sample(source)
    return found


def _sample(source: Source) -> pl.Series:
    lines: list[str] = []
    if is_text(source):
        cut = not source.complete or len(source.head) > _BYTES
        found = (line.strip("\ufeff\r ") for line in split(source.opening(_BYTES), cut=cut))
        lines = [line[:_CHARACTERS] for line in found if line.strip() and not line.startswith("#")]
        lines = lines[:: len(lines) // _LINES + 1]
    return pl.Series("line", [] if lines and _is_header(lines) else lines, pl.String)


def share(fits: pl.Series) -> float:
    return int(fits.sum()) / max(len(fits), 1)


def usual(counts: Sequence[int]) -> tuple[int, float]:
    """The commonest count, and the share that have it."""
    count, times = Counter(counts).most_common(1)[0]
    return count, times / len(counts)


def unquoted(line: str) -> str:
    return _QUOTED.sub("q", line)


def _is_header(lines: list[str]) -> bool:
    """Whether the first line is only names: a few words, or as many cells as the other lines have."""
    first = lines[0]
    if not _NAMES.fullmatch(first):
        return False
    words = first.split()
    if len(words) <= 2 or all(word[0].isupper() for word in words) or _QUOTED.fullmatch(first):
        return True
    rows = [unquoted(line) for line in lines[1:]] or [first]
    if any(0 < first.count(mark) == usual([row.count(mark) for row in rows])[0] for mark in ",;|\t"):
        return True
    width, evenness = usual([len(row.split()) for row in rows])
    return len(words) == width and evenness >= 0.5
