"""Holds a job against its series, or against the previous job that it names."""

from pathlib import Path

from shark_engine.job.follow import Past, past_of_job
from shark_engine.job.outcome import Outcome
from shark_engine.job.rows import Fetch
from shark_engine.messages import in_jobs
from shark_engine.result import SeriesPlace, Sighting
from shark_engine.series.memory import About, Memory, Remembered
from shark_store import jobs, series
from shark_store.errors import NotFoundError
from shark_store.queue.units import Claim
from shark_store.rows import JobRow
from shark_store.store import Store


def usual_k(store: Store, job: JobRow) -> int | None:
    folder = job.series and series.get(store, job.series, job.owner).memory
    return len(About.load(_fetcher(store, folder)).sizes) if folder else None


def past_of(store: Store, job: JobRow) -> Past | None:
    """None for a job that follows no other."""
    if job.series:
        before = series.get(store, job.series, job.owner)
        groups = {
            row.key: Remembered(row.key, row.summary, row.first_job_id, row.name, row.note, row.verdict)
            for row in series.groups(store, before)
        }
        memory = Memory.load(_fetcher(store, before.memory)) if before.memory else Memory()
        return Past(memory, groups, store.settings.series_jobs)
    if not job.previous_job_id:
        return None
    try:
        return past_of_job(_fetcher(store, jobs.get(store, job.previous_job_id).output))
    except (NotFoundError, FileNotFoundError):  # a clustering is worth having even so
        return Past(warnings=[in_jobs.previous_job_deleted()])


def series_update_of(store: Store, claim: Claim, outcome: Outcome) -> series.SeriesUpdate | None:
    """Give the result its place in the job's series, and each of its groups its history."""
    job, most, result = claim.job, store.settings.series_jobs, outcome.result
    if not job.series:
        return None
    before = series.get(store, job.series, job.owner)
    histories = {row.key: row.history for row in series.groups(store, before)}
    result.series = SeriesPlace(name=job.series, job_ids=[*before.job_ids, job.id][-most:])
    found = [*outcome.recurring, *result.novelties, *result.clusters]
    for group in found:
        earlier = [Sighting(**one) for one in histories.get(group.key, [])]
        group.history = [*earlier, Sighting(job_id=job.id, size=group.size)][-most:]
    folder = f"{series.folder_of(before)}/{job.id}-{claim.id}-{claim.attempt}"
    return series.SeriesUpdate(before, folder, result.series.job_ids, found)


def _fetcher(store: Store, folder: str | None) -> Fetch:
    def fetch(name: str) -> Path:
        return store.blobs.file(f"{folder}/{name}").resolve(strict=True)

    return fetch
