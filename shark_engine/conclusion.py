"""From the winning run to the result and the labels."""

import numpy as np
import polars as pl

from shark_engine import ENGINE_VERSION
from shark_engine.algorithms.assignment import ids_by_size, nearest
from shark_engine.algorithms.run import Run
from shark_engine.arrays import F64, I64
from shark_engine.explain.anomaly import share_below
from shark_engine.explain.metrics import measure
from shark_engine.explain.relevance import features
from shark_engine.features.encoding import decode
from shark_engine.model import Model, ModelCluster
from shark_engine.outcome import Outcome
from shark_engine.prepared import Prepared
from shark_engine.progress import Progress
from shark_engine.result import Cluster, Notice, Result
from shark_engine.spec import Spec


def conclude(prepared: Prepared, spec: Spec, run: Run, progress: Progress) -> Outcome:
    matrix, about, k = prepared.matrix, prepared.about, len(run.centres)
    labels = nearest(matrix, run.centres, run.metric, progress)
    ids = ids_by_size(labels, k)
    distances = np.sqrt(matrix.own_distances(labels, run.centres, run.metric))
    progress(0.4)
    truth = prepared.extras.get_column("truth", default=None)
    if truth is not None and prepared.kept is not None:
        truth = truth.filter(prepared.kept)
    sizes = np.bincount(labels, minlength=k)
    warnings = list(about.warnings)
    if not run.converged:
        message = f"Labels were still changing after {run.iterations} passes. Raise `max_iter` to go on."
        warnings.append(Notice(code="not_converged", message=message))
    result = Result(
        algorithm=spec.algorithm,
        engine_version=ENGINE_VERSION,
        k=k,
        rows=about.rows,
        iterations=run.iterations,
        converged=run.converged,
        seconds=about.seconds,
        objective=run.objective,
        criterion=run.criterion,
        features=features(matrix, run, about.encoders),
        clusters=[
            Cluster(id=ids[c], size=sizes[c], center=decode(about.encoders, run.centres[c]))
            for c in np.argsort(ids)
        ],
        columns=about.columns,
        metrics=measure(labels, truth),
        warnings=warnings,
    )
    progress(0.7)
    model = Model(
        engine_version=ENGINE_VERSION,
        algorithm=spec.algorithm,
        missing=spec.missing,
        missing_values=about.missing_values,
        features=about.encoders,
        weights=run.metric.tolist(),
        clusters=[ModelCluster(id=ids[c], center=run.centres[c].tolist()) for c in range(k)],
    )
    return Outcome(result, _label_rows(prepared, ids[labels], distances, share_below(distances)), model)


def _label_rows(prepared: Prepared, clusters: I64, distances: F64, anomalies: F64) -> pl.DataFrame:
    found = pl.DataFrame({"cluster": clusters.astype(np.int32), "distance": distances, "anomaly": anomalies})
    if (kept := prepared.kept) is not None:
        places = pl.Series(np.cumsum(kept) - 1).set(pl.Series(~kept), None)
        found = found.select(pl.all().gather(places))
    ids = prepared.extras.get_column("id", default=None)
    return found.select(
        pl.int_range(pl.len(), dtype=pl.Int64).alias("row"),
        (pl.lit(None, pl.String) if ids is None else pl.lit(ids)).alias("id"),
        pl.all(),
    )
