"""From the winning runs to the result, the labels and the model."""

import time
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.algorithms.assignment import ids_by_size, labels_of
from shark_engine.algorithms.lloyd import normalised
from shark_engine.algorithms.run import Run
from shark_engine.explain.anomalies import most_anomalous
from shark_engine.explain.metrics import measure
from shark_engine.explain.profiles import members, profiles, sample_of_each
from shark_engine.explain.projection import project
from shark_engine.explain.relevance import features
from shark_engine.features.encoding import decode
from shark_engine.job.context import add_context, examples_of
from shark_engine.job.outcome import Outcome
from shark_engine.job.prepare import Prepared, View
from shark_engine.job.rules import add_rules
from shark_engine.kernels.arrays import F64, I32, I64, Flags
from shark_engine.messages import in_fitting
from shark_engine.model import Geometry, Model, ModelCluster
from shark_engine.model.anomaly import novel_distance, outlying_clusters, share_below, unusualness
from shark_engine.model.labels import label_rows
from shark_engine.model.neighbours import SmallClusters
from shark_engine.problem import Problem
from shark_engine.progress import Progress
from shark_engine.result import (
    ENGINE_VERSION,
    Cluster,
    Comparison,
    Feature,
    Metrics,
    Result,
    new_key,
    notices_of,
)
from shark_engine.search.plan import Found, Runs, spec_of
from shark_engine.search.starts import finish
from shark_engine.spec import Spec
from shark_engine.tables.options import SETTLED, ReadOptions

_EXAMPLES = 3


@dataclass(frozen=True)
class Fitted:
    """One algorithm's clustering of all the rows. Arrays over clusters are in the run's order."""

    spec: Spec
    view: View
    run: Run
    labels: I32
    ids: I32  # each cluster's public id
    distances: F64
    outlying: Flags
    small: SmallClusters | None
    anomalies: F64
    anomaly_curve: list[tuple[float, float]]
    metrics: Metrics
    seconds: float


def finish_job(
    prepared: Prepared, spec: Spec, found: Found, runs: Runs, progress: Progress, *, settled: bool = False
) -> Outcome:
    """Winners that are `settled` have been carried over to all the rows already."""
    fits = []
    for slot, winner in enumerate(found.winners):
        seconds = sum(run.seconds for start, run in runs.items() if run and start.slot == slot)
        span = progress.step(slot, len(found.winners))
        fits.append(_fit_all_rows(prepared, spec_of(spec, slot), winner, seconds, span, settled))
    outcome = _conclude(prepared, found, fits[0], fits[1:])
    if settled:
        outcome = replace(outcome, others=[_model(prepared, one, [""] * len(one.ids)) for one in fits[1:]])
    add_rules(
        prepared, outcome.result, outcome.result.clusters, outcome.labels["cluster"], progress.part(1, 1)
    )
    return outcome


def _fit_all_rows(
    prepared: Prepared, spec: Spec, run: Run, seconds: float, progress: Progress, settled: bool
) -> Fitted:
    """Finish the winning run, whose search took `seconds`, and measure it."""
    began, view = time.perf_counter(), prepared.view(spec)
    run = run if settled else finish(view.matrix, view.sample, spec, run, progress.part(0, 0.5, "fitting"))
    labels = labels_of(view.matrix, run, progress.part(0.5, 0.5))
    if not (used := np.bincount(labels, minlength=len(run.centres)) > 0).all():
        run, labels = _without_empty(run, used), (np.cumsum(used, dtype=np.int32) - 1)[labels]
    seconds += time.perf_counter() - began
    geometry = Geometry.of(run)
    distances = geometry.distances(view.matrix, labels)
    truth = None if prepared.truth is None else prepared.truth.rank("dense")
    metrics = measure(view.matrix, view.sample, spec, run, labels, distances, truth, progress.part(0.5, 1))
    rows = (view.matrix, labels, distances, geometry)
    outlying = outlying_clusters(*rows)
    small = (
        None if spec.protocol == "paper" else SmallClusters.fit(view.sample, spec.seed, progress.part(1, 1))
    )
    anomalies, curve = share_below(
        small.unusualness(view.matrix) if small else unusualness(*rows, outlying)[0]
    )
    ids = ids_by_size(labels, len(run.centres))
    return Fitted(
        spec, view, run, labels, ids, distances, outlying, small, anomalies, curve, metrics, seconds
    )


def _conclude(prepared: Prepared, found: Found, main: Fitted, others: list[Fitted]) -> Outcome:
    run, about = main.run, prepared.about
    groups = members(main.labels, len(run.centres))
    sample = sample_of_each(groups)
    clusters = _clusters(prepared, main, groups, sample)
    result = Result(
        algorithm=main.spec.algorithm,
        params=_params(main),
        engine_version=ENGINE_VERSION,
        k=len(run.centres),
        rows=about.rows,
        events=None if prepared.stored.members is None else prepared.stored.members.collect().height,
        iterations=run.iterations,
        converged=run.converged,
        seconds=about.seconds,
        objective=run.objective,
        criterion=run.criterion,
        features=_features(prepared, main),
        clusters=sorted(clusters, key=lambda cluster: cluster.id),
        columns=about.columns,
        metrics=main.metrics,
        comparison=[_comparison(prepared, other, main) for other in others],
        k_search=found.sweep,
        warnings=notices_of(
            [
                *about.warnings,
                *(about.vote_warnings if _counts_votes(main.spec) else []),
                *(notice for one in (main, *others) for notice in _warnings(one, found.k)),
                *found.warnings,
            ]
        ),
    )
    compared = {str(other.spec.algorithm): _label_rows(prepared, other) for other in others}
    x, y = project(main.view.matrix, normalised(run.shared_metric), run.centres, main.labels, sample).T
    drawn = pl.DataFrame(
        {"row": prepared.input_rows(sample), "cluster": main.ids[main.labels[sample]], "x": x, "y": y}
    )
    model, labels = _model(prepared, main, [one.key for one in clusters]), _label_rows(prepared, main)
    anomalies = most_anomalous(model, labels, lambda rows: prepared.rows[rows])
    add_context(prepared, result, labels, anomalies)
    return Outcome(result, labels, model, compared, prepared.rows, drawn, anomalies, prepared.stored)


