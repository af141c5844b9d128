"""Whose work runs next.

Owners take turns. Within an owner, lanes do: each batch is a lane, the single jobs together are one, and
so are the further units of each job that has started. A unit gets its turn when it is queued, after the
last of its lane and after the turn now being served, so nothing that arrives can hold it back for ever.
"""

import sqlalchemy as sa

from shark_store import messages
from shark_store.database import Now
from shark_store.rows import JobRow
from shark_store.schema import UNFINISHED, jobs, owners, units

#: The lane of the jobs that are in no batch.
SINGLES = ""
#: A lane with this many jobs in several units finishes them before it starts more, so that they end sooner.
MOST_INTERLEAVED = 4

_OWNER = sa.bindparam("owner_name", type_=sa.Text)
_LANE = sa.bindparam("lane_name", type_=sa.Text)
_QUEUED = units.c.status == "queued"
_RUNNING = units.c.status == "running"
_QUEUED_IN_LANE = sa.and_(_QUEUED, units.c.owner == _OWNER, units.c.lane == _LANE)
_TURNS = sa.select(
    sa.select(sa.func.min(units.c.turn)).where(_QUEUED, units.c.owner == _OWNER).scalar_subquery(),
    sa.select(sa.func.max(units.c.turn)).where(_RUNNING, units.c.owner == _OWNER).scalar_subquery(),
    sa.select(sa.func.max(units.c.turn)).where(_QUEUED_IN_LANE).scalar_subquery(),
)
_OF_OWNER = units.c.owner == owners.c.name
_FIRST_TURN = sa.select(sa.func.min(units.c.turn)).where(_QUEUED, _OF_OWNER).scalar_subquery()
_RUNNING_COUNT = sa.select(sa.func.count()).where(_RUNNING, _OF_OWNER).scalar_subquery()
_WAITING_OWNERS = (
    sa.select(owners.c.name).where(_FIRST_TURN.is_not(None)).order_by(_RUNNING_COUNT, owners.c.served_at)
)
_IDLE_OWNERS = _WAITING_OWNERS.where(_RUNNING_COUNT == 0)
_UNLOCKED_OWNER = sa.select(owners.c.name).where(owners.c.name == _OWNER).with_for_update(skip_locked=True)
_MARK_SERVED = (
    owners.update()
    .where(owners.c.name == _UNLOCKED_OWNER.correlate(None).scalar_subquery())
    .values(served_at=Now())
)
_COUNT_UNFINISHED = sa.select(sa.func.count()).where(jobs.c.owner == _OWNER, jobs.c.status.in_(UNFINISHED))
_INSERT_OWNER = owners.insert().from_select(
    ["name", "served_at"],
    sa.select(_OWNER, sa.literal(0.0)).where(~sa.exists().where(owners.c.name == _OWNER)),
)


def admit(connection: sa.Connection, owner: str, limit: int) -> None:
    """Raise an error if `owner` now has too many jobs. This ends every transaction that adds jobs."""
    if connection.dialect.name == "postgresql":  # SQLite has one writer anyway
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(owner))))
    unfinished = connection.execute(_COUNT_UNFINISHED, {"owner_name": owner}).scalar_one()
    if unfinished > limit:
        raise messages.too_many_unfinished_jobs(limit=limit)
    connection.execute(_INSERT_OWNER, {"owner_name": owner})


def next_turn(connection: sa.Connection, owner: str, lane: str) -> int:
    """Return the turn of the next unit to be queued in the lane."""
    turns = connection.execute(_TURNS, {"owner_name": owner, "lane_name": lane}).one()
    first_queued, last_running, last_in_lane = (turn or 0 for turn in turns)
    now_serving = first_queued if first_queued else last_running
    return int(max(now_serving, last_in_lane)) + 1


def waiting_owners(connection: sa.Connection) -> list[str]:
    """Return the owners with queued units: first who has the fewest running, then who has waited longest."""
    return list(connection.scalars(_WAITING_OWNERS))


def idle_owners(connection: sa.Connection) -> list[str]:
    """Return those of the waiting owners who have no unit running."""
    return list(connection.scalars(_IDLE_OWNERS))


def mark_served(connection: sa.Connection, owner: str) -> None:
    connection.execute(_MARK_SERVED, {"owner_name": owner})


def make_room(connection: sa.Connection, job: JobRow, turns: int) -> None:
    """Put off the unstarted jobs of `job`'s lane by `turns`, if the lane has enough under way."""
    lane = job.batch_id or SINGLES
    under_way = sa.select(sa.func.count()).where(
        jobs.c.owner == job.owner,
        jobs.c.status == "running",
        jobs.c.prepared.is_not(None),  # it has several units
        sa.func.coalesce(jobs.c.batch_id, SINGLES) == lane,
    )
    if connection.execute(under_way).scalar_one() >= MOST_INTERLEAVED:
        waiting = (
            sa.select(units.c.id).where(_QUEUED_IN_LANE).with_for_update(skip_locked=True).correlate(None)
        )
        update = units.update().where(units.c.id.in_(waiting)).values(turn=units.c.turn + turns)
        connection.execute(update, {"owner_name": job.owner, "lane_name": lane})
