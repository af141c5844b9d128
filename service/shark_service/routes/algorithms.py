"""The algorithms on offer."""

from fastapi import APIRouter
from pydantic import BaseModel

from shark_engine.catalog import CATALOG, AlgorithmInfo

router = APIRouter(prefix="/v1/algorithms", tags=["algorithms"])


class AlgorithmPage(BaseModel):
    items: list[AlgorithmInfo]
    next: None = None


@router.get("")
async def list_algorithms() -> AlgorithmPage:
    """Each algorithm, with its parameters and their defaults."""
    return AlgorithmPage(items=list(CATALOG.values()))
