"""Jobs that follow one another, and the clusters and novelties that they have found.

A job is claimed only once the earlier ones of its series have ended, so one job at a time changes the
memory, in the transaction that ends it. A transaction that locks both locks the job's row first.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from shark_engine.result import Group
from shark_store import messages, records
from shark_store.database import Now
from shark_store.rows import GroupRow, SeriesRow
from shark_store.schema import jobs, series, series_groups, trash
from shark_store.store import Store

_group = series_groups.c


class SeriesUpdate(NamedTuple):
    """What a job adds to its series."""

    series: SeriesRow  # as the job found it
    memory: str  # the blob folder of the new memory
    job_ids: list[str]  # the jobs that the series now remembers, ending with this one
    groups: Sequence[Group]  # with their histories


def reserve_places(connection: sa.Connection, owner: str, names: Sequence[str | None]) -> list[int | None]:
    """Return each new job's place in the series that it names, or None if it names none.

    The series are made if need be. They stay locked, so that no earlier place is committed later.
    """
    counts = Counter(name for name in names if name)
    next_place = {}
    for name, count in sorted(counts.items()):  # locked in one order, so that batches cannot deadlock
        submitted = _count_submitted(connection, owner, name, count)
        next_place[name] = submitted - count
    places: list[int | None] = []
    for wanted in names:
        if wanted:
            places.append(next_place[wanted])
            next_place[wanted] += 1
        else:
            places.append(None)
    return places


def _count_submitted(connection: sa.Connection, owner: str, name: str, count: int) -> int:
    """Add `count` to the jobs that were submitted to the series, and return their new number."""
    insert = _dialect_insert(connection, series).values(
        id=records.new_id("series"),
        owner=owner,
        name=name,
        submitted=count,
        nights=0,
        job_ids=[],
        created_at=Now(),
        updated_at=Now(),
    )
    upsert = insert.on_conflict_do_update(
        index_elements=["owner", "name"], set_={"submitted": series.c.submitted + count}
    )
    return int(connection.execute(upsert.returning(series.c.submitted)).scalar_one())


def record(connection: sa.Connection, update: SeriesUpdate, remembered_jobs: int) -> None:
    """Add a job to its series, and forget the unmarked groups that the last `remembered_jobs` have lacked."""
    before = update.series
    succeeded = before.nights + 1
    values = {"memory": update.memory, "nights": succeeded, "job_ids": update.job_ids, "updated_at": Now()}
    connection.execute(series.update().where(series.c.id == before.id).values(values))
    if before.memory:
        connection.execute(trash.insert().values(folder=before.memory))
    _save_groups(connection, update, succeeded)
    is_unmarked = sa.and_(_group.name.is_(None), _group.note.is_(None), _group.verdict.is_(None))
    is_stale = _group.last_night <= succeeded - remembered_jobs
    connection.execute(series_groups.delete().where(_group.series_id == before.id, is_stale, is_unmarked))


def _save_groups(connection: sa.Connection, update: SeriesUpdate, job_number: int) -> None:
    """Insert the job's groups. One that is known already keeps its first job, name, note and verdict."""
    shared = {"series_id": update.series.id, "first_job_id": update.job_ids[-1], "last_night": job_number}
    by_key = {group.key: group for group in update.groups}  # one statement may change a row only once
    rows = [group.model_dump(include={"key", "summary", "history"}) | shared for group in by_key.values()]
    insert = _dialect_insert(connection, series_groups)
    changed = {name: insert.excluded[name] for name in ("summary", "history", "last_night")}
    connection.execute(insert.on_conflict_do_update(index_elements=["series_id", "key"], set_=changed), rows)


def _dialect_insert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that can take ON CONFLICT, which SQLAlchemy has only for each dialect."""
    if connection.dialect.name == "postgresql":
        return postgresql.insert(table)
    return sqlite.insert(table)


def get(store: Store, name: str, owner: str) -> SeriesRow:
    with store.db.read() as connection:
        return _find(connection, name, owner)


def page(store: Store, *, cursor: str | None, limit: int, owner: str) -> tuple[list[SeriesRow], str | None]:
    return records.page(store.db, series, SeriesRow, cursor=cursor, limit=limit, owner=owner)


def groups(store: Store, series_row: SeriesRow) -> list[GroupRow]:
    """Return the clusters and novelties that the series remembers, with the most recently seen first."""
    query = (
        sa.select(series_groups)
        .where(_group.series_id == series_row.id)
        .order_by(_group.last_night.desc(), _group.key)
    )
    with store.db.read() as connection:
        return [GroupRow.of(row) for row in connection.execute(query)]


def mark(store: Store, name: str, owner: str, key: str, values: Mapping[str, Any]) -> GroupRow:
    """Set the name, note or verdict of a group, and return the group."""
    with store.db.write() as connection:
        series_id = _find(connection, name, owner).id
        update = series_groups.update().where(_group.series_id == series_id, records.matches(_group.key, key))
        update = update.values({"key": _group.key, **values})  # an UPDATE must set something
        row = connection.execute(update.returning(series_groups)).first()
    if row is None:
        raise messages.no_such_group_in_series(series=name, key=key)
    return GroupRow.of(row)


def delete(store: Store, name: str, owner: str) -> None:
    def remove(connection: sa.Connection) -> None:
        series_row = _find(connection, name, owner, lock=True)
        unfinished = sa.select(jobs.c.id).where(
            jobs.c.owner == owner, jobs.c.series == name, jobs.c.finished_at.is_(None)
        )
        job_id = connection.scalar(unfinished.limit(1))
        if job_id:
            raise messages.series_in_use(job_id=job_id)
        connection.execute(series.delete().where(series.c.id == series_row.id))
        connection.execute(trash.insert().values(folder=folder_of(series_row)))

    store.delete(remove)


def folder_of(series_row: SeriesRow) -> str:
    return f"series/{series_row.id}"


def _find(connection: sa.Connection, name: str, owner: str, *, lock: bool = False) -> SeriesRow:
    query = sa.select(series).where(records.matches(series.c.name, name), series.c.owner == owner)
    if lock:
        query = query.with_for_update()
    row = connection.execute(query).first()
    if row is None:
        raise messages.no_such_series(name=name)
    return SeriesRow.of(row)
