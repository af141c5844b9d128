"""A caller's series, and new rows scored against one."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from shark_engine.result import Notice
from shark_service import predicting
from shark_service.context import Context, Owner
from shark_service.problems import documented
from shark_service.routes.new_rows import NewLabel
from shark_service.searching import SearchQuery
from shark_store import messages, series
from shark_store.rows import SeriesRow
from shark_store.store import Store

if TYPE_CHECKING:
    from shark_engine.model.fitted import Prediction

router = APIRouter(prefix="/v1/series", tags=["series"], responses=documented(422, 503))


class SeriesQuery(SearchQuery):
    """A series is found by its name and its last update, and through each of its jobs."""


class Series(BaseModel):
    name: str
    jobs: int = Field(description="How many have succeeded. Jobs with the very same rows count once.")
    job_ids: list[str] = Field(
        description="Those that it remembers, oldest first. They may have been deleted."
    )
    created_at: datetime
    updated_at: datetime
    links: dict[str, str]


class SeriesPage(BaseModel):
    items: list[Series]
    next: str | None = Field(description="Pass it as `cursor` for the next page.")


class SeriesLabel(NewLabel):
    key: str | None = Field(description="That of its cluster.")
    name: str | None = Field(description="That of its cluster.")


class SeriesPredicted(BaseModel):
    items: list[SeriesLabel]
    warnings: list[Notice]


def _started(name: str, service: Context, owner: Owner) -> str:
    if not series.get(service.store, name, owner).memory:
        raise messages.series_without_finished_job(series=name)
    return name


#: The name of a series that is the caller's, and in which a job has succeeded.
Started = Annotated[str, Depends(_started)]


@router.get("")
def list_series(query: Annotated[SeriesQuery, Query()], service: Context, owner: Owner) -> SeriesPage:
    """Newest first."""
    rows, cursor = series.page(service.store, owner=owner, **query.model_dump())
    return SeriesPage(items=[_present(row) for row in rows], next=cursor)


@router.get("/{name}", responses=documented(404))
def get_series(name: str, service: Context, owner: Owner) -> Series:
    return _present(series.get(service.store, name, owner))


@router.delete("/{name}", status_code=204, responses=documented(404, 409))
def delete_series(name: str, service: Context, owner: Owner) -> None:
    """Forget its rows, clusters, names and verdicts. Its jobs stay."""
    series.delete(service.store, name, owner)


@router.post("/{name}/predict", response_model=SeriesPredicted, responses=documented(404, 409, 413, 507))
async def predict_in_series(name: Started, request: Request, service: Context, owner: Owner) -> Response:
    """Label new rows as a job's `predict` does, with the latest model and the verdicts. Nothing is stored."""
    return await predicting.answer(service, request, _predict, name, owner)


def _predict(store: Store, rows: predicting.NewRows, name: str, owner: str) -> "Prediction":
    # These load Numba, which only a request worker may do.
    from shark_engine.series import predict
    from shark_store import memories

    model, past = memories.model_and_past(store, name, owner)
    series.note_scoring(store, name, owner)
    return predict.predict_in_series(model, past, rows.read(model))


def _present(row: SeriesRow) -> Series:
    path = f"{router.prefix}/{row.name}"
    links = {
        "self": path,
        "clusters": f"{path}/clusters",
        "predict": f"{path}/predict",
        "rules": f"{path}/rules",
        "jobs": f"/v1/jobs?series={row.name}",
    }
    return Series.model_validate(vars(row) | {"jobs": row.nights, "links": links})
