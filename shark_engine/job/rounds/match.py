"""In a series: the round that finds each novelty's rows in every shard, and takes their summaries."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.job.context import Job
from shark_engine.job.describe import EXAMPLES, add_rules, add_values, examples_of
from shark_engine.job.outcome import Outcome, StoredShards
from shark_engine.job.prepare import Description, Prepared
from shark_engine.job.shard import LoadedShard, whole_table
from shark_engine.job.state import LabelRound, Lookout, MatchRound, TaskReport
from shark_engine.result import Cluster, Novelty, notices_of
from shark_engine.results.layout import MAIN, MARKS, write_label_file
from shark_engine.results.rows import scan
from shark_engine.results.stored import with_cluster_ids
from shark_engine.results.verdicts import with_verdicts
from shark_engine.series import watching
from shark_engine.series.follow import Findings, follow
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.memory import Memory, RememberedGroup
from shark_engine.series.past import Past
from shark_engine.series.radius import radius_of
from shark_engine.series.recognition import UNMATCHED
from shark_engine.series.samples import watched_samples
from shark_engine.summaries.all import Summaries

_MARKS_FILE = "marks.parquet"


class MatchReport(TaskReport):
    summaries: Summaries
    marks: str = ""  # the key of a stored shard's new file


def begin(
    job: Job, labelled: LabelRound, outcome: Outcome, origins: pl.Series | None
) -> MatchRound | Outcome:
    """Hold the outcome's rows against the job's past, if it has one. `origins` are those of a sample's."""
    past = job.past()
    if past is None:
        return outcome
    columns = ComparedColumns.of(outcome.result, outcome.model)
    rows = JobRows.of(outcome.kept.converted_frame, outcome.labels["cluster"], columns)
    findings = follow(outcome.result, outcome.model, rows, outcome.map, past, job.id, job.progress)
    groups = [*findings.novelties, *findings.recurring]
    places = _places_of(findings, groups, outcome.labels.height)
    description = job.held(Prepared, labelled.prepared_key).description
    outcome = _with_findings(job, outcome, findings, places, description)
    matched = places.to_frame().with_row_index("row").drop_nulls()
    if origins is not None:
        matched = matched.with_columns(row=origins.gather(matched["row"]))
        for novelty in findings.novelties:
            for example in novelty.examples:
                example.row = origins[example.row]
    lookout = None
    if labelled.shards and not labelled.shards.sample_is_whole:
        unmet = [group for group in watching.watched_groups(past) if group.key not in findings.rows]
        groups += [watching.occurring_again(group, 0) for group in unmet]
        lookout = _lookout(columns, past, findings.memory, groups)
    if not groups:
        return outcome
    return MatchRound(
        tasks=labelled.tasks,
        shards=labelled.shards,
        prepared_key=labelled.prepared_key,
        outcome_key=job.hold(outcome),
        memory_key=job.hold(findings.memory),
        model=outcome.model,
        actors=labelled.actors,
        groups=groups,
        matched=matched,
        clusters=outcome.result.clusters,
        cluster_ids=outcome.shards.cluster_ids if outcome.shards else None,
        lookout=lookout,
    )


def match_shard(job: Job, current: MatchRound, index: int) -> MatchReport:
    if current.shards is None:
        height = job.held(Outcome, current.outcome_key).labels.height
        places = _with_matched(_no_places(height), current.matched, 0)
        return MatchReport(summaries=Summaries.of(whole_table(job, current, current.groups, places)))
    shard = LoadedShard(job, current.shards, index, current.model)
    stored_labels = scan(job.storage.fetch(shard.stored.labels[MAIN]))
    labels = with_cluster_ids(stored_labels, current.cluster_ids).select("cluster").collect()
    places = _recognised(current, shard, labels["cluster"])
    places = _with_matched(places, current.matched, shard.stored.first)
    path, key = job.storage.result_folder().file(_MARKS_FILE)
    write_label_file(_marked(labels, places, current.groups, current.clusters).select(MARKS), path)
    return MatchReport(
        summaries=Summaries.of(shard.labelled(current.groups, places, current.actors)), marks=key
    )


