"""Checks a job, as far as the first part of its table shows, and records it."""

from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from shark_engine.columns.roles import text_columns
from shark_engine.job.limits import memory_needed
from shark_engine.result import notices_of
from shark_engine.spec import Options, Spec, parse_options
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.cache import TYPED_ALREADY, file_names, save_table
from shark_engine.transform.shape import Parent, check_shape, shape_preview
from shark_service import messages
from shark_service.intake.capacity import as_one_shard, check_memory
from shark_service.intake.checks import check_one_source, check_storable, without_nulls
from shark_service.intake.children import check_child, names_a_parent
from shark_service.intake.datasets import given_options, new_dataset
from shark_service.intake.examples import converted_columns, examples_of
from shark_service.intake.fingerprints import request_fingerprint
from shark_service.intake.inline import as_rows
from shark_service.intake.previews import Previews, empty_preview
from shark_service.intake.repeats import check_not_rewritten
from shark_service.intake.uploads import Upload
from shark_service.models import DryRun, JobRequest, JobSpec
from shark_service.request_workers.process import mark_recording
from shark_service.webhook_urls import allowed_url
from shark_store import datasets, jobs
from shark_store.idempotency import Origin
from shark_store.inputs import listing_of
from shark_store.rows import JobRow
from shark_store.settings import check_limits
from shark_store.sources.files import Listing
from shark_store.store import Store


class CheckedJob(NamedTuple):
    request: JobRequest
    spec: Spec
    options: ReadOptions
    table: Table  # its first part
    file_name: str | None
    dataset_id: str | None  # None if the request brings a new dataset
    listing: Listing | None = None  # of a source
    parent: Parent | None = None


def accept_job(store: Store, fields: dict[str, Any], upload: Upload, origin: Origin) -> JobRow:
    """Return the newly queued job, or the one that the first request with this idempotency key made."""
    if origin.idempotency_key is not None:
        fingerprint = request_fingerprint(JobRequest, fields, upload, store.settings.limits)
        origin = replace(origin, fingerprint=fingerprint)
    job = jobs.once(store, origin, lambda: _queue(store, fields, upload, origin))
    if fields.get("source") and upload.source is None:  # it was not listed, so the request is a repeat
        check_not_rewritten(store, origin.owner, job.id, job.id)
    return job


def _queue(store: Store, fields: dict[str, Any], upload: Upload, origin: Origin) -> JobRow:
    checked = check_job(store, fields, upload, origin.owner, Previews(store, origin.owner))
    job = new_job(checked)
    mark_recording()
    if checked.dataset_id is not None:
        return jobs.create(store, job, checked.dataset_id, origin)
    _save_preview_if_whole(checked, upload, job.read_options)
    return jobs.create(store, job, new_dataset(upload, checked.table, checked.options), origin)


def _save_preview_if_whole(checked: CheckedJob, upload: Upload, read_options: dict[str, Any]) -> None:
    """Store a preview of all the rows beside the file, which spares the worker its reading."""
    table = checked.table
    if table.sampled or upload.source or table.format in TYPED_ALREADY:
        return
    if table.format == "xlsx":  # a workbook's preview may have its text cut short
        return
    paths = [upload.path.with_name(name) for name in file_names(read_options, text_columns(checked.spec))]
    try:
        save_table(table, *paths)
    except OSError:
        for path in paths:
            path.unlink(missing_ok=True)


def new_job(checked: CheckedJob) -> jobs.NewJob:
    request = checked.request
    return jobs.NewJob(
        checked.spec.model_dump(mode="json", by_alias=True),
        given_options(checked.options),
        request.metadata,
        request.deadline_seconds,
        request.previous_job_id,
        request.webhook,
        request.series,
        request.parent_job_id,
        None if request.parent_cluster is None else str(request.parent_cluster),
        checked.file_name,
    )


def plan_job(store: Store, fields: dict[str, Any], upload: Upload, owner: str) -> DryRun:
    """Return what the job would make of its table, and record nothing."""
    previews = Previews(store, owner)
    checked = check_job(store, fields, upload, owner, previews)
    request = checked.request
    table = checked.table
    if not table.frame.width:
        raise messages.dry_run_without_preview()
    shaped = shape_preview(table, checked.spec, checked.parent)
    detected = dict(shaped.source.options)
    if table.sampled:  # the log may begin in a part that was not read
        detected["year_start"] = table.options.year_start
    resolved = JobSpec(
        **dict(checked.spec),
        **detected,
        deadline_seconds=request.deadline_seconds,
        previous_job_id=request.previous_job_id,
        parent_job_id=request.parent_job_id,
        parent_cluster=request.parent_cluster,
        series=request.series,
        webhook=request.webhook,
    )
    return DryRun(
        spec=resolved,
        format=table.format,
        sampled=table.sampled,
        rows=table.estimated_rows,
        groups=None if shaped.recipe.rollup is None else shaped.rows.frame.height,
        columns=shaped.roles.columns,
        examples=examples_of(shaped, _as_written(checked, upload, previews)),
        memory_bytes=memory_needed(as_one_shard(table, store.settings), shaped.roles),
        warnings=notices_of(shaped.roles.warnings),
    )


def _as_written(checked: CheckedJob, upload: Upload, previews: Previews) -> pl.DataFrame:
    """Return the preview's numbers and booleans as the file spells them. A child has no file to read."""
    converted = converted_columns(checked.table)
    if checked.parent or not converted:
        return pl.DataFrame()
    keep_text = dict.fromkeys([*text_columns(checked.spec), *converted])
    table = previews.table(upload, checked.dataset_id, checked.listing, checked.options, keep_text)
    if table is None:
        return pl.DataFrame()
    return pl.DataFrame([column for column in table.frame if column.name in keep_text])


def check_job(
    store: Store, fields: dict[str, Any], upload: Upload, owner: str, previews: Previews
) -> CheckedJob:
    """Return the parsed request with a preview of its table. Inline rows or a source become the upload."""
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
        child = check_child(store, request, owner)
        return CheckedJob(
            request,
            child.spec,
            child.options,
            child.table,
            child.file_name,
            child.dataset_id,
            parent=child.parent,
        )

    read_fields = _fields_of(ReadOptions, fields)
    listing: Listing | None = None
    file_name = upload.file_name
    if request.dataset_id is not None:
        dataset = datasets.get(store, request.dataset_id, owner)
        file_name = dataset.file_name
        read_fields = dataset.read_options | read_fields
        listing = listing_of(store, dataset) if dataset.source else None
    elif request.source is not None:
        listing = previews.listing(request.source)
        upload.take_source(request.source, listing)
        file_name = upload.file_name
    elif data is not None:
        upload.take(as_rows(data))
        read_fields["format"] = "json"
    options = parse_options(ReadOptions, read_fields)

    table = None
    if upload.may_preview:
        table = previews.table(upload, request.dataset_id, listing, options, text_columns(spec))
    if table is None:
        return CheckedJob(
            request, spec, options, empty_preview(options), file_name, request.dataset_id, listing
        )
    check_shape(table, spec, in_series=request.series is not None)
    check_memory(table, spec, store.settings)
    return CheckedJob(request, spec, options, table, file_name, request.dataset_id, listing)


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
