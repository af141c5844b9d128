"""How a batch follows its jobs. A transaction locks jobs before their batch, so that none can deadlock."""

from typing import get_args

import sqlalchemy as sa

from shark_store import outbox
from shark_store.database import Now
from shark_store.rows import BatchRow, CountedBatch
from shark_store.schema import Status, batches, jobs


def with_counts(connection: sa.Connection, batch: BatchRow) -> CountedBatch:
    """Return the batch with the number of its jobs in each status."""
    query = sa.select(jobs.c.status, sa.func.count()).where(jobs.c.batch_id == batch.id)
    occurring = dict(connection.execute(query.group_by(jobs.c.status)).all())
    counts = {status: occurring.get(status, 0) for status in get_args(Status)}
    return CountedBatch(**vars(batch), counts=counts)


def job_ended(connection: sa.Connection, batch_id: str) -> None:
    """Count one job off the batch. After the last, end the batch and queue its webhook."""
    update = batches.update().where(batches.c.id == batch_id)
    count_down = update.values(pending=batches.c.pending - 1).returning(batches.c.pending)
    if connection.scalar(count_down) != 0:
        return
    finish = update.values(finished_at=Now()).returning(batches)
    batch = BatchRow.of(connection.execute(finish).one())
    if batch.webhook:
        outbox.add(connection, batch.webhook, "batch.done", vars(with_counts(connection, batch)))


def job_deleted(connection: sa.Connection, batch_id: str) -> None:
    """Delete the batch if that was the last of its jobs."""
    # Without the lock, two transactions that delete the last two jobs would each still see the other's.
    connection.execute(sa.select(batches.c.id).where(batches.c.id == batch_id).with_for_update())
    is_empty = ~sa.exists().where(jobs.c.batch_id == batch_id)
    connection.execute(batches.delete().where(batches.c.id == batch_id, is_empty))
