"""Rows to the clusters of a finished run. Fitting and predicting both label rows here, so they agree."""

import numpy as np

from shark_engine.algorithms.partition import Partition
from shark_engine.arrays import F64, I32, I64
from shark_engine.matrix import Matrix
from shark_engine.progress import SILENT, Progress


def nearest(matrix: Matrix, centres: F64, metric: F64, progress: Progress = SILENT) -> I32:
    partition = Partition(matrix, centres)
    partition.assign(np.array(metric), progress)  # a copy, as an unpickled model may be read-only
    return partition.labels


def ids_by_size(labels: I32, k: int) -> I64:
    """The public id of each of a run's clusters: 0 for the largest."""
    return np.argsort(np.argsort(-np.bincount(labels, minlength=k), kind="stable"))
