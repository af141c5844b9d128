"""Chooses a finding's rule: the cheapest tests that find its rows, and no innocent row of any job."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from shark_engine.rules.candidates import COST_OF_FURTHER_VALUE, Bits, Candidate
from shark_engine.rules.grounds import Ground

#: A rule should find at least this share of its finding's rows.
ENOUGH_RECALL = 0.9
#: The best rules find no innocent row, but may find one for every so many of their own.
_OWN_ROWS_PER_INNOCENT = 20
#: To rest on behaviour alone, a rule may also find so many rows of the job's other findings.
_OTHERS_PER_OWN_ROW = 0.5
#: If no rule is quiet, these multiples of what is tolerated are tried in turn.
_NOISE_FACTORS = (2, 8, 64)
# People read rules, so they are short.
_MOST_BRANCHES = 6
_MOST_TESTS = 3
#: A branch for a smaller share of the finding's rows is not worth reading, once the rule has enough.
_LEAST_SHARE = 0.02
#: So many unfinished branches are taken further.
_BEAM_WIDTH = 5
#: The share of the remaining rows that a branch gives up to save a unit of cost, or nine tenths of its noise.
_SHARE_PER_COST = 0.08
_SHARE_PER_TENFOLD_NOISE = 0.15


class Branch(NamedTuple):
    tests: tuple[Candidate, ...]
    own: int  # the rows that it finds, of those that were still to be found
    innocent: int

    @property
    def cost(self) -> float:
        return sum(test.cost for test in self.tests)

    @property
    def rows(self) -> Bits:
        return reduce(np.bitwise_and, (test.rows for test in self.tests))


class Task(NamedTuple):
    candidates: Sequence[Candidate]
    evidence: Sequence[Sequence[Candidate]]  # whole branches, which may have more tests than a search finds
    own: Bits
    innocent: Bits
    of_other_findings: Bits  # in this job. They count among the innocent
    found: Bits  # by the branches that the rule has already
    tolerated: int  # the innocent rows that it may find and still be quiet


class Cover(NamedTuple):
    branches: list[Branch]
    recall: float


def count(rows: Bits) -> int:
    return int(np.bitwise_count(rows).sum())


def best_cover(task: Task) -> Cover | None:
    """Return the branches on the firmest ground that find enough rows quietly, or else the least noisy.

    The result is None if even those find more rows of each job than the finding has.
    """
    quiet = _quiet_cover(task)
    if quiet:
        return quiet
    most = count(task.own) * (task.tolerated + 1)
    loosest = _cover(task, Ground.ACCIDENT, most)
    if loosest.recall < ENOUGH_RECALL:
        return None
    for factor in _NOISE_FACTORS:
        cover = _cover(task, Ground.ACCIDENT, min(most, factor * (task.tolerated + 1)))
        if cover.recall >= ENOUGH_RECALL:
            return cover
    return loosest


def extension(task: Task) -> Cover | None:
    """Return the quiet branches with which a rule finds enough rows. It needs none if it does so already."""
    recall = count(task.own & task.found) / count(task.own)
    return Cover([], recall) if recall >= ENOUGH_RECALL else _quiet_cover(task)


def _quiet_cover(task: Task) -> Cover | None:
    size = count(task.own)
    nearly_none = min(task.tolerated, size // _OWN_ROWS_PER_INNOCENT)
    attempts = [(task, Ground.BEHAVIOUR, nearly_none)]
    if (task.innocent & task.of_other_findings).any():
        with_others = task._replace(innocent=task.innocent & ~task.of_other_findings)
        attempts.append((with_others, Ground.BEHAVIOUR, nearly_none))
    attempts.append((task, Ground.ACTOR, nearly_none))
    if task.tolerated > nearly_none:
        attempts.append((task, Ground.ACTOR, task.tolerated))
    attempts.append((task, Ground.ACCIDENT, task.tolerated))
    for attempt, weakest, tolerated in attempts:
        cover = _cover(attempt, weakest, tolerated)
        others = sum(count(branch.rows & task.of_other_findings) for branch in cover.branches)
        if cover.recall >= ENOUGH_RECALL and (attempt is task or others <= size * _OTHERS_PER_OWN_ROW):
            return cover
    return None


def _cover(task: Task, weakest: Ground, tolerated: int) -> Cover:
    """Return branches that are added one by one, each for the rows that the earlier ones miss."""
    candidates = [test for test in task.candidates if test.ground <= weakest]
    evidence = [tests for tests in task.evidence if all(test.ground <= weakest for test in tests)]
    size = count(task.own)
    missed = task.own & ~task.found
    innocent = task.innocent & ~task.found
    branches: list[Branch] = []
    while len(branches) < _MOST_BRANCHES and missed.any():
        branch = _Search(candidates, missed, innocent, tolerated).best_branch(evidence)
        has_enough = count(missed) <= (1 - ENOUGH_RECALL) * size
        if branch is None or (has_enough and branch.own < _LEAST_SHARE * size):
            break
        branches.append(branch)
        missed = missed & ~branch.rows
        innocent = innocent & ~branch.rows
        tolerated -= branch.innocent
    return Cover(_without_needless(branches, task.own & ~task.found), 1 - count(missed) / size)


def _without_needless(branches: list[Branch], own: Bits) -> list[Branch]:
    """Return the branches without those whose rows the later ones find too."""
    kept: list[Branch] = []
    for branch in reversed(branches):
        if (reduce(lambda rows, later: rows & ~later.rows, kept, own) & branch.rows).any():
            kept.insert(0, branch)
    return kept


class _Search:
    """A beam search for the branch that best finds the `own` rows."""

    def __init__(self, candidates: Sequence[Candidate], own: Bits, innocent: Bits, tolerated: int) -> None:
        self._candidates = [test for test in candidates if (test.rows & own).any()]
        self._rows = np.array([test.rows for test in self._candidates], np.uint64).reshape(-1, len(own))
        self._own = own
        self._innocent = innocent
        self._tolerated = tolerated
        self._size = count(own)

    def best_branch(self, evidence: Sequence[Sequence[Candidate]]) -> Branch | None:
        """Return None if every branch finds more innocent rows than are tolerated."""
        tried = [self._measured(tuple(tests)) for tests in evidence]
        beam = [Branch((), self._size, count(self._innocent)), *self._most_promising(tried)]
        for _ in range(_MOST_TESTS):
            longer = [extended for branch in beam for extended in self._extensions(branch)]
            tried += longer
            to_beat = max(map(self._worth, tried), default=-math.inf)
            beam = self._most_promising(
                [branch for branch in longer if self._worth_at_best(branch) > to_beat]
            )
        best = max(tried, key=self._worth, default=None)
        if best is None or self._worth(best) == -math.inf:
            return None
        for test in best.tests:  # a later test may have made an earlier one needless
            others = tuple(other for other in best.tests if other is not test)
            if others and self._worth(self._measured(others)) > self._worth(best):
                best = self._measured(others)
        return best

    def _worth_at_best(self, branch: Branch) -> float:
        return branch.own / self._size - _SHARE_PER_COST * branch.cost

    def _worth(self, branch: Branch) -> float:
        if branch.innocent > self._tolerated or not branch.own:
            return -math.inf
        noise = _SHARE_PER_TENFOLD_NOISE * math.log10(1 + branch.innocent)
        # What one branch takes of the tolerance is lost to the branches for the other rows.
        taken = branch.innocent / max(1, self._tolerated) * (1 - branch.own / self._size)
        return self._worth_at_best(branch) - noise - taken

    def _most_promising(self, branches: Sequence[Branch]) -> list[Branch]:
        """Return the noisy branches that keep the most own rows for their noise, one for each outcome."""

        def promise(branch: Branch) -> float:
            return self._worth_at_best(branch) - _SHARE_PER_TENFOLD_NOISE / 2 * math.log10(branch.innocent)

        by_outcome: dict[tuple[int, int], Branch] = {}
        for branch in sorted((branch for branch in branches if branch.innocent), key=promise, reverse=True):
            by_outcome.setdefault((branch.own, branch.innocent), branch)
        return list(by_outcome.values())[:_BEAM_WIDTH]

    def _measured(self, tests: tuple[Candidate, ...]) -> Branch:
        rows = Branch(tests, 0, 0).rows
        return Branch(tests, count(rows & self._own), count(rows & self._innocent))

    def _extensions(self, branch: Branch) -> Iterator[Branch]:
        """Yield the branch with a test of one more column, for each that turns innocent rows away."""
        within = branch.rows if branch.tests else ~np.zeros_like(self._own)
        taken = {test.column for test in branch.tests}
        own = self._counts(within & self._own)
        innocent = self._counts(within & self._innocent)
        singles = []
        values_by_column = defaultdict(list)
        for test, its_own, its_innocent in zip(self._candidates, own, innocent, strict=True):
            if its_own and test.column not in taken:
                singles.append(Branch((test,), its_own, its_innocent))
                if test.is_value:
                    values_by_column[test.column].append(singles[-1])
        lists = [listed for values in values_by_column.values() for listed in _value_lists(values)]
        for added in (*singles, *lists):
            if added.innocent < branch.innocent or not branch.tests:
                yield added._replace(tests=branch.tests + added.tests)

    def _counts(self, rows: Bits) -> list[int]:
        """Return how many of these rows pass each candidate."""
        words = np.flatnonzero(rows)
        return list(np.bitwise_count(self._rows[:, words] & rows[words]).sum(axis=1).tolist())


def _value_lists(values: Sequence[Branch]) -> Iterator[Branch]:
    """Yield tests for several values of one column: all the quiet ones, and then ever more noisy ones."""
    values = list({repr(value.tests[0].test): value for value in values}.values())
    ordered = sorted(values, key=lambda value: (value.innocent / value.own, -value.own))
    quiet = sum(not value.innocent for value in ordered)
    for length in range(max(2, quiet), len(ordered) + 1):
        chosen = ordered[:length]
        tests = [value.tests[0] for value in chosen]
        listed = Candidate(
            column=tests[0].column,
            test=[test.test for test in tests],
            ground=max(test.ground for test in tests),
            cost=max(test.cost for test in tests) + COST_OF_FURTHER_VALUE * (length - 1),
            rows=reduce(np.bitwise_or, (test.rows for test in tests)),
        )
        yield Branch((listed,), sum(value.own for value in chosen), sum(value.innocent for value in chosen))
