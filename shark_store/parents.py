"""The finished job whose cluster a child job opens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polars.exceptions import PolarsError

from shark_engine.shards.parent import ParentJob
from shark_engine.spec import Spec
from shark_store import jobs
from shark_store.errors import NotFoundError
from shark_store.rows import JobRow
from shark_store.store import Store


def files_of(store: Store, parent: JobRow) -> ParentJob:
    """Return the stored files of a job that has succeeded. Read them `unless_deleted`."""

    def fetch(name: str) -> Path:
        return store.blobs.file(f"{parent.output}/{name}").resolve(strict=True)

    return ParentJob(Spec.model_validate(parent.spec), fetch, store.blobs.file)


@contextmanager
def unless_deleted(store: Store, parent_job_id: str) -> Iterator[None]:
    """Name the cause, if the block fails because the parent has been deleted."""
    try:
        yield
    except (NotFoundError, OSError, PolarsError):
        if jobs.exists(store, parent_job_id):
            raise
        detail = f"The parent job {parent_job_id} was deleted before its rows were copied. Run it again."
        raise NotFoundError("job_not_found", detail) from None
