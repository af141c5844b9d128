"""A finding's rule: made from its evidence and its rows, and tried on the earlier jobs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.result import Rule
from shark_engine.rules.backtest import EarlierRows
from shark_engine.rules.candidates import CandidateFinder, as_bits
from shark_engine.rules.cautions import unmeasured_rule
from shark_engine.rules.covering import Cover, Task, best_cover, count, extension
from shark_engine.rules.grounds import Ground
from shark_engine.rules.merging import merged_branches
from shark_engine.rules.remembered import flags_meeting, testable_branches
from shark_engine.spec import Condition
from shark_engine.transform.conditions import Matcher, any_of

#: A rule that grows from job to job keeps so many of its latest branches, and of each list's latest values.
_MOST_KEPT_BRANCHES = 12
_MOST_KEPT_VALUES = 200


class Subject(NamedTuple):
    """The finding that a rule is for."""

    keys: Sequence[str]  # its own, and those of the earlier findings that are the same behaviour
    rows: I64
    evidence: Condition
    earlier_rule: Condition  # no row meets it if the finding has had none
    is_bad: bool
    is_condition: bool = False  # whether someone judged that rule directly, so that it is the finding


class FindingRules:
    """Makes the rules of a job's findings, whose rows `is_reported` marks. The `columns` say who or what."""

    def __init__(
        self, present: Matcher, earlier: EarlierRows, columns: Sequence[str], is_reported: Flags
    ) -> None:
        self._present = present
        self._earlier = earlier
        self._finder = CandidateFinder(present, earlier.table, columns)
        self._is_reported = is_reported

    def rule_for(self, subject: Subject) -> Rule | None:
        """Return None if no short condition finds enough of its rows.

        A rule that people may have deployed is kept. If it misses too many rows, it gains quiet branches.
        """
        kept = testable_branches(subject.earlier_rule, self._present.frame.columns)
        if subject.is_condition:
            return unmeasured_rule(any_of(kept))
        task = self._task(subject)
        if kept:
            kept = [_with_latest_values(branch) for branch in kept[-_MOST_KEPT_BRANCHES:]]
            found = self._finder.rows_meeting(kept)
            noise = count(found & task.innocent)
            cover = extension(task._replace(found=found, tolerated=max(0, task.tolerated - noise)))
            if subject.is_bad or (cover and noise <= task.tolerated):
                return self._rule(kept, cover)
        cover = best_cover(task)
        return self._rule([], cover) if cover else None

    def _rule(self, kept: list[dict[str, Any]], cover: Cover | None) -> Rule:
        added = [branch.tests for branch in cover.branches] if cover else []
        branches = merged_branches([*kept, *({test.column: test.test for test in tests} for tests in added)])
        incidental = [test.column for tests in added for test in tests if test.ground == Ground.ACCIDENT]
        for branch in kept:
            incidental += [name for name, test in branch.items() if self._finder.is_by_chance(name, test)]
        return unmeasured_rule(any_of(branches), incidental, needs_actors=True)

    def _task(self, subject: Subject) -> Task:
        is_own = np.zeros(self._present.frame.height, np.bool_)
        is_own[subject.rows] = True
        # A narrower finding may have taken some rows that have the same evidence.
        is_related = self._is_reported & flags_meeting(subject.evidence, self._present)
        innocent_before = self._earlier.innocent_beside(subject.keys)
        none_before = np.zeros_like(innocent_before)
        own = as_bits(np.append(is_own, none_before))
        return Task(
            candidates=[
                *self._finder.of_rows(subject.rows, subject.evidence),
                *self._finder.wider_bounds(subject.evidence, subject.rows),
                *self._finder.wider_bounds(subject.earlier_rule, subject.rows),
            ],
            evidence=self._finder.of_evidence(subject.evidence),
            own=own,
            innocent=as_bits(np.append(~is_own & ~is_related, innocent_before)),
            of_other_findings=as_bits(np.append(self._is_reported & ~is_own, none_before)),
            found=np.zeros_like(own),
            tolerated=int(self._earlier.tolerated),
        )


def _with_latest_values(branch: dict[str, Any]) -> dict[str, Any]:
    return {
        name: test[-_MOST_KEPT_VALUES:] if isinstance(test, list) else test for name, test in branch.items()
    }
