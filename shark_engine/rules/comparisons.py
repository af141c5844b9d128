"""The comparisons that a rule may make, and the best of them for some rows of a sample."""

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

_BINS = 64
_MISSING, _OTHER = _BINS - 1, _BINS - 2
_MOST_VALUES, _LONGEST_VALUE, _MOST_WORDS, _CELLS_READ = 8, 120, 400, 30
_WORD = re.compile(r"[^\W\d][\w.-]{2,40}(?: [^\W\d]{2,20}\b)?|(?<= )[-/][^\W\d]{1,20}")


class Comparison(NamedTuple):
    column: str
    op: str
    value: Any
    holds: Flags  # for each row of the sample


class Comparisons:
    """Amounts are cut into bins by rank. Levels, and the words of text and lists, each get one."""

    def __init__(self, sample: Matcher, uses: Mapping[str, Use], labels: I32) -> None:
        self.sample = sample
        self.amounts: dict[str, F64] = {}
        self._edges: list[F64] = []
        self._levels: list[tuple[str, list[Any]]] = []
        self._words: list[Comparison] = []
        amounts, levels = [], []
        for name, use in uses.items():
            cells = sample.cells(name)
            if use in ("number", *CYCLES) and (cells.is_number or cells.is_text):
                amounts.append(self._add_amount(name, cells.numbers[1].to_numpy()))
            elif cells.is_number or cells.column.dtype in (pl.String, pl.Boolean):
                levels.append(self._add_levels(name, cells.column))
            if use in ("text", "list"):
                self._add_words(
                    name, cells.column, labels, _MOST_WORDS // sum(one == use for one in uses.values())
                )
        columns = [*amounts, *levels, *(word.holds for word in self._words)] or [np.zeros(len(labels))]
        self._bins = np.ascontiguousarray(np.array(columns, np.uint8).T)

    def best(self, rows: I64, inside: Flags, mass: F64, made: list[Comparison]) -> Comparison | None:
        """The one that leaves the most of the inside rows purest, by FOIL's gain; None if none gains."""
        counts = np.zeros((2, self._bins.shape[1], _BINS))
        tally(self._bins, rows, inside, mass, counts)
        whole, a, b = counts[:, :1].sum(axis=2, keepdims=True), len(self._edges), len(self._levels)
        below, gaps = counts[:, :a, :_MISSING].cumsum(axis=2), counts[:, : a + b, _MISSING:]
        levels, words = counts[:, a : a + b, :_OTHER], counts[:, a + b : a + b + len(self._words), 1:2]
        # A condition has each operator once for a column, so it cannot ask for two words of one text.
        taken = {(one.column, one.op) for one in made if one.op != "not_in"}
        words[:, [(one.column, one.op) in taken for one in self._words]] = 0
        # The purest levels first, for `in`; and the least pure, for `not_in`.
        purest = np.argsort(-levels[1] / (levels.sum(axis=0) + 0.01), kind="stable")[None, :, :_MOST_VALUES]
        foulest = np.argsort(-levels[0] / (levels.sum(axis=0) + 0.01), kind="stable")[None, :, :_MOST_VALUES]
        kept = {
            "in": np.take_along_axis(levels, purest, 2).cumsum(axis=2),
            "word": words,
            "gte": below[:, :, -1:] - below,
            "lt": below,
            "missing": np.concatenate([gaps, whole - gaps], axis=2),
            "not_in": whole - np.take_along_axis(levels, foulest, 2).cumsum(axis=2),
        }
        found: tuple[str, int, int] | None = None
        most, before = 1e-9, math.log(whole[1].item() / whole.sum())
        for op, (outs, ins) in kept.items():
            gains = ins * (np.log(np.maximum(ins, 1e-9) / np.maximum(ins + outs, 1e-9)) - before)
            if op in ("in", "not_in"):  # each further value must earn its place
                gains *= 1 - 0.005 * np.arange(_MOST_VALUES) - 0.02 * (op == "not_in")
            if op == "in":  # a level that few rows have foretells others that the sample lacks
                gains *= 1 - np.arange(1, _MOST_VALUES + 1) / (2 * inside[rows].sum() + _MOST_VALUES)
            if gains.size and gains.max() > most * 1.001:
                column, place = divmod(int(gains.argmax()), gains.shape[1])
                found, most = (op, column, place), gains.max()
        if found is None:
            return None
        op, column, place = found
        if op == "word":
            return self._words[column]
        if op == "missing":
            name = [*self.amounts, *(name for name, _ in self._levels)][column]
            return self._tested(name, op, place == 0)
        if op in ("gte", "lt"):
            name, edges = list(self.amounts)[column], self._edges[column]
            if place >= len(edges):  # below no bound at all
                return self._tested(name, "missing", False)
            return self.threshold(name, op, float(edges[place]))
        (name, values), chosen = (
            self._levels[column],
            (purest if op == "in" else foulest)[0, column, : place + 1],
        )
        return self._tested(name, op, sorted(values[at] for at in chosen if at < len(values)))

    def threshold(self, name: str, op: str, value: float) -> Comparison:
        return Comparison(
            name, op, value, self.amounts[name] >= value if op == "gte" else self.amounts[name] < value
        )

    def _tested(self, name: str, op: str, value: Any) -> Comparison:
        return Comparison(name, op, value, self.sample.cells(name).meet(op, value).to_numpy())

    def _add_amount(self, name: str, values: F64) -> np.ndarray:
        ordered = np.sort(values[~np.isnan(values)])
        edges = np.unique(ordered)[1:]
        if len(edges) > _OTHER:  # half by rank among the rows, and half among the distinct values
            marks = np.linspace(0, 1, _OTHER // 2 + 2)[1:-1]
            edges = np.unique([part[(marks * len(part)).astype(int)] for part in (ordered, edges)])
        self.amounts[name] = values
        self._edges.append(edges)
        return np.where(np.isnan(values), _MISSING, np.searchsorted(edges, values, "right"))

    def _add_levels(self, name: str, column: pl.Series) -> np.ndarray:
        short = (
            column.filter(column.str.len_chars() <= _LONGEST_VALUE) if column.dtype == pl.String else column
        )
        counts = short.drop_nulls().value_counts().sort("count", "cell", descending=[True, False])
        values = counts["cell"].head(_OTHER)
        self._levels.append((name, values.to_list()))
        codes = column.replace_strict(values, range(len(values)), default=_OTHER, return_dtype=pl.UInt8)
        return np.where(column.is_null().to_numpy(), _MISSING, codes.to_numpy())

    def _add_words(self, name: str, column: pl.Series, labels: I32, most: int) -> None:
        """Those that are commonest in each group, for how common they are in all."""
        listed = isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested()
        found = []
        if not listed and column.dtype != pl.String:
            return
        column = column.list.head(300) if listed else column.str.head(1000)
        for group in np.unique(labels):
            cells = column.filter(labels == group).head(_CELLS_READ).drop_nulls().to_list()
            words = (cell if listed else _words(cell) for cell in cells)
            found.append(Counter(word for some in words for word in dict.fromkeys(some) if word is not None))
        everywhere = sum(found, Counter())
        chosen = [
            word
            for own in found
            for word in sorted(own, key=lambda word: -(own[word] ** 2) / everywhere[word])[
                : min(16, 1 + most // len(found))
            ]
        ]
        for word in dict.fromkeys(chosen):
            has = self._tested(name, "in", [word]) if listed else self._tested(name, "contains", word)
            self._words += [has, Comparison(name, "not_in", [word], ~has.holds)][: 1 + listed]


def _words(cell: str) -> list[str]:
    pairs = _WORD.findall(cell)
    return [*(word for pair in pairs for word in pair.split()), *pairs]


def roundest(low: float, high: float) -> int | float:
    """The number with the fewest digits that is above `low` and at most `high`; of several, a middle one."""
    if low < 0 <= high:
        return 0
    if high - low <= 1 and high.is_integer() and abs(high) < 2**53:
        return int(high)
    middle = math.sqrt(low) * math.sqrt(high) if low > 0 else low / 2 + high / 2
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(-top, 17 - top):
        step = 10.0**-digits
        inside = [one for at in (0, 1, -1) if low < (one := round(middle + at * step, digits)) <= high]
        if inside:
            high = inside[0]
            break
    return int(high) if high.is_integer() and abs(high) < 2**53 else high
