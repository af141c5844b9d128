"""Where the pairs of lines begin and end.

A regular expression costs several times as much for each pair as comparing all its bytes does. So NumPy finds
the text between each delimiter and the next separator, and only the distinct texts are matched as keys.
"""

from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from shark_engine.tables.logs.batch import Batch
from shark_engine.tables.logs.byte_ranges import as_arrow, as_bytes, is_among, line_ends_of, slices
from shark_engine.tables.logs.quoted_values import BACKSLASH, DOUBLE_QUOTE, closing_quotes, inside_quotes

_LINE_END = ord("\n")
_SPACE = ord(" ")
_MAX_KNOWN = 10_000  # texts; more would be parts of values, which seldom come again


class Syntax(NamedTuple):
    """How pairs are written. A value runs up to the next delimiter that a key and a separator follow."""

    key: str  # a pattern
    delimiter: str  # between pairs, one ASCII character
    separator: str = "="  # between a key and its value, one ASCII character
    quotes: str = ""  # that may open a value, which then holds any text
    followers: str = ""  # one of these must follow a separator, unless the line ends. Any, if empty
    is_padded: bool = False  # whether spaces may stand around the separator
    has_escapes: bool = False  # whether a backslash makes a delimiter or separator ordinary
    # Values with a backslash, or that still begin with a quote, are noted for the reader. So are these:
    notes: Literal["quoted", "with_delimiter"] | None = None


def scan(lines: pl.Series, syntax: Syntax, known: dict[str, bool]) -> Batch:
    """Return the pairs of the lines. Text before a line's first pair is left out.

    A value that is one text in double quotes comes without its quotes, but with its escapes.
    `known` remembers, from one scan to the next, which texts are keys.
    """
    content = as_bytes(as_arrow(lines))
    marks = _marks(content, line_ends_of(lines), syntax)
    kinds = content.take(marks)
    is_separator = kinds == ord(syntax.separator)
    places: np.ndarray = np.flatnonzero(is_separator[1:] > is_separator[:-1])  # of the mark before each key
    borders = marks.take(places)
    starts = marks[1:].take(places)
    codes, keys = _keys(slices(content, borders + 1, starts), syntax, known)
    starts += 1
    if syntax.is_padded:
        starts = _after_spaces(content, starts)
    line_marks = np.flatnonzero(kinds == _LINE_END)
    counts = np.diff(np.searchsorted(places, line_marks))
    rows: np.ndarray = np.arange(len(lines), dtype=np.uint32).repeat(counts)
    ends = marks[line_marks[1:]].repeat(counts)

    is_pair = codes >= 0
    initials = content.take(starts)
    closings = np.full(len(starts), -1)
    for quote in syntax.quotes.encode():
        opened = np.flatnonzero((initials == quote) & is_pair)
        if len(opened):
            line_ends = ends.take(opened)
            guesses = np.minimum(np.append(borders[1:], len(content)).take(opened), line_ends) - 1
            closings[opened] = closing_quotes(content, starts.take(opened), guesses, line_ends, quote)
    is_pair &= ~inside_quotes(borders, closings)
    if not is_pair.all():
        arrays = (places, rows, codes, borders, starts, ends, initials, closings)
        places, rows, codes, borders, starts, ends, initials, closings = (array[is_pair] for array in arrays)

    np.minimum(ends[:-1], borders[1:], out=ends[:-1])
    np.minimum(starts, ends, out=starts)
    ends = np.maximum(_before_padding(content, ends, syntax.delimiter), starts)
    is_quoted = (closings == ends - 1) & (initials == DOUBLE_QUOTE)
    is_noted = is_among(initials, "\"'")
    if syntax.notes == "with_delimiter":
        is_noted |= marks[2:].take(places) < ends
    if syntax.notes != "quoted":
        is_noted &= ~is_quoted
    is_noted[_with_backslash(content, starts, ends)] = True
    noted = np.flatnonzero(is_noted)
    values = slices(content, starts + is_quoted, ends - is_quoted)
    return Batch(rows, codes, keys, values, noted, is_quoted[noted])


def _marks(content: np.ndarray, line_ends: np.ndarray, syntax: Syntax) -> np.ndarray:
    """Return where the separators, delimiters and line ends are. A line feed inside a value is none."""
    is_mark = content == ord(syntax.separator)
    if syntax.followers:
        is_mark[:-1] &= is_among(content[1:], syntax.followers + "\n")
    is_mark |= content == ord(syntax.delimiter)
    if syntax.has_escapes:
        is_mark[1:] &= content[:-1] != BACKSLASH
    is_mark[0] = True
    is_mark[line_ends] = True
    return np.flatnonzero(is_mark)


def _keys(candidates: pa.Array, syntax: Syntax, known: dict[str, bool]) -> tuple[np.ndarray, list[str]]:
    """Return the code of each of the `slices`, which is -1 if it is no key, and the keys by their codes."""
    encoded = candidates.dictionary_encode()
    spellings = encoded.dictionary.to_pylist()
    are_keys = [known.get(spelling) for spelling in spellings]
    if None in are_keys:
        padding = " *" if syntax.is_padded else ""
        are_keys = pl.Series(encoded.dictionary).str.contains(f"^ *(?:{syntax.key}){padding}$").to_list()
        if len(known) < _MAX_KNOWN:
            known.update(zip(spellings, map(bool, are_keys), strict=True))
    codes: dict[str, int] = {}
    code_of_spelling = np.full(len(spellings), -1)
    for index in compress(range(len(spellings)), are_keys):
        spelling = spellings[index]
        key = spelling.lstrip(" ") if syntax.has_escapes else spelling.strip(" " + syntax.separator)
        code_of_spelling[index] = codes.setdefault(key, len(codes))
    indices = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(candidates))
    return code_of_spelling.take(indices[::2]), list(codes)


def _with_backslash(content: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return, for each backslash that is inside one of the ranges, the index of that range."""
    places = np.flatnonzero(content == BACKSLASH)
    indices = np.searchsorted(ends, places, "right")
    is_before_end = indices < len(ends)
    indices = indices[is_before_end]
    inside: np.ndarray = indices[places[is_before_end] >= starts[indices]]
    return inside


def _after_spaces(content: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the first place from each start on that is no space."""
    starts = starts.copy()
    starts += content.take(starts) == _SPACE
    padded = np.flatnonzero(content[starts] == _SPACE)
    if len(padded):
        is_space = content == _SPACE
        run_ends = np.flatnonzero(is_space[:-1] & ~is_space[1:]) + 1
        starts[padded] = run_ends[np.searchsorted(run_ends, starts[padded])]
    return starts


def _before_padding(content: np.ndarray, ends: np.ndarray, delimiter: str) -> np.ndarray:
    """Return the ends, moved back over any spaces and delimiters."""
    padded = np.flatnonzero(is_among(content.take(ends - 1), delimiter + " "))
    if len(padded):
        is_padding = is_among(content, delimiter + " ")
        run_starts = np.flatnonzero(~is_padding[:-1] & is_padding[1:]) + 1
        ends[padded] = run_starts[np.searchsorted(run_starts, ends[padded]) - 1]
    return ends
