"""One algorithm's winning run, applied to every row of the prepared table and measured there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.algorithms.assignment import ids_by_size, labels_of
from shark_engine.algorithms.run import Run
from shark_engine.explain.metrics import measure
from shark_engine.job.prepare import Prepared, View
from shark_engine.kernels.arrays import F64, I32, Flags
from shark_engine.matrix import threads
from shark_engine.model import Geometry
from shark_engine.model.anomaly import distances_to_ordinary, outlying_clusters, share_below
from shark_engine.model.labels import label_rows
from shark_engine.model.neighbours import SmallClusters
from shark_engine.progress import Progress
from shark_engine.result import Metrics
from shark_engine.spec import Spec
from shark_engine.time_slice import TimeSlice


class Ranking(NamedTuple):
    """How anomalous the rows are, as `share_below` gives it."""

    shares: F64
    curve: list[tuple[float, float]]


@dataclass(frozen=True)
class Measured:
    """Arrays over rows are in the matrix's order, and those over clusters in the run's."""

    spec: Spec
    view: View
    run: Run
    labels: I32
    ids: I32  # each cluster's public id
    distances: F64
    outlying: Flags
    small_clusters: SmallClusters | None
    ranking: Callable[[], Ranking]  # which may still be under way on another core
    metrics: Metrics

    def cluster_rows(self, prepared: Prepared) -> pl.DataFrame:
        """Return the labels without their distances and anomalies."""
        return label_rows({"cluster": self.ids[self.labels]}, prepared.in_matrix, prepared.ids)

    def label_rows(self, prepared: Prepared) -> pl.DataFrame:
        fields: dict[str, np.ndarray] = {
            "cluster": self.ids[self.labels],
            "distance": self.distances,
            "anomaly": self.ranking().shares,
        }
        return label_rows(fields, prepared.in_matrix, prepared.ids)


def measure_run(
    prepared: Prepared, spec: Spec, run: Run, progress: Progress, time_slice: TimeSlice
) -> Measured:
    view = prepared.view(spec)
    matrix = view.matrix
    run, labels = _without_empty_clusters(run, labels_of(matrix, run, progress.part(0, 0)))
    geometry = Geometry.of(run)
    distances = geometry.distances(matrix, labels)
    metrics = measure(
        matrix, view.sample, spec, run, labels, distances, _class_numbers(prepared), progress, time_slice
    )
    outlying = outlying_clusters(matrix, labels, distances, geometry)
    small_clusters = None
    if spec.protocol != "paper":
        small_clusters = SmallClusters.fit(view.sample, spec.seed, progress.part(1, 1))

    def rank() -> Ranking:
        if small_clusters:
            scores = small_clusters.unusualness(matrix)
        else:
            scores, _ = distances_to_ordinary(matrix, labels, distances, geometry, outlying)
        return Ranking(*share_below(scores))

    ranking = threads.begin(rank, matrix.rows * matrix.width)
    ids = ids_by_size(labels, len(run.centres))
    return Measured(spec, view, run, labels, ids, distances, outlying, small_clusters, ranking, metrics)


def _class_numbers(prepared: Prepared) -> pl.Series | None:
    classes = prepared.classes
    if classes is None:
        return None
    if prepared.in_matrix is not None:
        classes = classes.filter(prepared.in_matrix)
    return classes.rank("dense")


def _without_empty_clusters(run: Run, labels: I32) -> tuple[Run, I32]:
    used = np.bincount(labels, minlength=len(run.centres)) > 0
    if used.all():
        return run, labels
    run = replace(run, centres=run.centres[used], sizes=run.sizes[used], labels=None)
    if run.offsets is not None:  # each cluster has weights of its own
        run = replace(run, metric=run.metric[used], offsets=run.offsets[used])
    new_numbers = np.cumsum(used, dtype=np.int32) - 1
    return run, new_numbers[labels]
