"""Has a job checked, and records it."""

from dataclasses import replace
from typing import Any

from shark_engine.columns.roles import text_columns
from shark_engine.tables.cache import TYPED_ALREADY, file_names, save_table
from shark_service.intake.datasets import given_options, new_dataset
from shark_service.intake.fingerprints import request_fingerprint
from shark_service.intake.job_checker import JobChecker
from shark_service.intake.parsed_jobs import CheckedJob, parse_job
from shark_service.intake.repeats import check_not_rewritten
from shark_service.intake.uploads import Upload
from shark_service.models import JobRequest
from shark_service.request_workers.process import mark_recording
from shark_store import jobs
from shark_store.idempotency import Origin
from shark_store.rows import JobRow
from shark_store.store import Store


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
    checker = JobChecker(store, origin.owner, may_preview=upload.may_preview)
    checked = checker.check(parse_job(store, fields, upload, origin.owner, checker.previews))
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
