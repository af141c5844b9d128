"""Checks what a caller sent, as far as its first part shows, and records it."""

import hashlib
import json
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from shark_engine.columns.roles import text_columns
from shark_engine.errors import InputError, LimitError
from shark_engine.job.memory import memory_needed
from shark_engine.messages import in_jobs
from shark_engine.result import notices_of
from shark_engine.spec import Limits, Options, Spec, parse_options
from shark_engine.tables import ReadOptions, Table, preview
from shark_engine.tables.cache import TYPED_ALREADY, file_names, save_table
from shark_engine.transform.shape import Parent, check_shape, shape_preview
from shark_service import webhook_urls
from shark_service.aides.process import no_return
from shark_service.intake import fingerprints
from shark_service.intake.capacity import at_a_time, check_memory
from shark_service.intake.children import check_child, names_a_parent
from shark_service.intake.inline import as_rows
from shark_service.intake.repeats import check_not_rewritten
from shark_service.intake.sources import preview_source
from shark_service.intake.uploads import MAX_OPTIONS_BYTES, Upload
from shark_service.models import DryRun, JobOptions, JobRequest, JobSpec
from shark_store import datasets, jobs
from shark_store.datasets import NewDataset
from shark_store.idempotency import Origin
from shark_store.inputs import Listing, listing_of
from shark_store.rows import DatasetRow, JobRow
from shark_store.settings import check_limits
from shark_store.sources.listing import list_source
from shark_store.store import Store

MAX_METADATA_BYTES = 64 * 2**10
#: Some previews of a request, by file, reader options and text columns.
Previews = dict[tuple[str, ...], Table]
#: The files of a request's sources.
Listings = dict[tuple[str, ...], Listing]


def accept_dataset(store: Store, fields: dict[str, Any], upload: Upload, origin: Origin) -> DatasetRow:
    if not upload.path.exists():
        raise InputError("no_data", "The form has no field `file`. With curl: -F file=@FILE.")
    check_storable(fields, store.settings.limits)
    options = parse_options(ReadOptions, fields)
    if origin.idempotency_key is not None:
        origin = replace(origin, fingerprint=fingerprint(store, ReadOptions, fields, upload))

    def create() -> DatasetRow:
        table = preview(upload.path, options, store.settings.limits) if upload.previewed else _unseen(options)
        no_return()
        return datasets.create(store, new_dataset(upload, table, options), origin)

    return datasets.once(store, origin, create)


def fingerprint(store: Store, model: type[Options], fields: dict[str, Any], upload: Upload | None) -> str:
    """Of the table and the parsed options. Nothing that may be deleted is looked up."""
    given = {name: value for name, value in fields.items() if value is not None}
    table = upload.sha256 if upload else hashlib.sha256().hexdigest()
    if "data" in given:
        table = as_rows(given.pop("data")).sha256
    check_storable(given, store.settings.limits)
    return fingerprints.of_request(table, parse_options(model, given), given)


class Checked(NamedTuple):
    request: JobRequest
    spec: Spec
    options: ReadOptions
    table: Table  # its first part
    dataset_id: str | None = None  # unless the request brings a new one
    parent: Parent | None = None


def accept_job(store: Store, fields: dict[str, Any], upload: Upload, origin: Origin) -> JobRow:
    """Queue the job that `fields` describe, on `upload` if a file has been written to it."""
    if origin.idempotency_key is not None:
        origin = replace(origin, fingerprint=fingerprint(store, JobRequest, fields, upload))
    job = jobs.once(store, origin, lambda: _queue(store, fields, upload, origin))
    if fields.get("source") and upload.source is None:  # it was not listed, so the request is a repeat
        check_not_rewritten(store, origin.owner, job.id, job.id)
    return job


def _queue(store: Store, fields: dict[str, Any], upload: Upload, origin: Origin) -> JobRow:
    request, spec, options, table, dataset_id, _ = check_job(store, fields, upload, origin.owner)
    job = new_job(request, spec, options)
    no_return()
    if dataset_id is not None:
        return jobs.create(store, job, dataset_id, origin)
    # A preview of all the rows spares the worker its reading; but a workbook's may have its text cut short.
    if not (table.sampled or upload.source) and table.format not in (*TYPED_ALREADY, "xlsx"):
        paths = [upload.path.with_name(name) for name in file_names(job.read_options, text_columns(spec))]
        try:
            save_table(table, *paths)
        except OSError:
            for path in paths:
                path.unlink(missing_ok=True)
    return jobs.create(store, job, new_dataset(upload, table, options), origin)


def dry_run(store: Store, fields: dict[str, Any], upload: Upload, owner: str) -> DryRun:
    request, spec, _, table, _, parent = check_job(store, fields, upload, owner)
    if not table.frame.width:
        detail = "The source's first files show no rows, or cannot be read in part. Submit the job itself."
        raise LimitError("request_too_large", detail)
    shaped = shape_preview(table, spec, parent)
    roles = shaped.roles
    detected = dict(shaped.source.options)
    if table.sampled:  # the log may begin in a part that was not read
        detected["year_start"] = table.options.year_start
    resolved = JobSpec(
        **dict(spec),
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
        columns=roles.columns,
        memory_bytes=memory_needed(at_a_time(table, store.settings), roles),
        warnings=notices_of(roles.warnings),
    )


