"""The queue: units of work, claimed under a lease.

Every change by a worker is guarded by the attempt that it claimed. When the guard matches no row, the
worker has lost the unit (to a cancellation, a deadline or another worker), and the function returns False.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from shark_engine.errors import SharkError
from shark_store import logs, messages, series, turns
from shark_store.database import Now
from shark_store.jobs import drop_units, end, fail, queue_units, shards_folder, work_folder
from shark_store.queue.pools import PoolInfo, is_full
from shark_store.rows import JobRow, UnitRow
from shark_store.schema import jobs, trash, units
from shark_store.store import Store

log = logging.getLogger(__name__)

#: A job's workers report several times a second. A longer silence is a pause, in the queue or in an outage,
#: of which only this much counts against the job's deadline.
_LONGEST_COUNTED_GAP = 1.0


@dataclass(frozen=True)
class Claim:
    """One attempt at a unit. Each attempt has folders of its own, so a stale one overwrites nothing."""

    id: int
    attempt: int
    task: str | None  # None for the job's lead step
    job: JobRow

    @property
    def work_folder(self) -> str:
        return _attempt_folder(self.job.id, self.id, self.attempt)

    @property
    def shard_folder(self) -> str:
        return f"{shards_folder(self.job.id)}/{self.id}-{self.attempt}"

    @property
    def output_folder(self) -> str:
        return f"jobs/{self.job.id}/output-{self.id}-{self.attempt}"


_unit_job = jobs.alias("unit_job").c
_earlier = jobs.alias("earlier").c
_AWAITS_ITS_SERIES = sa.exists().where(
    _unit_job.id == units.c.job_id,
    _earlier.owner == _unit_job.owner,
    _earlier.series == _unit_job.series,
    _earlier.finished_at.is_(None),
    _earlier.night < _unit_job.night,
)
_QUEUED = sa.select(units.c.id).where(units.c.status == "queued", ~_AWAITS_ITS_SERIES)
_FIRST_QUEUED = _QUEUED.limit(sa.bindparam("at_most", type_=sa.Integer))
_NEXT = (
    _QUEUED.where(units.c.owner == sa.bindparam("owner_name"))
    .order_by(units.c.turn, units.c.id)
    .limit(1)
    .with_for_update(skip_locked=True)  # without it, PostgreSQL gives two workers the same unit
)
_CLAIM = (
    units.update()
    .where(units.c.id == _NEXT.correlate(None).scalar_subquery())
    .values(status="running", attempt=units.c.attempt + 1, lease_until=Now() + sa.bindparam("lease"))
    .returning(units.c.id, units.c.attempt, units.c.task, units.c.job_id)
)
# A claim locks a unit before its job, so it must not wait for the job. If that is locked, it is ending;
# should the ending be rolled back, the worker's first guarded change starts the job.
_UNSTARTED = sa.select(jobs.c.id).where(jobs.c.id == sa.bindparam("job"), jobs.c.status == "queued")
_START = (
    jobs.update()
    .where(jobs.c.id == _UNSTARTED.with_for_update(skip_locked=True).correlate(None).scalar_subquery())
    .values(status="running", stage="reading", started_at=Now(), counted_at=Now())
)
_JOB = sa.select(jobs).where(jobs.c.id == sa.bindparam("job"))
_LOCK_JOB = sa.select(jobs.c.status).where(jobs.c.id == sa.bindparam("job")).with_for_update()
_UPDATE_IF_HELD = (
    units.update()
    .where(units.c.id == sa.bindparam("unit"), units.c.attempt == sa.bindparam("claimed"))
    .where(units.c.status == "running")
    .returning(units)
)
_RENEW = _UPDATE_IF_HELD.values(lease_until=Now() + sa.bindparam("lease"))
_GAP = Now() - jobs.c.counted_at
_SPENT_BY_NOW = jobs.c.spent_seconds + sa.case(
    (_GAP < _LONGEST_COUNTED_GAP, _GAP), else_=_LONGEST_COUNTED_GAP
)


def claim(store: Store, holder: str, pool: PoolInfo | None = None) -> Claim | None:
    """Lease the next unit to `holder`, a name by which a supervisor can give it back."""
    with store.db.write() as connection:
        is_spare = pool is not None and is_full(connection, pool)
        owners = turns.idle_owners(connection) if is_spare else turns.waiting_owners(connection)
        for owner in owners:
            values = {"owner_name": owner, "holder": holder, "lease": store.settings.lease_seconds}
            unit = connection.execute(_CLAIM, values).first()
            if unit is None:
                continue
            turns.mark_served(connection, owner)
            connection.execute(_START, {"job": unit.job_id})
            job = JobRow.of(connection.execute(_JOB, {"job": unit.job_id}).one())
            return Claim(unit.id, unit.attempt, unit.task, job)
    return None


def queued(store: Store, at_most: int = 1) -> int:
    """Return how many units could be claimed now, counting no further than `at_most`."""
    with store.db.read() as connection:
        return len(connection.execute(_FIRST_QUEUED, {"at_most": at_most}).all())


def outputs(store: Store, job_id: str) -> list[str]:
    """Return the blob keys of everything that the job's units have produced so far."""
    query = sa.select(units.c.output).where(units.c.job_id == job_id, units.c.status == "done")
    with store.db.read() as connection:
        return list(connection.scalars(query.order_by(units.c.id)))


