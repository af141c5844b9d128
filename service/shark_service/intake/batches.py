"""Checks every job of a batch, and records all of them or none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from shark_engine.errors import InputError, LimitError, SharkError
from shark_engine.spec import parse_options
from shark_service import webhook_urls
from shark_service.aides.process import no_return
from shark_service.intake import checks, fingerprints
from shark_service.intake.children import names_a_parent
from shark_service.intake.repeats import check_not_rewritten
from shark_service.intake.uploads import Sent, Upload
from shark_service.models import MAX_BATCH_JOBS, BatchOptions, BatchRequest, JobRequest
from shark_store import batches
from shark_store.datasets import NewDataset
from shark_store.idempotency import Origin
from shark_store.jobs import NewJob
from shark_store.rows import BatchRow
from shark_store.store import Store


def accept_batch(store: Store, sent: Sent, origin: Origin) -> BatchRow:
    fields = {
        name: value for name, value in sent.fields(BatchRequest, batch=True).items() if value is not None
    }
    specs = fields.pop("jobs", None)
    checks.check_storable(fields, store.settings.limits)
    parse_options(BatchRequest, fields | {"jobs": [{}]})  # so that a misspelt `jobs` gets its hint
    options = parse_options(BatchOptions, fields)
    if not (isinstance(specs, list) and specs and all(isinstance(spec, dict) for spec in specs)):
        detail = 'jobs must be an array of one or more objects: {"jobs": [{"dataset_id": "...", "k": 3}]}.'
        raise InputError("invalid_spec", detail)
    if len(specs) > (most := min(MAX_BATCH_JOBS, store.settings.max_unfinished_jobs)):
        raise LimitError(
            "batch_too_large", f"The batch has {len(specs):,} jobs. Split it: {most:,} fit in one."
        )
    if origin.idempotency_key is not None:
        members = []
        for index, spec in enumerate(specs):
            with _naming(index):
                members.append(checks.fingerprint(store, JobRequest, spec, None))
        origin = replace(origin, fingerprint=fingerprints.of_batch(options, fields, members))
    is_repeat = True

    def create() -> BatchRow:
        nonlocal is_repeat
        is_repeat = False
        return _queue(store, specs, options, origin, sent.upload.previewed)

    batch = batches.once(store, origin, create)
    if is_repeat:
        sourced = zip(specs, batch.job_ids, strict=True)
        by_source = {str(spec["source"]): job_id for spec, job_id in sourced if spec.get("source")}
        for job_id in by_source.values():
            check_not_rewritten(store, origin.owner, batch.id, job_id)
    return batch


def _queue(
    store: Store, specs: list[dict[str, Any]], batch: BatchOptions, origin: Origin, previewed: bool
) -> BatchRow:
    if batch.webhook is not None:
        webhook_urls.allowed(batch.webhook, store.settings, origin.owner)
    members: list[tuple[NewJob, NewDataset | str]] = []
    previews: checks.Previews = {}
    listings: checks.Listings = {}
    inline: dict[tuple[str, ...], NewDataset] = {}  # jobs with the same rows share a dataset
    with store.blobs.scratch() as scratch:
        for index, fields in enumerate(specs):
            upload = Upload(scratch / str(index), store.settings.max_file_bytes)
            upload.previewed = previewed
            given = {name: fields.get(name) is not None for name in ("data", "dataset_id", "source")}
            if given["data"] or given["source"]:
                upload.path.parent.mkdir()
            with _naming(index):
                checks.check_one_source(**given, parent_job_id=names_a_parent(fields))
                checked = checks.check_job(
                    store, fields, upload, origin.owner, previews=previews, listings=listings
                )
            source = checked.dataset_id or inline.setdefault(
                (upload.sha256, str(upload.source), checked.options.model_dump_json()),
                checks.new_dataset(upload, checked.table, checked.options),
            )
            members.append((checks.new_job(checked.request, checked.spec, checked.options), source))
        no_return()
        return batches.create(store, members, origin, metadata=batch.metadata, webhook=batch.webhook)


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except SharkError as error:
        raise type(error)(error.code, f"jobs[{index}]: {error.detail}", error.row, error.column) from None
