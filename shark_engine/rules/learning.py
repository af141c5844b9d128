"""Learns rules on a sample, a branch at a time, and measures them on all the rows."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.explain.profiles import members
from shark_engine.kernels.arrays import F64, I32, Flags
from shark_engine.progress import SILENT, Progress
from shark_engine.result import Rule
from shark_engine.rules.comparisons import Comparison, Comparisons, roundest
from shark_engine.rules.measuring import counts
from shark_engine.spec import Condition
from shark_engine.transform.conditions import Matcher

_ROWS, _LEAST_EACH, _MOST_COLUMNS = 10_000, 60, 100
_MOST_BRANCHES, _LONGEST_BRANCH = 6, 8
#: What a comparison must add to the F1 score: more once the rule is good.
_PRICE, _PRICE_IF_GOOD, _GOOD = 0.0007, 0.003, 0.98
_BALANCE = 0.1
_ROUNDING = 0.0015  # of the F1 score, given up for a rounder threshold
_LEARNING = 0.8  # of the progress

Branch = list[Comparison]


def rules_for(
    rows: Matcher, uses: Mapping[str, Use], labels: I32, count: int, progress: Progress = SILENT
) -> list[Rule | None]:
    """For each label below `count`. `uses` are the columns to compare, the most telling first.

    No condition can test a vector, so with no other column there are no rules.
    """
    uses = {name: use for name, use in uses.items() if use != "vector"}
    if not uses:
        return [None] * count
    groups, rng = members(labels, count + 1), np.random.default_rng(0)
    each = max(_LEAST_EACH, _ROWS // 2 // (count + 1))
    sizes = [
        min(len(group), each + _ROWS * len(group) // 2 // len(labels) * (1 + (len(labels) < 2 * _ROWS)))
        for group in groups
    ]
    chosen = np.concatenate(
        [rng.choice(group, size, replace=False) for group, size in zip(groups, sizes, strict=True)]
    )
    mass = np.repeat([len(group) / max(size, 1) for group, size in zip(groups, sizes, strict=True)], sizes)
    uses = dict(islice(uses.items(), _MOST_COLUMNS))
    sample = Matcher(
        pl.DataFrame({name: rows.frame[name].alias("cell").gather(chosen) for name in uses}), rows.options
    )
    comparisons, conditions = Comparisons(sample, uses, labels[chosen]), []
    for label in range(count):
        progress(_LEARNING * label / count)
        conditions.append(_condition(_Learner(comparisons, labels[chosen] == label, mass).rule()))
    counted = counts(rows, conditions, labels, progress.part(_LEARNING, 1))
    return [
        Rule(where=where, precision=hits / max(found, 1), recall=hits / max(len(group), 1))
        for where, (hits, found), group in zip(conditions, counted, groups, strict=False)
    ]


class _Learner:
    def __init__(self, comparisons: Comparisons, inside: Flags, mass: F64) -> None:
        self.comparisons, self.inside, self.mass = comparisons, inside, mass
        self.own = mass * inside
        self.size = float(self.own.sum())
        # By the identities of its comparisons, which are kept so that no others take those.
        self._known: dict[tuple[int, ...], tuple[Branch, Flags]] = {}

    def rule(self) -> list[Branch]:
        branches: list[Branch] = []
        while len(branches) < _MOST_BRANCHES:
            covered = self._any(branches)
            if branches and self.own @ ~covered < 2 * _PRICE * self.size:
                break
            tried = self._tidied([*branches, self._grown(~covered)])
            if branches and self._worth(tried) <= self._worth(branches):
                break
            branches = tried
        return self._with_thresholds(branches, _ROUNDING, final=True)

    def _grown(self, left: Flags) -> Branch:
        branch: Branch = []
        while len(branch) < _LONGEST_BRANCH and self.own @ left and (left & ~self.inside).any():
            if not (best := self.comparisons.best(np.flatnonzero(left), self.inside, self.mass, branch)):
                break
            if best.op in ("gte", "lt"):  # it is tighter than an earlier bound on the same side
                branch = [one for one in branch if one[:2] != best[:2]]
            branch.append(best)
            left = left & best.holds
        return branch

    def _tidied(self, branches: list[Branch]) -> list[Branch]:
        """Without the comparisons and branches that do not earn their place."""
        self._known.clear()
        branches = self._with_thresholds(branches, 0)
        while True:
            shorter = [
                [*branches[:b], *filter(None, [branch[:at] + branch[at + 1 :]]), *branches[b + 1 :]]
                for b, branch in enumerate(branches)
                for at in reversed(range(len(branch)))
            ]
            shorter += [branches[:b] + branches[b + 1 :] for b in range(len(branches))]
            best = max([*filter(None, shorter), branches], key=self._worth)
            if best is branches:
                return branches
            branches = self._with_thresholds(best, 0) if len(best) < len(branches) else best

    def _with_thresholds(self, branches: list[Branch], slack: float, final: bool = False) -> list[Branch]:
        """Each moved to where it serves the whole rule best, and there to a round number."""
        branches = [list(branch) for branch in branches]
        for b, branch in enumerate(branches):
            elsewhere = self._any(branches[:b] + branches[b + 1 :])
            hits_elsewhere, found_elsewhere = self.own @ elsewhere, self.mass @ elsewhere
            left = np.array([self.own, self.mass]) * ~elsewhere
            for at, one in enumerate(branch):
                if one.op not in ("gte", "lt"):
                    continue
                values = self.comparisons.amounts[one.column]
                rows = np.flatnonzero(self._all(branch[:at] + branch[at + 1 :]) & ~np.isnan(values))
                rows = rows[np.argsort(values[rows])]
                if not len(cuts := np.flatnonzero(np.diff(values[rows]) != 0)):
                    continue
                sums = left.take(rows, axis=1).cumsum(axis=1)
                below = sums.take(cuts, axis=1)
                hits, found = below if one.op == "lt" else sums[:, -1:] - below
                scores = self._score(hits + hits_elsewhere, found + found_elsewhere)
                peak, now = int(scores.argmax()), self._all(branch) | elsewhere
                if scores[peak] < self._score(self.own @ now, self.mass @ now) - slack - 1e-9:
                    continue  # it does best beyond all these rows
                poor = np.flatnonzero(scores < scores[peak] - slack)
                first, last = (
                    poor[poor < peak].max(initial=-1) + 1,
                    poor[poor > peak].min(initial=len(cuts)) - 1,
                )
                low, high = float(values[rows[cuts[first]]]), float(values[rows[cuts[last] + 1]])
                branch[at] = self.comparisons.threshold(
                    one.column, one.op, roundest(low, high) if final else high
                )
        return branches

    def _worth(self, branches: list[Branch]) -> float:
        found = self._any(branches).astype(np.float64)
        score = float(self._score(self.own @ found, self.mass @ found))
        score -= max(0, score - _GOOD) * (1 - _PRICE / _PRICE_IF_GOOD)
        return score - _PRICE * sum(map(len, branches))

    def _score(self, hits: F64, found: F64) -> F64:
        """The F1 score, less part of the gap between precision and recall."""
        gap = np.abs(hits / np.maximum(found, 1e-9) - hits / self.size)
        return np.asarray(2 * hits / (found + self.size) * (1 - _BALANCE * gap))

    def _all(self, branch: Sequence[Comparison]) -> Flags:
        if (key := tuple(map(id, branch))) not in self._known:
            holds = np.ones(len(self.mass), np.bool_)
            for one in branch:
                holds &= one.holds
            self._known[key] = list(branch), holds
        return self._known[key][1]

    def _any(self, branches: Sequence[Branch]) -> Flags:
        holds = np.zeros(len(self.mass), np.bool_)
        for branch in branches:
            holds |= self._all(branch)
        return holds


def _condition(branches: list[Branch]) -> Condition:
    written = [_written(branch) for branch in branches]
    return written[0] if len(written) == 1 else written


def _written(branch: Branch) -> dict[str, Any]:
    """An object has each operator once for a column."""
    tests: dict[str, dict[str, Any]] = {}
    for column, op, value, _ in branch:
        earlier = tests.setdefault(column, {}).setdefault(op, value)
        if op in ("gte", "lt"):
            tests[column][op] = (max if op == "gte" else min)(earlier, value)
        elif op == "not_in":
            tests[column][op] = sorted({*earlier, *value})
        elif op == "in":
            tests[column][op] = [one for one in earlier if one in value] or earlier
    return {
        column: (test["in"] if len(test["in"]) > 1 else test["in"][0]) if list(test) == ["in"] else test
        for column, test in tests.items()
    }