def heartbeat(store: Store, claim: Claim, share: float, stage: str) -> bool:
    """Renew the lease and record progress: `share` of the job for a lead step, otherwise of the unit."""
    with store.db.write() as connection:
        unit = _update_if_held(connection, claim, _RENEW, lease=store.settings.lease_seconds)
        if unit is None:
            return False
        if claim.task is None:
            progress = _progress_at_least(share)
        else:
            share = max(share, unit.progress)
            connection.execute(units.update().where(units.c.id == claim.id).values(progress=share))
            progress = jobs.c.progress + unit.span * (share - unit.progress)
        update = _update_job(claim).values(progress=progress)
        if stage:
            update = update.values(stage=stage)
        connection.execute(update)
        return True


def start_round(
    store: Store, claim: Claim, tasks: Sequence[str], *, output: str, prepared: str, start: float, end: float
) -> bool:
    """Complete a lead step that has more work for others, which fills the progress `start` to `end`."""
    with store.db.write() as connection:
        if _update_if_held(connection, claim, status="done", output=output) is None:
            return False
        values = {"prepared": prepared, "pending": len(tasks), "progress": _progress_at_least(start)}
        update = _update_job(claim).values(values).returning(jobs.c.progress)
        reached = connection.execute(update).scalar_one()  # past `start` if the job was restarted
        next_tasks = tasks if tasks else [None]  # an empty round goes straight to the next lead step
        queue_units(connection, claim.job, next_tasks, max(0, end - reached))
        turns.make_room(connection, claim.job, len(tasks))
        return True


def complete(store: Store, claim: Claim, output: str) -> bool:
    """Complete one unit of a round. The last one queues the job's next lead step."""
    with store.db.write() as connection:
        unit = _update_if_held(connection, claim, status="done", output=output)
        if unit is None:
            return False
        progress = jobs.c.progress + unit.span * (1 - unit.progress)
        # A counter, since units that end together would each still see the other as running.
        update = _update_job(claim).values(pending=jobs.c.pending - 1, progress=progress)
        if connection.scalar(update.returning(jobs.c.pending)) == 0:
            queue_units(connection, claim.job, [None])
        return True


def restart(store: Store, claim: Claim) -> bool:
    """Begin the job again, with a whole deadline, because its checkpoint is of another version."""
    with store.db.write() as connection:
        if _update_if_held(connection, claim, status="done") is None:
            return False
        dropped = drop_units(connection, claim.job.id)
        # Not the whole work folder: new attempts may write there before the trash is emptied.
        folders = [_attempt_folder(claim.job.id, unit.id, unit.attempt) for unit in dropped if unit.attempt]
        if claim.job.prepared:
            folders.append(claim.job.prepared)
        connection.execute(trash.insert(), [{"folder": folder} for folder in folders])
        connection.execute(
            _update_job(claim).values(prepared=None, pending=0, started_at=Now(), spent_seconds=0)
        )
        queue_units(connection, claim.job, [None])
        return True


def succeed(
    store: Store,
    claim: Claim,
    counts: Mapping[str, int] | None = None,
    series_update: series.SeriesUpdate | None = None,
    settled: dict[str, int] | None = None,
    findings: list[dict[str, Any]] | None = None,
) -> bool:
    """End the job with the files in the claim's output folder, and the reader options that it `settled`.

    `counts` has its numbers of `novelties`, `recurring` findings and `silences`, if it looked for them.
    `findings` is what its webhook says of the first novelties.
    """
    with store.db.write() as connection:
        if _update_if_held(connection, claim, status="done") is None:
            return False
        if series_update:
            series.record(connection, series_update, store.settings.series_jobs)
        end(
            connection,
            claim.job.id,
            "succeeded",
            findings=findings,
            output=claim.output_folder,
            progress=1,
            read_options=claim.job.read_options | (settled or {}),
            **(counts or {}),
        )
        return True


