"""A finished job as the input of a child: its rows, and which of them are in one cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from shark_engine.columns import kinds
from shark_engine.errors import suggestion
from shark_engine.job.inheritance import CELL_OPTIONS
from shark_engine.job.limits import bytes_in_memory
from shark_engine.messages import in_jobs
from shark_engine.results.parts import Part
from shark_engine.results.rows import KeptRows, ReaderFacts, take
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.options import SETTLED
from shark_engine.tables.typing.cells import with_markers_as_null
from shark_engine.transform.parent import GROUP, INSIDE, Membership
from shark_engine.transform.recipe import Recipe
from shark_engine.transform.shape import Parent

_PREVIEW_CELLS = 2**17  # about the megabyte that is read of a file
_LEAST_PREVIEW_ROWS = 50


class _ModelRecipe(BaseModel):
    """The one field of a model that is needed here. Loading the rest would load the kernels."""

    recipe: Recipe = Recipe()


class _Located(NamedTuple):
    rows: pl.LazyFrame
    membership: Membership


@dataclass(frozen=True)
class ParentJob:
    spec: Spec
    stored: StoredJob

    @property
    def is_sharded(self) -> bool:
        """Whether its table was too large for one worker, as its child's then is too."""
        return self.stored.result.sharding is not None

    @property
    def options(self) -> ReadOptions:
        return self.stored.layout.source.reading.options

    @cached_property
    def recipe(self) -> Recipe:
        return _ModelRecipe.model_validate_json(self.stored.model_file.read_bytes()).recipe

    @cached_property
    def parts(self) -> Sequence[Part]:
        """The shards of its source rows."""
        return self.stored.labels().event_parts

    @cached_property
    def schema(self) -> pl.Schema:
        """The source columns that it kept."""
        return self._without_derived(self.stored.layout.source.empty(self.stored.fetch)).collect_schema()

    @property
    def counters(self) -> list[str]:
        """Its columns of row numbers and numeric ids. In one cluster's rows, they look like measurements."""
        numbering = (kinds.ROW_NUMBER.name, kinds.IDENTIFIER.name)
        integers = {name for name, dtype in self.schema.items() if dtype.is_integer()}
        columns = self.stored.result.columns
        return [column.name for column in columns if column.kind in numbering and column.name in integers]

    def source_rows(self, kept: KeptRows) -> pl.LazyFrame:
        return self._without_derived(kept.table if kept.events is None else kept.events)

    def _without_derived(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.drop(pl.selectors.by_name(self.recipe.derived, require_all=False))

    def with_settled(self, options: ReadOptions) -> ReadOptions:
        """Return a child's options, with what this job settled of its times where they say nothing."""
        settled = self.options.model_dump(include=set(SETTLED))
        if options.time_zone != self.options.time_zone:
            settled["repeated_hour"] = "by_order"
        given = options.model_dump(include=set(SETTLED), exclude_none=True)
        return options.model_copy(update=settled | given)

    def label_test(self, id_or_key: int | str) -> pl.Expr:
        """Return the test of a label for a cluster's id or key, or for a novelty's key."""
        layout = self.stored.layout
        for cluster_id, key in enumerate(layout.cluster_keys):
            if id_or_key in (cluster_id, key):
                return pl.col("cluster").eq_missing(cluster_id)
        if id_or_key in layout.novelty_keys:
            return pl.col("novelty").eq_missing(id_or_key)
        shown = str(id_or_key)[:100]
        hint = suggestion(shown, [*layout.cluster_keys, *layout.novelty_keys])
        raise in_jobs.unknown_parent_cluster(key=shown, hint=hint, k=len(layout.cluster_keys))


@dataclass(frozen=True)
class OpenedCluster:
    """One cluster or novelty of a `job`, as a child with this `spec` and these reader options takes it."""

    job: ParentJob
    cluster: int | str
    spec: Spec
    given: ReadOptions

    @cached_property
    def reading(self) -> ReaderFacts:
        """What the parent's reader knew, with the child's own options for cells."""
        given = self.given.model_dump(include=set(CELL_OPTIONS), exclude_none=True)
        changed = {"options": self.job.options.model_copy(update=given), "counters": self.job.counters}
        return self.job.stored.layout.source.reading.model_copy(update=changed)

    @cached_property
    def keeps_groups(self) -> bool:
        """Whether the child's keys put the events into the very groups that the parent had."""
        if self.job.recipe.rollup is None:
            return False
        return _grouping(self.spec, self.reading.options) == _grouping(self.job.spec, self.job.options)

    def part(self, index: int) -> tuple[Table, Parent]:
        """Return all the source rows of one of the job's shards."""
        rows, membership = self._located(self.job.parts[index])
        return self._table(rows.collect()), Parent(self.job.recipe, membership)

    def preview(self) -> tuple[Table, Parent]:
        """Return all the source rows if they are few, or else the cluster's first."""
        most = max(_LEAST_PREVIEW_ROWS, _PREVIEW_CELLS // len(self.job.schema))
        total = sum(part.height for part in self.job.parts)
        if total <= most and not self.job.is_sharded:
            return self.part(0)
        located = next(self._parts_with_rows(), None)
        if located is None:
            raise in_jobs.empty_parent_cluster(cluster=self.cluster)
        first = located.membership.frame[INSIDE].arg_true().head(most)
        table = self._table(take(located.rows, first.to_list()))
        size = bytes_in_memory(table.frame) * total // len(first)
        sample = replace(table, sampled=True, estimated_rows=total, content_bytes=size)
        return sample, Parent(self.job.recipe, Membership(located.membership.frame[first]))

    def _parts_with_rows(self) -> Iterator[_Located]:
        test = self.job.label_test(self.cluster)
        for part in self.job.parts:
            if part.labels().select(test.any()).collect().item():  # the labels are cheaper to fetch
                located = self._located(part)
                if located.membership.inside.any():
                    yield located

    def _located(self, part: Part) -> _Located:
        membership = part.labels().select(self.job.label_test(self.cluster).alias(INSIDE)).collect()
        kept = part.kept()
        if kept.members is not None:  # the labels are those of groups, and each event has its group's
            groups = kept.members.select("group").collect().to_series().alias(GROUP)
            membership = membership[INSIDE].gather(groups).fill_null(False).to_frame()
            if self.keeps_groups:
                membership = membership.with_columns(groups)
        return _Located(self.job.source_rows(kept), Membership(membership))

    def _table(self, frame: pl.DataFrame) -> Table:
        options = self.reading.options
        if options.missing_values != self.job.options.missing_values:
            frame = pl.DataFrame(
                [with_markers_as_null(column, options.markers(column.name)) for column in frame]
            )
        return self.reading.table(frame)


def _grouping(spec: Spec, options: ReadOptions) -> tuple[object, ...]:
    """Return all that decides which events share a group."""
    keys = {name: options.markers(name) for name in spec.group_by}
    if spec.window is None:
        return (keys,)
    settled = options.model_dump(include=set(SETTLED))
    return keys, spec.window, spec.time_column, options.day_first, options.time_zone, settled
