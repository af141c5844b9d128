"""The round that labels each shard and takes its summaries. A small table has its labels from the fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.algorithms.run import RUN, Run
from shark_engine.columns.conversion import convert
from shark_engine.columns.spelling import unify_spellings
from shark_engine.errors import errors_at_rows
from shark_engine.explain.anomalies import top_rows
from shark_engine.job.context import DonePieces, Job
from shark_engine.job.finish import finish_sample
from shark_engine.job.models import extend_anomaly_curve
from shark_engine.job.outcome import Outcome
from shark_engine.job.prepare import Prepared
from shark_engine.job.rounds import match
from shark_engine.job.shard import LoadedShard, whole_table
from shark_engine.job.state import ChosenK, FinishRound, LabelRound, MatchRound, Shards, TaskReport
from shark_engine.job.whole_table import ShardLabels, for_whole_table
from shark_engine.packing import pack, unpack
from shark_engine.result import notices_of
from shark_engine.results.layout import MAIN, labels_file, write_label_file
from shark_engine.results.replay import labels_by
from shark_engine.results.rows import write_rows
from shark_engine.results.shards import sizes_of
from shark_engine.series.census import Census
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.rare_rows import CommonRows
from shark_engine.summaries.all import Summaries
from shark_engine.summaries.summary import LabelledRows
from shark_engine.summaries.warnings import Warnings
from shark_engine.time_slice import SliceOver

DERIVED_FILE = "derived.parquet"


class LabelReport(TaskReport):
    summaries: Summaries
    stored: ShardLabels | None = None  # of a large table's shard
    census: Census | None = None  # for a series, if the sample lacks rows


def begin(
    job: Job,
    shards: Shards | None,
    prepared_key: str,
    chosen: ChosenK,
    winners: list[Run],
    pieces_keys: Sequence[str] = (),
) -> LabelRound | FinishRound:
    prepared = job.held(Prepared, prepared_key)
    time_slice = job.time_slice.part("finishing")
    try:
        outcome, compared = finish_sample(prepared, job.spec, chosen, winners, job.progress, time_slice)
    except SliceOver:
        return FinishRound(
            span=(job.progress.start, job.progress.end),
            shards=shards,
            prepared_key=prepared_key,
            chosen=chosen,
            winners=pack(map(RUN.write, winners)),
            pieces_keys=[*pieces_keys, job.hold(DonePieces(time_slice.new_outcomes()))],
        )
    if shards:
        for model in (outcome.model, *compared):
            extend_anomaly_curve(model)
    label_columns = [column.name for column in outcome.result.columns if column.role == "label"]
    return LabelRound(
        tasks=list(range(len(shards.rows.shards))) if shards else [0],
        shards=shards,
        prepared_key=prepared_key,
        outcome_key=job.hold(outcome),
        model=outcome.model,
        actors=prepared.description.actors,
        clusters=outcome.result.clusters,
        label_column=label_columns[0] if label_columns else None,
        compared=compared,
        common=_common_rows(job, outcome) if shards and not shards.sample_is_whole else None,
    )


def go_on_finishing(job: Job, current: FinishRound, _: Iterator[TaskReport]) -> LabelRound | FinishRound:
    job.restore_pieces(current.pieces_keys)
    job = replace(job, progress=job.progress.part(*current.span, current.stage))
    winners = [RUN.read(record) for record in unpack(current.winners)]
    return begin(job, current.shards, current.prepared_key, current.chosen, winners, current.pieces_keys)


def label_shard(job: Job, current: LabelRound, index: int) -> LabelReport:
    if current.shards is None:
        labels = job.held(Outcome, current.outcome_key).labels
        return LabelReport(
            summaries=Summaries.of(whole_table(job, current, current.clusters, labels["cluster"]))
        )
    shard = LoadedShard(job, current.shards, index, current.model)
    labels, stored = _write_labels(job, current, shard)
    notable = np.array(sorted(top_rows(labels["anomaly"])), np.int64)
    census = None
    if current.common and labels["cluster"].count():
        rows = shard.for_series(labels["cluster"], current.common.columns)
        compared = current.common.comparison(rows)
        notable = np.union1d(notable, current.common.rare_among(compared, len(current.tasks)))
        census = Census.of(compared, rows.digest(current.model.recipe.derived))
    stored.notable = shard.rows.frame[notable]
    stored.notable_rows = (notable + shard.stored.first).tolist()
    summaries = Summaries.of(_labelled(current, shard, labels["cluster"]))
    return LabelReport(summaries=summaries, stored=stored, census=census)


def join(job: Job, current: LabelRound, reports: Iterator[LabelReport]) -> MatchRound | Outcome:
    prepared = job.held(Prepared, current.prepared_key)
    outcome = job.held(Outcome, current.outcome_key)
    summaries = None
    census = None
    stored = []
    for report in reports:
        summaries = summaries.merge(report.summaries) if summaries else report.summaries
        if report.census:
            census = census.merge(report.census) if census else report.census
        if report.stored:
            stored.append(report.stored)
    assert summaries
    summaries.finish(outcome.result.clusters, outcome.result)
    warnings = prepared.description.warnings
    origins = None
    if current.shards:
        outcome, origins, warnings = for_whole_table(outcome, prepared, current.shards, stored)
    outcome.result.warnings = notices_of(warnings) + outcome.result.warnings
    return match.begin(job, current, outcome, origins, census)


def _common_rows(job: Job, outcome: Outcome) -> CommonRows | None:
    past = job.past()
    if past is None:
        return None
    columns = ComparedColumns.of(outcome.result, outcome.model, outcome.kept.frame, past.memory)
    return CommonRows.of(JobRows.of(outcome.kept, outcome.labels["cluster"], columns), past)


def _write_labels(job: Job, current: LabelRound, shard: LoadedShard) -> tuple[pl.DataFrame, ShardLabels]:
    """Store a shard's labels and derived columns. Return its main labels, and what the join needs of it."""
    first = shard.stored.first
    folder = job.storage.result_folder()
    stored = shard.stored.model_copy(update={"labels": {}})

    def write(algorithm: str, labels: pl.DataFrame) -> None:
        path, stored.labels[algorithm] = folder.file(labels_file(algorithm))
        write_label_file(labels.with_columns(pl.col("row") + first), path)

    with errors_at_rows(lambda row: first + row):
        labels, warnings = labels_by(current.model, shard.rows, shard.ids)
    write(MAIN, labels)
    stored.cluster_sizes = sizes_of(labels["cluster"])
    for model in current.compared:
        job.progress(0.5)
        write(model.algorithm, labels_by(model, shard.rows, shard.ids)[0])
    if current.model.recipe.derived and not shard.shards.events:  # those of events are stored already
        path, stored.derived = folder.file(DERIVED_FILE)
        write_rows(shard.rows.frame[current.model.recipe.derived], path)
    job.progress(0.7)
    _, time_warnings = shard.times
    # A level that the sample lacked is no news in the job's own table.
    warnings = [warning for warning in warnings if warning.code != "unseen_levels"] + time_warnings
    return labels, ShardLabels(shard=stored, warnings=Warnings.of(stored.rows, warnings))


def _labelled(current: LabelRound, shard: LoadedShard, clusters: pl.Series) -> LabelledRows:
    """Return the shard for its clusters' summaries, which need more than those of novelties."""
    labelled = shard.labelled(current.clusters, clusters, current.actors)
    rows = shard.rows
    if current.label_column:
        classes, _ = convert(rows.frame[current.label_column], "category", rows.table.options)
        labelled = replace(labelled, classes=unify_spellings(classes))
    if not shard.shards.sample_is_whole:
        labelled = replace(labelled, unsampled=rows.table)
    return labelled
