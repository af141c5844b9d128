"""The rows that each group's rule finds, which give its precision and recall."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shark_engine.result import Figures, Group, Result
from shark_engine.rules import cautions
from shark_engine.rules.caseless import CaselessMatcher, tests_letters
from shark_engine.rules.measuring import count_matches, tally
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.transform.conditions import Matcher


class RuleHits(Summary):
    """For each group: the rows that its rule finds and that are in it, and all the rows that it finds."""

    exact: list[tuple[int, int]]
    ignoring_case: list[tuple[int, int]]

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        conditions = [group.rule.where if group.rule else [] for group in shard.groups]
        places = shard.places.fill_null(len(shard.groups)).to_numpy()
        table = Matcher(shard.frame, shard.options)
        exact = count_matches(table, conditions, places, shard.progress)
        caseless = CaselessMatcher(table)
        ignoring_case = [
            tally(caseless.flags(where), places == place) if tests_letters(where) else exact[place]
            for place, where in enumerate(conditions)
        ]
        return cls(exact=exact, ignoring_case=ignoring_case)

    def merge(self, later: Self) -> Self:
        return type(self)(
            exact=np.add(self.exact, later.exact).tolist(),
            ignoring_case=np.add(self.ignoring_case, later.ignoring_case).tolist(),
        )

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for group, exact, ignoring_case in zip(groups, self.exact, self.ignoring_case, strict=True):
            if not group.rule:
                continue
            _set_figures(group.rule, *exact, group.size)
            if group.rule.ignoring_case:
                _set_figures(group.rule.ignoring_case, *ignoring_case, group.size)
            cautions.add_from_figures(group.rule)


def _set_figures(figures: Figures, hits: int, found: int, size: int) -> None:
    figures.precision = hits / max(found, 1)
    figures.recall = hits / max(size, 1)
