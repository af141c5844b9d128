"""The labels of new rows as a file, written as a job's labels are."""

from collections.abc import Iterator

import polars as pl

from shark_engine.results.export import WRITERS, LabelFormat, LabelOptions
from shark_engine.results.gather import batch_rows
from shark_engine.results.joined import VALUES
from shark_engine.results.query import Selected


def write_predictions(labels: pl.DataFrame, label_format: LabelFormat) -> Iterator[bytes]:
    """Return the labels that a model's `predict` gave, as the pieces of one file."""
    if "values" in labels:
        cells = labels["values"].struct.unnest().select(pl.all().name.prefix(VALUES))
        labels = labels.drop("values").hstack(cells)
    selected = Selected(labels.clear(), labels.iter_slices(batch_rows(labels.width)))
    return WRITERS[label_format](selected, LabelOptions(format=label_format))
