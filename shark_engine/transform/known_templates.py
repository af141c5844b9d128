"""The templates that a series knows of one column, and how each job adds to them.

A message keeps its template for good. Either a rule fits it, and later rules come after that one; or there
was no room for its rule, and no later rule is made for messages of its outline.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import groupby
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.transform.masking import LATEST_READING, READINGS, MaskedColumn
from shark_engine.transform.name_slots import MAX_PATTERNS, SLOT, apply_patterns
from shark_engine.transform.template_rules import TemplateRule, first_rules, outlines, with_templates
from shark_engine.transform.templates import MAX_FITTED_FORMS, Templates, commonest_first, learn_templates

# These bound what is stored for a column, and the time that it takes to apply.
MAX_RULES = 2000
MAX_CHARACTERS = 120_000
MAX_CLOSED = 1000
#: A job may fill this share of the room that is left, so that one odd job leaves room for the next.
_SHARE_OF_ROOM = 0.5
#: Known templates are siblings of a new message if they share so many characters at its start or end.
_AFFIX_LENGTH = 2


class KnownTemplates(BaseModel):
    rules: list[TemplateRule] = []
    closed: list[str] = Field(default=[], description="The outlines of messages that had no room for a rule.")
    is_full: bool = Field(default=False, description="Whether all outlines are closed.")
    reading: Literal[1, 2] = LATEST_READING


def extend_templates(known: KnownTemplates, column: pl.Series) -> tuple[KnownTemplates, Templates, pl.Series]:
    """Return what the series knows after these messages, their templates, and each one's template."""
    masked = MaskedColumn.of(column, READINGS[known.reading])
    forms = commonest_first(masked)
    fitting = first_rules(known.rules, forms, known.reading)
    is_closed = outlines(forms, known.reading).is_in(known.closed)
    unknown = forms.filter(~forms.is_in(list(fitting)) & ~is_closed)
    following = known
    widened = []
    if len(unknown) and not known.is_full:
        added = _with_room(known, _new_rules(known, unknown.head(MAX_FITTED_FORMS)))
        rules = [*known.rules, *added]
        fitting |= first_rules(rules, unknown, known.reading)
        left_over = unknown.filter(~unknown.is_in(list(fitting)))
        closed = sorted({*known.closed, *outlines(left_over, known.reading).unique()})
        is_full = len(closed) > MAX_CLOSED
        following = KnownTemplates(
            rules=rules, closed=[] if is_full else closed, is_full=is_full, reading=known.reading
        )
        widened = _widened(known, added)
    templates = Templates(patterns=[], rules=following.rules, widened=widened, reading=known.reading)
    return following, templates, masked.for_each_cell(with_templates(masked.forms, fitting))


def with_only(known: KnownTemplates, templates: Collection[str]) -> KnownTemplates:
    """Return the fewest rules by which these templates go on to be those of the same messages."""
    kept = []
    later: list[TemplateRule] = []
    for is_wanted, run in groupby(reversed(known.rules), lambda rule: rule.template in templates):
        rules = list(run)
        if is_wanted:
            later += [rule for rule in rules if rule.kind != "exact"]
        else:  # it stays only if it keeps its messages from a later, wider rule
            forms = pl.Series([rule.template for rule in rules], dtype=pl.String)
            caught = first_rules(later, forms, known.reading) if later else {}
            rules = [rule for rule in rules if rule.template in caught]
        kept += rules
    kept.reverse()
    if known.closed or known.is_full:  # a message that had no room for a rule was its own template
        without_rule = set(templates).difference(rule.template for rule in kept)
        kept += [TemplateRule("exact", template) for template in sorted(without_rule)]
    return KnownTemplates(rules=kept, reading=known.reading)


