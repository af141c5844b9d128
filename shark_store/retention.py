"""Deleting what is older than SHARK_RETENTION_DAYS."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from shark_store import datasets, jobs, schema
from shark_store.database import Now
from shark_store.errors import ConflictError, NotFoundError
from shark_store.rows import SeriesRow
from shark_store.store import Store

#: The most jobs, and the most datasets, that are looked up together.
AT_A_TIME = 100
_SECONDS_PER_DAY = 86400

_job = schema.jobs.c
_dataset = schema.datasets.c
_series = schema.series.c


def period_seconds(store: Store) -> float | None:
    days = store.settings.retention_days
    return None if days is None else days * _SECONDS_PER_DAY


def present_cutoff(store: Store) -> float:
    """Return the time before which things have expired. Without retention, that is 0."""
    period = period_seconds(store)
    if period is None:
        return 0
    with store.db.read() as connection:
        return max(0, connection.execute(sa.select(Now())).scalar_one() - period)


def expiring_series(store: Store, cutoff: float) -> list[SeriesRow]:
    """Return the series that nobody has used since `cutoff`, and expired ones whose marks have changed."""
    is_unused = sa.and_(_series.updated_at < cutoff, sa.func.coalesce(_series.used_at, 0) < cutoff)
    is_due = (_series.expiry.is_(None) & is_unused) | (_series.expiry == "due_again")
    is_running = sa.exists().where(
        _job.owner == _series.owner, _job.series == _series.name, _job.finished_at.is_(None)
    )
    query = sa.select(schema.series).where(_series.memory.is_not(None), is_due, ~is_running)
    with store.db.read() as connection:
        return [SeriesRow.of(row) for row in connection.execute(query)]


def sweep(store: Store, cutoff: float | None = None) -> bool:
    """Delete some old jobs, then some old datasets. Return whether there may be more."""
    if cutoff is None:
        cutoff = present_cutoff(store)
    if not cutoff:
        return False
    more_jobs = _delete_some(store, _expired_jobs(cutoff), jobs.delete)
    more_datasets = _delete_some(store, _expired_datasets(cutoff), datasets.delete)
    return more_jobs or more_datasets


def _expired_jobs(cutoff: float) -> sa.Select[Any]:
    """Return the query for jobs that ended before `cutoff`, and that no unfinished job or batch needs."""
    follower = schema.jobs.alias().c
    follows = sa.or_(follower.previous_job_id == _job.id, follower.parent_job_id == _job.id)
    is_followed = sa.exists().where(follows, follower.status.in_(schema.UNFINISHED))
    batch = schema.batches.c
    is_in_unfinished_batch = sa.exists().where(batch.id == _job.batch_id, batch.pending > 0)
    return sa.select(_job.id).where(_job.finished_at < cutoff, ~is_followed, ~is_in_unfinished_batch)


def _expired_datasets(cutoff: float) -> sa.Select[Any]:
    """Return the query for datasets that were made before `cutoff`, and that no job refers to."""
    is_used = sa.exists().where(_job.dataset_id == _dataset.id, _job.parent_job_id.is_(None))
    return sa.select(_dataset.id).where(_dataset.created_at < cutoff, ~is_used)


def _delete_some(store: Store, query: sa.Select[Any], delete: Callable[[Store, str], None]) -> bool:
    """Delete the first resources whose ids `query` selects. Return whether there may be more."""
    with store.db.read() as connection:
        ids = connection.scalars(query.limit(AT_A_TIME)).all()
    for resource_id in ids:
        with suppress(NotFoundError, ConflictError):  # another process came first, or a new job needs it
            delete(store, resource_id)
    return len(ids) == AT_A_TIME
