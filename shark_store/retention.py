"""Deleting what is older than SHARK_RETENTION_DAYS."""

from contextlib import suppress

import sqlalchemy as sa

from shark_store import datasets, jobs, schema
from shark_store.database import Now
from shark_store.errors import ConflictError, NotFoundError
from shark_store.store import Store

AT_A_TIME = 100


def sweep(store: Store) -> bool:
    """Delete some old jobs, then some old datasets that no job refers to. True if there may be more."""
    if store.settings.retention_days is None:
        return False
    job, dataset, follower = schema.jobs.c, schema.datasets.c, schema.jobs.alias().c
    with store.db.read() as connection:
        cutoff = connection.execute(sa.select(Now())).scalar_one() - store.settings.retention_days * 86400
    follows = sa.or_(follower.previous_job_id == job.id, follower.parent_job_id == job.id)
    tracked = sa.exists().where(follows, follower.status.in_(schema.UNFINISHED))
    awaited = sa.exists().where(schema.batches.c.id == job.batch_id, schema.batches.c.pending > 0)
    used = sa.exists().where(job.dataset_id == dataset.id, job.parent_job_id.is_(None))
    more = False
    for query, delete in (
        (sa.select(job.id, job.owner).where(job.finished_at < cutoff, ~tracked, ~awaited), jobs.delete),
        (sa.select(dataset.id, dataset.owner).where(dataset.created_at < cutoff, ~used), datasets.delete),
    ):
        with store.db.read() as connection:
            old = connection.execute(query.limit(AT_A_TIME)).all()
        for row in old:
            with suppress(NotFoundError, ConflictError):  # another process came first, or a new job needs it
                delete(store, row.id)
        more |= len(old) == AT_A_TIME
    return more
