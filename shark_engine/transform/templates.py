"""A message's pattern, such as `Failed password for <*> from <*>`.

Words that look like values are masked first. Masked messages that differ in one word are then merged,
where that word varies as a value does, and last those that differ in a name. All steps see sets of
messages, so their order does not matter.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.transform.masking import LATEST_READING, READINGS, VALUE_RUN, MaskedColumn
from shark_engine.transform.name_slots import ANY, MIN_VARIANTS, apply_patterns, learn_patterns
from shark_engine.transform.unspaced import LETTERS

# These bound the time that free text takes, and the size of a model.
_MAX_FITTED_FORMS = 4000
_MAX_PATTERNS = 1000
_MAX_ROUNDS = 4
#: A message is tried against each arrangement of <*> that patterns of its length have, up to this many.
_MAX_ARRANGEMENTS = 30
#: The words that a message needs for one of them to be taken for a value.
_MIN_WORDS = 3
#: A run of so many letters without spaces is at least two words.
_TWO_WORDS_UNSPACED = 4
#: Shorter words that end like a participle, such as "red" and "ping", are mostly none.
_MIN_PARTICIPLE_LETTERS = 6
_UNSPACED = re.compile(f"[{LETTERS}]")

Tokens = tuple[str, ...]
#: By the positions of their <*> and then by their tokens, the patterns of one length.
_Arrangements = dict[tuple[int, ...], dict[Tokens, str]]


class Templates(BaseModel):
    patterns: list[str] = Field(description="A word may stand where they have <*>. The first to fit wins.")
    names: list[list[str]] = Field(
        default=[], description="Fixed texts, between which a name of several words or letters may stand."
    )
    reading: Literal[1, 2] = Field(
        default=1, description="2 knows IPv6 addresses, and the scripts that have no spaces."
    )

    def apply(self, column: pl.Series) -> pl.Series:
        """Return the template of each message."""
        return self.of_masked(MaskedColumn.of(column, READINGS[self.reading]))

    def of_masked(self, masked: MaskedColumn) -> pl.Series:
        return masked.for_each_cell(apply_patterns(self.names, self.merge(masked.forms)))

    def merge(self, forms: pl.Series) -> pl.Series:
        """Return the masked messages, each replaced by the pattern that fits it, if one does."""
        outlines = self._outline(pl.Series(self.patterns, dtype=pl.String))
        candidates = forms.filter(self._outline(forms).is_in(outlines.implode()))
        replacements = {}
        for form in candidates:
            pattern = self._pattern_of(form)
            if pattern != form:
                replacements[form] = pattern
        return forms.replace(replacements) if replacements else forms

    def _outline(self, forms: pl.Series) -> pl.Series:
        """Return what a message shares with any pattern that fits it: its start and its number of spaces."""
        start = forms.str.head(2)
        if self.reading > 1:  # a value may follow the first letter at once
            start = start.str.replace(f"([{LETTERS}]).", "$1")
        return start + forms.str.count_matches(" ", literal=True).cast(pl.String)

    def _tokens(self, form: str) -> Tokens:
        return tuple(READINGS[self.reading].token.findall(form))

    def _pattern_of(self, form: str) -> str:
        tokens = self._tokens(form)
        for positions, patterns in self._by_length.get(len(tokens), {}).items():
            blanked = _blanked(tokens, positions)
            if blanked in patterns:
                return patterns[blanked]
        return form

    @cached_property
    def _by_length(self) -> dict[int, _Arrangements]:
        by_length: dict[int, _Arrangements] = defaultdict(dict)
        for pattern in self.patterns:
            tokens = self._tokens(pattern)
            positions = tuple(index for index, token in enumerate(tokens) if token == ANY)
            arrangements = by_length[len(tokens)]
            if positions in arrangements or len(arrangements) < _MAX_ARRANGEMENTS:
                arrangements.setdefault(positions, {})[tokens] = re.sub(VALUE_RUN, ANY, pattern)
        return by_length


def fit_templates(column: pl.Series) -> tuple[Templates, pl.Series]:
    """Return the templates that a column of messages has, and the template of each message."""
    reading = READINGS[LATEST_READING]
    masked = MaskedColumn.of(column, reading)
    counts = pl.DataFrame({"text": masked.forms, "count": masked.counts}).group_by("text").sum()
    commonest = counts.sort("count", "text", descending=True).head(_MAX_FITTED_FORMS)["text"]
    tokenised = list(dict.fromkeys(tuple(reading.token.findall(form)) for form in commonest))
    templates = Templates(patterns=_learn_word_patterns(tokenised), reading=LATEST_READING)
    merged = templates.merge(commonest)
    templates.names = learn_patterns(list(dict.fromkeys(merged)), set(merged.filter(merged != commonest)))
    return templates, templates.of_masked(masked)


def _learn_word_patterns(patterns: list[Tokens]) -> list[str]:
    """Return the patterns of messages in which single words vary, the most general first."""
    for _ in range(_MAX_ROUNDS):
        generalised = _generalised(patterns)
        if generalised == patterns:
            break
        patterns = generalised
    varying = [
        tokens for tokens in patterns if ANY in tokens and _count_fixed_words(tokens) >= _MIN_WORDS - 1
    ]
    kept = sorted(varying[:_MAX_PATTERNS], key=lambda tokens: -tokens.count(ANY))
    return ["".join(tokens) for tokens in kept]


def _generalised(patterns: list[Tokens]) -> list[Tokens]:
    """Return each pattern with <*> for a word that varies among those that are otherwise the same."""
    siblings: dict[tuple[int, int], list[Tokens]] = defaultdict(list)
    for tokens in patterns:
        for index in _possible_values(tokens):
            other_tokens = hash((tokens[:index], tokens[index + 1 :]))
            siblings[index, other_tokens].append(tokens)
    positions: dict[Tokens, list[int]] = defaultdict(list)
    for (index, _), group in siblings.items():
        if len(group) >= MIN_VARIANTS or any(tokens[index] == ANY for tokens in group):
            for tokens in group:
                positions[tokens].append(index)
    return list(dict.fromkeys(_blanked(tokens, positions.get(tokens, ())) for tokens in patterns))


def _possible_values(tokens: Tokens) -> list[int]:
    """Return the positions of the words that may be values.

    The first word, and a participle such as "started", say what happened, and so are no values.
    Nor is a run of letters without spaces, which may be a whole clause.
    """
    words = [index for index, token in enumerate(tokens) if token[0].isalpha() or token == ANY]
    fixed_words = _count_fixed_words(tokens)
    positions = []
    for index in words[1:]:
        token = tokens[index]
        words_left = fixed_words if token == ANY else fixed_words - 1
        if words_left >= _MIN_WORDS - 1 and not _is_participle(token) and not _UNSPACED.match(token):
            positions.append(index)
    return positions


def _count_fixed_words(tokens: Tokens) -> int:
    count = 0
    for token in tokens:
        if token[0].isalpha():
            count += 1
        if not token.isascii() and len(token) >= _TWO_WORDS_UNSPACED and _UNSPACED.match(token):
            count += 1
    return count


def _is_participle(word: str) -> bool:
    return len(word) >= _MIN_PARTICIPLE_LETTERS and word.endswith(("ed", "ing"))


def _blanked(tokens: Tokens, positions: Iterable[int]) -> Tokens:
    """Return the tokens with <*> for any word in these positions."""
    blanked = list(tokens)
    for index in positions:
        if blanked[index][0].isalnum():
            blanked[index] = ANY
    return tuple(blanked)