def _new_rules(known: KnownTemplates, forms: pl.Series) -> dict[TemplateRule, int]:
    """Return rules in order that fit all these masked messages, each with the number that it fits."""
    learnt = learn_templates(pl.concat([forms, _siblings(known, forms)]), known.reading)
    candidates = [TemplateRule("names", SLOT.join(parts)) for parts in learnt.names]
    known_names = [rule.text.split(SLOT) for rule in known.rules if rule.kind == "names"]
    patterns = learnt.word_patterns()
    shown = apply_patterns([*known_names, *learnt.names], pl.Series(list(patterns.values()), dtype=pl.String))
    for text, template in zip(patterns, shown, strict=True):
        candidates.append(TemplateRule("words", text, "" if template == text else template))
    fitting = first_rules(candidates, forms, known.reading)
    counts = Counter(fitting.values())
    rules = {rule: counts[rule] for rule in candidates if rule in counts}
    return rules | {TemplateRule("exact", form): 1 for form in forms if form not in fitting}


def _siblings(known: KnownTemplates, forms: pl.Series) -> pl.Series:
    """Return the known templates that may differ from one of these masked messages only in a value."""
    templates = _templates_of(known)
    starts_alike = templates.str.head(_AFFIX_LENGTH).is_in(forms.str.head(_AFFIX_LENGTH).implode())
    ends_alike = templates.str.tail(_AFFIX_LENGTH).is_in(forms.str.tail(_AFFIX_LENGTH).implode())
    return templates.filter(starts_alike | ends_alike)


def _templates_of(known: KnownTemplates) -> pl.Series:
    return pl.Series(list(dict.fromkeys(rule.template for rule in known.rules)), dtype=pl.String)


def _with_room(known: KnownTemplates, counts: dict[TemplateRule, int]) -> list[TemplateRule]:
    """Return, in their order, those of the new rules that may be added and that there is room for."""
    rules_left = _SHARE_OF_ROOM * (MAX_RULES - len(known.rules))
    characters_left = _SHARE_OF_ROOM * (MAX_CHARACTERS - _characters(known.rules))
    names_left = MAX_PATTERNS - sum(rule.kind == "names" for rule in known.rules)
    admitted = set()
    for batch in _most_useful_first(counts, known.reading):
        if len(batch) > rules_left or _characters(batch) > characters_left:
            continue
        if batch[0].kind == "names":
            if not names_left or _may_fit_closed(batch[0], known.closed):
                continue
            names_left -= 1
        admitted.update(batch)
        rules_left -= len(batch)
        characters_left -= _characters(batch)
    return [rule for rule in counts if rule in admitted]


def _most_useful_first(counts: dict[TemplateRule, int], reading: int) -> list[list[TemplateRule]]:
    """Return each rule that merges messages by itself, and then the others by outline, the fewest first.

    One message without a rule closes its outline, so the others of that outline would gain nothing by theirs.
    """
    merging = []
    by_outline = defaultdict(list)
    texts = pl.Series([rule.text for rule in counts], dtype=pl.String)
    for rule, outline in zip(counts, outlines(texts, reading), strict=True):
        if counts[rule] > 1 or rule.kind == "names":
            merging.append(rule)
        else:
            by_outline[outline].append(rule)
    merging.sort(key=counts.__getitem__, reverse=True)
    return [*([rule] for rule in merging), *sorted(by_outline.values(), key=len)]


def _may_fit_closed(rule: TemplateRule, closed: list[str]) -> bool:
    """Return whether a rule of names starts as a closed outline does. Its spaces may be any number."""
    start = rule.text.partition(SLOT)[0][:2]
    if not start.isascii():  # an outline may have only the first of such letters
        start = start[:1]
    return any(outline.startswith(start) for outline in closed)


def _characters(rules: list[TemplateRule]) -> int:
    return sum(len(rule.text) + len(rule.shown) for rule in rules)


def _widened(known: KnownTemplates, added: list[TemplateRule]) -> list[str]:
    """Return the new templates whose rules would fit a known template."""
    templates = _templates_of(known)
    wider = {rule.template for rule in first_rules(added, templates, known.reading).values()}
    return sorted(wider.difference(templates))
