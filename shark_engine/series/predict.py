"""New rows, scored against a series without changing it."""

import numpy as np
import polars as pl

from shark_engine.model import Model, reading
from shark_engine.model.fitted import Prediction
from shark_engine.results.replay import kept_rows_of
from shark_engine.results.rows import ReaderFacts
from shark_engine.series import watching
from shark_engine.series.counting.tally import Tally
from shark_engine.series.detection import Detector
from shark_engine.series.follow import comparison_with, readied
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.marking import mark
from shark_engine.series.past import Past
from shark_engine.tables import Table


def predict_in_series(model: Model, past: Past, table: Table) -> Prediction:
    """Return the model's labels, with the cluster's `key` and `name`, and the row's `novelty` and `verdict`.

    A row has the verdict that a job would give it, so evidence against it overrules a benign cluster.
    """
    labels, warnings = model.predict(table)
    keys = [cluster.key for cluster in sorted(model.clusters, key=lambda cluster: cluster.id)]
    names = [past.groups[key].name if key in past.groups else None for key in keys]
    clusters = labels["cluster"]
    novelties = pl.repeat(None, labels.height, dtype=pl.String, eager=True)
    verdicts = novelties.clone()
    if clusters.count():
        places, its_novelties, its_verdicts = _marks(model, past, table, clusters, keys)
        novelties.scatter(places, its_novelties)
        verdicts.scatter(places, its_verdicts)
    labels = labels.with_columns(
        key=pl.Series(keys).gather(clusters),
        name=pl.Series(names, dtype=pl.String).gather(clusters),
        novelty=novelties,
        verdict=verdicts,
    )
    return Prediction(labels, warnings)


def _marks(
    model: Model, past: Past, table: Table, clusters: pl.Series, keys: list[str]
) -> tuple[np.ndarray, pl.Series, pl.Series]:
    """Return the rows that have a cluster, with the key of each one's group and its verdict."""
    shaped = reading.replay(model, table, model.recipe)
    kept = kept_rows_of(model, ReaderFacts.of(table), shaped)
    columns = ComparedColumns.of_series(model, past.memory, shaped.frame)
    past, rows = readied(past, JobRows.of(kept, clusters, columns), model)
    watched = [group for group in watching.watched_groups(past) if group.key in past.groups]
    compared = comparison_with(past, rows, watched, past.memory.records.paired)
    detector = Detector(compared, past, Tally.of(compared.items, rows.table), watched, keys, model.recipe)
    watch = detector.watch(watched, past.memory.records.findings)
    marks = mark(watch, compared)
    return rows.places, marks.keys(watch), marks.verdicts
