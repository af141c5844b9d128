"""From the sample's outcome and the shards' tallies to the job's result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.explain.anomalies import most_anomalous
from shark_engine.job.context import add_values
from shark_engine.job.follow import follow
from shark_engine.job.outcome import MAP_FILE, MODEL_FILE, RESULT_FILE, Outcome
from shark_engine.job.prepare import Prepared
from shark_engine.model import Model
from shark_engine.model.warnings import merge_warnings
from shark_engine.problem import Problem
from shark_engine.result import Result, Sharding, notices_of
from shark_engine.shards import marking
from shark_engine.shards.labelling import labels_by
from shark_engine.shards.layout import Layout
from shark_engine.shards.marking import Done
from shark_engine.shards.rows import ORIGINS_FILE, ids_of, rows_of, with_features
from shark_engine.shards.state import Round, State, Step
from shark_engine.shards.tallies import Totals

#: Warnings whose counts the shards give.
_COUNTED = (
    "rows_filtered",
    "rows_dropped",
    "cells_imputed",
    "unreadable_cells",
    "unreadable_times",
    "text_cut",
)
_SAMPLED = [
    *("objective", "criterion", "metrics", "k_search", "comparison", "columns[].kind", "features[].shapley"),
    *("features[].relevance", "clusters[].summary", "clusters[].defining", "clusters[].examples"),
    *("clusters[].rule.where", "changes", "novelties[].score", "labels[].anomaly"),
]
_SKETCHED = ["clusters[].context", "novelties[].context"]


def after_labelling(step: Step, state: State, outputs: Sequence[str]) -> Round | Done:
    fetch, prepared = step.fetcher(state.fitted_at), Prepared.load(step.fetcher(state.prepared_at))
    model, result = Model.load(fetch(MODEL_FILE)), Result.model_validate_json(fetch(RESULT_FILE).read_bytes())
    origins = pl.read_ipc(step.files.fetch(f"{state.prepared_at}/{ORIGINS_FILE}"))["row"]
    sampled, totals = len(origins), Totals(len(prepared.about.actors) + (prepared.truth is not None))
    frames, places, warnings, missing = [prepared.table], [origins], [], Counter[str]()
    for shard, output, pack in zip(state.rows.shards, outputs, step.packs(outputs), strict=True):
        shard.labels = step.files.kept(output)
        shard.templates = shard.labels if state.recipe.derived and not state.events else ""
        totals.add(pack)
        frames.append(pack["cells"])
        places.append(pack["origins"]["row"])
        warnings.append((shard.rows, [Problem(**one) for one in pack.about["warnings"]]))
        missing.update(pack.about["missing"])
    result.timeline = totals.fill(result.clusters, prepared.about.actors, state.recipe.time)
    result.rows, result.events = state.rows.rows, state.events.rows if state.events else None
    for column in result.columns:
        column.missing = missing.get(column.name, column.missing) if not state.whole else column.missing
    uncounted = [
        one.model_copy(update={"count": None}) for one in result.warnings if one.code not in _COUNTED
    ]
    result.warnings = notices_of(state.warnings + merge_warnings(warnings, list(model.uses))) + uncounted
    shards = len((state.events or state.rows).shards)
    figures = [] if state.whole else _SAMPLED
    result.sharding = Sharding(
        shards=shards, sample_rows=sampled, rounds=state.rounds, sampled=figures, sketched=_SKETCHED
    )
    ids = _renumber(result, model)
    drawn = pl.read_parquet(fetch(MAP_FILE)).with_columns(
        pl.col("cluster").replace_strict(range(len(ids)), ids)
    )

    origins, layout = (
        pl.concat(places),
        Layout(rows=state.rows, events=state.events, event_id=state.event_id, ids=ids),
    )
    frame = pl.concat(frames, how="diagonal_relaxed").filter(first := origins.is_first_distinct())
    origins, (prepared, labels) = origins.filter(first), _widened(state, prepared, model, frame)
    anomalies = most_anomalous(model, labels, lambda rows: prepared.rows[rows])
    add_values(prepared, anomalies)
    outcome, memory = (
        Outcome(result, labels, model, {}, prepared.rows, drawn, anomalies, prepared.stored),
        None,
    )
    if state.followed and (past := step.past()) is not None:
        outcome, memory = follow(prepared, outcome, past, step.job_id, step.progress)
    for group in (*result.clusters, *result.novelties):
        for example in group.examples:
            example.row = origins[example.row]
    for anomaly in anomalies:
        anomaly.row = origins[anomaly.row]
    done = Done(outcome, layout, memory)
    return marking.begin(step, state, done, past, origins) if memory and past else done


def _renumber(result: Result, model: Model) -> list[int]:
    """By their sizes in the whole table. Gives the new id of each that the shards' labels have."""
    ids: list[int] = np.argsort(np.argsort([-one.size for one in result.clusters], kind="stable")).tolist()
    for cluster in result.clusters:
        cluster.id = ids[cluster.id]
    for stored in model.clusters:
        stored.id = ids[stored.id]
    result.clusters.sort(key=lambda cluster: cluster.id)
    return ids


def _widened(
    state: State, prepared: Prepared, model: Model, frame: pl.DataFrame
) -> tuple[Prepared, pl.DataFrame]:
    """With the shards' notable rows after the sample's, and the labels of all those."""
    inside = None
    if state.rows.has_membership and prepared.kept is not None:  # every notable row has a cluster
        inside = np.pad(prepared.kept, (0, frame.height - len(prepared.kept)), constant_values=True)
    rows = rows_of(model, state.rows, frame, inside)
    ids = ids_of(model, state.rows, frame)
    kept, complete = with_features(model, state.rows, rows)
    kept = replace(kept, events=state.events.empty.lazy()) if state.events else kept
    extras = pl.DataFrame(
        {name: one for name, one in (("id", ids), ("kept", complete.kept)) if one is not None}
    )
    return Prepared(prepared.about, prepared.views, kept, extras, pl.DataFrame()), labels_by(
        model, rows, ids
    )[0]
