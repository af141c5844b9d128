"""A place in a plain selection of labels, from which any process can go on."""

from typing import NamedTuple

import polars as pl

from shark_engine.results.layout import LABEL_GROUP_ROWS
from shark_engine.results.parts import JobLabels
from shark_engine.results.selection import Selection, label_filters


class Cursor(NamedTuple):
    filters: list[pl.Expr]
    to_skip: int  # matching labels
    wanted: int
    start: int = 0  # labels that have been looked at
    given: int = 0

    @classmethod
    def first(cls, selection: Selection, labels: JobLabels) -> "Cursor":
        return cls(label_filters(selection, labels), selection.offset, selection.most_rows)

    def read(self, labels: JobLabels) -> tuple[pl.DataFrame, "Cursor | None"]:
        """Return the next labels, which may be none, and the place after them unless they are the last."""
        start = self.start
        to_skip = self.to_skip
        if not self.filters:  # every label matches, so those to skip need not be read
            start += to_skip
            to_skip = 0
        size = LABEL_GROUP_ROWS - start % LABEL_GROUP_ROWS
        stretch = labels.stretch(start, size)
        matching = stretch.filter(self.filters) if self.filters else stretch
        batch = matching.slice(to_skip, self.wanted)
        if batch.height == self.wanted or stretch.height < size:
            return batch, None
        following = Cursor(
            self.filters,
            to_skip=max(0, to_skip - matching.height),
            wanted=self.wanted - batch.height,
            start=start + size,
            given=self.given + batch.height,
        )
        return batch, following
