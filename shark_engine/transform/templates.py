"""A message's pattern, such as `Failed password for <*> from <*>`.

Words that look like values are masked first. Masked messages that differ in one word are then merged,
where that word varies as a value does, and last those that differ in a name. All steps see sets of
messages, so their order does not matter.
"""

import re
from collections import defaultdict
from functools import cached_property
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.transform.masking import LATEST_READING, READINGS, VALUE_RUN, MaskedColumn
from shark_engine.transform.name_slots import ANY, MIN_VARIANTS, apply_patterns, learn_patterns
from shark_engine.transform.template_rules import (
    MAX_ARRANGEMENTS,
    TemplateRule,
    Tokens,
    blanked,
    first_rules,
    outlines,
    with_templates,
)
from shark_engine.transform.unspaced import LETTERS

# These bound the time that free text takes, and the size of a model.
MAX_FITTED_FORMS = 4000
_MAX_PATTERNS = 1000
_MAX_ROUNDS = 4
#: The words that a message needs for one of them to be taken for a value.
_MIN_WORDS = 3
#: A run of so many letters without spaces is at least two words.
_TWO_WORDS_UNSPACED = 4
#: Shorter words that end like a participle, such as "red" and "ping", are mostly none.
_MIN_PARTICIPLE_LETTERS = 6
_UNSPACED = re.compile(f"[{LETTERS}]")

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
    rules: list[TemplateRule] = Field(default=[], description="In a series, these stand in for the patterns.")
    widened: list[str] = Field(
        default=[], description="The templates new in this job that only generalise one its series knew."
    )

    def apply(self, column: pl.Series) -> pl.Series:
        """Return the template of each message."""
        return self.of_masked(MaskedColumn.of(column, READINGS[self.reading]))

    def of_masked(self, masked: MaskedColumn) -> pl.Series:
        if self.rules:
            fitting = first_rules(self.rules, masked.forms.unique(), self.reading)
            return masked.for_each_cell(with_templates(masked.forms, fitting))
        return masked.for_each_cell(apply_patterns(self.names, self.merge(masked.forms)))

    def merge(self, forms: pl.Series) -> pl.Series:
        """Return the masked messages, each replaced by the pattern that fits it, if one does."""
        if not self.patterns:
            return forms
        of_patterns = outlines(pl.Series(self.patterns, dtype=pl.String), self.reading)
        candidates = forms.filter(outlines(forms, self.reading).is_in(of_patterns.implode()))
        replacements = {}
        for form in candidates:
            pattern = self._pattern_of(form)
            if pattern != form:
                replacements[form] = pattern
        return forms.replace(replacements) if replacements else forms

    def word_patterns(self) -> dict[str, str]:
        """Return each pattern with its template, in the order in which they are tried."""
        ordered: dict[str, str] = {}
        for arrangements in self._by_length.values():
            for patterns in arrangements.values():
                ordered |= {"".join(tokens): template for tokens, template in patterns.items()}
        return ordered

    def _tokens(self, form: str) -> Tokens:
        return tuple(READINGS[self.reading].token.findall(form))

    def _pattern_of(self, form: str) -> str:
        tokens = self._tokens(form)
        for positions, patterns in self._by_length.get(len(tokens), {}).items():
            with_blanks = blanked(tokens, positions)
            if with_blanks in patterns:
                return patterns[with_blanks]
        return form

    @cached_property
    def _by_length(self) -> dict[int, _Arrangements]:
        by_length: dict[int, _Arrangements] = defaultdict(dict)
        for pattern in self.patterns:
            tokens = self._tokens(pattern)
            positions = tuple(index for index, token in enumerate(tokens) if token == ANY)
            arrangements = by_length[len(tokens)]
            if positions in arrangements or len(arrangements) < MAX_ARRANGEMENTS:
                arrangements.setdefault(positions, {})[tokens] = re.sub(VALUE_RUN, ANY, pattern)
        return by_length


def fit_templates(column: pl.Series) -> tuple[Templates, pl.Series]:
    """Return the templates that a column of messages has, and the template of each message."""
    masked = MaskedColumn.of(column, READINGS[LATEST_READING])
    templates = learn_templates(commonest_first(masked).head(MAX_FITTED_FORMS), LATEST_READING)
    return templates, templates.of_masked(masked)


def commonest_first(masked: MaskedColumn) -> pl.Series:
    """Return the different masked messages."""
    counts = pl.DataFrame({"text": masked.forms, "count": masked.counts}).group_by("text").sum()
    return counts.sort("count", "text", descending=True)["text"]


def learn_templates(forms: pl.Series, reading: Literal[1, 2]) -> Templates:
    """Return the templates of these different masked messages."""
    tokenised = list(dict.fromkeys(tuple(READINGS[reading].token.findall(form)) for form in forms))
    templates = Templates(patterns=_learn_word_patterns(tokenised), reading=reading)
    merged = templates.merge(forms)
    templates.names = learn_patterns(list(dict.fromkeys(merged)), set(merged.filter(merged != forms)))
    return templates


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
    return list(dict.fromkeys(blanked(tokens, positions.get(tokens, ())) for tokens in patterns))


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