def give_up(store: Store, claim: Claim, error: SharkError) -> bool:
    """Fail the job with `error`."""
    with store.db.write() as connection:
        if _update_if_held(connection, claim, status="done") is None:
            return False
        fail(connection, claim.job.id, error)
        return True


def is_last_try(store: Store, claim: Claim) -> bool:
    """Return whether the job would fail if this lease expired."""
    with store.db.read() as connection:
        expiries = connection.scalar(sa.select(units.c.expiries).where(units.c.id == claim.id))
    return (expiries or 0) + 1 >= store.settings.max_expiries


def hand_back(store: Store, holder: str) -> None:
    """Requeue what a worker held when it was asked to stop. That counts against nothing."""
    _requeue(store, units.c.holder == holder, None)


def refund(store: Store, claim: Claim) -> None:
    """Give the job's deadline back the time since the claim, which an outage took."""
    with store.db.write() as connection:
        if _update_if_held(connection, claim, _RENEW, lease=store.settings.lease_seconds):
            update = _update_job(claim).where(jobs.c.spent_seconds > claim.job.spent_seconds)
            connection.execute(update.values(spent_seconds=claim.job.spent_seconds))


def record_crash(store: Store, holder: str) -> None:
    """Requeue what a dead worker held, or fail a job that keeps killing workers."""
    _requeue(store, units.c.holder == holder, "crashes")


def requeue_expired(store: Store) -> None:
    _requeue(store, units.c.lease_until < Now(), "expiries")


def _requeue(
    store: Store, condition: sa.ColumnElement[bool], counter: Literal["crashes", "expiries"] | None
) -> None:
    """Requeue the running units that meet the condition, and add one to the `counter` of each."""
    is_affected = sa.and_(units.c.status == "running", condition)
    with store.db.read() as connection:
        affected = connection.execute(sa.select(units.c.id, units.c.job_id).where(is_affected)).all()
    if not affected:
        return
    # The condition is tested again under the job's lock, since a lease may have been renewed meanwhile.
    update = units.update().where(is_affected).values(status="queued", holder=None, lease_until=None)
    if counter:
        update = update.values({counter: units.c[counter] + 1})
    for unit_id, job_id in affected:
        with store.db.write() as connection:
            connection.execute(_LOCK_JOB, {"job": job_id})
            row = connection.execute(update.where(units.c.id == unit_id).returning(units)).first()
            if row is None:
                continue
            if counter:
                with logs.with_fields(job_id=job_id):
                    log.warning("A unit lost its worker (%s: %d)", counter, getattr(row, counter))
            _fail_if_out_of_tries(store, connection, UnitRow.of(row))


def _fail_if_out_of_tries(store: Store, connection: sa.Connection, unit: UnitRow) -> None:
    if unit.crashes >= store.settings.max_crashes:
        fail(connection, unit.job_id, messages.worker_crashed_too_often(crashes=unit.crashes))
    elif unit.expiries >= store.settings.max_expiries:
        fail(connection, unit.job_id, messages.worker_lost_too_often(expiries=unit.expiries))


def _update_if_held(
    connection: sa.Connection, claim: Claim, update: sa.Update = _UPDATE_IF_HELD, **values: Any
) -> UnitRow | None:
    """Lock the job, then update the unit and return it. Return None if this attempt no longer holds it."""
    if connection.scalar(_LOCK_JOB, {"job": claim.job.id}) == "queued":
        connection.execute(_START, {"job": claim.job.id})
    held = {"unit": claim.id, "claimed": claim.attempt}
    row = connection.execute(update, held | values).first()
    return UnitRow.of(row) if row else None


def _attempt_folder(job_id: str, unit_id: int, attempt: int) -> str:
    return f"{work_folder(job_id)}/{unit_id}-{attempt}"


def _update_job(claim: Claim) -> sa.Update:
    """Return an update of the claim's job, which also counts its time against its deadline."""
    return (
        jobs.update().where(jobs.c.id == claim.job.id).values(spent_seconds=_SPENT_BY_NOW, counted_at=Now())
    )


def _progress_at_least(share: float) -> sa.ColumnElement[Any]:
    """Return the job's progress or `share`, whichever is greater, so that progress never goes back."""
    return sa.case((jobs.c.progress < share, share), else_=jobs.c.progress)
