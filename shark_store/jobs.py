"""A job's record, from its creation to its end.

A transaction locks a job's row before any of its units, so that none can deadlock.
"""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from shark_engine.errors import SharkError
from shark_store import (
    batch_state,
    datasets,
    idempotency,
    logs,
    messages,
    outbox,
    records,
    searching,
    series,
    turns,
)
from shark_store.database import Now
from shark_store.datasets import NewDataset
from shark_store.errors import record_of
from shark_store.idempotency import ANONYMOUS, Origin
from shark_store.rows import JobRow, UnitRow
from shark_store.schema import UNFINISHED, Status, batches, jobs, trash, units
from shark_store.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewJob:
    spec: dict[str, Any]
    read_options: dict[str, Any]
    metadata: dict[str, Any]
    deadline_seconds: float
    previous_job_id: str | None = None
    webhook: str | None = None
    series: str | None = None
    parent_job_id: str | None = None
    parent_cluster: str | None = None
    file_name: str | None = None


# These statements are built once, since building one takes longer than running it.
_INSERT_JOB = jobs.insert().values(status="queued", stage="queued", progress=0, pending=0, created_at=Now())
_INSERT_UNIT = units.insert().values(status="queued", attempt=0, crashes=0, expiries=0, progress=0)
_THE_JOB = jobs.c.id == sa.bindparam("job")
_END = jobs.update().where(_THE_JOB, jobs.c.finished_at.is_(None)).values(finished_at=Now()).returning(jobs)
_DROP_UNITS = units.delete().where(units.c.job_id == sa.bindparam("job")).returning(units)
_ALL_COLUMNS = sa.select(jobs).where(_THE_JOB)
_STATE = sa.select(jobs.c.id, jobs.c.status, jobs.c.error, jobs.c.owner).where(_THE_JOB)
_OPTIONS_LENGTH = (
    sa.func.length(sa.cast(jobs.c.spec, sa.Text))
    + sa.func.length(sa.cast(jobs.c.read_options, sa.Text))
    + sa.func.length(sa.cast(jobs.c.metadata, sa.Text))
)
_OPTIONS_SIZE = sa.select(_OPTIONS_LENGTH.label("size"), jobs.c.owner).where(_THE_JOB)
_IDS = sa.bindparam("ids", type_=sa.Text, expanding=True)
_UNFINISHED = sa.union_all(
    sa.select(jobs.c.id).where(jobs.c.id.in_(_IDS), jobs.c.status.in_(UNFINISHED)),
    sa.select(batches.c.id).where(batches.c.id.in_(_IDS), batches.c.pending > 0),
)


def once(store: Store, origin: Origin, create: Callable[[], JobRow]) -> JobRow:
    """Return the job that has the origin's idempotency key, or else the one that `create` makes."""
    return idempotency.once(store.db, jobs, JobRow, origin, create)


def create(store: Store, new: NewJob, dataset: NewDataset | str, origin: Origin = ANONYMOUS) -> JobRow:
    """Queue a job on a stored dataset, or on one that is recorded in the same transaction."""
    if isinstance(dataset, NewDataset):
        with datasets.creating(store, [dataset], Origin(origin.owner), came_with_job=True) as connection:
            return _insert_single(store, connection, new, dataset.id, origin)
    with store.db.write() as connection:
        if new.parent_job_id is None:  # a child only names its parent's dataset, which may be gone
            datasets.find(connection, dataset, origin.owner, lock=True)
        return _insert_single(store, connection, new, dataset, origin)


def _insert_single(
    store: Store, connection: sa.Connection, new: NewJob, dataset_id: str, origin: Origin
) -> JobRow:
    """Record a job that is in no batch, and return its row."""
    job_id = records.new_id("job")
    insert(connection, [vars(new) | {"id": job_id, "dataset_id": dataset_id}], origin)
    turns.admit(connection, origin.owner, store.settings.max_unfinished_jobs)
    return _find(connection, job_id)


