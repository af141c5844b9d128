"""A finished job as the input of a child: its rows, whole or in shards, and which are in one cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from shark_engine.columns import kinds
from shark_engine.errors import InputError, suggestion
from shark_engine.job.inheritance import CELL_OPTIONS
from shark_engine.job.memory import weight_of
from shark_engine.job.outcome import MODEL_FILE, RESULT_FILE, labels_file
from shark_engine.job.parts import Part
from shark_engine.job.rows import Fetch, KeptRows, Reading, take
from shark_engine.result import Result
from shark_engine.shards.layout import Layout
from shark_engine.shards.shelf import FetchKey, Shelf
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.options import SETTLED
from shark_engine.tables.typing.cells import without
from shark_engine.transform.parent import GROUP, INSIDE, Membership
from shark_engine.transform.recipe import Recipe
from shark_engine.transform.shape import Parent

_PREVIEW_CELLS = 2**17  # about the megabyte that is read of a file
_LEAST_PREVIEW_ROWS = 50
_DECLARED = "Declared to be a category."


class _StoredModel(BaseModel):
    """The one field of a model that is needed here. Loading the rest would load the kernels."""

    recipe: Recipe = Recipe()


class _Located(NamedTuple):
    rows: pl.LazyFrame
    membership: Membership


@dataclass(frozen=True)
class ParentJob:
    """The files of a job that has succeeded, in any format."""

    spec: Spec
    fetch: Fetch
    fetch_key: FetchKey

    @cached_property
    def result(self) -> Result:
        return Result.model_validate_json(self.fetch(RESULT_FILE).read_bytes())

    @cached_property
    def recipe(self) -> Recipe:
        return _StoredModel.model_validate_json(self.fetch(MODEL_FILE).read_bytes()).recipe

    @cached_property
    def kept(self) -> KeptRows:
        return KeptRows.load(self.fetch)

    @cached_property
    def layout(self) -> Layout | None:
        return Layout.load(self.fetch) if self.result.sharding else None

    @property
    def shelf(self) -> Shelf | None:
        """The shards of its source rows, if it has several."""
        return (self.layout.events or self.layout.rows) if self.layout else None

    @cached_property
    def parts(self) -> list[Part]:
        if self.layout:
            return self.layout.parts(self.fetch_key, self.kept, None, by_event=True)
        labels = pl.scan_parquet(self.fetch(labels_file()), glob=False)
        return [Part(self.result.events or self.result.rows, lambda: labels, lambda: self.kept)]

    @cached_property
    def schema(self) -> pl.Schema:
        """The source columns that it kept."""
        return self.shelf.empty.schema if self.shelf else self.source_rows(self.parts[0]).collect_schema()

    def source_rows(self, part: Part) -> pl.LazyFrame:
        kept = part.kept()
        rows = kept.table if kept.events is None else kept.events
        rows = rows.drop(pl.selectors.by_name(self.recipe.derived, require_all=False))
        for column in self.result.columns:
            if column.role == "id" and column.name in kept.lost:  # format 1 has its ids only in the labels
                rows = pl.concat(
                    [part.labels().select(pl.col("id").alias(column.name)), rows], how="horizontal"
                )
        return rows

    @cached_property
    def reading(self) -> Reading:
        """What its reader knew of the columns. Formats 1 and 2 show that only in the result's reasons."""
        if self.shelf:
            return Reading.of(self.shelf.table(self.shelf.empty))
        return self.kept.reading or Reading(
            format="parquet",
            records=bool(self.kept.lost),
            categories=[one.name for one in self.result.columns if one.reason == _DECLARED],
            derived=[one.name for one in self.result.columns if one.reason == kinds.SOURCE_FILE.reason],
        )

    @property
    def counters(self) -> list[str]:
        """Its columns of row numbers and numeric ids. In one cluster's rows, they look like measurements."""
        numbering = (kinds.ROW_NUMBER.name, kinds.IDENTIFIER.name)
        integers = {name for name, dtype in self.schema.items() if dtype.is_integer()}
        return [one.name for one in self.result.columns if one.kind in numbering and one.name in integers]

    def with_settled(self, options: ReadOptions) -> ReadOptions:
        """Return a child's options, with what this job settled of its times where they say nothing."""
        settled = self.kept.options.model_dump(include=set(SETTLED))
        if options.time_zone != self.kept.options.time_zone:
            settled["repeated_hour"] = "by_order"
        return options.model_copy(
            update=settled | options.model_dump(include=set(SETTLED), exclude_none=True)
        )

    def rows_in(self, cluster: int | str) -> pl.Expr:
        """Return the test of a label for a cluster's id or key, or for a novelty's key."""
        for one in self.result.clusters:
            if cluster in (one.id, one.key):
                return pl.col("cluster").eq_missing(one.id)
        labels = self.layout.novelties(None) if self.layout else self.parts[0].labels()
        novelties = []
        if "novelty" in labels.collect_schema():
            novelties = labels.select(pl.col("novelty").drop_nulls().unique()).collect()["novelty"].to_list()
        if cluster in novelties:
            return pl.col("novelty").eq_missing(cluster)
        shown = str(cluster)[:100]
        hint = suggestion(shown, [*(one.key for one in self.result.clusters), *novelties])
        hint = hint or f" Its clusters' ids are 0 to {self.result.k - 1}."
        raise InputError("unknown_cluster", f"The parent job has no cluster or novelty {shown!r}.{hint}")


