"""A model's features among the columns of new rows. Absent text gets a typical cell as a stand-in."""

import numpy as np
import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.columns.matching import match_columns
from shark_engine.features.encoding import AnyEncoder, FeatureRows, apply_missing
from shark_engine.kernels.arrays import I32
from shark_engine.messages import in_fitting
from shark_engine.model.stored import StoredModel
from shark_engine.tables import Table
from shark_engine.transform.recipe import ShapedRows


def features_of(model: StoredModel, rows: ShapedRows) -> FeatureRows:
    """Return the model's columns of the rows, matched by name and converted as in training."""
    uses, stood_in = split_features(model, rows.table)
    matched, warnings = match_columns(rows.table, uses, model.vector_lengths)
    complete = apply_missing(matched, uses, model.missing, rows.chosen)
    for feature in stood_in:
        warnings.append(in_fitting.placed_by_other_columns(column=feature.name, count=matched.height))
    frame = complete.frame
    if stood_in:
        frame = _with_stand_ins(model, frame, stood_in)
    return FeatureRows(frame, complete.kept, [*rows.table.warnings, *warnings, *complete.warnings])


def split_features(model: StoredModel, table: Table) -> tuple[dict[str, Use], list[AnyEncoder]]:
    """Return the features that are taken from the table, and those that it lacks and that have stand-ins."""
    sent = set(table.frame.columns)
    absent = [feature for feature in model.features if feature.name not in sent]
    no_labels = np.empty(0, np.int32)
    stood_in = [feature for feature in absent if feature.stand_in(no_labels) is not None]
    if len(stood_in) == len(model.features):  # nothing would be left to place the rows by
        return model.uses, []
    names = {feature.name for feature in stood_in}
    return {name: use for name, use in model.uses.items() if name not in names}, stood_in


def _with_stand_ins(model: StoredModel, frame: pl.DataFrame, stood_in: list[AnyEncoder]) -> pl.DataFrame:
    """Return the rows, each with the typical cells of the cluster to which its other columns lead."""
    names = list(model.uses)

    def filled(labels: I32) -> pl.DataFrame:
        return frame.with_columns(feature.stand_in(labels) for feature in stood_in)[names]

    is_present = np.isin(names, frame.columns)
    by_present = model.geometry._replace(metric=np.where(is_present, model.geometry.metric, 0.0))
    # The absent features have no weight there, so any cluster's cells will do to encode the rows.
    matrix = model.encode(filled(np.zeros(frame.height, np.int32)))
    return filled(by_present.nearest(matrix))
