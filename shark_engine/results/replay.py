"""Stored rows as a job's model takes them."""

import polars as pl

from shark_engine.kernels.arrays import Flags
from shark_engine.model import Model
from shark_engine.model.labels import label_rows
from shark_engine.problem import Problem
from shark_engine.results.layout import TABLE_FILE
from shark_engine.results.rows import KeptRows, ReaderFacts, take
from shark_engine.results.stored import StoredJob
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.transform.filters import restore_rows
from shark_engine.transform.recipe import ShapedRows


def rows_of(
    model: Model, reading: ReaderFacts, frame: pl.DataFrame, inside: Flags | None = None
) -> ShapedRows:
    """Return stored rows, filtered and with their derived columns. A grouped model's are groups already.

    Of a child job's rows, only those `inside` its parent's cluster are chosen.
    """
    if model.recipe.rollup:
        return model.recipe.of_groups(frame, reading.options, [], inside)
    return model.recipe.replay(reading.table(frame), inside)


def ids_of(model: Model, reading: ReaderFacts, frame: pl.DataFrame) -> pl.Series | None:
    if model.id_column in frame.columns:
        return as_text(frame[model.id_column], reading.format)
    return model.recipe.ids(frame) if model.recipe.rollup else None


def labels_by(model: Model, rows: ShapedRows, ids: pl.Series | None) -> tuple[pl.DataFrame, list[Problem]]:
    """Return a label for each row, with the fields that a job's own labels have, and the warnings."""
    fields, clustered, warnings = model.label(rows)
    wanted = {name: fields[name] for name in ("cluster", "distance", "anomaly")}
    return label_rows(wanted, clustered, ids), warnings


def kept_rows_of(model: Model, reading: ReaderFacts, rows: ShapedRows) -> KeptRows:
    """Return the rows with their features converted."""
    complete = model.features_of(rows)
    converted = restore_rows(complete.frame, complete.kept)
    return KeptRows(
        rows.frame.lazy(), reading, list(model.uses), converted.lazy(), derived=model.recipe.derived
    )


def features_of_row(job: StoredJob, row: int) -> pl.DataFrame:
    """Return the features of one of a job's own rows, as they were when it was labelled."""
    shard = job.layout.rows.holding(row)
    if shard.table == TABLE_FILE:  # it is the sample, whose spellings were unified over all its rows
        sample = job.sample()
        cells = take(sample.table, [row])
        if sample.converted is not None:
            cells = cells.with_columns(take(sample.converted, [row]))
        return cells[sample.features]
    frame = take(job.layout.rows.scan(shard, job.fetch), [row - shard.first])
    return job.model.features_of(rows_of(job.model, job.layout.source.reading, frame)).frame
