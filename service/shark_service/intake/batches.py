"""Checks every job of a batch, and records all of them or none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from shark_engine.errors import SharkError
from shark_engine.spec import parse_options
from shark_service import messages
from shark_service.intake.checks import check_one_source, check_storable, names_a_parent, without_nulls
from shark_service.intake.datasets import new_dataset
from shark_service.intake.fingerprints import batch_fingerprint, request_fingerprint
from shark_service.intake.job_checker import JobChecker
from shark_service.intake.jobs import new_job
from shark_service.intake.parsed_jobs import ParsedJob, parse_job
from shark_service.intake.previews import Previews
from shark_service.intake.repeats import check_not_rewritten
from shark_service.intake.uploads import RequestBody, Upload
from shark_service.models import MAX_BATCH_JOBS, BatchOptions, BatchRequest, JobRequest
from shark_service.request_workers.process import mark_recording
from shark_service.webhook_urls import allowed_url
from shark_store import batches
from shark_store.datasets import NewDataset
from shark_store.idempotency import Origin
from shark_store.jobs import NewJob
from shark_store.rows import BatchRow
from shark_store.store import Store


def accept_batch(store: Store, sent: RequestBody, origin: Origin) -> BatchRow:
    """Return the newly queued batch, or the one that the first request with this idempotency key made."""
    limits = store.settings.limits
    fields = without_nulls(sent.fields(BatchRequest, batch=True))
    jobs = fields.pop("jobs", None)
    check_storable(fields, limits)
    parse_options(BatchRequest, fields | {"jobs": [{}]})  # so that a misspelt `jobs` gets its hint
    options = parse_options(BatchOptions, fields)
    jobs = _as_job_list(jobs, max_jobs=min(MAX_BATCH_JOBS, store.settings.max_unfinished_jobs))
    if origin.idempotency_key is not None:
        job_fingerprints = []
        for index, job_fields in enumerate(jobs):
            with _errors_in_job(index):
                job_fingerprints.append(request_fingerprint(JobRequest, job_fields, None, limits))
        origin = replace(origin, fingerprint=batch_fingerprint(options, fields, job_fingerprints))
    is_repeat = True

    def create() -> BatchRow:
        nonlocal is_repeat
        is_repeat = False
        return _queue(store, jobs, options, origin, sent.upload.may_preview)

    batch = batches.once(store, origin, create)
    if is_repeat:
        _check_sources_not_rewritten(store, jobs, batch, origin.owner)
    return batch


def _as_job_list(jobs: object, max_jobs: int) -> list[dict[str, Any]]:
    if not (isinstance(jobs, list) and jobs and all(isinstance(job, dict) for job in jobs)):
        raise messages.batch_jobs_not_objects()
    if len(jobs) > max_jobs:
        raise messages.batch_has_too_many_jobs(jobs=len(jobs), max_jobs=max_jobs)
    return jobs


def _check_sources_not_rewritten(
    store: Store, jobs: list[dict[str, Any]], batch: BatchRow, owner: str
) -> None:
    job_id_by_source = {}  # so that each source is listed once
    for fields, job_id in zip(jobs, batch.job_ids, strict=True):
        if fields.get("source"):
            job_id_by_source[str(fields["source"])] = job_id
    for job_id in job_id_by_source.values():
        check_not_rewritten(store, owner, batch.id, job_id)


def _queue(
    store: Store, jobs: list[dict[str, Any]], options: BatchOptions, origin: Origin, may_preview: bool
) -> BatchRow:
    if options.webhook is not None:
        allowed_url(options.webhook, store.settings, origin.owner)
    checker = JobChecker(store, origin.owner, may_preview=may_preview)
    with store.blobs.scratch() as scratch:
        parsed = []
        for index, fields in enumerate(jobs):
            upload = Upload(scratch / str(index), store.settings.max_file_bytes)
            with _errors_in_job(index):
                parsed.append(_parse(store, fields, upload, origin.owner, checker.previews))
        members = _check_all(parsed, checker)
        mark_recording()
        return batches.create(store, members, origin, metadata=options.metadata, webhook=options.webhook)


def _parse(store: Store, fields: dict[str, Any], upload: Upload, owner: str, previews: Previews) -> ParsedJob:
    is_given = {name: fields.get(name) is not None for name in ("data", "dataset_id", "source")}
    # `parse_job` would offer a file as well, which a batch cannot hold.
    check_one_source(**is_given, parent_job_id=names_a_parent(fields))
    if is_given["data"] or is_given["source"]:
        upload.path.parent.mkdir()
    return parse_job(store, fields, upload, owner, previews)


def _check_all(jobs: list[ParsedJob], checker: JobChecker) -> list[tuple[NewJob, NewDataset | str]]:
    """Return each job with its dataset. The slow checks come last, so that a fault is found soon."""
    members: dict[int, tuple[NewJob, NewDataset | str]] = {}
    new_datasets: dict[str, NewDataset] = {}  # jobs with the same rows share one
    for index in _quick_ones_first(jobs, checker):
        with _errors_in_job(index):
            checked = checker.check(jobs[index])
        source = jobs[index].source
        if checked.dataset_id:
            members[index] = (new_job(checked), checked.dataset_id)
            continue
        assert source is not None
        if source.key not in new_datasets:
            new_datasets[source.key] = new_dataset(source.upload, checked.table, checked.options)
        members[index] = (new_job(checked), new_datasets[source.key])
    return [members[index] for index in range(len(jobs))]


def _quick_ones_first(jobs: list[ParsedJob], checker: JobChecker) -> Iterator[int]:
    """Yield the index of each job."""
    later = []
    for index, job in enumerate(jobs):
        with _errors_in_job(index):
            can_wait = checker.can_wait(job)
        if can_wait:
            later.append(index)
        else:
            yield index
    yield from later


@contextmanager
def _errors_in_job(index: int) -> Iterator[None]:
    """Have an error of the block name the job that is at fault."""
    try:
        yield
    except SharkError as error:
        error.problem = replace(error.problem, batch_index=index)
        raise
