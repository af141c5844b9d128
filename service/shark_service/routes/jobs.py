"""Creating, following and ending jobs."""

from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from shark_engine.errors import LimitError
from shark_service import messages
from shark_service.context import Caller, Context, Owner, Service, Wait
from shark_service.intake.dry_runs import plan_job
from shark_service.intake.jobs import accept_job
from shark_service.intake.receiving import receive_fields
from shark_service.intake.recording import record
from shark_service.intake.uploads import RequestBody
from shark_service.models import DryRun, Job, JobPage, JobRequest, JobSummary
from shark_service.problems import RETRY_AFTER, documented, problem_from
from shark_service.replies import PIECE_BYTES, Reply
from shark_service.request_workers.callers import Lane
from shark_service.routes.results import read_result, result_size
from shark_service.searching import SearchQuery
from shark_store import jobs
from shark_store.errors import BacklogError, UnavailableError
from shark_store.idempotency import Origin
from shark_store.rows import JobRow
from shark_store.schema import UNFINISHED, Status
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=documented(422, 503))
_DONE_IN_TIME = {
    "model": Job | DryRun,
    "description": "The job ended within the wait, and its `status` says how; or the answer to a dry run.",
}
_DRY_RUN = Query(description="Answer with the column roles and the memory needed, and store nothing.")
#: The routes below a job's own, as its `links` name them.
_LINKS = (
    "result",
    "weights",
    "labels",
    "model",
    "predict",
    "explain",
    "rules",
    "findings",
    "report",
    "cancel",
)
#: A job whose stored options and result are smaller than this is shown without a request worker.
_SHORT_JOB_BYTES = PIECE_BYTES // 2


class _JobState(NamedTuple):
    """What a route needs to know of a job whose reply is written already."""

    id: str
    done: bool


class JobQuery(SearchQuery):
    status: Status | None = None
    dataset_id: str | None = None
    batch_id: str | None = None
    series: str | None = None


@router.post(
    "",
    status_code=202,
    response_model=Job,
    response_description="The job is recorded, and has not ended yet.",
    responses={200: _DONE_IN_TIME, **documented(404, 409, 413, 429, 507)},
)
async def create_job(
    request: Request,
    service: Context,
    wait: Wait,
    origin: Caller,
    dry_run: Annotated[bool, _DRY_RUN] = False,
) -> Response:
    """Cluster a file (multipart), inline `data`, a stored dataset, a `source`, or one cluster of a job."""
    store = service.store
    for name in request.query_params.keys() - {"dry_run"}:
        raise messages.job_option_in_query(name=messages.shortened(name))
    async with service.scratch() as folder:
        sent = RequestBody(folder, store.settings.max_file_bytes)
        await receive_fields(request, sent, store.settings.max_inline_bytes)
        if dry_run:
            return await service.answer(_dry_run, sent, origin.owner, lane=sent.lane)
        reply = await record(service, _accept, sent, origin)
        service.runner.wake()  # the worker need not wait for the folder's removal
    job_id = reply.about.id
    if wait and not reply.about.done:
        await service.waiters.wait(job_id, wait)
        with suppress(UnavailableError, BacklogError, LimitError):  # it is recorded: the caller needs its id
            reply = await _load(service, job_id, origin.owner)
    reply.status = 200 if reply.about.done else 202
    reply.headers["Location"] = f"{router.prefix}/{job_id}"
    return service.response(reply)


@router.get("", response_model=JobPage)
async def list_jobs(query: Annotated[JobQuery, Query()], service: Context, owner: Owner) -> Response:
    """Newest first, without their results."""
    return await service.answer(_page, query, owner, lane=Lane.LOOKUP)


@router.get("/{job_id}", response_model=Job, responses=documented(404))
async def get_job(job_id: str, service: Context, wait: Wait, owner: Owner) -> Response:
    reply = await _load(service, job_id, owner)
    if wait and not reply.about.done:
        del reply  # it may hold a file, and the wait is long
        await service.waiters.wait(job_id, wait)
        reply = await _load(service, job_id, owner)
    return service.response(reply)


@router.post("/{job_id}/cancel", response_model=Job, responses=documented(404))
async def cancel_job(job_id: str, service: Context, owner: Owner) -> Response:
    """Stop the job. One that has ended stays as it is."""
    await run_in_threadpool(jobs.cancel, service.store, job_id, owner)
    reply = await _load(service, job_id, owner)
    return service.response(reply)


@router.delete("/{job_id}", status_code=204, responses=documented(404))
def delete_job(job_id: str, service: Context, owner: Owner) -> None:
    """Stop the job and remove its files, with the dataset uploaded for it if no other job uses that."""
    jobs.delete(service.store, job_id, owner)


def _accept(store: Store, sent: RequestBody, origin: Origin) -> Reply:
    job = accept_job(store, sent.fields(JobRequest), sent.upload, origin)
    return _present(store, job)


def _dry_run(store: Store, sent: RequestBody, owner: str) -> Reply:
    return Reply.of(plan_job(store, sent, owner))


def _page(store: Store, query: JobQuery, owner: str) -> Reply:
    rows, cursor = jobs.page(store, owner=owner, **query.model_dump())
    return Reply.of(JobPage(items=[summary(job) for job in rows], next=cursor))


async def _load(service: Service, job_id: str, owner: str) -> Reply:
    """Return the reply that shows a job. Callers poll for it, so a short one waits for no request worker."""
    reply = await run_in_threadpool(_job_if_short, service.store, job_id, owner)
    if reply is None:
        reply = await service.ask(_job, job_id, owner, lane=Lane.LOOKUP)
    return reply


def _job_if_short(store: Store, job_id: str, owner: str) -> Reply | None:
    size = jobs.options_size(store, job_id, owner)
    if size >= _SHORT_JOB_BYTES:
        return None
    job = jobs.get(store, job_id, owner)
    if job.output:
        size += result_size(store, job)
    return _present(store, job) if size < _SHORT_JOB_BYTES else None


def _job(store: Store, job_id: str, owner: str) -> Reply:
    return _present(store, jobs.get(store, job_id, owner))


def _present(store: Store, row: JobRow) -> Reply:
    result = read_result(store, row) if row.output else None
    job = Job(**dict(summary(row)), result=result)
    headers = {} if job.done else dict(RETRY_AFTER)
    return Reply.of(job, headers=headers, about=_JobState(job.id, job.done))


def summary(job: JobRow) -> JobSummary:
    """Return the job as callers see it, without its result."""
    path = f"{router.prefix}/{job.id}"
    links = {name: f"{path}/{name}" for name in _LINKS}
    job_options = {
        "deadline_seconds": job.deadline_seconds,
        "previous_job_id": job.previous_job_id,
        "parent_job_id": job.parent_job_id,
        "parent_cluster": job.opened_cluster,
        "series": job.series,
        "webhook": job.webhook,
    }
    derived = {
        "done": job.status not in UNFINISHED,
        "progress": {"percent": round(100 * job.progress, 1), "stage": job.stage},
        "spec": job.spec | job.read_options | job_options,
        "links": {"self": path, **links},
        "error": problem_from(job.error) if job.error else None,
    }
    return JobSummary.model_validate(vars(job) | derived)