def _without_empty(run: Run, used: np.ndarray) -> Run:
    own = {} if run.offsets is None else {"metric": run.metric[used], "offsets": run.offsets[used]}
    return replace(run, centres=run.centres[used], sizes=run.sizes[used], labels=None, **own)


def _params(fitted: Fitted) -> dict[str, float]:
    return {name: float(fitted.run.params[name]) for name in fitted.spec.params}


def _warnings(fitted: Fitted, k: int) -> list[Problem]:
    run, name, found = fitted.run, fitted.spec.algorithm, []
    if not run.converged:
        found.append(in_fitting.not_converged(algorithm=name, passes=run.iterations))
    if lost := k - len(run.centres):
        found.append(in_fitting.empty_clusters(algorithm=name, count=lost, k=k))
    return found


def _clusters(prepared: Prepared, fitted: Fitted, groups: list[I64], sample: I64) -> list[Cluster]:
    run, (encoders, matrix, _) = fitted.run, fitted.view
    rows, own_weights = prepared.input_rows(sample), run.cluster_weights
    templates = [name for name in prepared.about.recipe.templates if name in prepared.table]
    values = prepared.rows[rows].with_columns(prepared.table[name].gather(rows) for name in templates)
    names, clusters = [encoder.name for encoder in encoders], []
    for c, profile in enumerate(profiles(matrix, encoders, sample, values, fitted.labels, run.centres)):
        distances = fitted.distances[groups[c]]
        nearest = np.argpartition(distances, min(_EXAMPLES, len(distances)) - 1)[:_EXAMPLES]
        examples = prepared.input_rows(groups[c][nearest[np.lexsort((nearest, distances[nearest]))]]).tolist()
        center = decode(encoders, run.centres[c])
        cluster = Cluster(
            id=fitted.ids[c],
            key=new_key(int(fitted.ids[c]), center),
            size=len(groups[c]),
            center=center,
            summary=profile.summary,
            defining=profile.defining,
            examples=examples_of(prepared, examples),
            outlying=fitted.outlying[c],
            weights=None if own_weights is None else dict(zip(names, own_weights[c].tolist(), strict=True)),
        )
        clusters.append(cluster)
    return clusters


def _features(prepared: Prepared, fitted: Fitted) -> list[Feature]:
    reduced_votes = prepared.about.reduced_votes if _counts_votes(fitted.spec) else {}
    return features(fitted.view.matrix, fitted.run, fitted.view.encoders, reduced_votes)


def _counts_votes(spec: Spec) -> bool:
    return spec.algorithm in ("shark", "shark_local")


def _comparison(prepared: Prepared, other: Fitted, main: Fitted) -> Comparison:
    return Comparison(
        algorithm=other.spec.algorithm,
        params=_params(other),
        metrics=other.metrics,
        features=_features(prepared, other),
        agreement=adjusted_rand(main.labels, other.labels),
        seconds=other.seconds,
    )


def bare_model(prepared: Prepared, spec: Spec, run: Run) -> Model:
    """Enough to put rows in the run's clusters. It has no keys, and no sense of anomaly."""
    about = prepared.about
    clusters = [
        ModelCluster(id=index, key="", outlying=False, center=centre)
        for index, centre in enumerate(run.centres.tolist())
    ]
    if run.offsets is not None:
        for cluster, weights, offset in zip(clusters, run.metric.tolist(), run.offsets.tolist(), strict=True):
            cluster.weights, cluster.offset = weights, offset
    return Model(
        format_version=3,
        engine_version=ENGINE_VERSION,
        algorithm=spec.algorithm,
        missing=spec.missing,
        missing_values=about.options.missing_values,
        day_first=about.options.day_first,
        time_zone=about.options.time_zone,
        settled=ReadOptions(**about.options.model_dump(include=set(SETTLED))),
        recipe=about.recipe,
        columns=[column.name for column in about.columns],
        id_column=about.id_column,
        column_names=about.options.column_names,
        anomaly_curve=[],
        novel_distance=0,
        features=prepared.view(spec).encoders,
        weights=run.shared_metric.tolist(),
        clusters=clusters,
    )


def _model(prepared: Prepared, fitted: Fitted, keys: list[str]) -> Model:
    model = bare_model(prepared, fitted.spec, fitted.run)
    for index, cluster in enumerate(model.clusters):
        cluster.id, cluster.key, cluster.outlying = (
            int(fitted.ids[index]),
            keys[index],
            bool(fitted.outlying[index]),
        )
    model.small_clusters, model.anomaly_curve = fitted.small, fitted.anomaly_curve
    model.units = prepared.stored.reading.units if prepared.stored.reading else {}
    model.novel_distance = novel_distance(fitted.distances)
    return model


def _label_rows(prepared: Prepared, fitted: Fitted) -> pl.DataFrame:
    found: dict[str, np.ndarray] = {
        "cluster": fitted.ids[fitted.labels],
        "distance": fitted.distances,
        "anomaly": fitted.anomalies,
    }
    return label_rows(found, prepared.kept, prepared.ids)
