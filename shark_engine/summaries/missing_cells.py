"""The number of missing cells in each column."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from shark_engine.columns.conversion import present
from shark_engine.result import Group, Result
from shark_engine.summaries.summary import LabelledRows, Summary
from shark_engine.tables.typing.meanings import with_meanings, without_markers


class MissingCells(Summary):
    by_column: dict[str, int]

    @classmethod
    def of(cls, shard: LabelledRows) -> Self:
        if shard.unsampled is None:  # the result has the sample's figures, which are then those of the table
            return cls(by_column={})
        columns = map(without_markers, with_meanings(shard.unsampled).frame)
        return cls(by_column={column.name: len(column) - len(present(column)) for column in columns})

    def merge(self, later: Self) -> Self:
        by_column = Counter(self.by_column)
        by_column.update(later.by_column)
        return type(self)(by_column=by_column)

    def finish(self, groups: Sequence[Group], result: Result) -> None:
        for column in result.columns:
            column.missing = self.by_column.get(column.name, column.missing)
