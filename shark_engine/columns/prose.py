"""Which columns are text worth encoding, and which of those only repeat the others."""

import re
from collections import Counter
from typing import cast

import polars as pl

from shark_engine.tables.typing.cellwise import contains
from shark_engine.tables.typing.name_words import as_phrase
from shark_engine.tables.typing.shortcuts import gather_every, has_value, true_rows

DOMAIN = r"(?i)^(\*\.)?([\w-]+\.)+(xn--[\w-]+|\p{L}{2,})\.?$"
URL = r"(?i)^([a-z][a-z0-9+.-]*://|([\w-]+\.)+[a-z]{2,}(:\d+)?[/?])\S*$"
PATH = (
    r"""(?i)^["']?([a-z]:[\\/]|\\|~?/|\.\.?[\\/]|%\w+%|hk(lm|cu|u|cr|ey_\w+)\\)"""
    r"|^[\w.-]+([\\/][\w .-]+){2,}$"
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
#: Without spaces, a phrase is a long run of letters, or two words with a value or a comma between them.
_PHRASE = (
    r"\S\s+\S+\s+\S|\S\s+[-/|>]|^\w[\w-]*/\d[\w.]*(\s|$)"
    rf"|{_UNSPACED}{{6}}|{_UNSPACED}{{2}}[!-~\uff01-\uff5e、。]+{_UNSPACED}{{2}}"
)
# Matched against a name's words, joined by spaces.
_TEXT_NAME = re.compile(
    r"\b(msg|text|line|log|cmd|command|cmdline|commandline|args|arguments|script|url|uri|referr?er|path|query|qname"
    r"|rrname|domain|sni|agent|useragent|subject|title|summary|filename|file name)$"
)
_HOST_NAME = re.compile(
    r"\b((src|dst|dest)?host|hostname|computer|machine|device|workstation|server|node)( name)?$"
)
#: Tokens are compared in Python, so only so many rows and characters of a cell are read.
_SAMPLE_ROWS = 200
_MAX_CHARACTERS = 2000
#: A token in this share of the rows is boilerplate, which says nothing about any of them.
_BOILERPLATE_SHARE = 0.95
#: Text is redundant if it repeats the other cells in this share of the rows.
_REDUNDANT_SHARE = 0.9
_TOKEN = re.compile(r"[^\W_]+")
_DATE_TOKEN = re.compile(
    r"\d+t\d+|\d+z?|[ap]m|utc|gmt|(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)


def reads_as_text(sample: pl.Series) -> bool:
    """Return whether many different values have parts that can be compared: words, labels or folders."""
    phrase = as_phrase(sample.name)
    if _TEXT_NAME.search(phrase):
        return True
    shapes = [URL, PATH, _PHRASE]
    if not _HOST_NAME.search(phrase):  # a host's domain name only identifies it
        shapes.append(DOMAIN)
    shaped = contains(sample, "|".join(f"({shape})" for shape in shapes))
    return cast(float, shaped.mean()) >= 0.5


def repeats_others(frame: pl.DataFrame, name: str, others: list[str]) -> bool:
    """Return whether in nearly every row, the other cells and the columns' names hold all that a text says.

    Its boilerplate says nothing, and its time may be spelt in another way.
    """
    rows = true_rows(has_value(frame[name]))
    rows = gather_every(rows, len(rows) // _SAMPLE_ROWS + 1)
    texts = [_tokens(cell) for cell in _cells(frame[name][rows])]
    other_columns = [_cells(frame[other][rows]) for other in others]
    counts: Counter[str] = Counter()
    for tokens in texts:
        counts.update(tokens)
    boilerplate = {token for token, count in counts.items() if count >= _BOILERPLATE_SHARE * len(texts)}
    for other in others:
        boilerplate |= _tokens(other)
    possible = len(texts)  # the rows that repeat the others, or have yet to be compared
    for tokens, *other_cells in zip(texts, *other_columns, strict=True):
        content = tokens - boilerplate
        elsewhere = set[str]().union(*map(_tokens, other_cells))
        if not (content & elsewhere and all(_DATE_TOKEN.fullmatch(token) for token in content - elsewhere)):
            possible -= 1
            if possible < _REDUNDANT_SHARE * len(texts):
                return False
    return True


def _cells(column: pl.Series) -> list[object]:
    if column.dtype.is_temporal():
        column = column.to_physical()  # a time may lie beyond Python's years
    return column.to_list()


def _tokens(cell: object) -> set[str]:
    if cell is None:
        return set()
    return set(_TOKEN.findall(str(cell)[:_MAX_CHARACTERS].lower()))
