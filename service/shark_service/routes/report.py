"""A job's result as one file for people."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from shark_service.context import Context, ServiceUrl
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.report.offline import POLICY, render_report
from shark_service.report.view import opened_view
from shark_service.request_workers.callers import Lane
from shark_service.routes.results import Succeeded
from shark_store import jobs
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))


@router.get("/report", response_class=HTMLResponse)
async def get_report(job: Succeeded, service: Context, service_url: ServiceUrl) -> Response:
    """One HTML page that needs no network, to read or to save."""
    return await service.answer(write_report, job, service_url, lane=Lane.LONG)


def write_report(store: Store, job_id: str, service_url: str) -> Reply:
    with opened_view(store, jobs.get(store, job_id), service_url) as job:
        return Reply.of(render_report(job), "text/html", headers={"Content-Security-Policy": POLICY})
