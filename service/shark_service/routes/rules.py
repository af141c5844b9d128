"""The rules of a job, or of all that a series remembers, as conditions or in a SIEM's language."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from shark_engine.results.rule_files import KeyedRule, RuleOptions, SeriesRuleOptions, write_rules
from shark_engine.results.rule_source import source_of_rules
from shark_service.context import Context, Owner
from shark_service.marks import marked_result, remembered_groups
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_service.routes.results import Succeeded
from shark_store import jobs, results
from shark_store.store import Store

router = APIRouter(
    prefix="/v1", responses=documented(404, 409, 422, 503) | {200: {"content": {"text/plain": {}}}}
)


@router.get("/jobs/{job_id}/rules", response_model=list[KeyedRule], tags=["results"])
async def get_rules(job: Succeeded, options: Annotated[RuleOptions, Query()], service: Context) -> Response:
    """A rule for each cluster, novelty and recurring finding, or for the one in `cluster`."""
    return await service.answer(_rules, job, options)


@router.get("/series/{name}/rules", response_model=list[KeyedRule], tags=["series"])
async def get_series_rules(
    name: str, options: Annotated[SeriesRuleOptions, Query()], service: Context, owner: Owner
) -> Response:
    """The latest rule of each cluster, finding and condition that the series remembers."""
    return await service.answer(_series_rules, name, owner, options, lane=Lane.LONG)


def _rules(store: Store, job_id: str, options: RuleOptions) -> Reply:
    job = jobs.get(store, job_id)
    with results.opened(store, job) as stored:
        result = marked_result(stored.result, remembered_groups(store, job))
        text = write_rules(result, lambda: source_of_rules(stored), options)
    return _reply(text, options)


def _series_rules(store: Store, name: str, owner: str, options: SeriesRuleOptions) -> Reply:
    from shark_store import series_rules  # it loads Numba, which only a request worker may do

    return _reply(series_rules.write(store, name, owner, options), options)


def _reply(text: str, options: RuleOptions) -> Reply:
    media_type = "application/json" if options.format == "json" else "text/plain"
    return Reply.of(text, media_type)
