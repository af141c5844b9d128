"""Where new rows lie among a model's clusters, and how unusual they are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import F64, I32, Flags
from shark_engine.matrix import Matrix
from shark_engine.messages import in_fitting
from shark_engine.model.anomaly import distances_to_ordinary
from shark_engine.model.stored import StoredModel
from shark_engine.problem import Problem
from shark_engine.wording import truncate

#: The columns that `label_columns` returns, with their types.
LABEL_TYPES = {
    "cluster": np.int32,
    "distance": np.float64,
    "anomaly": np.float64,
    "novel": np.bool_,
    "unusual": np.bool_,
}
#: A row is unusual above this anomaly, which one training row in 500 has.
_UNUSUAL_ANOMALY = 0.998
#: A warning quotes so many characters of an unseen level.
_LONGEST_QUOTE = 60


class Placed(NamedTuple):
    """How one row lies among the clusters, which are in the model's order."""

    cluster: int
    distance: float
    anomaly: float
    costs: F64  # (k, features)
    anomaly_shares: F64  # (features) of the squared distance that `anomaly` ranks
    usual: F64  # (m) the point that it is measured from


class _Measures(NamedTuple):
    """Each has one value for each row."""

    labels: I32  # positions in the model's clusters, and not their ids
    distances: F64
    anomalies: F64
    references: I32  # the cluster that the anomaly is measured from, in a model without small clusters


def label_columns(model: StoredModel, frame: pl.DataFrame) -> tuple[dict[str, np.ndarray], list[Problem]]:
    """Return the labels of a frame of the model's columns, and the warnings about its unseen levels."""
    labels, distances, anomalies, _ = _measure(model, model.encode(frame))
    unseen, unexpected, warnings = _unseen_levels(model, frame, labels)
    ids = np.array([cluster.id for cluster in model.clusters], np.int32)
    columns: dict[str, np.ndarray] = {
        "cluster": ids[labels],
        "distance": distances,
        "anomaly": anomalies,
        "novel": unseen | (distances > model.novel_distance),
        "unusual": unexpected | (anomalies > _UNUSUAL_ANOMALY),
    }
    return columns, warnings


def place(model: StoredModel, frame: pl.DataFrame) -> Iterator[Placed]:
    """Yield how each row of a frame of the model's columns lies among the clusters."""
    matrix = model.encode(frame)
    labels, distances, anomalies, references = _measure(model, matrix)
    for row in range(frame.height):
        point = matrix.dense[row].astype(np.float64)
        costs = model.costs(point)
        if model.small_clusters:
            anomaly_costs, usual = model.small_clusters.against(point, matrix.players)
        else:
            anomaly_costs = costs[references[row]]
            usual = model.geometry.centres[references[row]]
        anomaly_shares = shares_of(anomaly_costs)
        yield Placed(int(labels[row]), distances[row], anomalies[row], costs, anomaly_shares, usual)


def shares_of(costs: F64) -> F64:
    """Return each cost as a share of their sum. If that is 0, so are the shares."""
    total = costs.sum()
    return np.asarray(costs / total) if total else costs


def _measure(model: StoredModel, matrix: Matrix) -> _Measures:
    labels = model.geometry.nearest(matrix)
    distances = model.geometry.distances(matrix, labels)
    if model.small_clusters:
        scores = model.small_clusters.unusualness(matrix)
        references = labels
    else:
        outlying = np.array([cluster.outlying for cluster in model.clusters])
        scores, references = distances_to_ordinary(matrix, labels, distances, model.geometry, outlying)
    curve = np.array(model.anomaly_curve)
    anomalies = np.interp(scores, curve[:, 0], curve[:, 1], right=1)
    return _Measures(labels, distances, anomalies, references)


def _unseen_levels(
    model: StoredModel, frame: pl.DataFrame, labels: I32
) -> tuple[Flags, Flags, list[Problem]]:
    """Return the rows with an unseen level, those in whose cluster that is unexpected, and the warnings."""
    unseen = np.zeros(frame.height, np.bool_)
    unexpected = np.zeros(frame.height, np.bool_)
    warnings = []
    for feature in model.features:
        column = frame[feature.name]
        is_new = feature.unseen(column)
        if is_new is None or not is_new.any():
            continue
        first = truncate(column.filter(is_new)[0], _LONGEST_QUOTE)
        warnings.append(in_fitting.unseen_levels(column=feature.name, count=int(is_new.sum()), first=first))
        new_rows = is_new.to_numpy()
        unseen |= new_rows
        unexpected |= new_rows & ~feature.expects_unseen(labels)
    return unseen, unexpected, warnings
