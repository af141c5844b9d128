"""Rows to the clusters of a finished run. Fitting and predicting both label rows here, so they agree."""

import numpy as np

from shark_engine.algorithms.partition import Partition
from shark_engine.algorithms.run import Run
from shark_engine.kernels.arrays import F64, I32
from shark_engine.kernels.clusters import cheapest
from shark_engine.matrix import Matrix
from shark_engine.matrix.threads import for_each, map_in_threads, spans
from shark_engine.progress import SILENT, Progress

#: When labels are shared among threads, each counts as this many cells of a pass.
LABEL_CELLS = 8


def nearest(
    matrix: Matrix, centres: F64, metric: F64, offsets: F64 | None = None, progress: Progress = SILENT
) -> I32:
    """Return the cheapest cluster of each row. `offsets` (k) go with a `metric` of (k, players)."""
    # The arrays are copied, as those of an unpickled model may be read-only.
    if offsets is None:
        partition = Partition(matrix, centres, labels_only=True)
        partition.assign(np.array(metric), progress)
        return partition.labels
    labels = np.zeros(matrix.rows, np.int32)

    def label(part: tuple[slice, Matrix]) -> None:
        rows, piece = part
        progress()
        distances = np.ascontiguousarray(piece.distances(centres, metric))
        cheapest(distances, np.array(offsets), labels[rows])

    for_each(label, list(matrix.pieces(len(centres))))
    return labels


def labels_of(matrix: Matrix, run: Run, progress: Progress = SILENT) -> I32:
    """Return the labels that `run` gives the rows it was fitted on."""
    if run.converged and run.labels is not None:
        return run.labels
    return nearest(matrix, run.centres, run.metric, run.offsets, progress)


def ids_by_size(labels: I32, k: int, mass: F64 | None = None) -> I32:
    """Return the public id of each of a run's clusters: 0 for the largest."""

    def count(span: slice) -> F64:
        weights = None if mass is None else mass[span]
        return np.bincount(labels[span], weights, k).astype(np.float64)

    sizes = np.sum(list(map_in_threads(count, spans(len(labels), LABEL_CELLS))), axis=0)
    # Sums of weights that differ only by rounding are tied.
    largest_first = np.argsort(-sizes.round(6), kind="stable")
    return np.argsort(largest_first).astype(np.int32)
