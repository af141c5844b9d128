"""A series as a queue: what waits for a verdict, what is known to be bad, and what has fallen silent."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fastapi import APIRouter, Response

from shark_engine.result import BAD_VERDICTS, Novelty
from shark_service.context import Context, Owner
from shark_service.pages.browsers import PageRoute
from shark_service.pages.rendering import page
from shark_service.replies import Reply
from shark_service.report.findings import kind_of
from shark_service.report.view import JobView, job_title
from shark_service.request_workers.callers import Lane
from shark_store import jobs, results, series
from shark_store.rows import GroupRow, JobRow, SeriesRow
from shark_store.store import Store

router = APIRouter(route_class=PageRoute)

#: Of the findings of earlier jobs. The next ones move up as these are judged.
_MOST_EARLIER = 50
_LISTED_JOBS = 30


class Entry(NamedTuple):
    """A group that the series remembers, as the last job that listed it saw it, unless that job is gone."""

    group: GroupRow
    job: JobView | None = None
    finding: Novelty | None = None


@dataclass(frozen=True)
class Queue:
    latest: JobView | None  # None until a job has succeeded, or if that job has been deleted
    new: list[Entry]
    recurring: list[Entry]
    bad: list[Entry]  # in the latest job
    earlier: list[Entry]  # unjudged, and not in the latest job
    further_earlier: int
    earlier_silent: list[JobView]  # only the first job that lacks a value reports it
    judged: list[GroupRow]  # all the others that have a verdict, a name or a note


@router.get("/v1/series/{name}")
async def queue_page(name: str, service: Context, owner: Owner) -> Response:
    return await service.answer(_page, name, owner, lane=Lane.LONG)


def _page(store: Store, name: str, owner: str) -> Reply:
    series_row = series.get(store, name, owner)
    remembered_jobs = {job.id: job for job in jobs.get_many(store, series_row.job_ids, owner)}
    latest_jobs, next_jobs = jobs.page(store, owner=owner, series=name, cursor=None, limit=_LISTED_JOBS)
    return page(
        "queue.html",
        owner,
        series=series_row,
        queue=_queue(store, series_row, remembered_jobs),
        remembered_jobs=remembered_jobs,
        jobs=latest_jobs,
        next_jobs=next_jobs,
    )


def _queue(store: Store, series_row: SeriesRow, remembered_jobs: dict[str, JobRow]) -> Queue:
    remembered = {group.key: group for group in series.groups(store, series_row)}

    @cache
    def view_of(job_id: str) -> JobView | None:
        job = remembered_jobs.get(job_id)
        if job is None:
            return None
        with results.opened(store, job) as stored:
            assert stored.result  # it is read now, and the queue needs no other file
            return JobView(stored, job_title(job), job, "", remembered, remembered_jobs)

    def entries(job: JobView | None, findings: list[Novelty]) -> list[Entry]:
        return [Entry(remembered[one.key], job, one) for one in findings if one.key in remembered]

    def as_last_seen(group: GroupRow) -> Entry:
        job = view_of(group.history[-1]["job_id"]) if group.history else None
        listed = entries(job, [*job.result.novelties, *job.result.recurring]) if job else []
        return next((entry for entry in listed if entry.group.key == group.key), Entry(group))

    latest = view_of(series_row.job_ids[-1]) if series_row.job_ids else None
    novelties = entries(latest, latest.result.novelties) if latest else []
    repeated = entries(latest, latest.result.recurring) if latest else []
    bad = [entry for entry in novelties + repeated if entry.group.verdict in BAD_VERDICTS]
    new = [entry for entry in novelties if entry.group.verdict is None]
    recurring = [entry for entry in repeated if entry.group.verdict is None]
    if latest:
        bad += _judged_bad_since(latest, {entry.group.key for entry in bad})
    shown_keys = {entry.group.key for entry in new + recurring + bad}
    others = [group for group in remembered.values() if group.key not in shown_keys]
    unjudged = [group for group in others if _waits_for_verdict(group)]
    earlier_jobs = [
        remembered_jobs[job_id] for job_id in series_row.job_ids[:-1] if job_id in remembered_jobs
    ]
    with_silences = [job.id for job in reversed(earlier_jobs) if job.silences]
    return Queue(
        latest=latest,
        new=new,
        recurring=recurring,
        bad=bad,
        earlier=[as_last_seen(group) for group in unjudged[:_MOST_EARLIER]],
        further_earlier=max(0, len(unjudged) - _MOST_EARLIER),
        earlier_silent=list(filter(None, map(view_of, with_silences))),
        judged=[group for group in others if _is_marked(group) and not _waits_for_verdict(group)],
    )


def _judged_bad_since(job: JobView, listed_keys: set[str]) -> list[Entry]:
    """Return the job's clusters that got a bad verdict after it ran, and so are not among its findings."""
    clusters = [job.remembered[key] for key in job.clusters_by_key if key in job.remembered]
    return [Entry(one) for one in clusters if one.verdict in BAD_VERDICTS and one.key not in listed_keys]


def _waits_for_verdict(group: GroupRow) -> bool:
    return kind_of(group.key) == "finding" and group.verdict is None


def _is_marked(group: GroupRow) -> bool:
    return bool(group.verdict or group.name or group.note)
