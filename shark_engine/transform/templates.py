"""A message's pattern, such as `Failed password for <*> from <*>`.

Words that look like values are masked first. Masked messages that differ in one word are then merged,
where that word varies as a value does, and last those that differ in a name. All steps see sets of
messages, so their order does not matter.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple, Self

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.columns.conversion import LONGEST_TEXT
from shark_engine.transform.name_slots import ANY, MANY, apply_patterns, learn_patterns
from shark_engine.transform.unspaced import LETTERS, PUNCTUATION

_LONGEST, _MOST_FITTED, _MOST_PATTERNS, _MOST_SHAPES, _ROUNDS = 400, 4000, 1000, 30, 4
_LEAST_WORDS = 3  # in a message, for one of them to be taken for a value

_MARKS = r"""\s=,;()\[\]{}<>"'|"""
_NAMES = "Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_QUERY = r"""(?:=[^\s"'=&]*=*&[^\s"']*|\?[^\s"']+)?"""
#: Apart from the other values, whose pattern would read to a word's end again after each of these in it.
_NAMED_VALUE = rf"(?-u:\b)(?:{_NAMES}|true|false|null|[a-f]{{8,}})(?-u:\b)"
#: A run of values, with their units.
_RUN = r"<\*>(?:[ ,:;.=-]*<\*>| (?:[KMGT]?i?B|ms|s|secs?)\b)+"
_ASIDE = r" \((?:<\*>)?\)"
_UNSPACED = re.compile(f"[{LETTERS}]")

#: An IPv6 address, once its groups with a digit have been masked.
_GROUP = r"(?:<\*>|[a-fA-F]{1,4}(?-u:\b))"
_IPV6 = (
    rf"(?:<\*>|(?-u:\b)[fF][a-fA-F]{{3}})(?:(?::{_GROUP})*::(?:{_GROUP}(?::{_GROUP})*)?|(?::{_GROUP}){{7}})"
    r"|(?-u:\B)::(?:ffff:)?<\*>"
)
#: A path whose folders or file are named without spaces. Only a slash or an extension shows where it ends.
_IN_PATH = rf"[^{_MARKS}{PUNCTUATION}:]"
_UNSPACED_PATH = rf"[/\\]{_IN_PATH}*[{LETTERS}]{_IN_PATH}*(?:[/\\]|\.[A-Za-z])"

Tokens = tuple[str, ...]


def _value_pattern(marks: str, signs: str = "") -> str:
    """Return the pattern of a word that holds a digit or one of the other signs of a value."""
    word = f"[^{marks}:]"
    return (
        rf"(?:(?:[A-Za-z]:\\|[a-z]+://)[^{marks}]*"
        rf"|(?:<[0-9])?{word}*(?:[0-9/\\@]|[A-Za-z]\.[A-Za-z]{signs}){word}*){_QUERY}|<[0-9]+"
    )


class _Reading(NamedTuple):
    """How a message is cut into words, and which of them are values."""

    value: str
    late_value: str  # looked for once the others have been masked
    token: re.Pattern[str]


_BREAKS = _MARKS + LETTERS + PUNCTUATION
#: Stored models rely on these, so other rules need another reading.
_READINGS = {
    1: _Reading(_value_pattern(_MARKS), _NAMED_VALUE, re.compile(rf"<\*>|[^{_MARKS}:]+|\s+|.", re.S)),
    2: _Reading(
        rf"(?:[A-Za-z]:)?{_UNSPACED_PATH}[^{_BREAKS}]*|" + _value_pattern(_BREAKS, "|[\uff10-\uff19]"),
        rf"\[(?:{_IPV6})\]:<\*>|{_IPV6}|{_NAMED_VALUE}",
        re.compile(rf"<\*>|[^{_BREAKS}:]+|[{LETTERS}]+|\s+|.", re.S),
    ),
}
_LATEST: Literal[2] = 2


class Templates(BaseModel):
    patterns: list[str] = Field(description="A word may stand where they have <*>. The first to fit wins.")
    names: list[list[str]] = Field(
        default=[], description="Fixed texts, between which a name of several words or letters may stand."
    )
    reading: Literal[1, 2] = Field(
        default=1, description="2 knows IPv6 addresses, and the scripts that have no spaces."
    )

    def apply(self, column: pl.Series) -> pl.Series:
        masked = _Masked.of(column, _READINGS[self.reading])
        return masked.spread(apply_patterns(self.names, self._merged(masked.forms)))

    def _merged(self, forms: pl.Series) -> pl.Series:
        near = self._outline(forms).is_in(self._outline(pl.Series(self.patterns, dtype=pl.String)).implode())
        merged = {text: found for text in forms.filter(near) if (found := self._pattern(text)) != text}
        return forms.replace(merged) if merged else forms

    def _outline(self, masked: pl.Series) -> pl.Series:
        """What a message shares with any pattern that fits it: how it starts, and how many spaces it has."""
        start = masked.str.head(2)
        if self.reading > 1:  # a value may follow the first letter at once
            start = start.str.replace(f"([{LETTERS}]).", "$1")
        return start + masked.str.count_matches(" ", literal=True).cast(pl.String)

    def _tokens(self, masked: str) -> Tokens:
        return tuple(_READINGS[self.reading].token.findall(masked))

    def _pattern(self, masked: str) -> str:
        tokens = self._tokens(masked)
        for places, known in self._by_length.get(len(tokens), {}).items():
            if (pattern := _blanked(tokens, places)) in known:
                return known[pattern]
        return masked

    @cached_property
    def _by_length(self) -> dict[int, dict[tuple[int, ...], dict[Tokens, str]]]:
        found: dict[int, dict[tuple[int, ...], dict[Tokens, str]]] = defaultdict(dict)
        for pattern in self.patterns:
            tokens = self._tokens(pattern)
            places, shapes = tuple(at for at, token in enumerate(tokens) if token == ANY), found[len(tokens)]
            if places in shapes or len(shapes) < _MOST_SHAPES:
                shapes.setdefault(places, {})[tokens] = re.sub(_RUN, ANY, pattern)
        return found


def fit_templates(column: pl.Series) -> tuple[Templates, pl.Series]:
    """The templates, and the column's own."""
    reading = _READINGS[_LATEST]
    masked = _Masked.of(column, reading)
    counts = pl.DataFrame({"text": masked.forms, "count": masked.counts}).group_by("text").sum()
    commonest = counts.sort("count", "text", descending=True).head(_MOST_FITTED)["text"]
    patterns = list(dict.fromkeys(tuple(reading.token.findall(text)) for text in commonest))
    for _ in range(_ROUNDS):
        if patterns == (patterns := _generalised(patterns)):
            break
    varying = [tokens for tokens in patterns if ANY in tokens and _fixed_words(tokens) >= _LEAST_WORDS - 1]
    kept = sorted(varying[:_MOST_PATTERNS], key=lambda tokens: -tokens.count(ANY))
    templates = Templates(patterns=["".join(tokens) for tokens in kept], reading=_LATEST)
    common = templates._merged(commonest)
    templates.names = learn_patterns(list(dict.fromkeys(common)), set(common.filter(common != commonest)))
    return templates, masked.spread(apply_patterns(templates.names, templates._merged(masked.forms)))


