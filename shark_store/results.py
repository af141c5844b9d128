"""The stored files of a job that has succeeded."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from polars.exceptions import PolarsError

from shark_engine.job.parent import ParentJob
from shark_engine.results.layout import ANOMALIES_FILE, LAYOUT_FILE
from shark_engine.results.stored import StoredJob
from shark_engine.spec import Spec
from shark_store import jobs, messages
from shark_store.errors import NotFoundError
from shark_store.rows import JobRow
from shark_store.store import Store

#: A reader asks for one of these before any other file that an unconverted result lacks.
_ADDED_BY_CONVERSION = (LAYOUT_FILE, ANOMALIES_FILE)


@contextmanager
def opened(store: Store, job: JobRow) -> Iterator[StoredJob]:
    """Give the job's files. If the block fails because the job has just been deleted, that is the error."""
    try:
        yield StoredJob(partial(_fetch, store, job))
    except (OSError, PolarsError):
        jobs.get(store, job.id)
        raise


@contextmanager
def opened_as_parent(store: Store, job_id: str) -> Iterator[ParentJob]:
    """Give the job whose cluster a child opens. Its files are read within the block."""
    try:
        job = jobs.get(store, job_id)
        with opened(store, job) as stored:
            yield ParentJob(Spec.model_validate(job.spec), stored)
    except NotFoundError:
        if jobs.exists(store, job_id):
            raise
        raise messages.parent_deleted_before_copy(parent_job_id=job_id) from None


def _fetch(store: Store, job: JobRow, name: str) -> Path:
    assert job.output
    try:
        return store.blobs.file_of(job.output, name)
    except FileNotFoundError:
        if name not in _ADDED_BY_CONVERSION:
            raise
    # The upgrade could not convert it, or a worker of the earlier release was still running it then.
    from shark_store.migrations.results import try_to_convert  # Alembic is slow to import

    if not try_to_convert(store, job.id, job.output):
        raise messages.result_not_converted(job_id=job.id)
    return store.blobs.file_of(job.output, name)
