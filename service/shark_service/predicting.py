"""A request to label new rows, whether with a job's model or with a series'."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fastapi import Request, Response
from pydantic import Field
from pydantic_core import to_json

from shark_engine.errors import LimitError
from shark_engine.messages import in_jobs
from shark_engine.result import notices_of
from shark_engine.results.export import json_array
from shark_engine.results.gather import batch_rows
from shark_engine.spec import Limits, parse_options
from shark_engine.tables import ReadOptions, Table
from shark_service import messages
from shark_service.context import Service
from shark_service.intake import checks, receiving, uploads
from shark_service.intake.inline import as_rows
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_service.request_workers.time_limit import end_time_limit, limit_reading_time
from shark_store.settings import Settings
from shark_store.store import Store

if TYPE_CHECKING:
    from shark_engine.model import Model
    from shark_engine.model.fitted import Prediction


class PredictRequest(ReadOptions):
    data: list[dict[str, Any] | list[Any]] | None = Field(default=None, description="The new rows.")


class NewRows(NamedTuple):
    """The rows of a request, not yet read."""

    path: Path
    options: ReadOptions
    settings: Settings

    def read(self, model: "Model") -> Table:
        limit_reading_time(self.settings, self.path.stat().st_size)
        table = model.read(self.path, self.options, _limits(self.settings))
        end_time_limit()  # a worker's first prediction loads the kernels, or even compiles them
        return table


def _limits(settings: Settings) -> Limits:
    return settings.limits.model_copy(update={"max_file_bytes": settings.max_predict_bytes})


async def answer(
    service: Service, request: Request, predict: Callable[..., "Prediction"], *arguments: object
) -> Response:
    """Receive the rows, and answer with `predict(store, rows, *arguments)`, as run by a request worker."""
    limit = service.store.settings.max_predict_bytes
    try:
        async with service.scratch() as folder:
            sent = uploads.RequestBody(folder, limit)
            await receiving.receive_fields(request, sent, limit)
            query = list(request.query_params)
            return await service.answer(_reply, sent, query, predict, arguments, lane=Lane.LONG)
    except LimitError as error:
        if error.code == "file_too_large":
            raise messages.predict_file_too_large(limit=limit) from None
        if error.code == "body_too_large":
            raise messages.predict_body_too_large(limit=limit) from None
        raise


def _reply(
    store: Store,
    sent: uploads.RequestBody,
    query: list[str],
    predict: Callable[..., "Prediction"],
    arguments: tuple[object, ...],
) -> Reply:
    labels, warnings = predict(store, _new_rows(store, sent), *arguments)
    if query:
        warnings += notices_of([in_jobs.ignored_parameter(count=len(query), first=query[0][:100])])
    items = json_array(labels.iter_slices(batch_rows(labels.width)))
    return Reply.of(chain([b'{"items":'], items, [b',"warnings":', to_json(warnings), b"}"]))


def _new_rows(store: Store, sent: uploads.RequestBody) -> NewRows:
    fields = sent.fields(PredictRequest)
    upload = sent.upload
    data = fields.pop("data", None)
    checks.check_storable(fields, store.settings.limits)
    checks.check_one_source(file=upload.path.exists(), data=data is not None)
    if data is not None:
        upload.take(as_rows(data))
        fields |= {"format": "json"}
    return NewRows(upload.path, parse_options(ReadOptions, fields), store.settings)
