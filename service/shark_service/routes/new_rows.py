"""Using a job's model: exporting it, labelling new rows and explaining one."""

from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from shark_engine.errors import InputError, LimitError
from shark_engine.job.export import json_array
from shark_engine.job.gather import batch_rows
from shark_engine.job.outcome import MODEL_FILE, labels_file
from shark_engine.job.rows import KeptRows
from shark_engine.messages import in_jobs
from shark_engine.result import Explanation, Notice, Values, notices_of
from shark_engine.spec import Options, Whole, parse_options
from shark_engine.tables import ReadOptions
from shark_service.context import Context
from shark_service.intake import checks, uploads
from shark_service.intake.inline import as_rows, write_rows
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.routes.results import Label, Succeeded, layout_of, stored_file
from shark_store import jobs
from shark_store.rows import JobRow
from shark_store.store import Store

if TYPE_CHECKING:
    from shark_engine.model import Model

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 422, 503))
Index = Annotated[int, Field(ge=0, lt=2**31), Whole]


class PredictRequest(ReadOptions):
    data: list[dict[str, Any]] | list[list[Any]] | None = Field(default=None, description="The new rows.")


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
    store = service.store
    try:
        async with service.scratch() as folder:
            sent = uploads.Sent(folder, store.settings.max_predict_bytes)
            await uploads.receive_fields(request, sent, sent.upload.most_bytes)
            return await service.answer(_predict, job, sent, list(request.query_params), long=True)
    except LimitError as error:
        if error.code not in ("file_too_large", "body_too_large"):
            raise
        detail = (
            f"Predict takes at most {store.settings.max_predict_bytes:,} bytes, after decompression. "
            "Send the rows in parts, export the model, or raise SHARK_MAX_PREDICT_BYTES."
        )
        raise LimitError(error.code, detail) from None


@router.post("/explain", response_model=Explanation, responses=documented(413))
async def explain(job: Succeeded, request: Request, service: Context) -> Response:
    """Each feature's share of a row's distance and margin, and the least change that would move it."""
    async with service.scratch() as folder:
        await uploads.receive_json(request, sent := uploads.Sent(folder, 0), uploads.MAX_OPTIONS_BYTES)
        return await service.answer(_explain, job, sent, long=True)


def _export(store: Store, job_id: str) -> Reply:
    return Reply(stored_file(store, jobs.get(store, job_id), MODEL_FILE).open("rb"))


def _model(store: Store, job: JobRow) -> "Model":
    from shark_engine.model import Model  # only now are the kernels loaded

    return Model.load(stored_file(store, job, MODEL_FILE))


def _predict(store: Store, job_id: str, sent: uploads.Sent, query: list[str]) -> Reply:
    job, fields, upload = jobs.get(store, job_id), sent.fields(PredictRequest), sent.upload
    data = fields.pop("data", None)
    limits = store.settings.limits.model_copy(update={"max_file_bytes": upload.most_bytes})
    checks.check_storable(fields, limits)
    checks.check_one_source(file=upload.path.exists(), data=data is not None)
    if data is not None:
        upload.take(as_rows(data))
        fields |= {"format": "json"}
    model = _model(store, job)
    labels, warnings = model.predict(model.read(upload.path, parse_options(ReadOptions, fields), limits))
    if query:
        warnings += notices_of([in_jobs.ignored_parameter(count=len(query), first=query[0][:100])])
    items = json_array(labels.iter_slices(batch_rows(labels.width)))
    return Reply.of(chain([b'{"items":'], items, [b',"warnings":', to_json(warnings), b"}"]))


def _explain(store: Store, job_id: str, sent: uploads.Sent) -> Reply:
    from shark_engine.explain.explanation import explain

    job, fields = jobs.get(store, job_id), sent.fields(ExplainRequest)
    checks.check_storable(fields | {"record": None}, store.settings.limits)
    asked, model = parse_options(ExplainRequest, fields), _model(store, job)
    checks.check_one_source(row=asked.row is not None, record=asked.record is not None)
    if asked.row is None:
        write_rows(asked.record if isinstance(asked.record, list) else [asked.record], sent.upload.path)
        table = model.read(sent.upload.path, ReadOptions(format="json"), store.settings.limits)
        row, _, warnings = model.columns_of(table)
        if row.height > 1:
            detail = f"`record` makes {row.height} rows. Send one row, or the events of one group."
            raise InputError("invalid_spec", detail)
    else:
        row, warnings = _training_row(store, job, model, asked.row), []
    answer = explain(model, row, asked.target_cluster, asked.immutable)
    return Reply.of(answer.model_copy(update={"warnings": notices_of(warnings)}))


def _training_row(store: Store, job: JobRow, model: "Model", row: int) -> pl.DataFrame:
    from shark_engine.shards.rows import rows_of

    if layout := layout_of(store, job):
        shard, count = layout.rows.holding(row), layout.rows.rows
        labels, place = layout.clusters(shard, store.blobs.file), row - shard.first
    else:
        labels, place = pl.scan_parquet(stored_file(store, job, labels_file()), glob=False), row
        count = labels.select(pl.len()).collect().item()
    if row >= count:
        raise InputError("unknown_row", f"There is no row {row}. The rows are 0 to {count - 1}.")
    left_out = labels.select("cluster").slice(place, 1).collect().item() is None
    if left_out and (job.parent_job_id or model.recipe.events.columns or model.recipe.groups.columns):
        raise InputError("unknown_row", f"Row {row} was left out of the job. Send its cells as `record`.")
    if layout:
        frame = layout.rows.scan(shard, store.blobs.file).slice(place, 1).collect()
        return model.features_of(rows_of(model, layout.rows, frame)).frame
    cells = KeptRows.load(partial(stored_file, store, job)).feature_rows([row])
    return cells.clear() if left_out else cells
