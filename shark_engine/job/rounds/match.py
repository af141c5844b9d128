"""In a series: the round that marks the rows of every shard, and takes the summaries of their groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.job.context import Job, StorableModel
from shark_engine.job.describe import places_among
from shark_engine.job.describe_findings import add_examples, reported_among
from shark_engine.job.outcome import Outcome, StoredShards
from shark_engine.job.prepare import Prepared
from shark_engine.job.series_rules import add_series_rules
from shark_engine.job.shard import LoadedShard, whole_table
from shark_engine.job.state import LabelRound, Lookout, MatchRound, TaskReport
from shark_engine.result import Novelty, notices_of
from shark_engine.results.layout import MAIN, MARKS, write_label_file
from shark_engine.results.rows import scan
from shark_engine.results.shards import sizes_of
from shark_engine.results.stored import with_cluster_ids
from shark_engine.series import learning, samples
from shark_engine.series.census import Census, Lesson
from shark_engine.series.comparison import RowComparison
from shark_engine.series.distance.recognition import UNMATCHED
from shark_engine.series.follow import Followed, follow
from shark_engine.series.job_rows import ComparedColumns, JobRows
from shark_engine.series.listing import listing_of, watched_novelties
from shark_engine.series.marking import Marks, Watch, mark
from shark_engine.series.memory import Memory
from shark_engine.series.records import JobRecord
from shark_engine.summaries.all import Summaries

_MARKS_FILE = "marks.parquet"


class MatchReport(TaskReport):
    summaries: Summaries
    lesson: Lesson | None = None  # of a shard that the sample does not have whole
    marks: str = ""  # the key of a stored shard's new file
    novelty_sizes: dict[str, int] | None = None  # in that file


class Unfinished(StorableModel):
    """What the join needs to complete the series' memory."""

    census: Census
    lesson: Lesson | None  # if the sample has every row
    watch: Watch
    record: JobRecord
    repeats: str | None


def begin(
    job: Job, labelled: LabelRound, outcome: Outcome, origins: pl.Series | None, census: Census | None
) -> MatchRound | Outcome:
    """Hold the outcome's rows against the job's past, if it has one. `origins` are those of a sample's."""
    past = job.past()
    if past is None:
        return outcome
    result = outcome.result
    if labelled.common:
        columns = labelled.common.columns
    else:
        columns = ComparedColumns.of(result, outcome.model, outcome.kept.frame, past.memory)
    rows = JobRows.of(outcome.kept, outcome.labels["cluster"], columns)
    followed = follow(result, outcome.model, rows, outcome.map, census, past, job.id, job.progress)
    description = job.held(Prepared, labelled.prepared_key).description
    followed.memory.info.settled = description.settled
    result.warnings += notices_of(followed.warnings)

    watch = followed.watch
    groups = watched_novelties(followed, past)
    marks = _label_marks(followed.marks, watch, rows, outcome.labels.height, groups)
    outcome = replace(outcome, labels=outcome.labels.hstack(marks))
    findings = reported_among(groups, outcome, watch)
    add_examples(outcome, findings, description.actors, origins)
    add_series_rules(job, outcome, findings, followed, past, description.shared)
    accepted = learning.accepted_now(watch, followed.memory.records.findings)
    lesson = None
    if census is None:
        present = set(marks["novelty"].unique())
        groups = [group for group in groups if group.key in present]
        lesson = Lesson.of(followed.compared, watch, followed.marks, accepted)
    unfinished = Unfinished(
        census=followed.census.without(followed.undecided),
        lesson=lesson,
        watch=watch,
        record=followed.record,
        repeats=followed.repeats,
    )
    return MatchRound(
        tasks=labelled.tasks,
        shards=labelled.shards,
        prepared_key=labelled.prepared_key,
        outcome_key=job.hold(outcome),
        memory_key=job.hold(followed.memory),
        unfinished_key=job.hold(unfinished),
        model=outcome.model,
        actors=labelled.actors,
        groups=groups,
        marks=marks.with_columns(row=np.arange(marks.height) if origins is None else origins),
        cluster_ids=outcome.shards.cluster_ids if outcome.shards else None,
        lookout=_lookout(followed, accepted) if census else None,
    )


