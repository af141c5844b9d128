"""The model of a run, which labels shards and new rows."""

from collections.abc import Sequence

from shark_engine.algorithms.run import Run
from shark_engine.job.measure import Measured
from shark_engine.job.prepare import Prepared
from shark_engine.model import Model, ModelCluster
from shark_engine.model.anomaly import novel_distance
from shark_engine.result import ENGINE_VERSION
from shark_engine.spec import Spec
from shark_engine.tables.options import SETTLED, ReadOptions

#: The curve is extended by so many points, every second of which halves the share of rows above it.
_TAIL_POINTS = 40
_MOST_IN_TAIL = 1e-4


def bare_model(prepared: Prepared, spec: Spec, run: Run) -> Model:
    """Return enough of a model to put rows in the run's clusters. It has no keys, and no sense of anomaly."""
    description = prepared.description
    options = prepared.kept.reading.options
    clusters = [
        ModelCluster(id=index, key="", outlying=False, center=centre)
        for index, centre in enumerate(run.centres.tolist())
    ]
    if run.offsets is not None:
        for cluster, weights, offset in zip(clusters, run.metric.tolist(), run.offsets.tolist(), strict=True):
            cluster.weights = weights
            cluster.offset = offset
    return Model(
        format_version=3,
        engine_version=ENGINE_VERSION,
        algorithm=spec.algorithm,
        missing=spec.missing,
        missing_values=options.missing_values,
        pattern=options.pattern,
        day_first=options.day_first,
        time_zone=options.time_zone,
        settled=ReadOptions(**options.model_dump(include=set(SETTLED))),
        recipe=description.recipe,
        columns=[column.name for column in description.columns],
        id_column=description.id_column,
        column_names=options.column_names,
        anomaly_curve=[],
        novel_distance=0,
        features=prepared.view(spec).encoders,
        weights=run.shared_metric.tolist(),
        clusters=clusters,
    )


def full_model(prepared: Prepared, measured: Measured, keys: Sequence[str] = ()) -> Model:
    """Return the whole model. The `keys`, if its clusters have any, are in the run's order."""
    model = bare_model(prepared, measured.spec, measured.run)
    for index, cluster in enumerate(model.clusters):
        cluster.id = int(measured.ids[index])
        cluster.key = keys[index] if keys else ""
        cluster.outlying = bool(measured.outlying[index])
    model.small_clusters = measured.small_clusters
    model.anomaly_curve = measured.ranking().curve
    model.units = prepared.kept.reading.units
    model.novel_distance = novel_distance(measured.distances)
    return model


def extend_anomaly_curve(model: Model) -> None:
    """Let rows that score above all of the sample's keep their order, instead of all ranking 1."""
    least, _ = model.anomaly_curve[0]
    greatest, share_below = model.anomaly_curve[-1]
    if greatest <= least:
        return
    # The sample's greatest may be a flood of equal scores, with none ranked above them.
    share_above = min(1 - share_below, _MOST_IN_TAIL)
    for point in range(_TAIL_POINTS):
        factor = 2 ** (point / 2)
        score = greatest + (greatest - least) * (factor - 1 + 1e-9)  # the first is just above the greatest
        model.anomaly_curve.append((score, 1 - share_above / factor))
