"""From the outcome of a large table's sample to that of the whole table, once its shards are labelled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from shark_engine.explain.anomalies import most_anomalous
from shark_engine.job.describe import add_values
from shark_engine.job.outcome import Outcome, StoredShards
from shark_engine.job.prepare import Prepared
from shark_engine.job.state import Shards
from shark_engine.problem import Problem
from shark_engine.result import Sharding
from shark_engine.results.replay import ids_of, kept_rows_of, labels_by, rows_of
from shark_engine.results.shards import Shard
from shark_engine.summaries.warnings import Warnings
from shark_engine.tables.frame_field import Frame

#: The fields of a result that come from the sample, and those that come from sketches.
_SAMPLED = [
    "objective",
    "criterion",
    "metrics",
    "k_search",
    "comparison",
    "columns[].kind",
    "features[].shapley",
    "features[].relevance",
    "clusters[].summary",
    "clusters[].defining",
    "clusters[].examples",
    "clusters[].rule.where",
    "changes",
    "novelties[].score",
    "novelties[].summary",
    "labels[].anomaly",
]
_SKETCHED = ["clusters[].context", "novelties[].context"]


class ShardLabels(BaseModel):
    """What labelling a stored shard gave, beside its summaries."""

    shard: Shard  # with the keys of its new files
    warnings: Warnings
    notable: Frame = Field(default_factory=pl.DataFrame)  # the rows that are to join the sample
    notable_rows: list[int] = []  # their places in the whole table


def for_whole_table(
    outcome: Outcome, prepared: Prepared, shards: Shards, labelled: Sequence[ShardLabels]
) -> tuple[Outcome, pl.Series, list[Problem]]:
    """Return the outcome, the place in the table of each row that it now holds, and the table's warnings.

    The clusters have their sizes in all the shards already.
    """
    result = outcome.result
    shards.rows.shards = [entry.shard for entry in labelled]
    result.rows = shards.rows.rows
    result.events = shards.events.rows if shards.events else None
    result.sharding = Sharding(
        shards=len(shards.source.shards),
        sample_rows=prepared.per_row.height,
        rounds=shards.passes,
        sampled=[] if shards.sample_is_whole else _SAMPLED,
        sketched=_SKETCHED,
    )
    ids = _renumber_by_size(outcome)
    drawn = outcome.map.with_columns(pl.col("cluster").replace_strict(range(len(ids)), ids))
    outcome = replace(outcome, map=drawn, compared={}, shards=StoredShards(shards.rows, shards.events, ids))
    outcome, origins = _with_notable_rows(outcome, prepared, shards, labelled)
    for cluster in result.clusters:
        for example in cluster.examples:
            example.row = origins[example.row]
    for anomaly in outcome.anomalies:
        anomaly.row = origins[anomaly.row]
    return outcome, origins, _warnings(prepared, shards, labelled)


def _renumber_by_size(outcome: Outcome) -> list[int]:
    """Give the largest cluster the id 0, and so on. Return the new id of each old one."""
    clusters = outcome.result.clusters
    largest_first = np.argsort([-cluster.size for cluster in clusters], kind="stable")
    ids: list[int] = np.argsort(largest_first).tolist()
    for cluster in clusters:
        cluster.id = ids[cluster.id]
    for in_model in outcome.model.clusters:
        in_model.id = ids[in_model.id]
    clusters.sort(key=lambda cluster: cluster.id)
    return ids


def _with_notable_rows(
    outcome: Outcome, prepared: Prepared, shards: Shards, labelled: Sequence[ShardLabels]
) -> tuple[Outcome, pl.Series]:
    """Return the outcome with the shards' notable rows after the sample's, and the places of all those."""
    model = outcome.model
    origins = prepared.per_row["origin"].to_list()
    for entry in labelled:
        origins += entry.notable_rows
    is_new = pl.Series(origins).is_first_distinct()
    frames = [prepared.kept.frame, *(entry.notable for entry in labelled)]
    frame = pl.concat(frames, how="diagonal_relaxed").filter(is_new)
    inside = None
    if shards.rows.shards[0].membership and prepared.in_matrix is not None:  # every notable row has a cluster
        inside = np.pad(prepared.in_matrix, (0, frame.height - len(prepared.in_matrix)), constant_values=True)
    rows = rows_of(model, shards.source.reading, frame, inside)
    kept = kept_rows_of(model, shards.source.reading, rows)
    labels, _ = labels_by(model, rows, ids_of(model, shards.rows.reading, frame))
    anomalies = most_anomalous(model, labels, lambda top: kept.feature_frame[top])
    add_values(anomalies, kept, prepared.description.actors)
    return replace(outcome, labels=labels, anomalies=anomalies, kept=kept), pl.Series(origins).filter(is_new)


def _warnings(prepared: Prepared, shards: Shards, labelled: Sequence[ShardLabels]) -> list[Problem]:
    counted = reduce(Warnings.merge, [entry.warnings for entry in labelled])
    if shards.grouping:
        counted.problems = shards.grouping.warnings + counted.problems
    columns = [column.name for column in prepared.description.columns]
    return shards.warnings + counted.finish(prepared.description.warnings, columns)
