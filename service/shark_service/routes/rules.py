"""The rules of a job's clusters and novelties, as conditions or in a SIEM's language."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from shark_engine.job.rows import KeptRows
from shark_engine.job.rule_files import KeyedRule, RuleOptions, write_rules
from shark_service.context import Context
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.routes.results import Succeeded, read_result, stored_file
from shark_store import jobs
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))


@router.get("/rules", response_model=list[KeyedRule], responses={200: {"content": {"text/plain": {}}}})
async def get_rules(job: Succeeded, options: Annotated[RuleOptions, Query()], service: Context) -> Response:
    """A rule for each cluster and novelty, or for the one in `cluster`."""
    return await service.answer(_rules, job, options)


def _rules(store: Store, job_id: str, options: RuleOptions) -> Reply:
    kept = KeptRows.load(partial(stored_file, store, job := jobs.get(store, job_id)))
    text = write_rules(read_result(store, job), kept, options)
    media_type = "application/json" if options.format == "json" else "text/plain"
    return Reply.of(text, media_type, headers={"X-Content-Type-Options": "nosniff"})