def match_shard(job: Job, current: MatchRound, index: int) -> MatchReport:
    if current.shards is None:
        places = places_among(current.marks["novelty"], current.groups)
        return MatchReport(summaries=Summaries.of(whole_table(job, current, current.groups, places)))
    shard = LoadedShard(job, current.shards, index, current.model)
    stored_labels = scan(job.storage.fetch(shard.stored.labels[MAIN]))
    clusters = with_cluster_ids(stored_labels, current.cluster_ids).select("cluster").collect().to_series()
    first = shard.stored.first
    of_sample = current.marks.filter(pl.col("row").is_between(first, first + len(clusters), closed="left"))
    of_sample = of_sample.with_columns(pl.col("row") - first)
    marks = _scattered(of_sample, of_sample["row"].to_numpy(), len(clusters))
    lesson = None
    if current.lookout and clusters.count():
        marks, lesson = _mark_shard(current.lookout, shard, clusters, marks, current.groups)
    path, key = job.storage.result_folder().file(_MARKS_FILE)
    write_label_file(marks, path)
    labelled = shard.labelled(current.groups, places_among(marks["novelty"], current.groups), current.actors)
    sizes = sizes_of(marks["novelty"])
    return MatchReport(summaries=Summaries.of(labelled), lesson=lesson, marks=key, novelty_sizes=sizes)


def join(job: Job, current: MatchRound, reports: Iterator[MatchReport]) -> Outcome:
    outcome = job.held(Outcome, current.outcome_key)
    unfinished = job.held(Unfinished, current.unfinished_key)
    summaries = None
    lesson = unfinished.lesson
    for index, report in enumerate(reports):
        summaries = summaries.merge(report.summaries) if summaries else report.summaries
        if report.lesson:
            lesson = lesson.merge(report.lesson) if lesson else report.lesson
        if current.shards:
            shard = current.shards.rows.shards[index]
            shard.marks = report.marks
            shard.novelty_sizes = report.novelty_sizes
    past = job.past()
    assert summaries and lesson and past
    result = outcome.result
    summaries.finish(current.groups, result)
    record = unfinished.record
    begun = job.held(Memory, current.memory_key)
    memory = learning.finish(
        begun, past, unfinished.census, lesson, unfinished.watch, record, unfinished.repeats
    )
    memory = learning.with_rules(
        memory, past, result.clusters, current.groups, outcome.kept.table.collect_schema()
    )
    result.novelties, result.recurring, unlisted = listing_of(current.groups, unfinished.watch, record)
    result.novelties_omitted = record.omitted_count
    result.silences = record.silences
    outcome = replace(
        outcome,
        unlisted=unlisted,
        compared_columns=record.compared,
        repeats=unfinished.repeats,
        memory=memory,
    )
    if current.shards is None:
        return outcome
    return replace(
        outcome, shards=StoredShards(current.shards.rows, current.shards.events, current.cluster_ids)
    )


def _label_marks(
    marks: Marks, watch: Watch, rows: JobRows, height: int, groups: list[Novelty]
) -> pl.DataFrame:
    """Return the `novelty` and `verdict` of every label. A finding that is not listed gives no key."""
    keys = marks.keys(watch)
    keys = keys.set(~keys.is_in([group.key for group in groups]).fill_null(False), None)
    return _scattered(pl.DataFrame({"novelty": keys, "verdict": marks.verdicts}), rows.places, height)


def _scattered(marks: pl.DataFrame, places: np.ndarray, height: int) -> pl.DataFrame:
    sources = pl.repeat(None, height, dtype=pl.UInt32, eager=True).scatter(places, np.arange(len(places)))
    return marks.select(pl.col(MARKS).gather(sources))


def _lookout(followed: Followed, accepted: list[str]) -> Lookout:
    """Rows are held against what was known before this job, and the groups' samples as they are after it."""
    compared = followed.compared
    before = compared.memory
    after = followed.memory
    info = before.info.model_copy(update={"histories": after.info.histories | before.info.histories})
    sampled = [
        group.key for group in followed.watch.groups if group.likeness or group.key in compared.harmless
    ]
    return Lookout(
        columns=compared.rows.columns,
        info=info,
        known=before.known,
        samples=samples.watched_samples(after.samples, sampled),
        harmless=list(compared.harmless),
        paired=compared.paired,
        watch=followed.watch,
        accepted=accepted,
    )


def _mark_shard(
    lookout: Lookout, shard: LoadedShard, clusters: pl.Series, of_sample: pl.DataFrame, groups: list[Novelty]
) -> tuple[pl.DataFrame, Lesson]:
    """Return the marks of a shard's labels, and its lesson. A row of the sample keeps its group."""
    memory = Memory(lookout.info, lookout.known)
    rows = shard.for_series(clusters, lookout.columns).as_remembered(memory)
    compared = RowComparison(rows, memory, lookout.samples, lookout.harmless, lookout.paired)
    watch = lookout.watch
    marks = mark(watch, compared)
    places = {group.key: place for place, group in enumerate(watch.groups)}
    given = (
        of_sample["novelty"]
        .gather(rows.places)
        .replace_strict(places, default=UNMATCHED, return_dtype=pl.Int32)
    )
    marks = marks._replace(
        places=np.where(marks.places == UNMATCHED, given.cast(pl.Int32).to_numpy(), marks.places)
    )
    return _label_marks(marks, watch, rows, len(clusters), groups), Lesson.of(
        compared, watch, marks, lookout.accepted
    )
