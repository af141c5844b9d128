"""A job's novelties, recurring findings and silences, as events for a SIEM."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from shark_engine.spec import Options
from shark_service.context import Context, ServiceUrl
from shark_service.events.formats import FormatName, lines_of
from shark_service.events.listing import listed_findings
from shark_service.events.ocsf import detection_finding
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.routes.results import Succeeded, read_result
from shark_store import jobs
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))

_MEDIA_TYPE = "application/x-ndjson"


class FindingOptions(Options):
    format: FormatName = Field(
        default="ocsf",
        description="OCSF Detection Findings: alone, for OpenSearch's `_bulk`, or for Splunk's collector.",
    )
    index: str | None = Field(
        default=None,
        pattern=r"^[a-z0-9][a-z0-9._-]{0,254}$",
        description="With `bulk` or `hec`: the index that the body names. By default it names none.",
    )


@router.get("/findings", response_class=Response, responses={200: {"content": {_MEDIA_TYPE: {}}}})
async def get_findings(
    job: Succeeded, options: Annotated[FindingOptions, Query()], service: Context, service_url: ServiceUrl
) -> Response:
    """An event for each novelty, recurring finding and silence, one to a line, with the present verdicts."""
    return await service.answer(_findings, job, options, service_url)


def _findings(store: Store, job_id: str, options: FindingOptions, service_url: str) -> Reply:
    job = jobs.get(store, job_id)
    result = read_result(store, job)
    listed = listed_findings(store, job, result)
    events = (detection_finding(one, job, result, service_url) for one in listed)
    lines = lines_of(events, options.format, options.index)
    return Reply.of(lines, _MEDIA_TYPE)
