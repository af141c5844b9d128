"""The labels that a selection asks for, from any number of parts, with one part in memory at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from shark_engine.results.cursor import Cursor
from shark_engine.results.gather import batch_rows
from shark_engine.results.joined import JoinedPart
from shark_engine.results.parts import JobLabels, Part
from shark_engine.results.selection import MOST_ROWS, Selection, label_filters
from shark_engine.results.sorting import SortOrder
from shark_engine.transform.conditions import condition_columns, matches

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
        if not self._filters and selection.where is None and selection.sort is None:
            self._skip_whole_parts()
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

    def _skip_whole_parts(self) -> None:
        while len(self._parts) > 1 and self._offset >= self._parts[0].height:
            self._offset -= self._parts[0].height
            self._parts = self._parts[1:]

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
        """Return the rows that pass the filters and `where`, in order. It stops once it has `enough`."""
        rows = pl.int_range(table.height, dtype=pl.UInt32, eager=True)
        if not self._filters and self._condition is None:
            return rows
        condition = {} if self._condition is None else self._condition
        tested = {name: table.column(name, "where", table.fields) for name in condition_columns(condition)}
        fields = [name for test in self._filters for name in test.meta.root_names()]
        names = list(dict.fromkeys([*fields, *tested.values()])) or ["row"]
        passing = rows.clear()
        start = 0
        for batch in table.read(names, rows):
            cells = (
                pl.DataFrame({name: batch[column] for name, column in tested.items()}) if tested else batch
            )
            passes = matches(cells, condition, self._options, "where")
            if self._filters:
                passes &= batch.select(pl.all_horizontal(self._filters)).to_series()
            passing.append(passes.arg_true() + start)
            start += batch.height
            if len(passing) >= enough:
                break
        return passing.rechunk()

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
