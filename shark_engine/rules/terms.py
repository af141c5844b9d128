"""The terms that a rule may have, such as `bytes >= 100`, and the best of them for some rows of a sample."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from shark_engine.columns.kinds import CYCLES, Use
from shark_engine.kernels.arrays import F64, I32, I64, Flags
from shark_engine.kernels.tally import tally
from shark_engine.transform.conditions import Matcher

#: Each column's cells are put into so many bins. The last is for missing cells, and the one before it for
#: the levels that have no bin of their own.
_BINS = 64
_MISSING_BIN = _BINS - 1
_OTHER_BIN = _BINS - 2

# People read rules, so a term lists few values, and short ones.
_MAX_VALUES = 8
_LONGEST_VALUE = 120

# These bound the search for words: in all the columns of one use, and for one group in one column.
_MAX_WORDS = 400
_MAX_WORDS_PER_GROUP = 16
_CELLS_PER_GROUP = 30
_CHARACTERS_PER_CELL = 1000
_ITEMS_PER_CELL = 300
#: A word with the next one, or a command's option. One of a letter or two is also part of other options.
_WORD = re.compile(r"[^\W\d][\w.-]{2,40}(?: [^\W\d]{2,20}\b)?|(?<= )[-/][^\W\d]{3,20}")

#: The shares of its gain that a term loses for each value after the first, and for being a negation.
_VALUE_PENALTY = 0.005
_NEGATION_PENALTY = 0.02
#: Operators are tried in order of preference, and a later one must gain this many times as much.
_PREFERENCE = 1.001
#: Added to a level's weight, so that an empty level is not the purest.
_SMOOTHING = 0.01
#: Keeps logarithms finite. A smaller gain is none.
_TINY = 1e-9


class Term(NamedTuple):
    """One operator on one column."""

    column: str
    op: str
    value: Any
    holds: Flags  # for each row of the sample

    @property
    def is_bound(self) -> bool:
        return self.op in ("gte", "lt")


class _Choice(NamedTuple):
    op: str
    column: int  # among those that the operator applies to
    variant: int  # which edge, or how many further levels; for `missing`, 0 is true and 1 false


class TermFinder:
    """Finds terms by counting rows in bins.

    Amounts are cut into bins by rank. Levels, and the words of text and lists, each get one.
    """

    def __init__(self, sample: Matcher, uses: Mapping[str, Use], labels: I32) -> None:
        self.sample = sample
        self.amounts: dict[str, F64] = {}
        self._in_order: dict[str, tuple[I64, F64]] = {}
        self._edges: list[F64] = []
        self._levels: list[tuple[str, list[Any]]] = []
        self._words: list[Term] = []
        amount_bins = []
        level_bins = []
        columns_by_use = Counter(uses.values())
        for name, use in uses.items():
            cells = sample.cells(name)
            if use in ("number", *CYCLES) and (cells.is_number or cells.is_text):
                amount_bins.append(self._add_amount(name, cells.numbers.floats.to_numpy()))
            elif cells.is_number or cells.column.dtype in (pl.String, pl.Boolean):
                level_bins.append(self._add_levels(name, cells.column))
            if use in ("text", "list"):
                self._add_words(name, cells.column, labels, _MAX_WORDS // columns_by_use[use])
        columns = [*amount_bins, *level_bins, *(word.holds for word in self._words)]
        if not columns:  # the rows' total weight is read from the first column
            columns = [np.zeros(len(labels))]
        self._bins = np.ascontiguousarray(np.array(columns, np.uint8).T)

    def best(self, rows: I64, inside: Flags, weights: F64, branch: list[Term]) -> Term | None:
        """Return the term with the most FOIL gain, if any gains, for a branch that keeps these `rows`.

        The gain rewards keeping many of the rows that are `inside` the group, and few others.
        """
        # The weight of the rows by (outside or inside, column, bin).
        counts = np.zeros((2, self._bins.shape[1], _BINS))
        tally(self._bins, rows, inside, weights, counts)
        total = counts[:, :1].sum(axis=2, keepdims=True)
        first_level = len(self._edges)
        first_word = first_level + len(self._levels)
        below_edge = counts[:, :first_level, :_MISSING_BIN].cumsum(axis=2)
        missing = counts[:, :first_word, _MISSING_BIN:]
        levels = counts[:, first_level:first_word, :_OTHER_BIN]
        words = counts[:, first_word : first_word + len(self._words), 1:2]
        # A condition has each operator once for a column, so it cannot ask for two words of one text.
        taken = {(term.column, term.op) for term in branch if term.op != "not_in"}
        words[:, [(word.column, word.op) in taken for word in self._words]] = 0
        most_inside = _purest_levels(levels, side=1)
        most_outside = _purest_levels(levels, side=0)
        # The weight that each term would keep, by (outside or inside, column, variant).
        kept = {
            "in": np.take_along_axis(levels, most_inside, 2).cumsum(axis=2),
            "word": words,
            "gte": below_edge[:, :, -1:] - below_edge,
            "lt": below_edge,
            "missing": np.concatenate([missing, total - missing], axis=2),
            "not_in": total - np.take_along_axis(levels, most_outside, 2).cumsum(axis=2),
        }
        choice = _most_gain(kept, total[1].item() / total.sum(), int(np.count_nonzero(inside[rows])))
        if choice is None:
            return None
        return self._term_of(choice, most_inside if choice.op == "in" else most_outside)

    def bound(self, name: str, op: str, value: float) -> Term:
        """Return the term `gte` or `lt` on an amount."""
        amounts = self.amounts[name]
        holds = amounts >= value if op == "gte" else amounts < value
        return Term(name, op, value, holds)

    def in_order(self, name: str) -> tuple[I64, F64]:
        """Return the rows that have an amount, from the least to the greatest, and their amounts."""
        if name not in self._in_order:
            amounts = self.amounts[name]
            order = np.argsort(amounts)[: np.count_nonzero(~np.isnan(amounts))]  # NaN sorts last
            self._in_order[name] = (order, amounts[order])
        return self._in_order[name]

    def _term_of(self, choice: _Choice, level_order: I64) -> Term:
        op, column, variant = choice
        if op == "word":
            return self._words[column]
        if op == "missing":
            names = [*self.amounts, *(name for name, _ in self._levels)]
            return self._tested(names[column], op, variant == 0)
        if op in ("gte", "lt"):
            name = list(self.amounts)[column]
            edges = self._edges[column]
            if variant >= len(edges):  # past the last edge, it keeps every number
                return self._tested(name, "missing", False)
            return self.bound(name, op, float(edges[variant]))
        name, values = self._levels[column]
        chosen = level_order[0, column, : variant + 1]
        return self._tested(name, op, sorted(values[index] for index in chosen if index < len(values)))

    def _tested(self, name: str, op: str, value: Any) -> Term:
        return Term(name, op, value, self.sample.cells(name).meets(op, value).to_numpy())

    def _add_amount(self, name: str, values: F64) -> np.ndarray:
        """Choose an amount's edges, and return each row's bin."""
        ordered = np.sort(values[~np.isnan(values)])
        edges = np.unique(ordered)[1:]
        if len(edges) > _OTHER_BIN:  # half by rank among the rows, and half among the distinct values
            quantiles = np.linspace(0, 1, _OTHER_BIN // 2 + 2)[1:-1]
            edges = np.unique([part[(quantiles * len(part)).astype(int)] for part in (ordered, edges)])
        self.amounts[name] = values
        self._edges.append(edges)
        return np.where(np.isnan(values), _MISSING_BIN, np.searchsorted(edges, values, "right"))

    def _add_levels(self, name: str, column: pl.Series) -> np.ndarray:
        """Give a column's commonest levels a bin each, and return each row's bin."""
        usable = column.drop_nulls()
        if column.dtype == pl.String:
            usable = usable.filter(usable.str.len_chars() <= _LONGEST_VALUE)
        counts = usable.value_counts().sort("count", "cell", descending=[True, False])
        values = counts["cell"].head(_OTHER_BIN)
        self._levels.append((name, values.to_list()))
        bins = column.replace_strict(values, range(len(values)), default=_OTHER_BIN, return_dtype=pl.UInt8)
        return np.where(column.is_null().to_numpy(), _MISSING_BIN, bins.to_numpy())

    def _add_words(self, name: str, column: pl.Series, labels: I32, max_words: int) -> None:
        """Add the terms for the words of a text, or the items of a list, that are typical of each group."""
        if column.dtype == pl.String:
            for word in _typical_words(column.str.head(_CHARACTERS_PER_CELL), labels, max_words):
                self._words.append(self._tested(name, "contains", word))
        elif isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
            for item in _typical_words(column.list.head(_ITEMS_PER_CELL), labels, max_words):
                has_item = self._tested(name, "in", [item])
                self._words += [has_item, Term(name, "not_in", [item], ~has_item.holds)]


def _purest_levels(levels: F64, side: int) -> I64:
    """Return each column's levels that lie most on one side, 0 for outside and 1 for inside, purest first."""
    purity = levels[side] / (levels.sum(axis=0) + _SMOOTHING)
    return np.argsort(-purity, kind="stable")[None, :, :_MAX_VALUES]


