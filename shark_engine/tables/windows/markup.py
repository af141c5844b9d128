"""XML as a table of elements, made for many events at once.

This is no general parser, and needs to be none. It knows no document type, so it can expand no entity and
open no reference. It also accepts the control characters and bare ampersands that exports hold.
"""

import re
import sys
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import polars as pl

from shark_engine.tables.headers import MAX_PREFIX_LENGTH
from shark_engine.tables.logs.byte_ranges import as_arrow, as_bytes, distinct_in, is_among, rows_at, texts_in
from shark_engine.tables.logs.lines import change_where

#: Real events nest five or six elements deep.
MAX_DEPTH = 32
#: Windows stores at most 64 KiB for an event, which markup and a message make a few times longer.
MAX_EVENT_BYTES = 2**20
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&apos;": "'"}
_REFERENCE = re.compile(r"&(?:[a-z]{2,4}|#([0-9]{1,7})|#x([0-9A-Fa-f]{1,6}));")
_SURROGATES = range(0xD800, 0xE000)
# Neither reads past the next opening of its kind, so that unclosed ones take linear time. A comment ends
# within its event, since a command line may hold the opening unescaped.
_CDATA_OR_COMMENT = re.compile(
    r"(?s)<!(?:\[CDATA\[((?:(?!<!\[CDATA\[).)*?)\]\]>|--(?:(?!<!--|</Event>).)*?-->)"
)
_ATTRIBUTE = r"""[^\s="']+\s*=\s*(?:"[^"]*"|'[^']*')"""
_PADDING = " \t\r\n\0"


class Elements(NamedTuple):
    """Elements in the order in which they open. A tag is all between the angle brackets."""

    rows: np.ndarray
    depths: np.ndarray
    texts: pl.Series  # only a leaf has one
    codes: np.ndarray  # of the tags
    tags: pl.Series  # by code


def without_sections(xml: str) -> str:
    """Return the XML with each CDATA section as escaped text, and each comment as its line ends alone."""

    def plain(match: re.Match[str]) -> str:
        return "\n" * match[0].count("\n") if match[1] is None else escape(match[1])

    return _CDATA_OR_COMMENT.sub(plain, xml)


def elements_of(events: pl.Series) -> Elements:
    """Return the events' elements. One has none if it is too long or too deep, or its tags do not close."""
    events = events.set((events.str.len_bytes() > MAX_EVENT_BYTES).fill_null(False), None)
    content = as_bytes(as_arrow(events))
    brackets = np.append(np.flatnonzero(is_among(content, "<>")), len(content) - 1)
    lefts = np.flatnonzero(content.take(brackets) == ord("<"))  # among the brackets
    starts = brackets.take(lefts)  # of all tags, whether they open or close
    ends = brackets.take(lefts + 1)
    closes = content.take(starts + 1) == ord("/")
    has_content = ~closes & (content.take(ends - 1) != ord("/"))

    rows = rows_at(starts, events)
    steps = has_content.astype(np.int8) - closes
    totals = np.bincount(rows, weights=steps, minlength=len(events)).astype(np.int32)
    depths = steps.cumsum(dtype=np.int32) - (totals.cumsum(dtype=np.int32) - totals).take(rows)
    is_sound = totals == 0
    is_sound[rows[(depths < 0) | (depths > MAX_DEPTH)]] = False

    opens = np.flatnonzero(~closes & is_sound.take(rows))
    tag_ends = ends.take(opens)
    text_ends = np.append(starts, len(content)).take(opens + 1)
    is_leaf = has_content.take(opens) & closes.take(opens + 1, mode="clip") & (tag_ends < text_ends)
    texts = texts_in(content, tag_ends + is_leaf, np.where(is_leaf, text_ends, tag_ends))
    tags, codes = distinct_in(content, starts.take(opens) + 1, tag_ends)
    return Elements(
        rows.take(opens),
        (depths - has_content).take(opens),
        texts.set(pl.Series(~is_leaf), None),
        codes,
        tags,
    )


def local_name(tag: pl.Expr) -> pl.Expr:
    """Return an element's name without the prefix of its namespace."""
    return tag.str.extract(r"^[^\s/]+", 0).str.replace(r"^[^:]+:", "").str.head(MAX_PREFIX_LENGTH)


def attributes_of(elements: pl.DataFrame) -> pl.DataFrame:
    """Return an element for each of its attributes, with the `attribute` and its value as the `text`."""
    found = elements.with_columns(text=pl.col("tag").str.extract_all(_ATTRIBUTE)).explode("text")
    found = found.filter(~pl.col("text").str.starts_with("xmlns"))
    name, quoted = found["text"].str.splitn("=", 2).struct.unnest()
    value = quoted.str.strip_chars_start().str.slice(1).str.head(-1)
    return found.with_columns(attribute=name.str.strip_chars_end(), text=value)


def decoded(text: pl.Series) -> pl.Series:
    """Return the text trimmed, with references resolved, and with one line feed for each run of line ends."""
    text = text.str.strip_chars(_PADDING)
    return change_where(text, text.str.contains(r"[&\r\n]"), _decoded)


def _decoded(text: pl.Series) -> pl.Series:
    return _resolved(text).str.strip_chars(_PADDING).str.replace_all(r"\s*[\r\n]", "\n")


def _resolved(text: pl.Series) -> pl.Series:
    rows = text.str.contains("&#", literal=True).arg_true()
    resolved = text.str.replace_many(list(_ENTITIES), list(_ENTITIES.values()))
    return resolved.scatter(rows, [_REFERENCE.sub(_character, cell) for cell in text.gather(rows)])


def _character(reference: re.Match[str]) -> str:
    """Return what a reference stands for, or the reference itself if that is no character."""
    decimal, hexadecimal = reference.groups()
    if not decimal and not hexadecimal:
        return _ENTITIES.get(reference[0], reference[0])
    code = int(decimal) if decimal else int(hexadecimal, 16)
    is_character = 0 < code <= sys.maxunicode and code not in _SURROGATES
    return chr(code) if is_character else reference[0]