@dataclass(frozen=True)
class OpenedCluster:
    """One cluster or novelty of a `job`, as a child with this `spec` and these reader options takes it."""

    job: ParentJob
    cluster: int | str
    spec: Spec
    given: ReadOptions

    @cached_property
    def options(self) -> ReadOptions:
        """The options by which the parent read its cells, with the child's own."""
        own = self.given.model_dump(include=set(CELL_OPTIONS), exclude_none=True)
        return self.job.kept.options.model_copy(update=own)

    @cached_property
    def keeps_groups(self) -> bool:
        """Whether the child's keys put the events into the very groups that the parent had."""
        if self.job.recipe.rollup is None:
            return False
        return _keys(self.spec, self.options) == _keys(self.job.spec, self.job.kept.options)

    def part(self, index: int) -> tuple[Table, Parent]:
        """Return all the source rows of one of the job's parts."""
        rows, membership = self._located(self.job.parts[index])
        return self._table(rows.collect()), Parent(self.job.recipe, membership)

    def preview(self) -> tuple[Table, Parent]:
        """Return all the source rows if they are few, or else the cluster's first."""
        most = max(_LEAST_PREVIEW_ROWS, _PREVIEW_CELLS // len(self.job.schema))
        total = sum(part.height for part in self.job.parts)
        if total <= most and not self.job.layout:
            return self.part(0)
        for rows, membership in self._with_rows():
            first = membership.frame[INSIDE].arg_true().head(most)
            table = self._table(take(rows, first.to_list()))
            size = weight_of(table.frame) * total // len(first)
            sample = replace(table, sampled=True, estimated_rows=total, content_bytes=size)
            return sample, Parent(self.job.recipe, Membership(membership.frame[first]))
        raise InputError("unknown_cluster", f"No row of the parent job belongs to {self.cluster!r}.")

    def _with_rows(self) -> Iterator[_Located]:
        test = self.job.rows_in(self.cluster)
        for part in self.job.parts:
            if part.labels().select(test.any()).collect().item():  # the labels are cheaper to fetch
                located = self._located(part)
                if located.membership.inside.any():
                    yield located

    def _located(self, part: Part) -> _Located:
        frame = part.labels().select(self.job.rows_in(self.cluster).alias(INSIDE)).collect()
        kept = part.kept()
        if kept.members is not None:
            groups = kept.members.select("group").collect().to_series().alias(GROUP)
            frame = frame[INSIDE].gather(groups).fill_null(False).to_frame()
            if self.keeps_groups:
                frame = frame.with_columns(groups)
        return _Located(self.job.source_rows(part._replace(kept=lambda: kept)), Membership(frame))

    def _table(self, frame: pl.DataFrame) -> Table:
        if self.options.missing_values != self.job.kept.options.missing_values:
            frame = pl.DataFrame([without(column, self.options.markers(column.name)) for column in frame])
        return Table(
            frame,
            options=self.options,
            estimated_rows=frame.height,
            counters=self.job.counters,
            **dict(self.job.reading),
        )


def _keys(spec: Spec, options: ReadOptions) -> tuple[object, ...]:
    """Return all that decides which events share a group."""
    columns = {name: options.markers(name) for name in spec.group_by}
    if spec.window is None:
        return (columns,)
    return (
        columns,
        spec.window,
        spec.time_column,
        options.day_first,
        options.time_zone,
        options.model_dump(include=set(SETTLED)),
    )
