"""A series' templates, as a list of rules of which the first to fit a masked message wins.

A rule that is added at the end therefore changes the template of no message that an earlier rule fits.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import polars as pl

from shark_engine.transform.masking import READINGS
from shark_engine.transform.name_slots import ANY, SLOT, first_patterns
from shark_engine.transform.unspaced import LETTERS

#: A message is tried against each arrangement of <*> that patterns of its length have, up to this many.
MAX_ARRANGEMENTS = 30

Tokens = tuple[str, ...]
#: By the positions of their <*> and then by their tokens, the places of some rules in their list.
_Arrangements = dict[tuple[int, ...], dict[Tokens, int]]


class TemplateRule(NamedTuple):
    #: `exact` fits only its text, `words` any word at a <*>, and `names` any name at a line break.
    kind: Literal["exact", "words", "names"]
    text: str
    shown: str = ""  # its template, if that is not its text

    @property
    def template(self) -> str:
        return self.shown or self.text.replace(SLOT, ANY)


def first_rules(rules: Sequence[TemplateRule], forms: pl.Series, reading: int) -> dict[str, TemplateRule]:
    """Return the first rule that fits each of these masked messages, for those that any rule fits."""
    places = _first_word_rules(rules, forms, reading)
    exact = {rule.text: place for place, rule in enumerate(rules) if rule.kind == "exact"}
    for form in forms.filter(forms.is_in(list(exact))):
        places[form] = min(exact[form], places.get(form, len(rules)))
    of_names = [place for place, rule in enumerate(rules) if rule.kind == "names"]
    patterns = [rules[place].text.split(SLOT) for place in of_names]
    for form, index in first_patterns(patterns, forms).items():
        places[form] = min(of_names[index], places.get(form, len(rules)))
    return {form: rules[place] for form, place in places.items()}


def with_templates(forms: pl.Series, fitting: dict[str, TemplateRule]) -> pl.Series:
    """Return the masked messages, each replaced by the template of its rule if it has one."""
    replacements = {form: rule.template for form, rule in fitting.items()}
    return forms.replace(replacements) if replacements else forms


def outlines(forms: pl.Series, reading: int) -> pl.Series:
    """Return what a message shares with any pattern that fits it: its start and its number of spaces."""
    start = forms.str.head(2)
    if reading > 1:  # a value may follow the first letter at once
        start = start.str.replace(f"([{LETTERS}]).", "$1")
    return start + forms.str.count_matches(" ", literal=True).cast(pl.String)


def blanked(tokens: Tokens, positions: Iterable[int]) -> Tokens:
    """Return the tokens with <*> for any word in these positions."""
    result = list(tokens)
    for index in positions:
        if result[index][0].isalnum():
            result[index] = ANY
    return tuple(result)


def _first_word_rules(rules: Sequence[TemplateRule], forms: pl.Series, reading: int) -> dict[str, int]:
    """Return the place of the first rule of words that fits each masked message, if one does."""
    split = READINGS[reading].token.findall
    form_outlines = outlines(forms, reading)
    present = set(form_outlines.unique())
    rule_outlines = outlines(pl.Series([rule.text for rule in rules], dtype=pl.String), reading)
    by_outline: dict[tuple[str, int], _Arrangements] = defaultdict(dict)
    for place, (rule, outline) in enumerate(zip(rules, rule_outlines, strict=True)):
        if rule.kind == "words" and outline in present:
            tokens = tuple(split(rule.text))
            positions = tuple(index for index, token in enumerate(tokens) if token == ANY)
            arrangements = by_outline[outline, len(tokens)]
            if positions in arrangements or len(arrangements) < MAX_ARRANGEMENTS:
                arrangements.setdefault(positions, {}).setdefault(tokens, place)
    may_fit = form_outlines.is_in([outline for outline, _ in by_outline])
    places = {}
    for form, outline in zip(forms.filter(may_fit), form_outlines.filter(may_fit), strict=True):
        tokens = tuple(split(form))
        arrangements = by_outline.get((outline, len(tokens)), {})
        found = [texts.get(blanked(tokens, positions)) for positions, texts in arrangements.items()]
        fitting = [place for place in found if place is not None]
        if fitting:
            places[form] = min(fitting)
    return places
