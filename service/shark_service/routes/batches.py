"""Many jobs in one request."""

from typing import get_args

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from shark_service import messages
from shark_service.context import Caller, Context, Owner, Service, Wait
from shark_service.intake import receiving, recording, uploads
from shark_service.intake.batches import accept_batch
from shark_service.models import Batch
from shark_service.problems import RETRY_AFTER, documented
from shark_store import batches
from shark_store.errors import UnavailableError
from shark_store.rows import BatchRow, CountedBatch
from shark_store.schema import Status

router = APIRouter(prefix="/v1/batches", tags=["batches"], responses=documented(422, 503))
_DONE_IN_TIME = {"model": Batch, "description": "Every job has ended, and `counts` says how."}
#: The most wake-ups that one batch sends.
_MAX_WAKE_UPS = 16


@router.post(
    "",
    status_code=202,
    response_description="Every job is recorded, and some have not ended yet.",
    responses={200: _DONE_IN_TIME, **documented(404, 409, 413, 429, 507)},
)
async def create_batch(
    request: Request, response: Response, service: Context, wait: Wait, origin: Caller
) -> Batch:
    """Start up to 1,000 jobs. If one is refused, none is started."""
    for name in request.query_params:
        raise messages.batch_option_in_query(name=messages.shortened(name))
    async with service.scratch() as folder:
        sent = uploads.RequestBody(folder, service.store.settings.max_file_bytes)
        await receiving.receive_json(request, sent, service.store.settings.max_inline_bytes)
        row = await recording.record(service, accept_batch, sent, origin)
    service.runner.wake(min(row.pending, _MAX_WAKE_UPS))
    response.headers["Location"] = f"{router.prefix}/{row.id}"
    try:
        batch = await get_batch(row.id, response, service, wait, origin.owner)
    except UnavailableError:  # it is recorded, so the caller must get its id
        if row.pending < len(row.job_ids):  # a repeat, whose counts are not known
            raise
        batch = _present_as_queued(row)
        response.headers.update(RETRY_AFTER)
    response.status_code = 200 if batch.done else 202
    return batch


@router.get("/{batch_id}", responses=documented(404))
async def get_batch(batch_id: str, response: Response, service: Context, wait: Wait, owner: Owner) -> Batch:
    batch = await _load(service, batch_id, owner)
    if wait and not batch.done:
        await service.waiters.wait(batch.id, wait)
        batch = await _load(service, batch_id, owner)
    if not batch.done:
        response.headers.update(RETRY_AFTER)
    return batch


@router.post("/{batch_id}/cancel", responses=documented(404))
def cancel_batch(batch_id: str, service: Context, owner: Owner) -> Batch:
    """Stop its jobs. Those that have ended stay as they are."""
    return present(batches.cancel(service.store, batch_id, owner))


async def _load(service: Service, batch_id: str, owner: str) -> Batch:
    batch = await run_in_threadpool(batches.get, service.store, batch_id, owner)
    return present(batch)


def _present_as_queued(row: BatchRow) -> Batch:
    counts = dict.fromkeys(get_args(Status), 0)
    counts["queued"] = row.pending
    return present(CountedBatch(**vars(row), counts=counts))


def present(batch: CountedBatch) -> Batch:
    path = f"{router.prefix}/{batch.id}"
    links = {"self": path, "cancel": f"{path}/cancel", "jobs": f"/v1/jobs?batch_id={batch.id}"}
    return Batch.model_validate(vars(batch) | {"done": batch.pending == 0, "links": links})
