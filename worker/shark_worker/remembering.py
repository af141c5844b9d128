"""Holds a job against its series, or against the previous job that it names."""

from functools import partial
from pathlib import Path

from shark_engine.exports.translation.remembering import with_job
from shark_engine.job.outcome import Outcome
from shark_engine.messages import in_jobs
from shark_engine.result import SeriesPlace, Sighting
from shark_engine.results.rule_source import source_of_job, source_of_rows
from shark_engine.results.stored import StoredJob
from shark_engine.series.memory import MemoryInfo
from shark_engine.series.past import Past
from shark_engine.series.previous import past_of_job
from shark_engine.transform.settled import Settled
from shark_store import jobs, memories, results, series, series_rules
from shark_store.errors import NotFoundError
from shark_store.queue.units import Claim
from shark_store.rows import JobRow
from shark_store.store import Store


def usual_k(store: Store, job: JobRow) -> int | None:
    """Return the k of the last job of its series, if there is one."""
    info = _memory_info(store, job)
    return len(info.sizes) if info and info.sizes else None


def settled(store: Store, job: JobRow) -> Settled | None:
    """Return how the earlier jobs of its series read their columns, if there are any."""
    info = _memory_info(store, job)
    return info.settled if info else None


def _memory_info(store: Store, job: JobRow) -> MemoryInfo | None:
    return memories.info(store, job.series, job.owner) if job.series else None


def past_of(store: Store, job: JobRow) -> Past | None:
    """Return None for a job that follows no other."""
    if job.series:
        return memories.past(store, job.series, job.owner)
    if not job.previous_job_id:
        return None
    try:
        with results.opened(store, jobs.get(store, job.previous_job_id)) as previous:
            return past_of_job(previous)
    except NotFoundError:  # a clustering is worth having even so
        return Past(warnings=[in_jobs.previous_job_deleted()])


def series_update(store: Store, claim: Claim, outcome: Outcome) -> series.SeriesUpdate | None:
    """Give the result its place in the job's series, and each of its groups its history.

    A job that repeats an earlier one takes that one's place in both.
    """
    job = claim.job
    if not job.series:
        return None
    assert outcome.memory
    result = outcome.result
    most = store.settings.series_jobs
    before = series.get(store, job.series, job.owner)
    histories = {row.key: row.history for row in series.groups(store, before)}
    earlier_ids = [job_id for job_id in before.job_ids if job_id != outcome.repeats]
    result.series = SeriesPlace(
        name=job.series,
        job_ids=[*earlier_ids, job.id][-most:],
        compared=outcome.compared_columns,
        repeats=outcome.repeats,
        digest=f"{outcome.memory.records.jobs[-1].digest:016x}",
    )
    groups = [*outcome.unlisted, *result.recurring, *result.novelties, *result.clusters]
    for group in groups:
        history = histories.get(group.key, [])
        earlier = [Sighting(**seen) for seen in history if seen["job_id"] != outcome.repeats]
        group.history = [*earlier, Sighting(job_id=job.id, size=group.size)][-most:]
    folder = f"{series.folder_of(before)}/{job.id}-{claim.id}-{claim.attempt}"
    return series.SeriesUpdate(before, folder, result.series.job_ids, groups, outcome.repeats)


def save_memory(
    store: Store, claim: Claim, outcome: Outcome, update: series.SeriesUpdate, folder: Path
) -> None:
    """Write what the series knows after a job, whose own files have just been stored."""
    memory = outcome.memory
    assert memory
    before = update.series
    groups = series.groups(store, before)
    earlier = memories.source(store, before)
    if earlier is None:  # format 2 kept a series' source and rules only with its jobs
        earlier = series_rules.source_in_jobs(store, before)
        memory.records.rules = series_rules.rules_in_jobs(store, before, groups) | memory.records.rules
    if outcome.shards and outcome.shards.events:  # its sample has no events
        latest = source_of_job(StoredJob(partial(store.blobs.file_of, claim.output_folder)))
    else:
        latest = source_of_rows(outcome.kept, outcome.model.recipe)
    absent = {group.key for group in groups} - {group.key for group in update.groups if group.rule}
    memories.save(folder, memory, outcome.model, with_job(earlier, latest, absent))
