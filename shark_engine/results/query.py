"""The labels that a selection asks for, from any number of parts, with one part in memory at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from shark_engine.results.cursor import Cursor
from shark_engine.results.gather import batch_rows
from shark_engine.results.joined import JoinedPart
from shark_engine.results.parts import JobLabels, Part
from shark_engine.results.passing import passing_rows
from shark_engine.results.selection import MOST_ROWS, Selection, label_filters, wanted_values
from shark_engine.results.sorting import SortOrder

_LEAST_PIECE = 256  # rows of each part that a merge holds, lest it spend its time on tiny reads


class Selected(NamedTuple):
    empty: pl.DataFrame  # has the columns of each batch
    batches: Iterator[pl.DataFrame]  # none is empty


class _Matches(NamedTuple):
    table: JoinedPart
    rows: pl.Series  # in the order asked for


def select(labels: JobLabels, selection: Selection) -> Selected:
    """Return the selected labels. A fault in the selection is raised here, and not by the batches."""
    if selection.is_plain:
        cursor = Cursor.first(selection, labels)
        return Selected(labels.stretch(0, 0), _plain_batches(labels, cursor))
    return _Query(labels, selection).run()


def _plain_batches(labels: JobLabels, cursor: Cursor | None) -> Iterator[pl.DataFrame]:
    while cursor:
        batch, cursor = cursor.read(labels)
        if batch.height:
            yield batch


class _Query:
    def __init__(self, labels: JobLabels, selection: Selection) -> None:
        self._selection = selection
        self._options = labels.reading.options
        self._filters = label_filters(selection, labels)
        self._by_event = selection.unit == "event"
        self._parts = labels.event_parts if self._by_event else labels.parts
        self._offset = selection.offset
        if selection.min_anomaly is None and selection.where is None and selection.sort is None:
            self._skip_whole_parts(wanted_values(selection, labels))
        self._first = JoinedPart(self._parts[0], self._by_event)
        self._names = self._output_names(self._first)
        self._sort_column = self._sorted_by(self._first)
        self._order = SortOrder((selection.sort or "").startswith("-"), self._options)
        self._condition = selection.condition()

    def run(self) -> Selected:
        first = self._matches(self._first)  # now, since a condition may not fit its column
        all_matches = chain([first], self._later_matches(self._parts[1:]))
        if self._sort_column and len(self._parts) > 1:
            batches = self._merged(all_matches, self._sort_column)
        else:
            batches = self._part_by_part(all_matches)
        return Selected(self._first.empty(self._names), batches)

    def _skip_whole_parts(self, wanted: Mapping[str, int | str]) -> None:
        """Leave out the parts that are known to have no match, or only matches before the offset."""
        needed: list[Part] = []
        for part in self._parts:
            count = part.rows_with(wanted)
            if count is None or (needed and count) or count > self._offset:
                needed.append(part)
            else:
                self._offset -= count
        if not needed:  # one part must still give the columns
            needed = [self._parts[-1]]
            self._offset = MOST_ROWS
        self._parts = needed

    def _output_names(self, table: JoinedPart) -> list[str]:
        columns = []
        for name in self._selection.columns:
            columns += table.all_columns if name == "*" else [table.column(name, "columns")]
        return [*table.fields, *dict.fromkeys(columns)]

    def _sorted_by(self, table: JoinedPart) -> str | None:
        if self._selection.sort is None:
            return None
        name = self._selection.sort.removeprefix("-")
        return name if name in table.fields else table.column(name, "sort", table.fields)

    @property
    def _end(self) -> int:
        """The number of matches after which no more are given."""
        return min(MOST_ROWS, self._offset + self._selection.most_rows)

    def _later_matches(self, parts: Sequence[Part]) -> Iterator[_Matches]:
        for part in parts:
            yield self._matches(JoinedPart(part, self._by_event))

    def _matches(self, table: JoinedPart) -> _Matches:
        if self._sort_column is None:
            return _Matches(table, self._passing_rows(table, self._end))
        rows = self._passing_rows(table, MOST_ROWS)
        if len(rows):
            cells = pl.concat(table.read([self._sort_column], rows)).to_series()
            rows = self._order.sorted_rows(rows, cells)
        return _Matches(table, rows)

    def _passing_rows(self, table: JoinedPart, enough: int) -> pl.Series:
        return passing_rows(table, self._filters, self._condition, self._options, enough)

    def _part_by_part(self, all_matches: Iterable[_Matches]) -> Iterator[pl.DataFrame]:
        to_skip = self._offset
        wanted = self._selection.most_rows
        for table, rows in all_matches:
            given = rows.slice(min(to_skip, len(rows)), wanted)
            yield from table.read(self._names, given)
            to_skip = max(0, to_skip - len(rows))
            wanted -= len(given)
            if not wanted:
                return

    def _merged(self, all_matches: Iterable[_Matches], column: str) -> Iterator[pl.DataFrame]:
        names = list(dict.fromkeys([*self._names, column]))
        runs = (table.read(names, rows.head(self._end)) for table, rows in all_matches)
        piece = max(_LEAST_PIECE, 4 * batch_rows(4 * len(self._names)) // len(self._parts))
        to_skip = self._offset
        wanted = self._selection.most_rows
        for batch in self._order.merged(runs, column, piece):
            given = batch.slice(min(to_skip, batch.height), wanted)
            if given.height:
                yield given[self._names]
            to_skip = max(0, to_skip - batch.height)
            wanted -= given.height
            if not wanted:
                return
