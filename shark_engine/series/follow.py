"""A job that follows earlier ones: its clusters' keys, its findings, and what the next job will know."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64
from shark_engine.model import Model
from shark_engine.problem import Problem
from shark_engine.progress import Progress
from shark_engine.result import Result, new_key
from shark_engine.series import learning, samples, watching
from shark_engine.series.census import Census
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.silences import silences_of
from shark_engine.series.coverage import compared_columns, coverage_warnings
from shark_engine.series.detection import Detector
from shark_engine.series.distance.recognition import UNMATCHED, Likeness
from shark_engine.series.findings import finding_of
from shark_engine.series.first_counts import with_counts_of_known_rows
from shark_engine.series.job_rows import JobRows
from shark_engine.series.keys import inherit_keys
from shark_engine.series.marking import Marks, Rank, Watch, Watched, mark
from shark_engine.series.memory import Memory
from shark_engine.series.past import Past
from shark_engine.series.records import Finding, JobRecord
from shark_engine.series.spellings import comparable

#: A result lists no more new findings than a person can go through.
MOST_NOVELTIES = 20
#: So many more are remembered, to be listed when they occur again.
_MOST_OMITTED = 100


class Followed(NamedTuple):
    """A job as far as the rows in memory tell. `learning.finish` completes it from all the rows."""

    compared: RowComparison
    watch: Watch
    marks: Marks
    census: Census
    record: JobRecord
    undecided: I64  # the keys of the items that stay new
    repeats: str | None  # the earlier job that had the same rows
    memory: Memory
    warnings: list[Problem]


def comparison_with(
    past: Past, rows: JobRows, watched: list[Watched], paired: list[str] | None
) -> RowComparison:
    harmless = [group.key for group in watched if group.rank == Rank.HARMLESS]
    sampled = [group.key for group in watched if group.likeness or group.key in harmless]
    watched_samples = samples.watched_samples(past.memory.samples, sampled)
    return RowComparison(rows, past.memory, watched_samples, harmless, paired)


def readied(past: Past, rows: JobRows, model: Model) -> tuple[Past, JobRows]:
    """Return a past that an earlier format may have stored, and the rows, so that the two can be compared."""
    memory = comparable(past.memory, rows.cells)
    if memory.info.jobs and not memory.info.has_counts:
        memory = with_counts_of_known_rows(memory, rows, model.recipe)
    return replace(past, memory=memory), rows.as_remembered(memory)


def follow(
    result: Result,
    model: Model,
    rows: JobRows,
    sampled: pl.DataFrame,
    census: Census | None,
    past: Past,
    job_id: str,
    progress: Progress,
) -> Followed:
    """Hold the rows against the past. The clusters of the result and the model get their keys and verdicts.

    `sampled` is the job's map, which has some rows of each cluster. A `census` of all the job's rows is
    needed unless they are all here.
    """
    past, rows = readied(past, rows, model)
    cluster_rows = rows.cluster_samples(sampled, len(result.clusters))
    warnings = [*past.warnings]
    warnings += inherit_keys(result, model, [rows.cells[some] for some in cluster_rows], past, job_id)
    digest = census.digest if census else rows.digest(model.recipe.derived)
    repeated = next((job for job in past.memory.records.jobs if job.digest == digest), None)
    watched = watching.watched_groups(past, repeated)
    merged = {key for change in result.changes.merged for key in change.after} if result.changes else set()
    for group in watched:
        group.has_merged = group.key in merged
    compared = comparison_with(past, rows, watched, census.paired if census else None)
    census = census or Census.of(compared, digest)
    cluster_keys = [cluster.key for cluster in result.clusters]
    detector = Detector(compared, past, census.tally, watched, cluster_keys, model.recipe)
    progress()

    has_no_news = repeated or past.memory.info.expired
    new, unlinked, surplus = ({}, {}, 0) if has_no_news else _new_findings(detector, job_id)
    findings = past.memory.records.findings | new
    watch = detector.watch([*(_watched_as_new(key, new[key]) for key in new), *watched], findings)
    marks = _with_rows(mark(watch, compared), watch, unlinked)
    progress()

    if repeated:
        record = repeated.model_copy(update={"id": job_id})
    else:
        record = _record(detector, census, job_id)
        record.seen_before = _seen_before(watch, marks, findings)
        record.omitted = _omitted(watch, marks, findings)
        record.omitted_count = len(record.omitted) + surplus
    warnings += coverage_warnings(past, compared, record.compared, watch, marks)
    memory = learning.begin(detector, watch, marks, findings, is_repeat=repeated is not None)
    memory = learning.with_samples(memory, detector, watch, marks, result.clusters, cluster_rows)
    repeats = repeated.id if repeated else None
    return Followed(compared, watch, marks, census, record, detector.undecided, repeats, memory, warnings)


def _new_findings(detector: Detector, job_id: str) -> tuple[dict[str, Finding], dict[str, I64], int]:
    """Return the new findings, the rows of those that no condition describes, and how many had no room."""
    incidents = detector.incidents()
    findings = {}
    unlinked = {}
    for index, incident in enumerate(incidents[: MOST_NOVELTIES + _MOST_OMITTED]):
        key = new_key(job_id, index, kind="n")
        findings[key] = finding_of(incident, detector.compared)
        if not findings[key].triggers:
            unlinked[key] = incident.rows
    return findings, unlinked, len(incidents) - len(findings)


def _watched_as_new(key: str, finding: Finding) -> Watched:
    likeness: Likeness | None = None if finding.triggers else "similar rows"
    return Watched(key=key, rank=Rank.UNJUDGED, is_new=True, likeness=likeness)


def _with_rows(marks: Marks, watch: Watch, rows_by_key: dict[str, I64]) -> Marks:
    for place, group in enumerate(watch.groups):
        if group.key in rows_by_key:
            rows = rows_by_key[group.key]
            marks.places[rows[marks.places[rows] == UNMATCHED]] = place
    return marks


def _seen_before(watch: Watch, marks: Marks, findings: dict[str, Finding]) -> list[str]:
    """Return the keys of the findings that have rows here, and that an earlier job has listed."""
    present = [group.key for group in marks.groups_with_rows(watch)]
    return [key for key in present if key in findings and findings[key].listings]


def _omitted(watch: Watch, marks: Marks, findings: dict[str, Finding]) -> list[str]:
    """Return the keys of the findings that have never been listed, and for which there is no room now."""
    present = [group.key for group in marks.groups_with_rows(watch)]
    unlisted = [key for key in present if key in findings and not findings[key].listings]
    # One that has waited goes first, or stronger ones could keep it out for good.
    unlisted.sort(key=lambda key: (findings[key].last_job, -findings[key].score, key))
    return unlisted[MOST_NOVELTIES:]


def _record(detector: Detector, census: Census, job_id: str) -> JobRecord:
    memory = detector.past.memory
    compared = detector.compared
    volume = census.rows / float(np.median(memory.info.rows or [1]).clip(1))
    silences = silences_of(
        compared.singles, compared.rows.table, census.tally, memory.counted.items, detector.expected, volume
    )
    return JobRecord(id=job_id, digest=census.digest, silences=silences, compared=compared_columns(compared))
