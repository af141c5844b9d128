"""What a job that has succeeded can give."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from shark_engine.catalog import AlgorithmName
from shark_engine.errors import InputError
from shark_engine.job.export import LabelOptions, weights_csv, write_labels, write_part, write_selected
from shark_engine.job.outcome import RESULT_FILE, labels_file
from shark_engine.job.parts import select_across, stretch_of
from shark_engine.job.rows import KeptRows
from shark_engine.job.selection import Cursor, filters_of, stretch_in
from shark_engine.result import Feature, Result, Verdict
from shark_engine.shards.layout import LAYOUT_FILE, Layout
from shark_engine.spec import Options, Spec
from shark_service.context import Context, Owner, bound
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_store import jobs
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


def stored_file(store: Store, job: JobRow, name: str) -> Path:
    with _unless_deleted(store, job):
        return store.blobs.file(f"{job.output}/{name}").resolve(strict=True)


def layout_of(store: Store, job: JobRow) -> Layout | None:
    """Of a job whose table had several shards. Its own labels and rows are then only the sample's."""
    found = store.blobs.find(f"{job.output}/{LAYOUT_FILE}")
    return Layout.load(lambda _: found) if found else None


def read_result(store: Store, job: JobRow) -> Result:
    with _unless_deleted(store, job):
        return Result.model_validate_json(store.blobs.file(f"{job.output}/{RESULT_FILE}").read_bytes())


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
    return await service.answer(_labels, job, options, None, long=not options.in_parts)


def _result(store: Store, job_id: str) -> Reply:
    return Reply.of(read_result(store, jobs.get(store, job_id)))


def _weights(store: Store, job_id: str, options: WeightOptions) -> Reply:
    result, compared = read_result(store, job := jobs.get(store, job_id)), _compared(job, options)
    features = next((other for other in result.comparison if other.algorithm == compared), result).features
    if options.format == "csv":
        return Reply.of(weights_csv(features, escape=options.escape), "text/csv")
    return Reply.of(features)


def _labels(store: Store, job_id: str, options: LabelQuery, cursor: Cursor | None) -> Reply:
    fetch, compared = partial(stored_file, store, job := jobs.get(store, job_id)), _compared(job, options)
    media_type, keys = _MEDIA_TYPES[options.format], []
    if isinstance(options.cluster, str) and not cursor:
        if compared:
            detail = f"The clusters of {compared}, a compared algorithm, have no keys. Give an id."
            raise InputError("unknown_cluster", detail)
        keys = [cluster.key for cluster in read_result(store, job).clusters]
    with _unless_deleted(store, job):
        if layout := layout_of(store, job):
            sample = KeptRows.load(fetch)
            parts = layout.parts(store.blobs.file, sample, compared, options.unit == "event")
            labels, stretches = layout.novelties(compared), partial(stretch_of, parts)
        else:
            labels = pl.scan_parquet(fetch(labels_file(compared)), glob=False)
            stretches = partial(stretch_in, labels)
        filters = cursor.filters if cursor else filters_of(options, keys, labels)
        if options.in_parts:
            part, cursor = write_part(stretches, options, cursor or Cursor.first(options, filters))
            return Reply.of(part, media_type, rest=cursor and bound(_labels, job_id, options, cursor))
        if layout:
            return Reply.of(
                write_selected(select_across(parts, options, filters, sample.options), options, sample),
                media_type,
            )
        kept = None if options.plain else KeptRows.load(fetch)
        return Reply.of(write_labels(labels, options, kept, keys), media_type)


def _compared(job: JobRow, options: Whose) -> str | None:
    """The compared algorithm that is asked for, or None for the main one."""
    others = [other.algorithm for other in Spec.model_validate(job.spec).compared()]
    if options.algorithm in others:
        return options.algorithm
    if options.algorithm not in (None, job.spec["algorithm"]):
        ran = ", ".join([job.spec["algorithm"], *others])
        raise InputError("invalid_parameter", f"The job did not run {options.algorithm}. It ran: {ran}.")
    return None


@contextmanager
def _unless_deleted(store: Store, job: JobRow) -> Iterator[None]:
    """A file that is gone because its job has just been deleted is a 404."""
    try:
        yield
    except FileNotFoundError:
        jobs.get(store, job.id)
        raise