def mask(column: pl.Series) -> pl.Series:
    """Numbers, addresses, paths, dotted names and dates as <*>, and a run of them as one."""
    masked = _Masked.of(column, _READINGS[_LATEST])
    return masked.spread(masked.forms)


class _Masked(NamedTuple):
    """Most messages are alike once their values are gone, so all that follows is done once for each form."""

    rough: pl.Series  # for each cell
    distinct: pl.Series
    counts: pl.Series
    forms: pl.Series  # the distinct ones, tidied

    @classmethod
    def of(cls, column: pl.Series, reading: _Reading) -> Self:
        values = pl.first().str.head(LONGEST_TEXT).str.replace_all(reading.value, ANY)
        rough = column.to_frame("cell").lazy().select(values).collect(engine="streaming").to_series()
        distinct, counts = rough.drop_nulls().value_counts()
        forms = distinct.str.replace_all(reading.late_value, ANY)
        forms = forms.str.replace_all(r"\s+", " ").str.strip_chars().str.replace_all(_RUN, ANY)
        forms = forms.str.replace_all(_ASIDE, "").str.replace_all(_RUN, ANY)
        forms = forms.zip_with(forms.str.len_chars() <= _LONGEST, forms.str.head(_LONGEST - 1) + "…")
        return cls(rough.alias(column.name), distinct, counts, forms)

    def spread(self, forms: pl.Series) -> pl.Series:
        """For each cell, its one of `forms`."""
        return (
            self.rough.replace_strict(self.distinct, forms, return_dtype=pl.String)
            if len(forms)
            else self.rough
        )


def _generalised(patterns: list[Tokens]) -> list[Tokens]:
    """Each pattern with <*> for a word that varies among those that are otherwise the same.

    The first word, and a participle such as "started", say what happened, and so are no values.
    Nor is a run of letters without spaces, which may be a whole clause.
    """
    siblings: dict[tuple[int, int], list[Tokens]] = defaultdict(list)
    for tokens in patterns:
        words = [at for at, token in enumerate(tokens) if token[0].isalpha() or token == ANY]
        fixed = _fixed_words(tokens)
        for at in words[1:]:
            is_fixed = _is_verb(tokens[at]) or _UNSPACED.match(tokens[at])
            if fixed + (tokens[at] == ANY) >= _LEAST_WORDS and not is_fixed:
                siblings[at, hash((tokens[:at], tokens[at + 1 :]))].append(tokens)
    places: dict[Tokens, list[int]] = defaultdict(list)
    for (at, _), group in siblings.items():
        if len(group) >= MANY or any(tokens[at] == ANY for tokens in group):
            for tokens in group:
                places[tokens].append(at)
    return list(dict.fromkeys(_blanked(tokens, places.get(tokens, ())) for tokens in patterns))


def _fixed_words(tokens: Tokens) -> int:
    """A run of four letters or more without spaces is at least two words."""
    runs = sum(len(token) >= 4 and bool(_UNSPACED.match(token)) for token in tokens if not token.isascii())
    return sum(token[0].isalpha() for token in tokens) + runs


def _is_verb(word: str) -> bool:
    return len(word) > 5 and word.endswith(("ed", "ing"))


def _blanked(tokens: Tokens, places: Iterable[int]) -> Tokens:
    blanked = list(tokens)
    for at in places:
        if blanked[at][0].isalnum():
            blanked[at] = ANY
    return tuple(blanked)