def insert(
    connection: sa.Connection, rows: list[dict[str, Any]], origin: Origin, batch_id: str | None = None
) -> None:
    """Record jobs, each a NewJob's fields with `id` and `dataset_id`, and queue their lead steps."""
    places = series.reserve_places(connection, origin.owner, [row["series"] for row in rows])
    shared = vars(origin) | {"batch_id": batch_id}
    values = []
    for row, place in zip(rows, places, strict=True):
        key = searching.key_of(row["file_name"]) if row["file_name"] else None
        values.append(row | shared | {"night": place, "file_name_key": key})
    connection.execute(_INSERT_JOB, values)
    leads = [{"job_id": row["id"], "task": None, "span": 0} for row in rows]
    _queue(connection, origin.owner, batch_id or turns.SINGLES, leads)


def queue_units(
    connection: sa.Connection, job: JobRow, tasks: Collection[str | None], span: float = 0
) -> None:
    """Queue units that together fill `span` of the job's progress. A task of None is the lead step."""
    rows = [{"job_id": job.id, "task": task, "span": span / len(tasks)} for task in tasks]
    _queue(connection, job.owner, job.id, rows)


def _queue(connection: sa.Connection, owner: str, lane: str, rows: list[dict[str, Any]]) -> None:
    first_turn = turns.next_turn(connection, owner, lane)
    values = [row | {"owner": owner, "lane": lane, "turn": turn} for turn, row in enumerate(rows, first_turn)]
    connection.execute(_INSERT_UNIT, values)


def get(store: Store, job_id: str, owner: str | None = None) -> JobRow:
    with store.db.read() as connection:
        return _find(connection, job_id, owner)


def get_many(store: Store, ids: Sequence[str], owner: str) -> list[JobRow]:
    """Return the owner's jobs in the order of `ids`, without those that have been deleted."""
    query = sa.select(jobs).where(jobs.c.id.in_(filter(records.is_storable, ids)), jobs.c.owner == owner)
    with store.db.read() as connection:
        found = {row.id: JobRow.of(row) for row in connection.execute(query)}
    return [found[job_id] for job_id in ids if job_id in found]


def exists(store: Store, job_id: str) -> bool:
    with store.db.read() as connection:
        return connection.scalar(sa.select(jobs.c.id).where(jobs.c.id == job_id)) is not None


def options_size(store: Store, job_id: str, owner: str | None = None) -> int:
    """Return how many characters of JSON `get` would parse. A caller can make that megabytes."""
    with store.db.read() as connection:
        return int(_row(connection, _OPTIONS_SIZE, job_id, owner).size)


def require_success(store: Store, job_id: str, owner: str | None = None) -> None:
    with store.db.read() as connection:
        job = _row(connection, _STATE, job_id, owner)
    if job.error:
        raise messages.no_result_of_failed_job(job_id=job.id, cause=job.error["detail"])
    if job.status == "canceled":
        raise messages.no_result_of_canceled_job(job_id=job.id)
    if job.status != "succeeded":
        raise messages.no_result_yet(job_id=job.id, status=job.status)


def _find(connection: sa.Connection, job_id: str, owner: str | None = None, *, lock: bool = False) -> JobRow:
    query = _ALL_COLUMNS.with_for_update() if lock else _ALL_COLUMNS
    return JobRow.of(_row(connection, query, job_id, owner))


def _row(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], job_id: str, owner: str | None
) -> sa.Row[*tuple[Any, ...]]:
    """Return what `query` selects of the job, if `owner` may see it. It must select the job's owner."""
    if records.is_storable(job_id):
        row = connection.execute(query, {"job": job_id}).first()
        if row is not None and owner in (None, row.owner):
            return row
    raise messages.no_such_job(job_id=job_id)


