"""Probes."""

import asyncio

from fastapi import APIRouter

from shark_service import messages
from shark_service.context import Context, Service
from shark_service.models import Health
from shark_service.problems import documented
from shark_store import room
from shark_store.queue import units

router = APIRouter(tags=["health"])
#: A probe is answered within this time, even if a store is silent.
_TIMEOUT_SECONDS = 5
#: How long it waits for a locked database. It is less, so that the lock is named as the cause.
_LOCK_SECONDS = 3


@router.get("/healthz")
async def get_health() -> Health:
    """200 while the process answers."""
    return Health(status="ok")


@router.get("/readyz", responses=documented(503))
async def get_readiness(service: Context) -> Health:
    """200 when a job can be accepted and run."""
    try:
        await asyncio.wait_for(asyncio.to_thread(_require_ready, service), _TIMEOUT_SECONDS)
    except TimeoutError:
        raise messages.readiness_check_timed_out(seconds=_TIMEOUT_SECONDS) from None
    return Health(status="ready")


def _require_ready(service: Service) -> None:
    store = service.store
    try:
        units.queued(store)  # each raises if its store is away or cannot be written to
        store.db.check(min(_LOCK_SECONDS, store.settings.lease_seconds / 2))
        store.blobs.check()
        store.blobs.require_room()
    except OSError as error:
        if room.is_full(error):
            raise messages.not_ready_with_full_disk() from None
        raise messages.not_ready_with_unwritable_folder(reason=error.strerror) from None
    obstacle = service.runner.why_not_ready()
    if obstacle:
        raise messages.runner_not_ready(obstacle=obstacle)
