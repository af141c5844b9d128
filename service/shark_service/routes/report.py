"""A job's result as a page for people."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from shark_service.context import Context
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.report import POLICY, render_report
from shark_service.routes.results import Succeeded
from shark_store import jobs, results
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))


@router.get("/report", response_class=HTMLResponse)
async def get_report(job: Succeeded, service: Context) -> Response:
    """One HTML page that needs no network, to read or to save."""
    return await service.answer(_report, job, long=True)


def _report(store: Store, job_id: str) -> Reply:
    job = jobs.get(store, job_id)
    with results.opened(store, job) as stored:
        page = render_report(stored, f"Job {job_id}", job.parent_job_id, job.parent_cluster)
    headers = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
    return Reply.of(page, "text/html", headers=headers)