def page(
    store: Store,
    *,
    cursor: str | None,
    limit: int,
    owner: str | None = None,
    status: Status | None = None,
    dataset_id: str | None = None,
    batch_id: str | None = None,
    series: str | None = None,
    search: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> tuple[list[JobRow], str | None]:
    return records.page(
        store.db,
        jobs,
        JobRow,
        *searching.job_tests(search, since, until),
        cursor=cursor,
        limit=limit,
        owner=owner,
        status=status,
        dataset_id=dataset_id,
        batch_id=batch_id,
        series=series,
    )


def unfinished(store: Store, ids: Collection[str]) -> set[str]:
    """Return those ids of jobs and batches that exist and have not ended."""
    with store.db.read() as connection:
        return set(connection.scalars(_UNFINISHED, {"ids": list(ids)}))


def cancel(store: Store, job_id: str, owner: str | None = None) -> JobRow:
    """End the job, if it has not ended. Its workers find their leases gone, and stop."""
    with store.db.write() as connection:
        job = _find(connection, job_id, owner, lock=True)
        end(connection, job.id, "canceled")
        return _find(connection, job_id)


def delete(store: Store, job_id: str, owner: str | None = None) -> None:
    def remove(connection: sa.Connection) -> None:
        job = _find(connection, job_id, owner, lock=True)
        end(connection, job.id, "canceled")
        connection.execute(jobs.delete().where(jobs.c.id == job.id))
        if job.batch_id:
            batch_state.job_deleted(connection, job.batch_id)
        outbox.forget_deleted(connection, [job.id, job.batch_id] if job.batch_id else [job.id])
        connection.execute(trash.insert().values(folder=f"jobs/{job.id}"))
        datasets.release(connection, job.dataset_id)

    store.delete(remove)


def fail_overdue(store: Store) -> None:
    query = sa.select(jobs.c.id, jobs.c.deadline_seconds).where(
        jobs.c.status == "running", jobs.c.spent_seconds > jobs.c.deadline_seconds
    )
    with store.db.read() as connection:
        overdue = connection.execute(query).all()
    for job_id, seconds in overdue:
        with store.db.write() as connection:
            fail(connection, job_id, messages.job_past_deadline(seconds=seconds))


def fail(connection: sa.Connection, job_id: str, error: SharkError) -> None:
    end(connection, job_id, "failed", error=record_of(error))


def end(
    connection: sa.Connection,
    job_id: str,
    status: Status,
    *,
    findings: list[dict[str, Any]] | None = None,
    **values: Any,
) -> None:
    """End the job, unless it has ended already. Every job ends through this function.

    `findings` are for its webhook, which may be delivered after the job's result is deleted.
    """
    row = connection.execute(_END, {"job": job_id, "status": status, "stage": status, **values}).first()
    if row is None:
        return
    job = JobRow.of(row)
    dropped = drop_units(connection, job_id)
    if job.error:
        with logs.with_fields(job_id=job_id):
            log.warning("The job has failed: %s", job.error["code"])
    had_several_units = any(unit.lane == job_id for unit in dropped)
    if had_several_units:
        folders = [work_folder(job_id)]
        if status != "succeeded":
            folders.append(shards_folder(job_id))
        connection.execute(trash.insert(), [{"folder": folder} for folder in folders])
    if job.webhook:
        outbox.add(connection, job.webhook, f"job.{status}", vars(job) | {"findings": findings})
    if job.batch_id:
        batch_state.job_ended(connection, job.batch_id)


def drop_units(connection: sa.Connection, job_id: str) -> list[UnitRow]:
    """Delete the job's units, and return them."""
    return [UnitRow.of(row) for row in connection.execute(_DROP_UNITS, {"job": job_id})]


def work_folder(job_id: str) -> str:
    """Return the blob folder of the files that a job needs only while it runs."""
    return f"jobs/{job_id}/work"


def shards_folder(job_id: str) -> str:
    """Return the blob folder in which a sharded job's units leave the rows and labels of its result."""
    return f"jobs/{job_id}/shards"
