"""A job's page: its result, or its progress, or why it failed."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from shark_service.context import Context, Owner, ServiceUrl
from shark_service.pages.browsers import PageRoute, is_browser
from shark_service.pages.rendering import page
from shark_service.problems import RETRY_AFTER
from shark_service.replies import Reply
from shark_service.report.view import opened_view
from shark_service.request_workers.callers import Lane
from shark_service.routes.report import write_report
from shark_store import jobs
from shark_store.rows import JobRow
from shark_store.schema import UNFINISHED
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", route_class=PageRoute)


@router.get("")
async def job_page(job_id: str, service: Context, owner: Owner) -> Response:
    return await service.answer(_job, job_id, owner, lane=Lane.LOOKUP)


@router.get("/report")
async def report_page(
    job_id: str, request: Request, service: Context, owner: Owner, service_url: ServiceUrl
) -> Response:
    return await service.answer(
        _report, job_id, owner, service_url, is_browser(request.scope), lane=Lane.LONG
    )


def _job(store: Store, job_id: str, owner: str) -> Reply:
    job = jobs.get(store, job_id, owner)
    if job.status != "succeeded":
        return page("waiting.html", owner, job=job)
    with opened_view(store, job) as view:
        return page("result.html", owner, job=view)


def _report(store: Store, job_id: str, owner: str, service_url: str, for_browser: bool) -> Reply:
    job = jobs.get(store, job_id, owner)
    if job.status != "succeeded":
        return in_place_of_result(job, for_browser)
    return write_report(store, job_id, service_url)


def in_place_of_result(job: JobRow, for_browser: bool) -> Reply:
    """Return the page that waits for the job and then loads again, or that says why it has no result.

    A program that asked for HTML keeps the API's status, lest it save this page as its report.
    """
    is_unfinished = job.status in UNFINISHED
    status = HTTPStatus.ACCEPTED if is_unfinished and for_browser else HTTPStatus.CONFLICT
    reply = page("waiting.html", job.owner, status, job=job)
    if is_unfinished:
        reply.headers |= RETRY_AFTER
    return reply
