"""A fitted model and its use on new rows. Each step of that has a module beside this one."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from shark_engine.features.encoding import FeatureRows
from shark_engine.matrix import Matrix
from shark_engine.model import matching, measuring, pieces, reading
from shark_engine.model.labels import label_rows
from shark_engine.model.stored import StoredModel
from shark_engine.result import Notice, notices_of
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.typing.times import rfc3339
from shark_engine.transform.filters import Filter
from shark_engine.transform.recipe import ShapedRows


class Prediction(NamedTuple):
    labels: pl.DataFrame  # row, id, cluster, distance, anomaly, novel, unusual
    warnings: list[Notice]


class Model(StoredModel):
    """A row belongs to the cluster in which it costs least; of equals, to the first in `clusters`."""

    def predict(self, rows: Table | pl.DataFrame | Path | str) -> Prediction:
        """Label new rows: a file in any format that a job takes, or a pandas or Polars frame.

        They are filtered and rolled up as the job's were. A group's label has its keys in `values`.
        Rows are converted, encoded and measured in pieces, so that only the table and the labels are whole.
        """
        table = rows if isinstance(rows, Table) else self.read(rows)
        shaped = reading.replay(self, table, self.recipe)
        columns, kept, warnings = self.label(shaped)
        labels = label_rows(columns, kept, self._ids(shaped))
        values = self._values(shaped)
        if values is not None:
            labels = labels.with_columns(values.to_struct("values"))
        return Prediction(labels, notices_of(warnings))

    def read(
        self,
        rows: pl.DataFrame | Path | str,
        options: ReadOptions | None = None,
        limits: Limits | None = None,
    ) -> Table:
        """Return new rows, read as the training rows were unless `options` say otherwise."""
        return reading.read_new_rows(self, rows, options or ReadOptions(), limits or Limits())

    def columns_of(self, table: Table) -> FeatureRows:
        """Return the model's columns of new rows, converted as in training but not filtered."""
        unfiltered = self.recipe.model_copy(update={"events": Filter(), "groups": Filter()})
        return self.features_of(reading.replay(self, table, unfiltered))

    def features_of(self, rows: ShapedRows) -> FeatureRows:
        """Return the model's columns of rows to which the recipe has been applied."""
        return matching.features_of(self, rows)

    def label(self, rows: ShapedRows) -> pieces.Labelled:
        """Return the labels of rows to which the recipe has been applied."""
        return pieces.label(self, rows)

    def matrices(self, rows: ShapedRows) -> Iterator[Matrix]:
        """Yield the rows that get a cluster, encoded a piece at a time."""
        return pieces.matrices(self, rows)

    def place(self, frame: pl.DataFrame) -> Iterator[measuring.Placed]:
        """Yield how each row lies among the clusters. The frame is as `columns_of` gives it."""
        return measuring.place(self, frame)

    def _ids(self, rows: ShapedRows) -> pl.Series | None:
        if self.id_column and self.id_column in rows.frame:
            return rows.frame[self.id_column]
        if rows.members is not None:
            return self.recipe.ids(rows.frame)
        return None

    def _values(self, rows: ShapedRows) -> pl.DataFrame | None:
        """Return what a label shows in `values`: a group's keys and size, or a row's templates."""
        if rows.members is None:
            templates = [name for name in self.recipe.templates if name in rows.frame]
            return rows.frame[templates] if templates else None
        keys = rows.frame[[*self.recipe.keys, "events"]]
        return pl.DataFrame(rfc3339(key).alias(key.name) if key.dtype == pl.Datetime else key for key in keys)
