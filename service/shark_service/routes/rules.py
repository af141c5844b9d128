"""The rules of a job's clusters and novelties, as conditions or in a SIEM's language."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from shark_engine.results.rule_files import KeyedRule, RuleOptions, write_rules
from shark_service.context import Context
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.routes.results import Succeeded
from shark_store import jobs, results
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))


@router.get("/rules", response_model=list[KeyedRule], responses={200: {"content": {"text/plain": {}}}})
async def get_rules(job: Succeeded, options: Annotated[RuleOptions, Query()], service: Context) -> Response:
    """A rule for each cluster, novelty and recurring finding, or for the one in `cluster`."""
    return await service.answer(_rules, job, options)


def _rules(store: Store, job_id: str, options: RuleOptions) -> Reply:
    with results.opened(store, jobs.get(store, job_id)) as stored:
        text = write_rules(stored.result, stored.rows_of(stored.layout.rows.shards[0]), options)
    media_type = "application/json" if options.format == "json" else "text/plain"
    return Reply.of(text, media_type, headers={"X-Content-Type-Options": "nosniff"})
