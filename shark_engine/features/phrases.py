"""What sets some cells of text apart from others, in a reader's terms: templates, tokens and shape."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.columns.prose import DOMAIN, PATH, URL
from shark_engine.escapes import visible
from shark_engine.features.adjectives import character_adjectives, length_adjectives
from shark_engine.features.tokens import distinctive_tokens, domain_labels, items_and_pairs, words
from shark_engine.kernels.arrays import F64, I64, Flags
from shark_engine.wording import cut_mark, truncate

#: Cells are compared in Python. So only so many of the other rows are read, and so much of each cell.
_OUTSIDE_ROWS = 400
_CHARACTERS_READ = 1000
_ITEMS_READ = 300
#: A description names so many tokens, and quotes so many characters of a value.
_TOKENS_SAID = 4
_LONGEST_QUOTE = 80
#: What this share of a cluster's cells has is said of the cluster.
_MOSTLY = 0.6
#: A value sets a cluster apart if it is this many times as common there as outside.
_LEAST_RATIO = 2
#: A template says too little with fewer words than this, or with no more if it begins with a mask.
_FEWEST_WORDS = 2
#: A parent domain has at most so many labels.
_MOST_LABELS = 4

_NOUNS = {"names": DOMAIN, "URLs": URL, "paths": rf"({PATH})\S*$"}
_WORD = r"[^\W\d]{2,}"
_MASKED_COMMAND = r"""^["']?<\*>["']?\s+[-/]"""
_FOLDERS = r"""(?:[^\\/"\s]{0,40}[\\/])(?:[^\\/"]{1,60}[\\/]){2,}"""


class Words(NamedTuple):
    tokens: list[str]
    description: str


class _Majority(NamedTuple):
    """A value or template that most of a cluster's cells have."""

    value: str
    share: float
    share_outside: float

    def clause(self, verb: str) -> str:
        predicate = f"{verb} “{_shortened(self.value)}”" if self.value else "is empty"
        return f"{predicate} in {self.share:.0%} against {self.share_outside:.0%}"


def describe(cells: pl.Series, templates: pl.Series | None, inside: Flags, mass: F64) -> Words:
    """Return what sets the cells `inside` apart. `mass` says how many rows each cell stands for."""
    outside = _outside_rows(inside, mass)
    if cells.dtype == pl.List:
        return _describe_lists(cells.filter(inside), cells[outside])
    template_clause = None
    if templates is not None:
        template_clause = _template_clause(templates.filter(inside), templates[outside])
    return _describe_text(cells.filter(inside), cells[outside], template_clause)


def _outside_rows(inside: Flags, mass: F64) -> I64:
    """Return a systematic sample of the other rows, each as often as its mass says."""
    cumulative = np.cumsum(np.where(inside, 0.0, mass))
    midpoints: F64 = (np.arange(_OUTSIDE_ROWS) + 0.5) * cumulative[-1] / _OUTSIDE_ROWS
    return np.searchsorted(cumulative, midpoints)


def _describe_lists(inside: pl.Series, outside: pl.Series) -> Words:
    inside_lists = inside.list.head(_ITEMS_READ).to_list()
    outside_lists = outside.list.head(_ITEMS_READ).to_list()
    tokens = distinctive_tokens(inside_lists, outside_lists, items_and_pairs)
    if not any(inside_lists):
        return Words(tokens, "is empty")
    return Words(tokens, _holds(length_adjectives(inside_lists, outside_lists), "lists", tokens))


def _describe_text(inside: pl.Series, outside: pl.Series, template_clause: str | None) -> Words:
    """Return the most specific description that fits: a value, a template, a domain, or tokens and shape."""
    heads = inside.str.head(_CHARACTERS_READ)
    inside_texts = heads.to_list()
    outside_texts = outside.str.head(_CHARACTERS_READ).to_list()
    noun = _noun(heads)
    tokens = distinctive_tokens(inside_texts, outside_texts, domain_labels if noun == "names" else words)

    majority = _majority(inside, outside)
    if majority and majority.share_outside <= majority.share / _LEAST_RATIO:
        return Words(tokens, majority.clause("is"))
    if template_clause:
        return Words(tokens, template_clause)
    adjectives = length_adjectives(inside_texts, outside_texts)
    adjectives += character_adjectives(inside_texts, outside_texts)
    parent = _parent_domain(inside_texts) if noun == "names" else None
    if parent:
        return Words(tokens, f"{_holds(adjectives, noun, [])} under {parent}")
    # With no token to name, a value will do that is no commoner outside.
    if not tokens and majority and majority.share_outside <= majority.share:
        return Words(tokens, majority.clause("is"))
    return Words(tokens, _holds(adjectives, noun, tokens))


def _noun(cells: pl.Series) -> str:
    for noun, pattern in _NOUNS.items():
        if cells.str.contains(pattern).sum() > _MOSTLY * len(cells):
            return noun
    return "text"


def _majority(inside: pl.Series, outside: pl.Series) -> _Majority | None:
    counts = Counter(inside.fill_null(""))
    value = min(counts, key=lambda value: (-counts[value], value))
    share = counts[value] / len(inside)
    if share < _MOSTLY:
        return None
    return _Majority(value, share, float((outside.fill_null("") == value).sum() / len(outside)))


def _template_clause(inside: pl.Series, outside: pl.Series) -> str | None:
    """Return a clause for the template that most cells have and few others, unless it hides their subject."""
    majority = _majority(inside, outside)
    if majority is None or majority.share_outside > majority.share / _LEAST_RATIO:
        return None
    fewest_words = _FEWEST_WORDS + 1 if majority.value.startswith("<*>") else _FEWEST_WORDS
    if len(re.findall(_WORD, majority.value)) < fewest_words:
        return None
    # A template masks paths, and so the program that a command line runs.
    if inside.str.contains(_MASKED_COMMAND).any():
        return None
    return majority.clause("is like")


def _shortened(value: str) -> str:
    """Return the value cut to a quote. The folders of a long one give way first, since its end tells more."""
    if len(value) > _LONGEST_QUOTE:
        value = re.sub(
            _FOLDERS, lambda folders: f"{cut_mark(folders[0])}/", truncate(value, _CHARACTERS_READ)
        )
    return visible(truncate(value, _LONGEST_QUOTE))


def _parent_domain(names: list[str]) -> str | None:
    """Return the longest domain of two labels or more that most of the names lie under."""
    counts: Counter[str] = Counter()
    for name in names:
        above = name.lower().strip(".").split(".")[1:]
        labels = above[-_MOST_LABELS:]
        counts.update(".".join(labels[start:]) for start in range(len(labels) - 1))
    parents = [parent for parent, count in counts.items() if count > _MOSTLY * len(names)]
    return max(parents, key=len, default=None)


def _holds(adjectives: list[str], noun: str, tokens: list[str]) -> str:
    """Return a clause such as "holds long, digit-heavy text with error, disk"."""
    if not adjectives and not tokens:
        return f"holds varied {noun}"
    phrase = f"{', '.join(adjectives)} {noun}" if adjectives else noun
    if tokens:
        phrase += f" with {', '.join(tokens[:_TOKENS_SAID])}"
    return f"holds {phrase}"
