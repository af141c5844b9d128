"""Jobs that are accepted together, or not at all."""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from shark_store import batch_state, datasets, idempotency, jobs, messages, records, schema, turns
from shark_store.database import Now
from shark_store.datasets import NewDataset
from shark_store.idempotency import Origin
from shark_store.jobs import NewJob
from shark_store.rows import BatchRow, CountedBatch
from shark_store.schema import UNFINISHED, batches
from shark_store.store import Store


def once(store: Store, origin: Origin, create: Callable[[], BatchRow]) -> BatchRow:
    """Return the batch that has the origin's idempotency key, or else the one that `create` makes."""
    return idempotency.once(store.db, batches, BatchRow, origin, create)


def create(
    store: Store,
    members: Sequence[tuple[NewJob, NewDataset | str]],
    origin: Origin,
    *,
    metadata: dict[str, Any],
    webhook: str | None,
) -> BatchRow:
    """Queue each job on its dataset: the id of a stored one, or one to record in the same transaction."""
    batch_id = records.new_id("batch")
    job_ids = sorted(records.new_id("job") for _ in members)  # so that a listing keeps the order given
    new_datasets: dict[str, NewDataset] = {}
    stored_ids: set[str] = set()
    job_values = []
    for job_id, (job, dataset) in zip(job_ids, members, strict=True):
        if isinstance(dataset, NewDataset):
            dataset_id = dataset.id
            new_datasets[dataset_id] = dataset
        else:
            dataset_id = dataset
            if not job.parent_job_id:  # a child only names its parent's dataset, which may be gone
                stored_ids.add(dataset_id)
        job_values.append(vars(job) | {"id": job_id, "dataset_id": dataset_id})

    keyless = Origin(origin.owner)  # the idempotency key is the batch's alone
    with datasets.creating(store, list(new_datasets.values()), keyless, came_with_job=True) as connection:
        for dataset_id in sorted(stored_ids):  # locked in one order, so that batches cannot deadlock
            datasets.find(connection, dataset_id, origin.owner, lock=True)
        insert = batches.insert().values(id=batch_id, pending=len(job_ids), created_at=Now())
        values = {"job_ids": job_ids, "metadata": metadata, "webhook": webhook}
        batch = connection.execute(insert.returning(batches), values | vars(origin)).one()
        jobs.insert(connection, job_values, keyless, batch_id)
        turns.admit(connection, origin.owner, store.settings.max_unfinished_jobs)
        return BatchRow.of(batch)


def get(store: Store, batch_id: str, owner: str) -> CountedBatch:
    with store.db.read() as connection:
        return batch_state.with_counts(connection, _find(connection, batch_id, owner))


def cancel(store: Store, batch_id: str, owner: str) -> CountedBatch:
    """Cancel those of the batch's jobs that have not ended, and return the batch as it then is."""
    job = schema.jobs.c
    with store.db.write() as connection:
        batch = _find(connection, batch_id, owner)
        unfinished = sa.select(job.id).where(job.batch_id == batch.id, job.status.in_(UNFINISHED))
        job_ids = connection.scalars(unfinished.order_by(job.id).with_for_update()).all()
        for job_id in job_ids:
            jobs.end(connection, job_id, "canceled")
        return batch_state.with_counts(connection, _find(connection, batch_id, owner))


def _find(connection: sa.Connection, batch_id: str, owner: str) -> BatchRow:
    query = sa.select(batches).where(records.matches(batches.c.id, batch_id), batches.c.owner == owner)
    row = connection.execute(query).first()
    if row is None:
        raise messages.no_such_batch(batch_id=batch_id)
    return BatchRow.of(row)
