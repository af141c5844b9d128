"""Which columns are text worth encoding, and which of those only repeat the others."""

import re
from collections import Counter
from typing import cast

import polars as pl

from shark_engine.tables.typing.name_words import words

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
_SAYS = re.compile(
    r"\b(msg|text|line|log|cmd|command|cmdline|commandline|args|arguments|script|url|uri|referr?er|path|query|qname"
    r"|rrname|domain|sni|agent|useragent|subject|title|summary|filename|file name)$"
)
_HOST = re.compile(
    r"\b((src|dst|dest)?host|hostname|computer|machine|device|workstation|server|node)( name)?$"
)
_SAMPLE_ROWS, _LONGEST = 200, 2000
_TOKEN = re.compile(r"[^\W_]+")
_OF_A_DATE = re.compile(
    r"\d+t\d+|\d+z?|[ap]m|utc|gmt|(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)


def reads_as_text(sample: pl.Series) -> bool:
    """Whether many different values have parts that can be compared: words, labels or folders."""
    phrase = " ".join(words(sample.name))
    shapes = [URL, PATH, _PHRASE] if _HOST.search(phrase) else [URL, PATH, _PHRASE, DOMAIN]
    shaped = sample.str.contains("|".join(f"({shape})" for shape in shapes))
    return _SAYS.search(phrase) is not None or cast(float, shaped.mean()) >= 0.5


def repeats_others(frame: pl.DataFrame, name: str, others: list[str]) -> bool:
    """Whether in nine rows of ten, the other cells and the columns' names hold all that the text says.

    Its framing, which nearly every row has, says nothing, and its time may be spelt in another way.
    """
    rows = frame[[name, *others]].filter(frame[name].is_not_null())
    rows = rows.gather_every(rows.height // _SAMPLE_ROWS + 1)
    plain = (column.to_physical() if column.dtype.is_temporal() else column for column in rows)
    texts = list(zip(*([_tokens(cell) for cell in column.to_list()] for column in plain), strict=True))
    counts = Counter(token for own, *_ in texts for token in own)
    framing = {token for token, count in counts.items() if count >= 0.95 * len(texts)}
    framing = framing.union(*map(_tokens, others))
    repeated = 0
    for own, *cells in texts:
        said, known = own - framing, set[str]().union(*cells)
        repeated += bool(said & known) and all(_OF_A_DATE.fullmatch(token) for token in said - known)
    return repeated >= 0.9 * len(texts)


def _tokens(cell: object) -> set[str]:
    return set() if cell is None else set(_TOKEN.findall(str(cell)[:_LONGEST].lower()))
