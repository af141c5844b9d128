"""A job's clustered rows as a series sees them."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.columns.actors import event_times
from shark_engine.columns.kinds import Use
from shark_engine.kernels.arrays import F64, I32, I64
from shark_engine.model import Model
from shark_engine.result import Result
from shark_engine.results.rows import KeptRows
from shark_engine.series.cells import stored_name, to_cells
from shark_engine.series.counting.fields import Field, fields_of
from shark_engine.series.distance.space import Space
from shark_engine.series.distance.tokens import OldRowCounts
from shark_engine.series.memory import Memory, stacked
from shark_engine.series.spellings import as_remembered
from shark_engine.transform.conditions import Matcher

#: Of a wider table, a series compares only so many features, the most relevant, and as many constants.
_MOST_COLUMNS = 300
_MICROSECONDS = 1e6


class ComparedColumns(BaseModel):
    """The columns by which a series compares rows."""

    uses: dict[str, Use]  # of those that distances are measured in
    constants: list[str]  # they tell nothing in this job, but may differ in the next
    fields: list[Field]  # that are counted
    time: list[str]

    @classmethod
    def of(cls, result: Result, model: Model, frame: pl.DataFrame, memory: Memory | None = None) -> Self:
        """Choose among the columns of a job's `frame`. Those that a `memory` has are preferred."""
        uses = model.uses
        if len(result.features) > _MOST_COLUMNS:
            uses = {feature.name: uses[feature.name] for feature in result.features[:_MOST_COLUMNS]}
        constants = [
            column.name for column in result.columns if (column.kind, column.role) == ("constant", "ignored")
        ]
        recipe = model.recipe
        return cls(
            uses=uses,
            constants=constants[:_MOST_COLUMNS],
            fields=fields_of(frame, result.columns, recipe, memory.records.single_fields if memory else {}),
            time=[] if recipe.rollup else recipe.time,
        )

    @classmethod
    def of_series(cls, model: Model, memory: Memory, frame: pl.DataFrame) -> Self:
        """Choose those columns of new rows that the series compares. The model is its latest."""
        uses = {name: use for name, use in model.uses.items() if stored_name(name, use) in memory.known}
        fields = list(memory.records.single_fields.values())
        if not memory.info.has_counts:
            fields = [Field(column=name) for name, use in uses.items() if use == "category"]
        usable = [
            field for field in fields if field.column in frame and not frame[field.column].dtype.is_nested()
        ]
        return cls(uses=uses or model.uses, constants=[], fields=usable, time=[])


class JobRows(NamedTuple):
    table: Matcher  # as they were sent, with the derived columns
    cells: pl.DataFrame  # as `cells.py` describes
    labels: I32
    places: I64  # of each among all the job's rows, some of which may have no cluster
    columns: ComparedColumns

    @classmethod
    def of(cls, kept: KeptRows, labels: pl.Series, columns: ComparedColumns) -> Self:
        """Take those of the `kept` rows that have a cluster."""
        is_clustered = labels.is_not_null()
        frame = kept.frame
        converted = kept.converted_frame
        if labels.has_nulls():
            frame = frame.filter(is_clustered)
            converted = converted.filter(is_clustered)
        constants = [converted[name] for name in columns.constants if name in converted]
        return cls(
            table=Matcher(frame, kept.reading.options),
            cells=to_cells(converted, columns.uses, constants),
            labels=labels.drop_nulls().to_numpy(),
            places=np.flatnonzero(is_clustered),
            columns=columns,
        )

    def digest(self, derived: Collection[str]) -> int:
        """Return a hash of the rows, in whatever order. Those of a table's shards add up to the table's."""
        frame = self.table.frame
        sent = [
            name
            for name in sorted(frame.columns)
            if name not in derived and name.rpartition(".")[0] not in derived
        ]
        return int(frame[sent].hash_rows().to_numpy().sum())

    def seconds(self, rows: I64) -> F64:
        """Return the times of some rows in seconds since 1970, with NaN for any that has none."""
        if not self.columns.time:
            return np.full(len(rows), np.nan)
        times = event_times(self.table.frame[self.columns.time][rows], self.columns.time, self.table.options)
        return (times.values.to_physical() / _MICROSECONDS).to_numpy()

    def cluster_samples(self, sampled: pl.DataFrame, k: int) -> list[I64]:
        """Return some of these rows for each cluster. `sampled` is the job's map."""
        rows = np.searchsorted(self.places, sampled["row"].to_numpy())
        clusters = sampled["cluster"].to_numpy()
        return [rows[clusters == cluster] for cluster in range(k)]

    def as_remembered(self, memory: Memory) -> Self:
        """Return the rows with their cells spelt as the memory has them."""
        return self._replace(cells=as_remembered(self.cells, memory.info.numerals))

    def space(self, memory: Memory, samples: pl.DataFrame | None = None) -> Space:
        """Return these rows in one space with the memory's known rows, and after those any `samples`."""
        known = memory.known
        samples = Memory().samples if samples is None else samples
        totals = np.pad(known["total"].to_numpy(), (0, samples.height))
        peaks = np.pad(known["peak"].to_numpy(), (0, samples.height))
        is_sample = np.arange(known.height + samples.height) >= known.height
        counts = OldRowCounts(totals, peaks, is_sample)
        old = stacked(known, samples)
        texts = [stored_name(name, use) for name, use in self.columns.uses.items() if use == "text"]
        return Space.of(old, counts, self.cells, self.labels, texts, memory.info.histories)
