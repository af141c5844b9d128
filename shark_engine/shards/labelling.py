"""The round `label`: each shard's labels, its tallies, and its most notable rows."""

import numpy as np
import polars as pl

from shark_engine.columns.actors import event_times
from shark_engine.columns.conversion import convert, present
from shark_engine.columns.spelling import one_spelling
from shark_engine.errors import errors_at_rows
from shark_engine.job.outcome import LABEL_GROUP_ROWS, MODEL_FILE, RESULT_FILE, Outcome, labels_file
from shark_engine.job.prepare import Description
from shark_engine.job.rows import write_rows
from shark_engine.model import Model
from shark_engine.model.labels import label_rows
from shark_engine.problem import Problem
from shark_engine.result import Result
from shark_engine.shards import rarities
from shark_engine.shards.packs import write_pack
from shark_engine.shards.rows import ids_of, shard_rows
from shark_engine.shards.shelf import MEMBERS_FILE, TEMPLATES_FILE, Shard
from shark_engine.shards.state import REPORT_FILE, Round, State, Step
from shark_engine.shards.tallies import tally
from shark_engine.tables.typing.meanings import with_meanings, without_markers
from shark_engine.transform.conditions import Matcher
from shark_engine.transform.recipe import Rows

_MOST_ANOMALOUS = 15
_TAIL = 40  # doublings


def begin(step: Step, state: State, outcome: Outcome) -> Round:
    for model in (outcome.model, *outcome.others):
        _extend_curve(model)
    outcome.save(step.folder)
    for other in outcome.others:
        other.save(step.folder / f"model-{other.algorithm}.json")
    if (past := step.past()) is not None:
        state.followed = True
        rarities.save_common(step.folder, outcome, past)
    return Round("label", range(len(state.rows.shards)))


def label(step: Step, state: State, index: int) -> None:
    fetch, shard = step.fetcher(state.fitted_at), state.rows.shards[index]
    model, result = Model.load(fetch(MODEL_FILE)), Result.model_validate_json(fetch(RESULT_FILE).read_bytes())
    rows = shard_rows(model, state.rows, shard, step.files.fetch)
    ids = ids_of(model, state.rows, rows.frame)
    with errors_at_rows(lambda row: shard.first + row):
        labels, warnings = labels_by(model, rows, ids)
    _write(step, shard, labels, None)
    for other in result.comparison:
        step.progress(0.5)
        _write(
            step,
            shard,
            labels_by(Model.load(fetch(f"model-{other.algorithm}.json")), rows, ids)[0],
            other.algorithm,
        )
    if model.recipe.derived and not state.events:
        write_rows(rows.frame[model.recipe.derived], step.kept / TEMPLATES_FILE)
    step.progress(0.7)
    times, notices = times_of(step, state, shard, rows)
    columns = [rows.frame[name] for name in actors_of(step, state)]
    for column in result.columns:
        if column.role == "label":
            columns.append(one_spelling(convert(rows.frame[column.name], "category", rows.table.options)[0]))
    frames = tally(
        Matcher(rows.frame, state.rows.options), columns, times, labels["cluster"], result.clusters
    )
    top = labels.drop_nulls("anomaly").top_k(_MOST_ANOMALOUS, by=["anomaly", "row"], reverse=[False, True])[
        "row"
    ]
    notable = np.union1d(top, rarities.of_shard(step, state, result, model, rows, labels["cluster"]))
    frames |= {"cells": rows.frame[notable], "origins": pl.DataFrame({"row": notable + shard.first})}
    meant = map(without_markers, with_meanings(rows.table).frame)
    missing = {one.name: len(one) - len(present(one)) for one in meant}
    warnings = [one for one in warnings if one.code != "unseen_levels"] + notices
    write_pack(step.folder / REPORT_FILE, {"warnings": warnings, "missing": missing}, frames)


def labels_by(model: Model, rows: Rows, ids: pl.Series | None) -> tuple[pl.DataFrame, list[Problem]]:
    found, kept, warnings = model.label(rows)
    return label_rows({name: found[name] for name in ("cluster", "distance", "anomaly")}, kept, ids), warnings


def actors_of(step: Step, state: State) -> list[str]:
    return Description.model_validate_json(
        step.files.fetch(f"{state.prepared_at}/about.json").read_bytes()
    ).actors


def times_of(step: Step, state: State, shard: Shard, rows: Rows) -> tuple[pl.DataFrame | None, list[Problem]]:
    """Each event's `time`, and its row here as `group`."""
    if not state.recipe.time:
        return None, []
    if state.events:
        return pl.read_parquet(
            step.files.fetch(f"{shard.folder}/{MEMBERS_FILE}"), columns=["group", "time"]
        ), []
    times = event_times(rows.frame, state.recipe.time, state.rows.options)
    unreadable = [one for one in times.warnings if one.code == "unreadable_times"]
    return pl.DataFrame({"time": times.values}).with_row_index("group"), unreadable


def _write(step: Step, shard: Shard, labels: pl.DataFrame, compared: str | None) -> None:
    placed = labels.with_columns(pl.col("row") + shard.first)
    placed.write_parquet(
        step.kept / labels_file(compared), compression="lz4", row_group_size=LABEL_GROUP_ROWS
    )


def _extend_curve(model: Model) -> None:
    """Rows that score above all of the sample's keep their order, instead of all ranking 1."""
    (least, _), (greatest, share) = model.anomaly_curve[0], model.anomaly_curve[-1]
    if greatest > least:
        # The sample's greatest may be a flood of equal scores, with none ranked above them.
        left = min(1 - share, 1e-4)
        model.anomaly_curve += [
            (greatest + (greatest - least) * (2 ** (at / 2) - 1 + 1e-9), 1 - left / 2 ** (at / 2))
            for at in range(_TAIL)
        ]
