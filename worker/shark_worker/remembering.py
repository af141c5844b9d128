"""Holds a job against its series, or against the previous job that it names."""

from functools import partial

from shark_engine.job.outcome import Outcome
from shark_engine.messages import in_jobs
from shark_engine.result import SeriesPlace, Sighting
from shark_engine.series.memory import Memory, MemoryInfo, RememberedGroup
from shark_engine.series.past import Past, past_of_job
from shark_store import jobs, results, series
from shark_store.errors import NotFoundError
from shark_store.queue.units import Claim
from shark_store.rows import JobRow
from shark_store.store import Store


def usual_k(store: Store, job: JobRow) -> int | None:
    """Return the k of the last job of its series, if there is one."""
    if not job.series:
        return None
    folder = series.get(store, job.series, job.owner).memory
    if not folder:
        return None
    return len(MemoryInfo.load(partial(store.blobs.file_of, folder)).sizes)


def past_of(store: Store, job: JobRow) -> Past | None:
    """Return None for a job that follows no other."""
    if job.series:
        before = series.get(store, job.series, job.owner)
        groups = {
            row.key: RememberedGroup(row.key, row.summary, row.first_job_id, row.name, row.note, row.verdict)
            for row in series.groups(store, before)
        }
        memory = Memory.load(partial(store.blobs.file_of, before.memory)) if before.memory else Memory()
        return Past(memory, groups, store.settings.series_jobs)
    if not job.previous_job_id:
        return None
    try:
        with results.opened(store, jobs.get(store, job.previous_job_id)) as previous:
            return past_of_job(previous)
    except NotFoundError:  # a clustering is worth having even so
        return Past(warnings=[in_jobs.previous_job_deleted()])


def series_update(store: Store, claim: Claim, outcome: Outcome) -> series.SeriesUpdate | None:
    """Give the result its place in the job's series, and each of its groups its history."""
    job = claim.job
    if not job.series:
        return None
    result = outcome.result
    most = store.settings.series_jobs
    before = series.get(store, job.series, job.owner)
    histories = {row.key: row.history for row in series.groups(store, before)}
    result.series = SeriesPlace(name=job.series, job_ids=[*before.job_ids, job.id][-most:])
    groups = [*outcome.recurring, *result.novelties, *result.clusters]
    for group in groups:
        earlier = [Sighting(**sighting) for sighting in histories.get(group.key, [])]
        group.history = [*earlier, Sighting(job_id=job.id, size=group.size)][-most:]
    folder = f"{series.folder_of(before)}/{job.id}-{claim.id}-{claim.attempt}"
    return series.SeriesUpdate(before, folder, result.series.job_ids, groups)
