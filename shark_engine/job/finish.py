"""From the winning runs to the outcome of the prepared table. Its summaries are added by the next round."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.algorithms.agreement import adjusted_rand
from shark_engine.algorithms.lloyd import normalised
from shark_engine.algorithms.run import Run
from shark_engine.explain.anomalies import most_anomalous
from shark_engine.explain.profiles import profiles, rows_by_label, sample_of_each
from shark_engine.explain.projection import plane_coordinates
from shark_engine.explain.relevance import features
from shark_engine.features.encoding import decode, key_parts
from shark_engine.job.describe import EXAMPLES, RuleColumns, add_rules, add_values, examples_of
from shark_engine.job.measure import Measured, measure_run
from shark_engine.job.models import bare_model, full_model
from shark_engine.job.outcome import Outcome
from shark_engine.job.prepare import Prepared
from shark_engine.job.state import ChosenK
from shark_engine.kernels.arrays import I64
from shark_engine.messages import in_fitting
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.progress import Progress
from shark_engine.result import ENGINE_VERSION, Cluster, Comparison, Feature, Result, new_key, notices_of
from shark_engine.search.plan import spec_of
from shark_engine.spec import Spec
from shark_engine.time_slice import TimeSlice


def finish_sample(
    prepared: Prepared,
    spec: Spec,
    chosen: ChosenK,
    winners: Sequence[Run],
    progress: Progress,
    time_slice: TimeSlice,
) -> tuple[Outcome, list[Model]]:
    """Return the outcome, and the models of the compared algorithms. The first winner is the main one's."""
    main, *others = [
        measure_run(
            prepared, spec_of(spec, slot), run, progress.step(slot, len(winners)), time_slice.part(slot)
        )
        for slot, run in enumerate(winners)
    ]
    rows_by_cluster = rows_by_label(main.labels, len(main.run.centres))
    shown = sample_of_each(rows_by_cluster)
    placed = main.cluster_rows(prepared)
    clusters = _clusters(prepared, main, placed, rows_by_cluster, shown, time_slice.part("profiles"))
    result = _result(prepared, chosen, main, others, clusters)
    unranked = bare_model(prepared, main.spec, main.run)
    rule_columns = RuleColumns.of(prepared.kept, unranked, result, prepared.description.shared)
    # The rules come before all that needs the anomalies, so that those are ranked meanwhile.
    add_rules(
        rule_columns,
        result.clusters,
        placed["cluster"],
        progress.part(1, 1),
        time_slice.part("rules"),
    )
    labels = main.label_rows(prepared)
    model = full_model(prepared, main, [cluster.key for cluster in clusters])
    outcome = Outcome(
        result=result,
        labels=labels,
        model=model,
        compared={str(other.spec.algorithm): other.label_rows(prepared) for other in others},
        map=_map(prepared, main, shown),
        anomalies=most_anomalous(model, labels, lambda rows: prepared.kept.feature_frame[rows]),
        kept=prepared.kept,
    )
    examples = [example for cluster in clusters for example in cluster.examples]
    add_values([*examples, *outcome.anomalies], prepared.kept, prepared.description.actors)
    return outcome, [full_model(prepared, other) for other in others]


def _result(
    prepared: Prepared, chosen: ChosenK, main: Measured, others: list[Measured], clusters: list[Cluster]
) -> Result:
    """Return the result, with only the warnings of the fit. Those about the table come with the summaries."""
    run = main.run
    warnings = [*prepared.description.vote_warnings] if _counts_votes(main.spec) else []
    for measured in (main, *others):
        warnings += _run_warnings(measured, chosen.k)
    of_events = prepared.kept.members
    return Result(
        algorithm=main.spec.algorithm,
        params=_params(main),
        engine_version=ENGINE_VERSION,
        k=len(run.centres),
        rows=prepared.kept.frame.height,
        events=None if of_events is None else of_events.collect().height,
        iterations=run.iterations,
        converged=run.converged,
        seconds=0,
        objective=run.objective,
        criterion=run.criterion,
        features=_features(prepared, main),
        clusters=sorted(clusters, key=lambda cluster: cluster.id),
        columns=prepared.description.columns,
        metrics=main.metrics,
        comparison=[_comparison(prepared, other, main) for other in others],
        k_search=chosen.sweep,
        warnings=notices_of(warnings + chosen.warnings),
    )


