"""Files that are stored once and clustered many times."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from shark_engine.tables import ReadOptions
from shark_service.context import Caller, Context, Owner, PageQuery
from shark_service.intake import receiving, uploads
from shark_service.intake.datasets import accept_dataset
from shark_service.intake.forms import from_text
from shark_service.intake.recording import record
from shark_service.models import Dataset, DatasetPage
from shark_service.problems import documented
from shark_service.replies import Reply
from shark_service.request_workers.callers import Lane
from shark_store import datasets
from shark_store.idempotency import Origin
from shark_store.rows import DatasetRow
from shark_store.store import Store

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=documented(422, 503))


@router.post("", status_code=201, response_model=Dataset, responses=documented(413, 507))
async def create_dataset(request: Request, service: Context, origin: Caller) -> Response:
    """Store a file, sent as the body or as the form field `file`. Jobs inherit its reader options."""
    async with service.scratch() as folder:
        sent = uploads.RequestBody(folder, service.store.settings.max_file_bytes)
        if receiving.is_multipart(request):
            await receiving.receive_form(request, sent)
        else:
            await receiving.receive_file(request, sent.upload)
        reply = await record(service, _accept, sent, request.query_params.multi_items(), origin)
        return service.response(reply)


@router.get("", response_model=DatasetPage)
async def list_datasets(query: Annotated[PageQuery, Query()], service: Context, owner: Owner) -> Response:
    """Newest first."""
    return await service.answer(_page, query, owner, lane=Lane.LOOKUP)


@router.get("/{dataset_id}", response_model=Dataset, responses=documented(404))
async def get_dataset(dataset_id: str, service: Context, owner: Owner) -> Response:
    return await service.answer(_dataset, dataset_id, owner, lane=Lane.LOOKUP)


@router.delete("/{dataset_id}", status_code=204, responses=documented(404, 409))
def delete_dataset(dataset_id: str, service: Context, owner: Owner) -> None:
    """Refused while an unfinished job needs it. Finished jobs keep their results."""
    datasets.delete(service.store, dataset_id, owner)


def _accept(store: Store, sent: uploads.RequestBody, query: list[tuple[str, str]], origin: Origin) -> Reply:
    fields = from_text(ReadOptions, query + sent.pairs())
    dataset = accept_dataset(store, fields, sent.upload, origin)
    return Reply.of(_present(dataset), status=201, headers={"Location": f"{router.prefix}/{dataset.id}"})


def _page(store: Store, query: PageQuery, owner: str) -> Reply:
    rows, cursor = datasets.page(store, owner=owner, **query.model_dump())
    return Reply.of(DatasetPage(items=[_present(dataset) for dataset in rows], next=cursor))


def _dataset(store: Store, dataset_id: str, owner: str) -> Reply:
    dataset = datasets.get(store, dataset_id, owner)
    return Reply.of(_present(dataset))


def _present(dataset: DatasetRow) -> Dataset:
    return Dataset.model_validate(dataset, from_attributes=True)
