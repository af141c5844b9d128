"""The rows that each group's rule finds, which give its precision and recall."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shark_engine.result import Group, Result
from shark_engine.rules.measuring import count_matches
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.transform.conditions import Matcher


class RuleHits(Summary):
    hits: list[int]  # by group: the rows that its rule finds and that are in it
    found: list[int]  # by group: all the rows that its rule finds

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        conditions = [group.rule.where if group.rule else [] for group in shard.groups]
        places = shard.places.fill_null(len(shard.groups)).to_numpy()
        counted = count_matches(Matcher(shard.frame, shard.options), conditions, places, shard.progress)
        return cls(hits=[hits for hits, _ in counted], found=[found for _, found in counted])

    def merge(self, later: Self) -> Self:
        return type(self)(
            hits=np.add(self.hits, later.hits).tolist(), found=np.add(self.found, later.found).tolist()
        )

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for group, hits, found in zip(groups, self.hits, self.found, strict=True):
            if group.rule:
                group.rule.precision = hits / max(found, 1)
                group.rule.recall = hits / max(group.size, 1)
