"""Probes."""

from fastapi import APIRouter

from shark_service.context import Context
from shark_service.models import Health
from shark_service.problems import documented
from shark_store import units
from shark_store.errors import UnavailableError

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def get_health() -> Health:
    """200 while the process answers."""
    return Health(status="ok")


@router.get("/readyz", responses=documented(503))
def get_readiness(service: Context) -> Health:
    """200 when a job can be accepted and run."""
    units.queued(service.store)  # raises if the database is away
    if obstacle := service.runner.obstacle():
        raise UnavailableError("not_ready", obstacle)
    return Health(status="ready")
