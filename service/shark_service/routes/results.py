"""What a job that has succeeded can give."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from shark_engine.catalog import AlgorithmName
from shark_engine.messages import in_results
from shark_engine.result import Feature, Result, Verdict
from shark_engine.results.cursor import Cursor
from shark_engine.results.export import LabelOptions, weights_csv, write_labels, write_next_labels
from shark_engine.results.layout import MAIN, RESULT_FILE
from shark_engine.spec import Options, Spec
from shark_service.context import Context, Owner, bound
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_store import jobs, results
from shark_store.rows import JobRow
from shark_store.store import Store

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))

_MEDIA_TYPES = {
    "json": "application/json",
    "ndjson": "application/x-ndjson",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}


class Label(BaseModel):
    """One input row, or one group. `cluster`, `distance` and `anomaly` are null if it was left out."""

    row: int = Field(description="Its place in the input, from 0.")
    id: str | None = Field(description="Its cell in `id_column`.")
    cluster: int | None
    distance: float | None = Field(description="The weighted Euclidean distance to its centre.")
    anomaly: float | None = Field(description="The share of rows that are less unusual.")
    values: dict[str, Any] | None = Field(
        default=None, description="Its cells in `columns`, if any are asked for."
    )
    novelty: str | None = Field(
        default=None, description="With a series or a previous job: its novelty's key."
    )
    verdict: Verdict | None = Field(
        default=None, description="Then also that on its novelty, or else its cluster."
    )


class Whose(Options):
    algorithm: AlgorithmName | None = Field(default=None, description="One of `compare`, for its output.")


class LabelQuery(Whose, LabelOptions):
    pass


class WeightOptions(Whose):
    format: Literal["json", "csv"] = "json"
    escape: bool = Field(default=True, description=LabelOptions.model_fields["escape"].description)


def _succeeded(job_id: str, service: Context, owner: Owner) -> str:
    jobs.require_success(service.store, job_id, owner)
    return job_id


#: The id of a job that is the caller's, and has a result.
Succeeded = Annotated[str, Depends(_succeeded)]


def result_size(store: Store, job: JobRow) -> int:
    """Return the bytes of its result as JSON."""
    with results.opened(store, job) as stored:
        return stored.fetch(RESULT_FILE).stat().st_size


def read_result(store: Store, job: JobRow) -> Result:
    with results.opened(store, job) as stored:
        return stored.result


@router.get("/result", response_model=Result)
async def get_result(job: Succeeded, service: Context) -> Response:
    return await service.answer(_result, job)


@router.get("/weights", response_model=list[Feature], responses={200: {"content": {"text/csv": {}}}})
async def get_weights(
    job: Succeeded, options: Annotated[WeightOptions, Query()], service: Context
) -> Response:
    """The result's `features`: one for each column used, most relevant first."""
    return await service.answer(_weights, job, options)


@router.get(
    "/labels",
    response_model=list[Label],
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def get_labels(job: Succeeded, options: Annotated[LabelQuery, Query()], service: Context) -> Response:
    """A label for each input row or group, in order unless `sort` is given."""
    lane = Lane.SHORT if options.is_resumable else Lane.LONG
    return await service.answer(_labels, job, options, None, lane=lane)


def _result(store: Store, job_id: str) -> Reply:
    return Reply.of(read_result(store, jobs.get(store, job_id)))


def _weights(store: Store, job_id: str, options: WeightOptions) -> Reply:
    job = jobs.get(store, job_id)
    result = read_result(store, job)
    by_algorithm = {MAIN: result.features, **{other.algorithm: other.features for other in result.comparison}}
    features = by_algorithm[_algorithm(job, options)]
    if options.format == "csv":
        return Reply.of(weights_csv(features, escape=options.escape), "text/csv")
    return Reply.of(features)


def _labels(store: Store, job_id: str, options: LabelQuery, cursor: Cursor | None) -> Reply:
    """Return the labels, or of a plain selection their next part, after which another call goes on."""
    job = jobs.get(store, job_id)
    algorithm = _algorithm(job, options)
    if algorithm != MAIN and isinstance(options.cluster, str):
        raise in_results.compared_clusters_have_no_keys(algorithm=algorithm)
    media_type = _MEDIA_TYPES[options.format]
    with results.opened(store, job) as stored:
        labels = stored.labels(algorithm)
        if not options.is_resumable:
            return Reply.of(write_labels(labels, options), media_type)
        part, following = write_next_labels(labels, options, cursor or Cursor.first(options, labels))
    rest = bound(_labels, job_id, options, following) if following else None
    return Reply.of(part, media_type, rest=rest)


def _algorithm(job: JobRow, options: Whose) -> str:
    """Return the compared algorithm that is asked for, or else MAIN."""
    spec = Spec.model_validate(job.spec)
    if options.algorithm is None:
        return MAIN
    compared: list[str] = [other.algorithm for other in spec.compared()]
    if options.algorithm in compared:
        return options.algorithm
    if options.algorithm != spec.algorithm:
        raise in_results.algorithm_not_run(algorithm=options.algorithm, ran=[spec.algorithm, *compared])
    return MAIN
