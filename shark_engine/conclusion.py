"""From the winning runs to the result, the labels and the model."""

import time
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shark_engine import ENGINE_VERSION
from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.algorithms.assignment import distances_to_own, ids_by_size, labels_of
from shark_engine.algorithms.run import Run
from shark_engine.algorithms.search import finish
from shark_engine.arrays import F64, I32
from shark_engine.explain.anomaly import share_below
from shark_engine.explain.metrics import measure
from shark_engine.explain.relevance import features
from shark_engine.features.encoding import decode
from shark_engine.model import Model, ModelCluster
from shark_engine.outcome import Outcome
from shark_engine.prepared import Prepared, View
from shark_engine.progress import Progress
from shark_engine.result import Cluster, Comparison, Metrics, Notice, Result
from shark_engine.spec import Spec


@dataclass(frozen=True)
class Fitted:
    """One algorithm's clustering of all the rows. Arrays over clusters are in the run's order."""

    spec: Spec
    view: View
    run: Run
    labels: I32
    ids: I32  # each cluster's public id
    distances: F64
    metrics: Metrics
    seconds: float


def fit_all_rows(prepared: Prepared, spec: Spec, run: Run, seconds: float, progress: Progress) -> Fitted:
    """Finish the winning run, whose search took `seconds`, and measure it."""
    began, view = time.perf_counter(), prepared.view(spec)
    run = finish(view.matrix, view.sample, spec, run, progress.part(0, 0.5, "fitting"))
    labels = labels_of(view.matrix, run, progress.part(0.5, 0.5))
    if not (used := np.bincount(labels, minlength=len(run.centres)) > 0).all():
        run, labels = _without_empty(run, used), (np.cumsum(used, dtype=np.int32) - 1)[labels]
    seconds += time.perf_counter() - began
    distances = distances_to_own(view.matrix, labels, run.centres, run.metric)
    metrics = measure(view, spec, run, labels, distances, prepared.truth, progress.part(0.5, 1))
    return Fitted(spec, view, run, labels, ids_by_size(labels, len(run.centres)), distances, metrics, seconds)


def conclude(prepared: Prepared, k: int, main: Fitted, others: list[Fitted]) -> Outcome:
    run, about = main.run, prepared.about
    result = Result(
        algorithm=main.spec.algorithm,
        params=_params(main),
        engine_version=ENGINE_VERSION,
        k=len(run.centres),
        rows=about.rows,
        iterations=run.iterations,
        converged=run.converged,
        seconds=about.seconds,
        objective=run.objective,
        criterion=run.criterion,
        features=features(main.view.matrix, run, main.view.encoders),
        clusters=_clusters(main),
        columns=about.columns,
        metrics=main.metrics,
        comparison=[_comparison(other, main) for other in others],
        warnings=[*about.warnings, *(notice for one in (main, *others) for notice in _warnings(one, k))],
    )
    compared = {str(other.spec.algorithm): _label_rows(prepared, other) for other in others}
    return Outcome(result, _label_rows(prepared, main), _model(prepared, main), compared)


def _without_empty(run: Run, used: np.ndarray) -> Run:
    own = {} if run.offsets is None else {"metric": run.metric[used], "offsets": run.offsets[used]}
    return replace(run, centres=run.centres[used], sizes=run.sizes[used], labels=None, **own)


def _params(fitted: Fitted) -> dict[str, float]:
    return {name: float(fitted.run.params[name]) for name in fitted.spec.params}


def _warnings(fitted: Fitted, k: int) -> list[Notice]:
    run, name, found = fitted.run, fitted.spec.algorithm, []
    if not run.converged:
        message = f"{name} stopped after {run.iterations} passes, while labels were still changing."
        found.append(Notice(code="not_converged", message=message))
    if lost := k - len(run.centres):
        message = f"{name} left {lost} of {k} clusters empty, and they were dropped."
        found.append(Notice(code="empty_clusters", message=message, count=lost))
    return found


def _clusters(fitted: Fitted) -> list[Cluster]:
    run, encoders = fitted.run, fitted.view.encoders
    sizes = np.bincount(fitted.labels)
    clusters = []
    for c in np.argsort(fitted.ids):
        cluster = Cluster(id=fitted.ids[c], size=sizes[c], center=decode(encoders, run.centres[c]))
        if (own := run.cluster_weights) is not None:
            cluster.weights = {
                encoder.name: weight for encoder, weight in zip(encoders, own[c].tolist(), strict=True)
            }
        clusters.append(cluster)
    return clusters


def _comparison(other: Fitted, main: Fitted) -> Comparison:
    return Comparison(
        algorithm=other.spec.algorithm,
        params=_params(other),
        metrics=other.metrics,
        features=features(other.view.matrix, other.run, other.view.encoders),
        agreement=adjusted_rand(main.labels, other.labels),
        seconds=other.seconds,
    )


def _model(prepared: Prepared, fitted: Fitted) -> Model:
    run = fitted.run
    clusters = [
        ModelCluster(id=id, center=centre.tolist())
        for id, centre in zip(fitted.ids, run.centres, strict=True)
    ]
    if run.offsets is not None:
        for cluster, weights, offset in zip(clusters, run.metric.tolist(), run.offsets.tolist(), strict=True):
            cluster.weights, cluster.offset = weights, offset
    return Model(
        engine_version=ENGINE_VERSION,
        algorithm=fitted.spec.algorithm,
        missing=fitted.spec.missing,
        missing_values=prepared.about.missing_values,
        features=fitted.view.encoders,
        weights=(run.metric if run.offsets is None else run.weights).tolist(),
        clusters=clusters,
    )


def _label_rows(prepared: Prepared, fitted: Fitted) -> pl.DataFrame:
    distances = fitted.distances
    found = pl.DataFrame(
        {"cluster": fitted.ids[fitted.labels], "distance": distances, "anomaly": share_below(distances)}
    )
    if (kept := prepared.kept) is not None:
        places = pl.Series(np.cumsum(kept) - 1).set(pl.Series(~kept), None)
        found = found.select(pl.all().gather(places))
    ids = prepared.extras.get_column("id", default=None)
    return found.select(
        pl.int_range(pl.len(), dtype=pl.Int64).alias("row"),
        (pl.lit(None, pl.String) if ids is None else pl.lit(ids)).alias("id"),
        pl.all(),
    )
