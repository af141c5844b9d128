"""Figures on the queue and on recent jobs. They come from the database, so every API process has the same."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from shark_store.database import Now
from shark_store.schema import UNFINISHED, jobs, units
from shark_store.store import Store


@dataclass(frozen=True)
class Statistics:
    unfinished: Counter[str]  # jobs by status
    units: Counter[str]  # by status
    oldest_queued_seconds: float
    ended: Counter[str]  # recent jobs by status
    failures: Counter[str]  # recent jobs by error code
    waits: list[float]  # seconds from creation to start, of recent jobs that succeeded
    runs: list[float]  # and from start to end


def read(store: Store, recent_seconds: float) -> Statistics:
    job = jobs.c
    unfinished_by_status = (
        sa.select(job.status, sa.func.count()).where(job.status.in_(UNFINISHED)).group_by(job.status)
    )
    units_by_status = sa.select(units.c.status, sa.func.count()).group_by(units.c.status)
    first_queued = sa.select(sa.func.min(job.created_at)).where(job.status == "queued")
    outcomes = sa.select(job.status, job.error, job.created_at, job.started_at, job.finished_at)
    with store.db.read() as connection:
        now = connection.execute(sa.select(Now())).scalar_one()
        queued_since = connection.scalar(first_queued) or now
        ended = connection.execute(outcomes.where(job.finished_at > now - recent_seconds)).all()
        job_counts = dict(connection.execute(unfinished_by_status).all())
        unit_counts = dict(connection.execute(units_by_status).all())
    succeeded = [row for row in ended if row.status == "succeeded"]
    return Statistics(
        unfinished=Counter(job_counts),
        units=Counter(unit_counts),
        oldest_queued_seconds=max(0, now - queued_since),
        ended=Counter(row.status for row in ended),
        failures=Counter(row.error["code"] for row in ended if row.status == "failed"),
        waits=[row.started_at - row.created_at for row in succeeded],
        runs=[row.finished_at - row.started_at for row in succeeded],
    )
