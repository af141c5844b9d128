"""The lines by which a log is told from a table."""

import re
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import polars as pl

from shark_engine.tables.io.source import Source, is_text
from shark_engine.tables.logs.lines import split_lines

#: This share of the lines must fit a format. A log also holds stray lines, such as stack traces.
MIN_FITTING_SHARE = 0.6
#: At least this share of a table's lines have the same number of cells.
MIN_EVEN_SHARE = 0.9
DELIMITERS = ",;|\t"
# Several formats search the sample with costly patterns, so it is small.
_SAMPLE_BYTES = 2**18
_MAX_LINES = 200
_MAX_LINE_LENGTH = 4000
_MAX_TITLE_WORDS = 2  # a first line of so few names is a header, whatever follows
_NAME = r"""[ "']*+(?:[^\W\d]|[@%_])[\w .@%/()#-]*+["' ]*+"""
_NAMES = re.compile(rf"(?:{_NAME})?+(?:[,;|\t](?:{_NAME})?+)*+")
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLES: WeakKeyDictionary[Source, pl.Series] = WeakKeyDictionary()  # every format asks for the same lines


def sample_lines(source: Source) -> pl.Series:
    """Return lines spread over the opening, without comments. There are none under a header."""
    if source not in _SAMPLES:
        lines = _spread_lines(source) if is_text(source) else []
        if lines and _starts_with_header(lines):
            lines = []
        _SAMPLES[source] = pl.Series("line", lines, pl.String)
    return _SAMPLES[source]


def _spread_lines(source: Source) -> list[str]:
    is_cut = not source.complete or len(source.head) > _SAMPLE_BYTES
    lines = []
    for padded in split_lines(source.opening(_SAMPLE_BYTES), cut=is_cut):
        line = padded.strip("\ufeff\r ")
        if line.strip() and not line.startswith("#"):
            lines.append(line[:_MAX_LINE_LENGTH])
    step = len(lines) // _MAX_LINES + 1
    return lines[::step]


def share_true(flags: pl.Series) -> float:
    return int(flags.sum()) / max(len(flags), 1)


def commonest(counts: Sequence[int]) -> tuple[int, float]:
    """Return the commonest count, and the share of the counts that equal it."""
    [(count, times)] = Counter(counts).most_common(1)
    return count, times / len(counts)


def mask_quoted(line: str) -> str:
    """Return the line with one letter in place of each quoted text, whose delimiters divide nothing."""
    return _QUOTED.sub("q", line)


def _starts_with_header(lines: list[str]) -> bool:
    """Return whether the first line is only names: a few words, or as many cells as the other lines have."""
    first = lines[0]
    if not _NAMES.fullmatch(first):
        return False
    words = first.split()
    if len(words) <= _MAX_TITLE_WORDS or all(word[0].isupper() for word in words) or _QUOTED.fullmatch(first):
        return True
    rows = [mask_quoted(line) for line in lines[1:]] if len(lines) > 1 else [first]
    for delimiter in DELIMITERS:
        if delimiter in first:
            count, _ = commonest([row.count(delimiter) for row in rows])
            if first.count(delimiter) == count:
                return True
    width, evenness = commonest([len(row.split()) for row in rows])
    return len(words) == width and evenness >= 1 / 2
