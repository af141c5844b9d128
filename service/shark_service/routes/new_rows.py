"""Using a job's model: exporting it, labelling new rows and explaining one."""

from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from shark_engine.messages import in_results
from shark_engine.result import Explanation, Notice, Values, notices_of
from shark_engine.results.stored import StoredJob
from shark_engine.spec import NotBoolean, Options, parse_options
from shark_engine.tables import ReadOptions
from shark_service import predicting
from shark_service.context import Context
from shark_service.intake import checks, receiving, uploads
from shark_service.intake.inline import write_rows
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_service.routes.results import Label, Succeeded
from shark_store import jobs, results
from shark_store.store import Store

if TYPE_CHECKING:
    from shark_engine.model.fitted import Prediction

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))
Index = Annotated[int, Field(ge=0, lt=2**31), NotBoolean]


class NewLabel(Label):
    novel: bool | None = Field(description="Far from every cluster, or with a level not seen in training.")
    unusual: bool | None = Field(
        description="Calibrated: true of few rows like the training rows, whatever their columns."
    )
    values: Values | None = Field(
        default=None, description="Only of a group, its keys and `events`; or the templates of text."
    )


class Predicted(BaseModel):
    items: list[NewLabel]
    warnings: list[Notice]


class ExplainRequest(Options):
    """Either `row` or `record`."""

    row: Index | None = Field(default=None, description="A row of the job's own table, from 0.")
    record: dict[str, Any] | list[dict[str, Any]] | None = Field(
        default=None, description="A new row, by column name. For a grouped job, the events of one group."
    )
    target_cluster: Index | None = Field(default=None, description="Ask what would move the row there.")
    immutable: list[str] = Field(default=[], description="Columns that must stay as they are.")


@router.get("/model", response_model=dict[str, Any])
async def get_model(job: Succeeded, service: Context) -> Response:
    """The encoding, centres and weights as versioned JSON, for `shark_engine.Model.load`."""
    return await service.answer(_export, job)


@router.post("/predict", response_model=Predicted, responses=documented(413, 507))
async def predict(job: Succeeded, request: Request, service: Context) -> Response:
    """Label new rows, sent as JSON `data` or a multipart `file`. Columns are matched by name."""
    return await predicting.answer(service, request, _predict, job)


@router.post("/explain", response_model=Explanation, responses=documented(413))
async def explain(job: Succeeded, request: Request, service: Context) -> Response:
    """Each feature's share of a row's distance and margin, and the least change that would move it."""
    async with service.scratch() as folder:
        sent = uploads.RequestBody(folder, 0)
        await receiving.receive_json(request, sent, uploads.MAX_OPTIONS_BYTES)
        return await service.answer(_explain, job, sent, lane=Lane.LONG)


def _export(store: Store, job_id: str) -> Reply:
    with results.opened(store, jobs.get(store, job_id)) as stored:
        return Reply(stored.model_file.open("rb"))


def _predict(store: Store, rows: predicting.NewRows, job_id: str) -> "Prediction":
    with results.opened(store, jobs.get(store, job_id)) as stored:
        model = stored.model
    return model.predict(rows.read(model))


def _explain(store: Store, job_id: str, sent: uploads.RequestBody) -> Reply:
    from shark_engine.explain.explanation import explain  # only now is Numba loaded

    job = jobs.get(store, job_id)
    fields = sent.fields(ExplainRequest)
    checks.check_storable(fields | {"record": None}, store.settings.limits)
    asked = parse_options(ExplainRequest, fields)
    checks.check_one_source(row=asked.row is not None, record=asked.record is not None)
    with results.opened(store, job) as stored:
        model = stored.model
        if asked.row is None:
            write_rows(asked.record if isinstance(asked.record, list) else [asked.record], sent.upload.path)
            table = model.read(sent.upload.path, ReadOptions(format="json"), store.settings.limits)
            row, _, warnings = model.columns_of(table)
            if row.height > 1:
                raise in_results.record_of_several_rows(rows=row.height)
        else:
            row = _training_row(stored, asked.row, is_child=job.parent_job_id is not None)
            warnings = []
    answer = explain(model, row, asked.target_cluster, asked.immutable)
    return Reply.of(answer.model_copy(update={"warnings": notices_of(warnings)}))


def _training_row(stored: StoredJob, row: int, is_child: bool) -> pl.DataFrame:
    """Return the features of one of the job's own rows. There are none if it was dropped for a gap."""
    from shark_engine.results.replay import features_of_row

    table = stored.layout.rows
    if row >= table.rows:
        raise in_results.no_such_row(asked=row, rows=table.rows)
    shard = table.holding(row)
    place = row - shard.first
    model = stored.model
    has_cluster = stored.labels_of(shard).select("cluster").slice(place, 1).collect().item() is not None
    is_filtered = is_child or model.recipe.events.columns or model.recipe.groups.columns
    if is_filtered and not has_cluster:
        raise in_results.row_left_out(asked=row)
    features = features_of_row(stored, row)
    return features if has_cluster else features.clear()
