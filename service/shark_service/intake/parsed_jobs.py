"""A job's request, checked as far as it can be without reading its table."""

from typing import Any, NamedTuple

from shark_engine.spec import Options, Spec, parse_options
from shark_engine.tables import ReadOptions, Table
from shark_engine.transform.shape import Parent
from shark_service import messages
from shark_service.intake.checks import check_one_source, check_storable, names_a_parent, without_nulls
from shark_service.intake.inline import as_rows
from shark_service.intake.previews import Previews, TableSource
from shark_service.intake.uploads import Upload
from shark_service.models import JobRequest
from shark_service.webhook_urls import allowed_url
from shark_store import jobs
from shark_store.settings import check_limits
from shark_store.store import Store


class ParsedJob(NamedTuple):
    request: JobRequest
    spec: Spec
    source: TableSource | None  # None for a child, which has its parent's rows


class CheckedJob(NamedTuple):
    request: JobRequest
    spec: Spec  # with what a child inherits, as are the options
    options: ReadOptions
    table: Table  # its first part
    file_name: str | None
    dataset_id: str | None  # None if the request brings a new dataset. A parent's may have been deleted
    parent: Parent | None = None


def parse_job(
    store: Store, fields: dict[str, Any], upload: Upload, owner: str, previews: Previews
) -> ParsedJob:
    """Return the request, with where its table is. Inline rows or a source become the upload."""
    data = fields.pop("data", None)  # the reader checks it, much faster than a model would
    check_storable(fields, store.settings.limits)
    fields = without_nulls(fields)
    request = parse_options(JobRequest, fields)
    check_one_source(
        file=upload.path.exists(),
        data=data is not None,
        dataset_id=request.dataset_id is not None,
        source=request.source is not None,
        parent_job_id=names_a_parent(fields),
    )
    spec = parse_options(Spec, _fields_of(Spec, fields))
    check_limits(spec, store.settings.limits)
    _check_job_options(store, request, owner)
    if request.parent_job_id is not None:
        return ParsedJob(request, spec, None)

    read_fields = _fields_of(ReadOptions, fields)
    dataset = None
    listing = None
    if request.dataset_id is not None:
        dataset, listing = previews.dataset(request.dataset_id)
        read_fields = dataset.read_options | read_fields
    elif request.source is not None:
        listing = previews.listing(request.source)
        upload.take_source(request.source, listing)
    elif data is not None:
        upload.take(as_rows(data))
        read_fields["format"] = "json"
    options = parse_options(ReadOptions, read_fields)
    return ParsedJob(request, spec, TableSource(upload, dataset, listing, options))


def _check_job_options(store: Store, request: JobRequest, owner: str) -> None:
    """Check the webhook, the series and the previous job."""
    if request.webhook is not None:
        allowed_url(request.webhook, store.settings, owner)
    if request.series is not None and not request.series.strip("."):
        raise messages.series_name_only_dots()
    if request.previous_job_id is not None:
        if request.series is not None:
            raise messages.both_series_and_previous_job()
        jobs.require_success(store, request.previous_job_id, owner)


def _fields_of(model: type[Options], fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in model.model_fields}
