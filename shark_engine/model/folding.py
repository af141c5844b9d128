"""Features that no record has are the same in every row, so they can be folded into one and encoded once."""

import numpy as np
import polars as pl

from shark_engine.features.encoding import players
from shark_engine.features.numbers import Number
from shark_engine.features.scaling import Scale
from shark_engine.model.matching import split_features
from shark_engine.model.neighbours import SmallClusters
from shark_engine.model.stored import StoredModel
from shark_engine.tables import Table


def foldable_features(model: StoredModel, table: Table, most_cells: int) -> set[str]:
    """Return the features that no record has, if their encoded cells would be more than `most_cells`.

    The first by name is left out, so that `missing` still drops or refuses the rows.
    """
    uses, _ = split_features(model, table)
    absent = sorted(uses.keys() - table.frame.columns)
    names = set(absent[1:])
    width = sum(feature.width for feature in model.features if feature.name in names)
    return names if width * table.frame.height > most_cells else set()


def folded_model(model: StoredModel, names: set[str], row: pl.DataFrame) -> StoredModel:
    """Return a model for rows that equal `row` in these features, with one last feature of zeros for all.

    It measures as `model` does, but for rounding. `row` is empty if all rows will be dropped.
    """
    is_folded = np.array([feature.name in names for feature in model.features])
    column_players = players(model.features)
    point = np.zeros(len(column_players))
    if row.height:
        point = model.encode(row).dense[0].astype(np.float64)
    features = [feature for feature in model.features if feature.name not in names]
    features.append(_constant_zero(min(names)))
    small = model.small_clusters
    if small:
        centres, metric, _ = small.geometry.folded(point, column_players, is_folded)
        small = SmallClusters(
            shares=small.shares, centers=centres.tolist(), weights=metric.tolist(), offsets=small.offsets
        )
    folded = model.model_copy(update={"features": features, "small_clusters": small})
    # Its `clusters` and `weights` stay unfolded, since only the cached geometry is measured with.
    folded.geometry = model.geometry.folded(point, column_players, is_folded)
    return folded


def _constant_zero(name: str) -> Number:
    unscaled = Scale(method="none", knee=None, center=0, spread=1)
    return Number(kind="number", name=name, fill=0, scale=unscaled, low=0, high=0, integer=True)
