"""Who and what: each group's commonest addresses, hosts, users and ports, whether features or not."""

from collections.abc import Sequence
from typing import Self

from shark_engine.result import Context, Group, Result
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.summaries.value_counts import ValueCounts

_SHOWN_VALUES = 5


class Contexts(Summary):
    by_column: dict[str, ValueCounts]

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        exact = shard.is_whole_table
        return cls(
            by_column={
                name: ValueCounts.of(shard.frame[name], shard.places, exact=exact) for name in shard.actors
            }
        )

    def merge(self, later: Self) -> Self:
        merged = {name: counts.merge(later.by_column[name]) for name, counts in self.by_column.items()}
        return type(self)(by_column=merged)

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for name, counts in self.by_column.items():
            for place, commonest in counts.commonest(_SHOWN_VALUES).items():
                group = groups[place]
                distinct = min(commonest.distinct, group.size)  # an estimate may be too high
                group.context.append(Context(name=name, distinct=distinct, top=commonest.top))
