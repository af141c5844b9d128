"""Learns one group's rule on a weighted sample: grow a branch, prune the rule, and repeat while that pays."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from shark_engine.kernels.arrays import F64, Flags
from shark_engine.kernels.tally import weigh, weigh_by_value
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
#: Keeps the precision of a rule that finds nothing at 0, and changes no other.
_LEAST_DIVISOR = 1e-300

#: Terms that must all hold. A rule is a list of branches, of which any may hold.
Branch = list[Term]
Item = TypeVar("Item")
Weight = TypeVar("Weight", float, F64)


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
            missed, _ = self._weigh(uncovered)
            if branches and missed < 2 * _TERM_COST * self._group_size:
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
        return bool((rows & self._inside).any() and (rows & ~self._inside).any())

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
                if span is None:
                    continue
                low, high = span
                value = roundest(low, high) if rounded else high
                if rounded or value != term.value:  # the rows of an unchanged branch are known
                    branch[index] = self._terms.bound(term.column, term.op, value)
        return branches

    def _best_span(
        self, branch: Branch, index: int, covered: Flags, slack: float
    ) -> tuple[float, float] | None:
        """Return the two values between which a branch's bound scores within `slack` of its best.

        `covered` are the rows that the other branches find. The result is None if the bound should stay.
        """
        term = branch[index]
        order, sorted_values = self._terms.in_order(term.column)
        chosen = self._branch_rows(_without(branch, index))
        steps = np.empty((3, len(order)))
        count = weigh_by_value(
            order, sorted_values, chosen, covered, self._inside_weights, self._weights, steps
        )
        if count < 2:
            return None
        values, hits, matched = steps[:, :count]
        if term.op == "gte":
            hits = hits[-1] - hits
            matched = matched[-1] - matched
        covered_hits, covered_matches = self._weigh(covered)
        # A bound can fall after each value but the last.
        scores = self._score(hits[:-1] + covered_hits, matched[:-1] + covered_matches)
        peak = int(scores.argmax())
        if scores[peak] < self._score_of_rows(self._branch_rows(branch) | covered) - slack - _TINY:
            return None  # it does best beyond all these rows
        is_poor = scores < scores[peak] - slack
        first = peak + 1 - _leading_false(is_poor[peak::-1])
        last = peak - 1 + _leading_false(is_poor[peak:])
        return float(values[first]), float(values[last + 1])

    def _worth(self, branches: list[Branch]) -> float:
        """Return a rule's score, less the cost of its terms."""
        score = self.score(branches)
        # To shrink the score's gains is to raise a term's cost.
        score -= max(0, score - _GOOD_SCORE) * (1 - _TERM_COST / _TERM_COST_IF_GOOD)
        return score - _TERM_COST * sum(map(len, branches))

    def _weigh(self, rows: Flags) -> tuple[float, float]:
        """Return how many of the group's rows these stand for, and how many in all."""
        weights: tuple[float, float] = weigh(rows, self._inside_weights, self._weights)
        return weights

    def _score_of_rows(self, rows: Flags) -> float:
        hits, matched = self._weigh(rows)
        return self._score(hits, matched)

    def _score(self, hits: Weight, matched: Weight) -> Weight:
        """Return the F1 score, cut by part of the gap between precision and recall."""
        precision = hits / (matched + _LEAST_DIVISOR)
        recall = hits / self._group_size
        f1 = 2 * hits / (matched + self._group_size)
        return f1 * (1 - _IMBALANCE_PENALTY * abs(precision - recall))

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


def _leading_false(flags: Flags) -> int:
    """Return how many flags come before the first that is set. The very first must not be set."""
    return int(flags.argmax()) or len(flags)


def _without(items: list[Item], index: int) -> list[Item]:
    return items[:index] + items[index + 1 :]
