"""The known classes of each cluster's rows, from the label column."""

from collections.abc import Sequence
from typing import Self

from shark_engine.result import Cluster, Group, Result
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.summaries.value_counts import ValueCounts

_SHOWN_CLASSES = 100


class Classes(Summary):
    counts: ValueCounts | None = None

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        if shard.classes is None:
            return cls()
        return cls(counts=ValueCounts.of(shard.classes, shard.places, exact=shard.is_whole_table))

    def merge(self, later: Self) -> Self:
        if self.counts is None or later.counts is None:
            return self
        return type(self)(counts=self.counts.merge(later.counts))

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        if self.counts is None:
            return
        by_group = self.counts.commonest(_SHOWN_CLASSES)
        for place, group in enumerate(groups):
            if isinstance(group, Cluster):
                group.classes = by_group[place].top if place in by_group else []
