"""A part's labels and its rows as one table, which is read a few columns or rows at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from shark_engine.errors import suggestion
from shark_engine.messages import in_results
from shark_engine.results.gather import batch_rows, gather
from shark_engine.results.parts import Part

#: In a batch, this comes before the name of each column, so that none is taken for a label's field.
VALUES = "values."
_SHOWN_NAME = 200  # characters of an unknown name that an error quotes


class _Source(NamedTuple):
    """One of the frames that the table's columns come from."""

    frame: pl.LazyFrame
    prefix: str
    rows: pl.Series | None = None  # its row for each of the table's, unless the two are in step


class JoinedPart:
    def __init__(self, part: Part, by_event: bool) -> None:
        labels = part.labels()
        kept = part.kept()
        self.height = part.height
        self.fields = labels.collect_schema().names()
        self._lost = kept.lost
        self._first_event: int | None = None
        self._event_columns: list[str] = []  # which only a query by event can give
        shown = kept.table
        self._sources = [_Source(labels, ""), _Source(kept.table, VALUES)]
        if by_event and kept.events is not None and kept.members is not None:
            shown = kept.events
            groups = kept.members.select("group").collect().to_series()
            self._first_event = part.first
            self._sources = [
                _Source(kept.members.select(pl.col("id").cast(pl.String)), ""),
                _Source(kept.events, VALUES),
                _Source(labels, "", groups),
                _Source(kept.table, VALUES, groups),
            ]
        elif kept.events is not None:
            self._event_columns = kept.events.collect_schema().names()
        #: What `*` stands for.
        self.all_columns = [VALUES + name for name in shown.collect_schema() if name not in kept.derived]
        # By name, the index of a source and of the column in it. The first source with a name wins.
        self._places: dict[str, tuple[int, int]] = {}
        for source_index, source in enumerate(self._sources):
            for column_index, name in enumerate(source.frame.collect_schema()):
                self._places.setdefault(source.prefix + name, (source_index, column_index))

    def column(self, name: str, parameter: str, fields: Sequence[str] = ()) -> str:
        """Return the name in a batch of the column that a `parameter` names, or else of one of `fields`."""
        for bare in (name, name.removeprefix(VALUES)):
            if VALUES + bare in self._places:
                return VALUES + bare
            if bare == name and name in fields:
                return name
            if bare in self._event_columns:
                raise in_results.column_needs_events(parameter=parameter, column=bare)
            if bare in self._lost:
                raise in_results.column_not_kept(parameter=parameter, column=bare)
        columns = [known.removeprefix(VALUES) for known in self._places if known.startswith(VALUES)]
        hint = suggestion(bare[:_SHOWN_NAME], [*fields, *self._event_columns, *self._lost, *columns])
        raise in_results.unknown_label_column(parameter=parameter, column=name[:_SHOWN_NAME], hint=hint)

    def empty(self, names: Sequence[str]) -> pl.DataFrame:
        return _side_by_side([source.frame.clear().collect() for source in self._narrowed(names)], names)

    def read(self, names: Sequence[str], rows: pl.Series) -> Iterator[pl.DataFrame]:
        """Yield these columns of these rows, in batches."""
        if rows.is_empty():
            return
        size = batch_rows(len(names))
        streams = []
        for source in self._narrowed(names):
            source_rows = rows if source.rows is None else source.rows.gather(rows)
            streams.append(gather(source.frame, source_rows, size))
        for index, pieces in enumerate(zip(*streams, strict=True)):
            batch = _side_by_side(pieces, names)
            if self._first_event is not None and "row" in names:  # the label's own is that of its group
                events = rows.slice(index * size, size).cast(pl.Int64)
                batch = batch.with_columns(row=events + self._first_event)
            yield batch

    def stretch(self, names: Sequence[str], start: int, end: int) -> pl.DataFrame:
        """Return these columns of the rows from `start` up to `end`."""
        if self._first_event is not None:
            return pl.concat(self.read(names, pl.int_range(start, end, dtype=pl.UInt32, eager=True)))
        pieces = [source.frame.slice(start, end - start).collect() for source in self._narrowed(names)]
        return _side_by_side(pieces, names)

    def _narrowed(self, names: Sequence[str]) -> Iterator[_Source]:
        """Yield each source that has any of these columns, with only those."""
        for index, source in enumerate(self._sources):
            places = {name: self._places[name][1] for name in names if self._places[name][0] == index}
            if places:
                columns = [pl.nth(place).alias(name) for name, place in places.items()]
                yield source._replace(frame=source.frame.select(columns))


def _side_by_side(pieces: Sequence[pl.DataFrame], names: Sequence[str]) -> pl.DataFrame:
    columns = {column.name: column for piece in pieces for column in piece}
    return pl.DataFrame([columns[name] for name in names])
