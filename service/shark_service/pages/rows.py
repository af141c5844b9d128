"""A page of a job's rows, with the query of the API's `labels`."""

from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from shark_engine.errors import InputError
from shark_engine.result import Group
from shark_engine.results.export import LabelOptions
from shark_engine.results.query import select
from shark_service.context import Context, Owner
from shark_service.pages import filters
from shark_service.pages.browsers import PageRoute, is_browser
from shark_service.pages.job import in_place_of_result
from shark_service.pages.rendering import page, query_with
from shark_service.problems import parse_query
from shark_service.replies import Reply
from shark_service.report.rows import Label, read_rows
from shark_service.report.view import JobView, opened_view
from shark_service.request_workers.callers import Lane
from shark_store import jobs
from shark_store.store import Store

router = APIRouter(route_class=PageRoute)

PAGE_ROWS = 50
#: The page chooses these itself.
_REPLACED = ("columns", "limit")
#: With no other parameters, the number of rows is known without counting.
_NOT_FILTERS = {"cluster", "novelty", "offset", "sort"}
#: The page's own parameter, which has all the matches read and counted.
_COUNT = "count"


@dataclass(frozen=True)
class RowsPage:
    parameters: dict[str, str]  # of the page's address
    options: LabelOptions
    rows: list[Label]
    has_more: bool


@router.get("/v1/jobs/{job_id}/labels")
async def rows_page(job_id: str, request: Request, service: Context, owner: Owner) -> Response:
    parameters = {name: value for name, value in request.query_params.items() if name not in _REPLACED}
    return await service.answer(_rows, job_id, owner, parameters, is_browser(request.scope), lane=Lane.LONG)


def _rows(store: Store, job_id: str, owner: str, parameters: dict[str, str], for_browser: bool) -> Reply:
    record = jobs.get(store, job_id, owner)
    if record.status != "succeeded":
        return in_place_of_result(record, for_browser)
    typed = filters.NewTest(*(parameters.pop(name, "") for name in filters.NewTest._fields))
    with opened_view(store, record) as job:
        if not typed.test:
            return _page(job, _read(job, parameters), typed, refusal=None)
        where = filters.with_test(LabelOptions(where=parameters.get("where")).condition(), typed)
        try:
            filtered = _read(job, parameters | {"where": where})
        except InputError as error:
            return _page(job, _read(job, parameters), typed, error.detail)
    # The address then names the filter as the API does, and can be passed on.
    location = query_with(filtered.parameters)
    return Reply(b"", "text/plain", HTTPStatus.SEE_OTHER, {"Location": location})


def _read(job: JobView, parameters: dict[str, str]) -> RowsPage:
    asked = {name: value for name, value in parameters.items() if name != _COUNT}
    options = parse_query(LabelOptions, {**asked, "columns": ["*"], "limit": PAGE_ROWS + 1})
    rows = read_rows(job.stored, options)
    return RowsPage(parameters, options, rows[:PAGE_ROWS], has_more=len(rows) > PAGE_ROWS)


def _page(job: JobView, shown: RowsPage, typed: filters.NewTest, refusal: str | None) -> Reply:
    assert job.record
    group = _group(job, shown.options)
    any_rows = shown.rows or _read(job, {"unit": shown.options.unit}).rows
    names = list(any_rows[0]["values"])
    if shown.options.unit == "group":
        names += [column.name for column in job.result.columns]  # with the derived ones
    return page(
        "rows.html",
        job.record.owner,
        HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK,
        job=job,
        group=group and job.marked(group),
        shown=shown,
        total=_total(job, group, shown),
        page_rows=PAGE_ROWS,
        column_names=list(dict.fromkeys(names)),
        tests=filters.TESTS,
        applied=filters.applied(shown.options.condition()),
        typed=typed if typed.test else filters.suggestion(job.result),
        refusal=refusal,
    )


def _group(job: JobView, options: LabelOptions) -> Group | None:
    """Return the cluster or finding whose rows are shown."""
    result = job.result
    if options.novelty is None:
        for cluster in result.clusters:
            if options.cluster in (cluster.id, cluster.key):
                return cluster
    key = options.novelty or options.cluster
    return next((finding for finding in [*result.novelties, *result.recurring] if finding.key == key), None)


def _total(job: JobView, group: Group | None, shown: RowsPage) -> int | None:
    """Return the number of rows on all the pages, unless they would have to be counted unasked."""
    if shown.rows and not shown.has_more:
        return shown.options.offset + len(shown.rows)
    asked = shown.parameters.keys()
    if _COUNT in asked:
        every_match = shown.options.model_copy(
            update={"columns": [], "sort": None, "offset": 0, "limit": None}
        )
        return sum(batch.height for batch in select(job.stored.labels(), every_match).batches)
    if not asked <= _NOT_FILTERS or {"cluster", "novelty"} <= asked:
        return None
    if group:
        return group.size
    return None if asked & {"cluster", "novelty"} else job.result.rows
