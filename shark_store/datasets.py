"""Uploaded files, and the lists of sources' files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from shark_store import idempotency, messages, records
from shark_store.database import Now
from shark_store.errors import NotFoundError
from shark_store.idempotency import ANONYMOUS, Origin
from shark_store.rows import DatasetRow
from shark_store.schema import UNFINISHED, datasets, jobs, trash
from shark_store.store import Store, keep

SOURCE_FILE = "source"
_INSERT = datasets.insert().values(created_at=Now())


@dataclass(frozen=True)
class NewDataset:
    folder: Path  # a scratch folder that holds SOURCE_FILE
    format: str
    bytes: int
    sha256: str
    read_options: dict[str, Any]
    columns: list[dict[str, Any]]
    warnings: list[dict[str, Any]]
    source: list[str] | None = None  # with it, SOURCE_FILE is a manifest
    file_name: str | None = None
    id: str = field(default_factory=lambda: records.new_id("ds"))


def once(store: Store, origin: Origin, create: Callable[[], DatasetRow]) -> DatasetRow:
    """Return the dataset that has the origin's idempotency key, or else the one that `create` makes."""
    return idempotency.once(store.db, datasets, DatasetRow, origin, create)


def create(store: Store, new: NewDataset, origin: Origin = ANONYMOUS) -> DatasetRow:
    with creating(store, [new], origin, came_with_job=False) as connection:
        return find(connection, new.id)


@contextmanager
def creating(
    store: Store, new_datasets: list[NewDataset], origin: Origin, *, came_with_job: bool
) -> Iterator[sa.Connection]:
    """Store the files, then yield the transaction that records them. If that fails, they are removed."""
    folders = {_folder(new.id): new.folder for new in new_datasets}
    committing = False
    try:
        store.put_for_now(folders)
        with store.db.write() as connection:
            keep(connection, folders)
            for new in new_datasets:
                values = {name: value for name, value in vars(new).items() if name != "folder"}
                connection.execute(_INSERT, values | vars(origin) | {"came_with_job": came_with_job})
            yield connection
            committing = True
    except Exception as error:
        # A commit whose answer was lost may still have happened. One that met a full disk has not.
        if not committing or isinstance(error, OSError):
            for folder in folders:
                store.blobs.delete(folder)
        raise


def get(store: Store, dataset_id: str, owner: str | None = None) -> DatasetRow:
    with store.db.read() as connection:
        return find(connection, dataset_id, owner)


def find(
    connection: sa.Connection, dataset_id: str, owner: str | None = None, *, lock: bool = False
) -> DatasetRow:
    query = sa.select(datasets).where(
        records.matches(datasets.c.id, dataset_id), records.owned(datasets, owner)
    )
    if lock:
        query = query.with_for_update()
    row = connection.execute(query).first()
    if row is None:
        raise messages.no_such_dataset(dataset_id=dataset_id)
    return DatasetRow.of(row)


def page(
    store: Store, *, cursor: str | None, limit: int, owner: str | None = None
) -> tuple[list[DatasetRow], str | None]:
    return records.page(store.db, datasets, DatasetRow, cursor=cursor, limit=limit, owner=owner)


def source(store: Store, dataset_id: str) -> Path:
    """Return a local path for the file as it was uploaded, or for a source's manifest."""
    return store.blobs.file(source_key(dataset_id))


def source_key(dataset_id: str) -> str:
    return f"{_folder(dataset_id)}/{SOURCE_FILE}"


def derived(store: Store, dataset_id: str, name: str) -> Path | None:
    """Return a local path for a file that was made from the dataset, or None if it was not kept."""
    return store.blobs.find(f"{_folder(dataset_id)}/{name}")


def keep_derived(store: Store, dataset_id: str, scratch: Path) -> None:
    """Keep the files in `scratch` for as long as the dataset exists."""
    store.blobs.put(_folder(dataset_id), scratch)
    try:
        get(store, dataset_id)
    except NotFoundError:  # it was deleted meanwhile
        store.blobs.delete(_folder(dataset_id))


def delete(store: Store, dataset_id: str, owner: str | None = None) -> None:
    def remove(connection: sa.Connection) -> None:
        find(connection, dataset_id, owner, lock=True)
        unfinished = _job_that_reads(dataset_id).where(jobs.c.status.in_(UNFINISHED))
        job_id = connection.scalar(unfinished)
        if job_id:
            raise messages.dataset_in_use(job_id=job_id)
        _remove(connection, dataset_id)

    store.delete(remove)


def release(connection: sa.Connection, dataset_id: str) -> None:
    """Delete a dataset that was uploaded with a job, if no job refers to it any more."""
    query = sa.select(datasets.c.came_with_job).where(datasets.c.id == dataset_id).with_for_update()
    if connection.scalar(query) and not connection.scalar(_job_that_reads(dataset_id)):
        _remove(connection, dataset_id)


def _job_that_reads(dataset_id: str) -> sa.Select[Any]:
    """Return the query for any job that reads the dataset. A child reads its parent's rows instead."""
    query = sa.select(jobs.c.id).where(jobs.c.dataset_id == dataset_id, jobs.c.parent_job_id.is_(None))
    return query.limit(1)


def _remove(connection: sa.Connection, dataset_id: str) -> None:
    connection.execute(datasets.delete().where(datasets.c.id == dataset_id))
    connection.execute(trash.insert().values(folder=_folder(dataset_id)))


def _folder(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"