def _most_gain(kept: Mapping[str, F64], precision: float, inside_count: int) -> _Choice | None:
    """Return the term with the most gain over the present `precision`, given the weights that each keeps."""
    choice = None
    best_gain = _TINY
    log_precision = math.log(precision)
    value_factors = 1 - _VALUE_PENALTY * np.arange(_MAX_VALUES)
    for op, (outside, inside) in kept.items():
        if not inside.any():
            continue
        precisions = np.maximum(inside, _TINY) / np.maximum(inside + outside, _TINY)
        gains = inside * (np.log(precisions) - log_precision)
        if op == "not_in":
            gains *= value_factors - _NEGATION_PENALTY
        elif op == "in":
            gains *= value_factors
            # A level that few rows have foretells others that the sample lacks.
            gains *= 1 - np.arange(1, _MAX_VALUES + 1) / (2 * inside_count + _MAX_VALUES)
        if gains.max() > best_gain * _PREFERENCE:
            column, variant = divmod(int(gains.argmax()), gains.shape[1])
            choice = _Choice(op, column, variant)
            best_gain = gains.max()
    return choice


def _typical_words(column: pl.Series, labels: I32, max_words: int) -> list[Any]:
    """Return the words or items that are commonest in each group, for how common they are in all."""
    by_group = [_count_words(column.filter(labels == label)) for label in np.unique(labels)]
    overall = sum(by_group, Counter())
    per_group = min(_MAX_WORDS_PER_GROUP, 1 + max_words // len(by_group))
    typical = []
    for counts in by_group:
        scores = {word: count**2 / overall[word] for word, count in counts.items()}
        typical += sorted(scores, key=scores.__getitem__, reverse=True)[:per_group]
    return list(dict.fromkeys(typical))


def _count_words(column: pl.Series) -> Counter[Any]:
    """Return in how many of the column's first cells each word or item occurs."""
    counts: Counter[Any] = Counter()
    for cell in column.head(_CELLS_PER_GROUP).drop_nulls().to_list():
        words = _words_and_pairs(cell) if isinstance(cell, str) else cell
        counts.update(word for word in dict.fromkeys(words) if word is not None)
    return counts


def _words_and_pairs(text: str) -> list[str]:
    pairs = _WORD.findall(text)
    words = []
    for pair in pairs:
        words += pair.split()
    return words + pairs
