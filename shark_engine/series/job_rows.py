"""A job's clustered rows as a series sees them."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.columns.kinds import Use
from shark_engine.kernels.arrays import I32, I64
from shark_engine.model import Model
from shark_engine.result import Result
from shark_engine.series.cells import stored_name, to_cells
from shark_engine.series.memory import Memory, stacked
from shark_engine.series.space import Space
from shark_engine.series.spellings import as_remembered
from shark_engine.series.tokens import OldRowCounts

#: Of a wider table, a series compares only so many features, the most relevant, and as many constants.
_MOST_COLUMNS = 300


class ComparedColumns(BaseModel):
    """The columns by which a series compares rows."""

    uses: dict[str, Use]
    constants: list[str]  # they tell nothing in this job, but may differ in the next

    @classmethod
    def of(cls, result: Result, model: Model) -> Self:
        uses = model.uses
        if len(result.features) > _MOST_COLUMNS:
            uses = {feature.name: uses[feature.name] for feature in result.features[:_MOST_COLUMNS]}
        constants = [
            column.name for column in result.columns if (column.kind, column.role) == ("constant", "ignored")
        ]
        return cls(uses=uses, constants=constants[:_MOST_COLUMNS])


class JobRows(NamedTuple):
    cells: pl.DataFrame  # as `cells.py` describes
    labels: I32
    places: I64  # of each among all the job's rows, some of which may have no cluster
    text_columns: list[str]

    @classmethod
    def of(cls, rows: pl.DataFrame, labels: pl.Series, columns: ComparedColumns) -> Self:
        """Take those of the `rows` that have a cluster. Their features are as the encoders take them."""
        is_clustered = labels.is_not_null()
        if labels.has_nulls():
            rows = rows.filter(is_clustered)
        cells = to_cells(rows, columns.uses, [rows[name] for name in columns.constants if name in rows])
        text_columns = [stored_name(name, use) for name, use in columns.uses.items() if use == "text"]
        return cls(cells, labels.drop_nulls().to_numpy(), np.flatnonzero(is_clustered), text_columns)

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
        return Space.of(old, counts, self.cells, self.labels, self.text_columns, memory.info.histories)
