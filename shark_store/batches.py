"""Jobs that are accepted together, or not at all."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from shark_store import batch_state, datasets, idempotency, jobs, records, schema
from shark_store.database import Now
from shark_store.datasets import NewDataset
from shark_store.errors import NotFoundError
from shark_store.idempotency import Origin
from shark_store.jobs import NewJob
from shark_store.queue import turns
from shark_store.rows import BatchRow, CountedBatch
from shark_store.schema import UNFINISHED, batches
from shark_store.store import Store


def once(store: Store, origin: Origin, create: Callable[[], BatchRow]) -> BatchRow:
    """The batch that has the origin's idempotency key, or else the one that `create` makes."""
    return idempotency.once(store.db, batches, BatchRow, origin, create)


def create(
    store: Store,
    members: Sequence[tuple[NewJob, NewDataset | str]],
    origin: Origin,
    *,
    metadata: dict[str, Any],
    webhook: str | None,
) -> BatchRow:
    """Queue each job on its dataset: a stored one, or one that is recorded in the same transaction."""
    fresh = {source.id: source for _, source in members if isinstance(source, NewDataset)}
    stored = sorted({source for new, source in members if isinstance(source, str) and not new.parent_job_id})
    batch_id = records.new_id("batch")
    job_ids = sorted(records.new_id("job") for _ in members)
    rows = [
        vars(new) | {"id": job_id, "dataset_id": source if isinstance(source, str) else source.id}
        for job_id, (new, source) in zip(job_ids, members, strict=True)
    ]
    owner = Origin(origin.owner)
    with datasets.creating(store, list(fresh.values()), owner, came_with_job=True) as connection:
        for dataset_id in stored:
            datasets.find(connection, dataset_id, origin.owner, lock=True)
        insert = batches.insert().values(id=batch_id, pending=len(rows), created_at=Now()).returning(batches)
        values = {"job_ids": job_ids, "metadata": metadata, "webhook": webhook}
        batch = connection.execute(insert, values | vars(origin)).one()
        jobs.insert(connection, rows, owner, batch_id)
        turns.admit(connection, origin.owner, store.settings.max_unfinished_jobs)
        return BatchRow.of(batch)


def get(store: Store, batch_id: str, owner: str) -> CountedBatch:
    with store.db.read() as connection:
        return batch_state.describe(connection, _find(connection, batch_id, owner))


def cancel(store: Store, batch_id: str, owner: str) -> CountedBatch:
    """End those of its jobs that have not ended."""
    job = schema.jobs.c
    with store.db.write() as connection:
        members = job.batch_id == _find(connection, batch_id, owner).id, job.status.in_(UNFINISHED)
        for job_id in connection.scalars(
            sa.select(job.id).where(*members).order_by(job.id).with_for_update()
        ).all():
            jobs.end(connection, job_id, "canceled")
        return batch_state.describe(connection, _find(connection, batch_id, owner))


def _find(connection: sa.Connection, batch_id: str, owner: str) -> BatchRow:
    query = sa.select(batches).where(records.matches(batches.c.id, batch_id), batches.c.owner == owner)
    if row := connection.execute(query).first():
        return BatchRow.of(row)
    detail = (
        f"There is no batch {batch_id[:100]!r}. Check the id. A batch goes when all its jobs are deleted."
    )
    raise NotFoundError("batch_not_found", detail)
