"""Which labels a caller asks for, in what order, and with which cells of the job's rows."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

import polars as pl
from pydantic import Field, TypeAdapter, field_validator
from pydantic_core import from_json

from shark_engine.errors import InputError, suggestion
from shark_engine.job.gather import batch_rows, gather
from shark_engine.job.outcome import LABEL_GROUP_ROWS
from shark_engine.job.rows import KeptRows
from shark_engine.result import Verdict
from shark_engine.spec import Condition, Options
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.cells import to_numbers, trimmed
from shark_engine.tables.typing.times import read_times
from shark_engine.transform.conditions import check_condition, condition_columns, matches

#: In a batch, this comes before the name of each column, so that none is taken for a label's field.
VALUES = "values."
#: Gives so many labels from a place.
Stretches = Callable[[int, int], pl.DataFrame]
_MOST_ROWS = 2**31 - 1
_SAMPLE = 1000
_ClusterId = Annotated[int, Field(ge=0, le=_MOST_ROWS)]
_CLUSTER_ID: TypeAdapter[int] = TypeAdapter(_ClusterId)


class Selection(Options):
    cluster: _ClusterId | str | None = Field(
        default=None, description="Only this cluster's rows: its id or its key."
    )
    min_anomaly: float | None = Field(
        default=None, ge=0, le=1, description="Only rows at least this anomalous."
    )
    novelty: str | None = Field(default=None, description="Only the rows of the novelty with this key.")
    verdict: Verdict | None = Field(default=None, description="Only rows with this verdict.")
    where: str | None = Field(
        default=None, description="Only rows that meet this condition, as JSON, on columns or label fields."
    )
    sort: str | None = Field(
        default=None, description="A label's field or a column, with `-` before it for descending."
    )
    offset: int = Field(default=0, ge=0, le=_MOST_ROWS, description="Matching rows to skip.")
    limit: int | None = Field(default=None, ge=0, le=_MOST_ROWS, description="The most rows to return.")
    columns: list[str] = Field(default=[], description="Columns to give with each label. `*` is all.")
    unit: Literal["group", "event"] = Field(
        default="group", description="Of a grouped job: a label for each group, or for each source row."
    )

    @field_validator("cluster", mode="before")
    @classmethod
    def _id_or_key(cls, value: object) -> object:
        is_key = isinstance(value, str) and re.search("[A-Za-z]", value)
        return value if value is None or is_key else _CLUSTER_ID.validate_python(value)

    @property
    def plain(self) -> bool:
        """Whether the labels alone can answer, in the order they have."""
        return not self.columns and self.sort is None and self.where is None and self.unit == "group"


class Selected(NamedTuple):
    empty: pl.DataFrame  # has the columns of each batch
    batches: Iterator[pl.DataFrame]  # none is empty
    whole: pl.LazyFrame | None = None  # the same rows, if one query can give them
    key: str | None = None  # the column that they are sorted by
    like: pl.Series | None = None  # cells of that, by which its text was judged; None if it had none


class Cursor(NamedTuple):
    """A place in a plain selection, from which any process can go on."""

    filters: list[pl.Expr]
    to_skip: int
    wanted: int
    start: int = 0  # rows looked at
    given: int = 0

    @classmethod
    def first(cls, asked: Selection, filters: list[pl.Expr]) -> "Cursor":
        return cls(filters, asked.offset, _MOST_ROWS if asked.limit is None else asked.limit)

    def read(self, labels: Stretches) -> tuple[pl.DataFrame, "Cursor | None"]:
        """The next labels, which may be none, and the place after them unless they are the last."""
        jump = 0 if self.filters else self.to_skip
        start, to_skip = self.start + jump, self.to_skip - jump
        stretch = labels(start, size := LABEL_GROUP_ROWS - start % LABEL_GROUP_ROWS)
        found = stretch.filter(self.filters) if self.filters else stretch
        batch = found.slice(to_skip, self.wanted)
        left = max(0, to_skip - found.height), self.wanted - batch.height
        more = left[1] and stretch.height == size
        return batch, Cursor(self.filters, *left, start + size, self.given + batch.height) if more else None


def select(labels: pl.LazyFrame, asked: Selection, kept: KeptRows | None, keys: Sequence[str]) -> Selected:
    """Whatever is wrong with `asked` is raised here, and not by the batches. `keys` are the clusters'."""
    return select_by(labels, asked, kept, filters_of(asked, keys, labels))


