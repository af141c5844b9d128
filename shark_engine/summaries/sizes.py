"""The number of rows in each group."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shark_engine.result import Group, Result
from shark_engine.summaries.summary import LabelledRows, Summary


class Sizes(Summary):
    rows: list[int]  # by group

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        rows = np.bincount(shard.places.drop_nulls().to_numpy(), minlength=len(shard.groups))
        return cls(rows=rows.tolist())

    def merge(self, later: Self) -> Self:
        return type(self)(rows=np.add(self.rows, later.rows).tolist())

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for group, rows in zip(groups, self.rows, strict=True):
            group.size = rows