def join(job: Job, current: MatchRound, reports: Iterator[MatchReport]) -> Outcome:
    outcome = job.held(Outcome, current.outcome_key)
    summaries = None
    for index, report in enumerate(reports):
        summaries = summaries.merge(report.summaries) if summaries else report.summaries
        if current.shards:
            current.shards.rows.shards[index].marks = report.marks
    assert summaries
    summaries.finish(current.groups, outcome.result)
    outcome.result.novelties, recurring = watching.listed_and_recurring(current.groups, job.id)
    outcome = replace(outcome, recurring=recurring, memory=job.held(Memory, current.memory_key))
    if current.shards is None:
        return outcome
    return replace(
        outcome, shards=StoredShards(current.shards.rows, current.shards.events, current.cluster_ids)
    )


def _no_places(height: int) -> pl.Series:
    return pl.repeat(None, height, dtype=pl.Int32, eager=True).alias("place")


def _places_of(findings: Findings, groups: list[Novelty], height: int) -> pl.Series:
    """Return each row's index among the groups, or null."""
    places = np.full(height, UNMATCHED, np.int32)
    for place, group in enumerate(groups):
        places[findings.rows[group.key]] = place
    return pl.Series("place", places).replace(UNMATCHED, None)


def _with_findings(
    job: Job, outcome: Outcome, findings: Findings, places: pl.Series, description: Description
) -> Outcome:
    """Return the outcome with its novelties described, and with each label's `novelty` and `verdict`."""
    result = outcome.result
    result.novelties = findings.novelties
    result.warnings += notices_of(findings.warnings)
    if findings.novelties:
        for novelty in findings.novelties:
            novelty.examples = examples_of(findings.rows[novelty.key][:EXAMPLES], outcome.labels)
        examples = [example for novelty in findings.novelties for example in novelty.examples]
        add_values(examples, outcome.kept, description.actors)
        is_recurring = places.ge(len(findings.novelties)).fill_null(False)
        add_rules(
            outcome, findings.novelties, places.set(is_recurring, None), description.shared, job.progress
        )
    labels = _marked(outcome.labels, places, [*findings.novelties, *findings.recurring], result.clusters)
    return replace(outcome, labels=labels, recurring=findings.recurring, memory=findings.memory)


def _marked(
    labels: pl.DataFrame, places: pl.Series, groups: list[Novelty], clusters: list[Cluster]
) -> pl.DataFrame:
    of_groups = [(group.key, group.verdict) for group in groups]
    of_clusters = [cluster.verdict for cluster in clusters]
    return with_verdicts(labels.with_columns(place=places).lazy(), of_groups, of_clusters).collect()


def _lookout(columns: ComparedColumns, past: Past, memory: Memory, groups: list[Novelty]) -> Lookout:
    """Rows are held against what was known before this job, and the groups' samples as they are after it."""
    histories = memory.info.histories | past.memory.info.histories
    info = past.memory.info.model_copy(update={"histories": histories, "numerals": memory.info.numerals})
    samples = watched_samples(memory.samples, [group.key for group in groups])
    return Lookout(columns=columns, info=info, known=past.memory.known, samples=samples)


def _recognised(current: MatchRound, shard: LoadedShard, clusters: pl.Series) -> pl.Series:
    """Return each row's index among the groups, or null, by its likeness to their samples."""
    lookout = current.lookout
    places = _no_places(len(clusters))
    if lookout is None or not clusters.count():
        return places
    memory = Memory(lookout.info, lookout.known)
    rows = shard.for_series(clusters, lookout.columns).as_remembered(memory)
    space = rows.space(memory, lookout.samples)
    watched = [RememberedGroup(group.key, "", "", verdict=group.verdict) for group in current.groups]
    recognised = watching.recognise(space, lookout.samples, watched, radius_of(space))
    cluster_keys = [cluster.key for cluster in current.clusters]
    recognised = watching.with_bad_clusters(recognised, rows.labels, cluster_keys, watched)
    is_matched = recognised != UNMATCHED
    return places.scatter(rows.places[is_matched], recognised[is_matched])


def _with_matched(places: pl.Series, matched: pl.DataFrame, first: int) -> pl.Series:
    """Return a shard's places, with those that its rows were given as part of the sample."""
    here = matched.filter(pl.col("row").is_between(first, first + len(places), closed="left"))
    return places.scatter(here["row"] - first, here["place"])