def check_job(
    store: Store,
    fields: dict[str, Any],
    upload: Upload,
    owner: str,
    *,
    previews: Previews | None = None,
    listings: Listings | None = None,
) -> Checked:
    limits = store.settings.limits
    data = fields.pop("data", None)  # the reader checks it, much faster than a model would
    check_storable(fields, limits)
    fields = {name: value for name, value in fields.items() if value is not None}  # null means the default
    request = parse_options(JobRequest, fields)
    check_one_source(
        file=upload.path.exists(),
        data=data is not None,
        dataset_id=request.dataset_id is not None,
        source=request.source is not None,
        parent_job_id=names_a_parent(fields),
    )
    spec = parse_options(Spec, _share_of(Spec, fields))
    check_limits(spec, limits)
    if request.webhook is not None:
        webhook_urls.allowed(request.webhook, store.settings, owner)
    if request.series is not None and not request.series.strip("."):
        raise InputError("invalid_spec", "A series' name cannot be only dots, which a URL's path would drop.")
    if request.previous_job_id is not None:
        if request.series is not None:
            raise InputError(
                "invalid_spec",
                "Give `series` or `previous_job_id`, not both: a series knows its previous job.",
            )
        jobs.require_success(store, request.previous_job_id, owner)
    if request.parent_job_id is not None:
        child = check_child(store, request, owner)
        return Checked(request, child.spec, child.options, child.table, child.dataset_id, child.parent)

    given = _share_of(ReadOptions, fields)
    listing: Listing | None = None  # of a source
    if request.dataset_id is not None:
        dataset = datasets.get(store, request.dataset_id, owner)
        given = dataset.read_options | given
        listing = listing_of(store, dataset) if dataset.source else None
    elif request.source is not None:
        listings, source = {} if listings is None else listings, tuple(request.source)
        listing = listings[source] = listings.get(source) or list_source(store, owner, request.source)
        upload.take_source(request.source, listing)
    elif data is not None:
        upload.take(as_rows(data))
        given |= {"format": "json"}
    options = parse_options(ReadOptions, given)
    if not upload.previewed:
        return Checked(request, spec, options, _unseen(options), request.dataset_id)
    previews = {} if previews is None else previews
    key = (
        request.dataset_id or upload.sha256,
        str(upload.source),
        options.model_dump_json(),
        *text_columns(spec),
    )
    if key not in previews:
        if len(previews) == 16:
            previews.popitem()
        if listing is None:
            path = upload.path if request.dataset_id is None else datasets.source(store, request.dataset_id)
            previews[key] = preview(path, options, limits, keep_text=text_columns(spec))
        elif seen := preview_source(store, owner, listing, options, text_columns(spec)):
            previews[key] = seen
        else:
            return Checked(request, spec, options, _unseen(options), request.dataset_id)
    table = previews[key]
    check_shape(table, spec)
    check_memory(table, spec, store.settings)
    return Checked(request, spec, options, table, request.dataset_id)


def _unseen(options: ReadOptions) -> Table:
    warnings = [in_jobs.not_previewed()]
    return Table(pl.DataFrame(), options.format or "unknown", options, warnings, sampled=True)


def _share_of(model: type[Options], fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in model.model_fields}


def check_one_source(**sources: bool) -> None:
    given = [name for name, present in sources.items() if present]
    if not given:
        raise InputError("no_data", f"The request has no rows. Give one of: {', '.join(sources)}.")
    if len(given) > 1:
        raise InputError("conflicting_data", f"The request has both {' and '.join(given)}. Give only one.")


def check_storable(fields: dict[str, Any], limits: Limits) -> None:
    """Options are stored and echoed, so they must be strict JSON, and small."""
    for name, value in fields.items():
        level, depth = [value], 0
        while level := [item for item in level if isinstance(item, dict | list)]:
            level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]
            if (depth := depth + 1) > limits.max_json_depth:
                detail = f"{name[:100]} is nested more than {limits.max_json_depth} deep. Flatten it."
                raise InputError("invalid_spec", detail)
        try:
            size = len(json.dumps({name: value}, allow_nan=False, ensure_ascii=False).encode())
        except ValueError:
            detail = f"{name[:100]} holds NaN, Infinity or broken Unicode. Use finite numbers and valid text."
            raise InputError("invalid_spec", detail) from None
        most = MAX_METADATA_BYTES if name == "metadata" else MAX_OPTIONS_BYTES
        if size > most:
            raise LimitError("body_too_large", f"{name[:100]} is larger than {most:,} bytes. Shorten it.")


def new_job(request: JobOptions, spec: Spec, options: ReadOptions) -> jobs.NewJob:
    filled = spec.model_dump(mode="json", by_alias=True)
    return jobs.NewJob(
        filled,
        _given(options),
        request.metadata,
        request.deadline_seconds,
        request.previous_job_id,
        request.webhook,
        request.series,
        request.parent_job_id,
        None if request.parent_cluster is None else str(request.parent_cluster),
    )


def _given(options: ReadOptions) -> dict[str, Any]:
    return options.model_dump(mode="json", by_alias=True, exclude_unset=True)


def new_dataset(upload: Upload, table: Table, options: ReadOptions) -> NewDataset:
    return NewDataset(
        folder=upload.path.parent,
        format=table.format,
        bytes=upload.size,
        sha256=upload.sha256,
        read_options=_given(options),
        columns=[{"name": name} for name in table.frame.columns],
        warnings=[notice.model_dump(mode="json") for notice in notices_of(table.warnings)],
        source=upload.source,
    )
