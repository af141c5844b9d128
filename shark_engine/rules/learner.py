"""Learns one group's rule on a weighted sample: grow a branch, prune the rule, and repeat while that pays."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from shark_engine.kernels.arrays import F64, Flags
from shark_engine.rules.rounding import roundest
from shark_engine.rules.terms import Term, TermFinder

# People read rules, so they are short.
_MAX_BRANCHES = 6
_MAX_TERMS_PER_BRANCH = 8
#: What a term must add to the F1 score. It must add more once the score is good.
_TERM_COST = 0.0007
_TERM_COST_IF_GOOD = 0.003
_GOOD_SCORE = 0.98
#: The share of the gap between precision and recall by which the score is cut.
_IMBALANCE_PENALTY = 0.1
#: The F1 score that is given up for a rounder threshold.
_ROUNDING_SLACK = 0.0015
#: A smaller difference is due to rounding.
_TINY = 1e-9

#: Terms that must all hold. A rule is a list of branches, of which any may hold.
Branch = list[Term]
Item = TypeVar("Item")


class Learner:
    """`inside` marks the group's rows of the sample, and `weights` are how many rows each stands for."""

    def __init__(self, terms: TermFinder, inside: Flags, weights: F64) -> None:
        self._terms = terms
        self._inside = inside
        self._weights = weights
        self._inside_weights = weights * inside
        self._group_size = float(self._inside_weights.sum())
        # The rows of each branch, by the ids of its terms. The terms are kept so that no others take those.
        self._cache: dict[tuple[int, ...], tuple[Branch, Flags]] = {}

    def learn(self) -> list[Branch]:
        branches: list[Branch] = []
        while len(branches) < _MAX_BRANCHES:
            uncovered = ~self._rule_rows(branches)
            if branches and self._inside_weights @ uncovered < 2 * _TERM_COST * self._group_size:
                break  # too few rows are left to pay for a further term
            extended = self._prune([*branches, self._grow_branch(uncovered)])
            if branches and self._worth(extended) <= self._worth(branches):
                break
            branches = extended
        return self._tune_bounds(branches, rounded=True)

    def score(self, branches: list[Branch]) -> float:
        """Return about the F1 score of a rule on the sample."""
        return self._score_of_rows(self._rule_rows(branches))

    def _grow_branch(self, rows: Flags) -> Branch:
        """Return the terms that, one by one, best part the group's rows from the others among `rows`."""
        branch: Branch = []
        while len(branch) < _MAX_TERMS_PER_BRANCH and self._are_mixed(rows):
            best = self._terms.best(np.flatnonzero(rows), self._inside, self._weights, branch)
            if best is None:
                break
            if best.is_bound:  # it is tighter than any earlier bound on the same side
                branch = [term for term in branch if (term.column, term.op) != (best.column, best.op)]
            branch.append(best)
            rows = rows & best.holds
        return branch

    def _are_mixed(self, rows: Flags) -> bool:
        return bool(self._inside_weights @ rows > 0 and (rows & ~self._inside).any())

    def _prune(self, branches: list[Branch]) -> list[Branch]:
        """Return the rule without the terms and branches that are not worth their cost."""
        self._cache.clear()
        branches = self._tune_bounds(branches)
        while True:
            best = max([*_shorter_rules(branches), branches], key=self._worth)
            if best is branches:
                return branches
            branches = self._tune_bounds(best) if len(best) < len(branches) else best

    def _tune_bounds(self, branches: list[Branch], *, rounded: bool = False) -> list[Branch]:
        """Return the rule with each bound in turn moved to where it serves the whole rule best."""
        branches = [list(branch) for branch in branches]
        for branch_index, branch in enumerate(branches):
            covered = self._rule_rows(_without(branches, branch_index))
            for index, term in enumerate(branch):
                if not term.is_bound:
                    continue
                span = self._best_span(branch, index, covered, _ROUNDING_SLACK if rounded else 0)
                if span is not None:
                    low, high = span
                    value = roundest(low, high) if rounded else high
                    branch[index] = self._terms.bound(term.column, term.op, value)
        return branches

    def _best_span(
        self, branch: Branch, index: int, covered: Flags, slack: float
    ) -> tuple[float, float] | None:
        """Return the two values between which a branch's bound scores within `slack` of its best.

        `covered` are the rows that the other branches find. The result is None if the bound should stay.
        """
        term = branch[index]
        values = self._terms.amounts[term.column]
        rows = np.flatnonzero(self._branch_rows(_without(branch, index)) & ~np.isnan(values))
        rows = rows[np.argsort(values[rows])]
        cuts = np.flatnonzero(np.diff(values[rows]) != 0)  # a bound can fall after each of these
        if not len(cuts):
            return None
        added_weights = np.array([self._inside_weights[rows], self._weights[rows]]) * ~covered[rows]
        running_sums = added_weights.cumsum(axis=1)
        below = running_sums.take(cuts, axis=1)
        hits, matched = below if term.op == "lt" else running_sums[:, -1:] - below
        scores = self._score(hits + self._inside_weights @ covered, matched + self._weights @ covered)
        peak = int(scores.argmax())
        if scores[peak] < self._score_of_rows(self._branch_rows(branch) | covered) - slack - _TINY:
            return None  # it does best beyond all these rows
        poor = np.flatnonzero(scores < scores[peak] - slack)
        first = poor[poor < peak].max(initial=-1) + 1
        last = poor[poor > peak].min(initial=len(cuts)) - 1
        return float(values[rows[cuts[first]]]), float(values[rows[cuts[last] + 1]])

    def _worth(self, branches: list[Branch]) -> float:
        """Return a rule's score, less the cost of its terms."""
        score = self.score(branches)
        # To shrink the score's gains is to raise a term's cost.
        score -= max(0, score - _GOOD_SCORE) * (1 - _TERM_COST / _TERM_COST_IF_GOOD)
        return score - _TERM_COST * sum(map(len, branches))

    def _score_of_rows(self, rows: Flags) -> float:
        matched = rows.astype(np.float64)
        return float(self._score(self._inside_weights @ matched, self._weights @ matched))

    def _score(self, hits: F64, matched: F64) -> F64:
        """Return the F1 score, cut by part of the gap between precision and recall."""
        precision = hits / np.maximum(matched, _TINY)
        recall = hits / self._group_size
        f1 = 2 * hits / (matched + self._group_size)
        return np.asarray(f1 * (1 - _IMBALANCE_PENALTY * np.abs(precision - recall)))

    def _branch_rows(self, branch: Sequence[Term]) -> Flags:
        key = tuple(map(id, branch))
        if key not in self._cache:
            holds = np.ones(len(self._weights), np.bool_)
            for term in branch:
                holds &= term.holds
            self._cache[key] = (list(branch), holds)
        return self._cache[key][1]

    def _rule_rows(self, branches: Sequence[Branch]) -> Flags:
        holds = np.zeros(len(self._weights), np.bool_)
        for branch in branches:
            holds |= self._branch_rows(branch)
        return holds


def _shorter_rules(branches: list[Branch]) -> list[list[Branch]]:
    """Return the rules that lack one term, and then those that lack one branch. None of them is empty."""
    rules = []
    for branch_index, branch in enumerate(branches):
        for index in reversed(range(len(branch))):
            rule = _without(branches, branch_index)
            if len(branch) > 1:
                rule.insert(branch_index, _without(branch, index))
            rules.append(rule)
    rules += [_without(branches, index) for index in range(len(branches))]
    return [rule for rule in rules if rule]


def _without(items: list[Item], index: int) -> list[Item]:
    return items[:index] + items[index + 1 :]
