"""How good a clustering is. Distances are under the algorithm's own weights; the cost is linear in rows."""

import numpy as np
import polars as pl

from shark_engine.algorithms.agreement import adjusted_rand, silhouette
from shark_engine.algorithms.lloyd import normalised
from shark_engine.algorithms.run import Run
from shark_engine.explain.information import adjusted_mutual_information
from shark_engine.kernels.arrays import F64, I32
from shark_engine.matrix import Matrix, probe_rows
from shark_engine.matrix.sampling import halves
from shark_engine.model import Geometry
from shark_engine.progress import Progress
from shark_engine.result import Metrics
from shark_engine.search.starts import best_of, restarts_of, run_starts
from shark_engine.spec import Spec
from shark_engine.time_slice import TimeSlice

#: The chance term of the AMI takes time in rows × clusters × classes, so it is sampled beyond this.
_AMI_ROWS = 50_000
#: With more classes than this there is no AMI, for the same reason.
_MOST_CLASSES = 1000
#: A dispersion under this share of the total is only rounding, and Calinski-Harabasz would divide by it.
_ROUNDING = 1e-18
#: A fit on half of the rows gets half of the job's restarts, up to so many.
_MOST_RESTARTS = 5


def measure(
    matrix: Matrix,
    sample: Matrix,
    spec: Spec,
    run: Run,
    labels: I32,
    distances: F64,
    truth: pl.Series | None,
    progress: Progress,
    time_slice: TimeSlice,
) -> Metrics:
    """Return the metrics. `truth` holds the known classes as codes; rows where it is null are not scored."""
    weights = normalised(run.shared_metric)
    metrics = Metrics(
        silhouette=silhouette(matrix, labels, weights),
        stability=_stability(matrix, sample, spec, run, labels, progress, time_slice),
    )
    sizes = np.bincount(labels, minlength=len(run.centres))
    k = int(np.count_nonzero(sizes))
    if 1 < k < matrix.rows:
        if run.offsets is not None:  # then `distances` are under each cluster's own weights
            distances = Geometry(run.centres, weights).distances(matrix, labels)
        occupied = sizes > 0
        spreads = np.bincount(labels, distances, len(sizes))[occupied] / sizes[occupied]
        centres = run.centres[occupied] * np.sqrt(weights[matrix.players])
        metrics.davies_bouldin = _davies_bouldin(centres, spreads)
        metrics.calinski_harabasz = _calinski_harabasz(matrix, run, weights, k)
    if truth is not None and truth.null_count() < len(truth):
        classes = truth.drop_nulls().to_numpy().astype(np.int32)
        clusters = labels[truth.is_not_null().to_numpy()]
        metrics.ari = adjusted_rand(classes, clusters)
        metrics.ami = _sampled_ami(classes, clusters)
    return metrics


def _davies_bouldin(centres: F64, spreads: F64) -> float:
    distances = np.array([np.linalg.norm(centres - centre, axis=1) for centre in centres])
    similarities = (spreads + spreads[:, None]) / np.where(distances > 0, distances, np.inf)
    return float(similarities.max(axis=1).mean())


def _calinski_harabasz(matrix: Matrix, run: Run, weights: F64, k: int) -> float | None:
    within = float(weights @ run.dispersions)
    total = float(weights @ matrix.totals)
    if within > _ROUNDING * total:
        return (total - within) / (k - 1) / (within / (matrix.rows - k))
    return None


def _sampled_ami(classes: I32, clusters: I32) -> float | None:
    if classes.max() > _MOST_CLASSES:
        return None
    rows = np.random.default_rng(0).choice(len(classes), min(len(classes), _AMI_ROWS), replace=False)
    return adjusted_mutual_information(classes[rows], clusters[rows])


def _stability(
    matrix: Matrix,
    sample: Matrix,
    spec: Spec,
    run: Run,
    labels: I32,
    progress: Progress,
    time_slice: TimeSlice,
) -> float | None:
    """Return the mean ARI between the labels and those of fresh fits on two random halves of the rows."""
    k = len(run.centres)
    if not 1 < k <= sample.rows // 2:
        return None
    rows = probe_rows(matrix.rows)
    probe = matrix.subset(rows)
    as_fitted = spec.model_copy(update={"params": {name: run.params[name] for name in spec.params}})
    restarts = range(min(_MOST_RESTARTS, max(1, restarts_of(spec) // 2)))
    rng = np.random.default_rng([spec.seed, k, 0, 2])
    agreements = []
    for index, half in enumerate(halves(sample, k, rng)):
        if len(half.distinct_rows(k)) != k and spec.protocol != "default":
            continue
        runs = list(run_starts(half, as_fitted, k, restarts, progress.step(index, 2), time_slice.part(index)))
        if any(runs):
            refitted = Geometry.of(best_of(runs, spec))
            agreements.append(adjusted_rand(labels[rows], refitted.nearest(probe)))
    return float(np.mean(agreements)) if agreements else None
