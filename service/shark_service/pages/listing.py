"""The first page, and the lists in which earlier jobs and series are found."""

from http import HTTPStatus
from typing import Any, get_args

from fastapi import APIRouter, Request, Response

from shark_engine.errors import InputError
from shark_engine.tables.options import FormatName
from shark_service.context import Context, Owner
from shark_service.pages.browsers import HOME, PageRoute
from shark_service.pages.rendering import page
from shark_service.problems import parse_query
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_service.routes.jobs import JobQuery
from shark_service.routes.series import SeriesQuery
from shark_store import jobs, series
from shark_store.store import Store

router = APIRouter(route_class=PageRoute)

_ON_FIRST_PAGE = 8
_ON_A_PAGE = 50
#: The series that the form for a new job suggests.
_MOST_SUGGESTED = 200
#: A search for jobs passes these on to the series.
_SEARCH_FIELDS = {"search", "since", "until"}


@router.get(HOME)
async def home_page(service: Context, owner: Owner, series: str = "") -> Response:
    return await service.answer(_home, owner, series, lane=Lane.LOOKUP)


@router.get("/v1/jobs")
async def jobs_page(request: Request, service: Context, owner: Owner) -> Response:
    return await service.answer(_list, owner, dict(request.query_params), True, lane=Lane.LOOKUP)


@router.get("/v1/series")
async def series_page(request: Request, service: Context, owner: Owner) -> Response:
    return await service.answer(_list, owner, dict(request.query_params), False, lane=Lane.LOOKUP)


def _home(store: Store, owner: str, chosen_series: str) -> Reply:
    latest_jobs, _ = jobs.page(store, owner=owner, cursor=None, limit=_ON_FIRST_PAGE)
    all_series, _ = series.page(store, owner=owner, cursor=None, limit=_MOST_SUGGESTED)
    all_series.sort(key=lambda row: row.updated_at, reverse=True)
    return page(
        "home.html",
        owner,
        jobs=latest_jobs,
        series=all_series[:_ON_FIRST_PAGE],
        series_names=[row.name for row in all_series],
        chosen_series=chosen_series,
        formats={name: name for name in get_args(FormatName)},
        most_file_bytes=store.settings.max_file_bytes,
    )


def _list(store: Store, owner: str, typed: dict[str, str], with_jobs: bool) -> Reply:
    try:
        found = _find_jobs(store, owner, typed) if with_jobs else _find_series(store, owner, typed)
    except InputError as error:
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        return page("list.html", owner, status, typed=typed, with_jobs=with_jobs, refusal=error.detail)
    return page("list.html", owner, typed=typed, with_jobs=with_jobs, refusal=None, **found)


def _find_jobs(store: Store, owner: str, typed: dict[str, str]) -> dict[str, Any]:
    """Return a page of jobs and, if it is the first of a plain search, the series that match too."""
    query = parse_query(JobQuery, {"limit": _ON_A_PAGE, **typed})
    rows, cursor = jobs.page(store, owner=owner, **query.model_dump())
    found = {"jobs": rows, "next_jobs": cursor, "series": [], "next_series": None}
    if typed.keys() <= _SEARCH_FIELDS:
        found |= _find_series(store, owner, {**typed, "limit": str(_ON_FIRST_PAGE)})
    return found


def _find_series(store: Store, owner: str, typed: dict[str, str]) -> dict[str, Any]:
    query = parse_query(SeriesQuery, {"limit": _ON_A_PAGE, **typed})
    rows, cursor = series.page(store, owner=owner, **query.model_dump())
    return {"series": rows, "next_series": cursor}