def _run_warnings(measured: Measured, k: int) -> list[Problem]:
    run = measured.run
    algorithm = measured.spec.algorithm
    warnings = []
    if not run.converged:
        warnings.append(in_fitting.not_converged(algorithm=algorithm, passes=run.iterations))
    if len(run.centres) < k:
        warnings.append(in_fitting.empty_clusters(algorithm=algorithm, count=k - len(run.centres), k=k))
    return warnings


def _clusters(
    prepared: Prepared,
    measured: Measured,
    labels: pl.DataFrame,
    rows_by_cluster: list[I64],
    shown: I64,
    time_slice: TimeSlice,
) -> list[Cluster]:
    """Return the clusters in the run's order. Their profiles come from the `shown` rows of the matrix."""
    run = measured.run
    encoders, matrix, _ = measured.view
    names = [encoder.name for encoder in encoders]
    own_weights = run.cluster_weights
    values = _values_to_profile(prepared, prepared.input_rows(shown))
    clusters = []
    described = profiles(matrix, encoders, shown, values, measured.labels, run.centres, time_slice)
    for index, profile in enumerate(described):
        rows = rows_by_cluster[index]
        cluster = Cluster(
            id=measured.ids[index],
            key=new_key(int(measured.ids[index]), key_parts(encoders, run.centres[index])),
            size=len(rows),
            center=decode(encoders, run.centres[index]),
            summary=profile.summary,
            defining=profile.defining,
            examples=examples_of(prepared.input_rows(_most_central(rows, measured)), labels),
            outlying=measured.outlying[index],
        )
        if own_weights is not None:
            cluster.weights = dict(zip(names, own_weights[index].tolist(), strict=True))
        clusters.append(cluster)
    return clusters


def _values_to_profile(prepared: Prepared, rows: I64) -> pl.DataFrame:
    """Return these rows' features, and their templates, which describe a text better than its words."""
    table = prepared.kept.frame
    templates = [table[name].gather(rows) for name in prepared.description.recipe.templates if name in table]
    return prepared.kept.feature_frame[rows].with_columns(templates)


def _most_central(rows: I64, measured: Measured) -> I64:
    """Return a few of a cluster's rows, the nearest to its centre first. Of equals, the earlier is first."""
    distances = measured.distances[rows]
    nearest = np.argpartition(distances, min(EXAMPLES, len(rows)) - 1)[:EXAMPLES]
    return rows[nearest[np.lexsort((nearest, distances[nearest]))]]


def _map(prepared: Prepared, measured: Measured, shown: I64) -> pl.DataFrame:
    run = measured.run
    points = plane_coordinates(
        measured.view.matrix, normalised(run.shared_metric), run.centres, measured.labels, shown
    )
    clusters = measured.ids[measured.labels[shown]]
    return pl.DataFrame(
        {"row": prepared.input_rows(shown), "cluster": clusters, "x": points[:, 0], "y": points[:, 1]}
    )


def _comparison(prepared: Prepared, other: Measured, main: Measured) -> Comparison:
    return Comparison(
        algorithm=other.spec.algorithm,
        params=_params(other),
        metrics=other.metrics,
        features=_features(prepared, other),
        agreement=adjusted_rand(main.labels, other.labels),
        seconds=other.run.seconds,
    )


def _params(measured: Measured) -> dict[str, float]:
    return {name: float(measured.run.params[name]) for name in measured.spec.params}


def _features(prepared: Prepared, measured: Measured) -> list[Feature]:
    reduced_votes = prepared.description.reduced_votes if _counts_votes(measured.spec) else {}
    return features(measured.view.matrix, measured.run, measured.view.encoders, reduced_votes)


def _counts_votes(spec: Spec) -> bool:
    return spec.algorithm in ("shark", "shark_local")
