"""A caller's series, and the names and verdicts on what they remember."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import AfterValidator, BaseModel, Field

from shark_engine.result import Sighting, Verdict
from shark_engine.spec import Options, parse_options
from shark_service.context import Context, Owner, PageQuery
from shark_service.intake import checks, uploads
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_store import series
from shark_store.rows import GroupRow, SeriesRow
from shark_store.store import Store

router = APIRouter(prefix="/v1/series", tags=["series"], responses=documented(422, 503))


class Series(BaseModel):
    name: str
    jobs: int = Field(description="How many have succeeded.")
    job_ids: list[str] = Field(
        description="Those that it remembers, oldest first. They may have been deleted."
    )
    created_at: datetime
    updated_at: datetime
    links: dict[str, str]


class SeriesPage(BaseModel):
    items: list[Series]
    next: str | None = Field(description="Pass it as `cursor` for the next page.")


class Remembered(BaseModel):
    key: str
    kind: Literal["cluster", "novelty"]
    name: str | None
    verdict: Verdict | None
    note: str | None
    summary: str
    first_job_id: str
    history: list[Sighting] = Field(description="The latest jobs in which it occurred, oldest first.")


def _storable(text: str) -> str | None:
    """Return the text, or None if it is blank. PostgreSQL cannot store NUL."""
    if "\0" in text:
        raise ValueError("it cannot hold the character NUL")
    return text if text.strip() else None


class Marks(Options):
    """A field that is absent stays as it is, and null clears one."""

    name: Annotated[str, Field(max_length=200), AfterValidator(_storable)] | None = None
    note: Annotated[str, Field(max_length=4000), AfterValidator(_storable)] | None = None
    verdict: Verdict | None = None


@router.get("")
def list_series(query: Annotated[PageQuery, Query()], service: Context, owner: Owner) -> SeriesPage:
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


@router.get("/{name}/clusters", response_model=list[Remembered], responses=documented(404))
async def list_series_clusters(name: str, service: Context, owner: Owner) -> Response:
    """The clusters and novelties that it remembers, the latest first."""
    return await service.answer(_groups, name, owner)


@router.patch("/{name}/clusters/{key}", responses=documented(404, 413))
async def mark_cluster(name: str, key: str, request: Request, service: Context, owner: Owner) -> Remembered:
    """Set the name, note or verdict of a cluster or novelty. Later jobs carry them."""
    async with service.scratch() as folder:
        sent = uploads.RequestBody(folder, most_file_bytes=0)
        await uploads.receive_json(request, sent, uploads.MAX_OPTIONS_BYTES)
        return await service.ask(_mark, sent, name, owner, key)


def _groups(store: Store, name: str, owner: str) -> Reply:
    groups = series.groups(store, series.get(store, name, owner))
    return Reply.of([_remembered(group) for group in groups])


def _mark(store: Store, sent: uploads.RequestBody, name: str, owner: str, key: str) -> Remembered:
    fields = sent.fields(Marks)
    checks.check_storable(fields, store.settings.limits)
    values = parse_options(Marks, fields).model_dump(exclude_unset=True)
    return _remembered(series.mark(store, name, owner, key, values))


def _present(row: SeriesRow) -> Series:
    path = f"{router.prefix}/{row.name}"
    links = {"self": path, "clusters": f"{path}/clusters", "jobs": f"/v1/jobs?series={row.name}"}
    return Series.model_validate(vars(row) | {"jobs": row.nights, "links": links})


def _remembered(group: GroupRow) -> Remembered:
    kind = "novelty" if group.key.startswith("n") else "cluster"
    return Remembered.model_validate(vars(group) | {"kind": kind})