def select_by(
    labels: pl.LazyFrame,
    asked: Selection,
    kept: KeptRows | None,
    filters: list[pl.Expr],
    *,
    keyed: bool = False,
    like: pl.Series | None = None,
) -> Selected:
    """If `keyed`, sorted batches have their key, whether or not it was asked for."""
    if asked.plain:
        whole = labels.filter(*filters or [pl.lit(True)]).slice(asked.offset, asked.limit)
        return Selected(labels.clear().collect(), _plain_batches(labels, Cursor.first(asked, filters)), whole)
    table = _Labelled(labels, kept or KeptRows(pl.LazyFrame()), asked.unit == "event")
    named = (table.star if name == "*" else [table.column(name, "columns")] for name in asked.columns)
    names = [*table.fields, *dict.fromkeys(name for some in named for name in some)]
    key = None if asked.sort is None else table.sort_column(asked.sort.removeprefix("-"))
    enough = _MOST_ROWS if asked.limit is None or key else asked.offset + asked.limit
    rows = _matching(table, filters, asked.where, enough)
    if key and asked.sort and len(rows):
        cells = pl.concat(table.read([key], rows)).to_series()
        if keyed and like is None and cells.count():
            like = cells.drop_nulls().gather_every(1 + cells.count() // _SAMPLE)
        by, descending = sort_keys(cells, table.kept.options, like), asked.sort.startswith("-")
        ordered = rows.to_frame().sort(by, descending=descending, nulls_last=True, maintain_order=True)
        rows = ordered.to_series()
    read = [*names, key] if keyed and key and key not in names else names
    return Selected(
        table.empty(names), table.read(read, rows.slice(asked.offset, asked.limit)), key=key, like=like
    )


class _Labelled:
    """A job's labels and its rows as one table, which is read a few columns or rows at a time."""

    def __init__(self, labels: pl.LazyFrame, kept: KeptRows, by_event: bool) -> None:
        self.kept, self.fields = kept, labels.collect_schema().names()
        self._groups: pl.Series | None = None
        # Each part, the prefix of its columns, and whether its rows are reached through `_groups`.
        self._parts = [(labels, "", False), (kept.table, VALUES, False), (kept.converted, VALUES, False)]
        source = kept.table
        if by_event and kept.events is not None and kept.members is not None:
            source, self._groups = kept.events, kept.members.select("group").collect().to_series()
            own = [(kept.members.select(pl.col("id").cast(pl.String)), "", False), (source, VALUES, False)]
            self._parts = own + [(part, prefix, True) for part, prefix, _ in self._parts]
        self.height: int = (
            labels.select(pl.len()).collect().item() if self._groups is None else len(self._groups)
        )
        self.star = [VALUES + name for name in source.collect_schema() if name not in kept.derived]
        self._places: dict[str, tuple[int, int]] = {}  # the part and the column; the first part wins
        for number, (part, prefix, _) in enumerate(self._parts):
            for index, name in enumerate([] if part is None else part.collect_schema()):
                self._places.setdefault(prefix + name, (number, index))
        self._hidden = [] if by_event or kept.events is None else kept.events.collect_schema().names()

    def column(self, name: str, parameter: str, fields: Sequence[str] = ()) -> str:
        """The name in a batch of a column, or else of one of `fields`."""
        for bare in (name, name.removeprefix(VALUES)):
            if VALUES + bare in self._places:
                return VALUES + bare
            if bare == name and name in fields:
                return name
            if bare in self._hidden:
                detail = (
                    f"`{parameter}` names {bare!r}, a column of the source rows, but this job's labels are "
                    "for groups. Add unit=event for one label for each source row."
                )
                raise InputError("column_needs_events", detail, column=bare)
            if bare in self.kept.lost:
                detail = (
                    f"`{parameter}` names {bare!r}, but this job was run by an earlier version, which kept "
                    "only its features. Run the job again to keep every column."
                )
                raise InputError("column_not_kept", detail, column=bare)
        columns = [one.removeprefix(VALUES) for one in self._places if one.startswith(VALUES)]
        nearest = suggestion(bare[:200], [*fields, *self._hidden, *self.kept.lost, *columns])
        detail = f"`{parameter}` names {name[:200]!r}, but the job has no such column.{nearest}"
        raise InputError("unknown_column", detail, column=name[:200])

    def sort_column(self, name: str) -> str:
        return name if name in self.fields else self.column(name, "sort", self.fields)

    def empty(self, names: Sequence[str]) -> pl.DataFrame:
        return _joined([part.clear().collect() for part, _ in self._holding(names)], names)

    def read(self, names: Sequence[str], rows: pl.Series) -> Iterator[pl.DataFrame]:
        if rows.is_empty():
            return
        size = batch_rows(len(names))
        parts = [
            gather(part, rows if via is None else via.gather(rows), size)
            for part, via in self._holding(names)
        ]
        for index, pieces in enumerate(zip(*parts, strict=True)):
            batch = _joined(pieces, names)
            if self._groups is not None and "row" in names:
                batch = batch.with_columns(
                    row=rows.slice(index * size, size).cast(pl.Int64) + self.kept.first
                )
            yield batch

    def _holding(self, names: Sequence[str]) -> Iterator[tuple[pl.LazyFrame, pl.Series | None]]:
        for number, (part, _, grouped) in enumerate(self._parts):
            own = [name for name in names if self._places[name][0] == number]
            if own and part is not None:
                columns = (pl.nth(self._places[name][1]).alias(name) for name in own)
                yield part.select(columns), self._groups if grouped else None


def _joined(pieces: Sequence[pl.DataFrame], names: Sequence[str]) -> pl.DataFrame:
    columns = {column.name: column for piece in pieces for column in piece}
    return pl.DataFrame([columns[name] for name in names])


def filters_of(asked: Selection, keys: Sequence[str], labels: pl.LazyFrame) -> list[pl.Expr]:
    equal: dict[str, object] = {"cluster": asked.cluster, "novelty": asked.novelty, "verdict": asked.verdict}
    followed = "novelty" in labels.collect_schema()

    def is_novelty(key: str) -> bool:
        return followed and labels.select(pl.col("novelty").eq(key).any()).collect().item()

    if isinstance(key := asked.cluster, str):
        if key in keys:
            equal["cluster"] = keys.index(key)
        elif asked.novelty in (None, key) and is_novelty(key):
            equal |= {"cluster": None, "novelty": key}
        else:
            detail = f"The job has no cluster with the key {key[:100]!r}."
            raise InputError("unknown_cluster", detail + suggestion(key[:100], keys))
    if asked.novelty is not None and not is_novelty(asked.novelty):
        raise InputError("unknown_cluster", f"The job has no novelty with the key {asked.novelty[:100]!r}.")
    if asked.verdict and not followed:
        return [pl.col("row").is_null()]
    filters = [pl.col(name).eq(value) for name, value in equal.items() if value is not None]
    return filters if asked.min_anomaly is None else [*filters, pl.col("anomaly") >= asked.min_anomaly]


def stretch_in(labels: pl.LazyFrame, start: int, size: int) -> pl.DataFrame:
    return labels.slice(start, size).collect()


def _plain_batches(labels: pl.LazyFrame, cursor: Cursor | None) -> Iterator[pl.DataFrame]:
    while cursor:
        batch, cursor = cursor.read(partial(stretch_in, labels))
        if batch.height:
            yield batch


def _matching(table: _Labelled, filters: list[pl.Expr], where: str | None, enough: int) -> pl.Series:
    """The rows that pass, in order. It stops once it has `enough`."""
    rows = pl.int_range(table.height, dtype=pl.UInt32, eager=True)
    if not filters and where is None:
        return rows
    condition = {} if where is None else _condition(where)
    named = {name: table.column(name, "where", table.fields) for name in condition_columns(condition)}
    names = [*(name for one in filters for name in one.meta.root_names()), *named.values()]
    found, start = rows.clear(), 0
    for batch in table.read(list(dict.fromkeys(names)) or ["row"], rows):
        cells = pl.DataFrame({name: batch[own] for name, own in named.items()}) if named else batch
        passes = matches(cells, condition, table.kept.options, "where")
        if filters:
            passes &= batch.select(pl.all_horizontal(filters)).to_series()
        found.append(passes.arg_true() + start)
        start += batch.height
        if len(found) >= enough:
            break
    return found.rechunk()


def _condition(text: str) -> Condition:
    try:
        condition: Condition = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        detail = f'`where` is not JSON: {error}. Give a condition, such as {{"proto": "tcp"}}.'
        raise InputError("invalid_parameter", detail) from None
    check_condition(condition, "where")
    return condition


def sort_keys(cells: pl.Series, options: ReadOptions, like: pl.Series | None = None) -> list[pl.Series]:
    """Text that is mostly numbers or times, or whose `like` is, sorts as those. Its other cells follow."""
    if cells.dtype != pl.String:
        return [cells.fill_nan(None) if cells.dtype.is_float() else cells]
    model = cells if like is None else like
    sample = trimmed(model.drop_nulls().gather_every(1 + len(model) // _SAMPLE)).drop_nulls()
    if 2 * to_numbers(sample, options.decimal or ".").count() > len(sample):
        distinct = cells.unique()
        typed = cells.replace_strict(distinct, to_numbers(distinct, options.decimal or ".").fill_nan(None))
        long = like is not None or typed.abs().ge(2**53).any()
        keys = [typed, cells.cast(pl.Int128, strict=False)] if long else [typed]
    elif 2 * read_times(sample, options).values.count() > len(sample):
        keys = [read_times(cells, options).values]
    else:
        return [cells]
    keys.append(cells.set(keys[0].is_not_null(), None))
    return [key.alias(str(index)) for index, key in enumerate(keys)]
