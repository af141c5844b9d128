"""Jobs that follow one another, and the clusters and novelties that they have found.

A job is claimed only once the earlier ones of its series have ended, so one job at a time changes the
memory, in the transaction that ends it. A transaction that locks both locks the job's row first.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from shark_engine.result import Group
from shark_store import messages, records, searching
from shark_store.database import Now
from shark_store.errors import UnavailableError
from shark_store.rows import GroupRow, SeriesRow
from shark_store.schema import jobs, series, series_groups, trash
from shark_store.store import Store, keep

#: The letter that begins the key of a condition that was judged directly.
CONDITION_KIND = "w"

_group = series_groups.c
_IS_CONDITION = _group.where.is_not(None)
_IS_MARKED = sa.or_(
    _group.name.is_not(None), _group.note.is_not(None), _group.verdict.is_not(None), _IS_CONDITION
)


class SeriesUpdate(NamedTuple):
    """What a job adds to its series."""

    series: SeriesRow  # as the job found it
    memory: str  # the blob folder of the new memory
    job_ids: list[str]  # the jobs that the series now remembers, ending with this one
    groups: Sequence[Group]  # with their histories
    repeats: str | None = None  # the earlier job that had the same rows, and whose place this one takes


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
        index_elements=["owner", "name"], set_={"submitted": series.c.submitted + count, "used_at": Now()}
    )
    return int(connection.execute(upsert.returning(series.c.submitted)).scalar_one())


def record(connection: sa.Connection, update: SeriesUpdate, remembered_jobs: int) -> None:
    """Add a job to its series, and forget the unmarked groups that the last `remembered_jobs` have lacked."""
    before = find(connection, update.series.name, update.series.owner, lock=True)
    counted = before.nights if update.repeats else before.nights + 1
    values = {"memory": update.memory, "nights": counted, "job_ids": update.job_ids, "forgotten": {}}
    _update(connection, before, **values, expiry=None, updated_at=Now())
    if before.memory:
        connection.execute(trash.insert().values(folder=before.memory))
    job_id = update.job_ids[-1]
    kept = _not_forgotten(connection, before, job_id, update.groups)
    if kept:
        _save_groups(connection, before, job_id, kept, counted)
    if update.repeats:
        _replace_in_histories(connection, before, update.repeats, job_id)
    is_stale = _group.last_night <= counted - remembered_jobs
    connection.execute(series_groups.delete().where(_group.series_id == before.id, is_stale, ~_IS_MARKED))


def record_expiry(
    connection: sa.Connection,
    before: SeriesRow,
    summaries: Mapping[str, str],
    memory: str,
    obsolete: Sequence[str],
) -> None:
    """Give the series a memory without its baseline, and its marked groups their `summaries`, by key.

    The series must be as it was `before` those were made. Its other groups and the `obsolete` folders go.
    """
    now = find(connection, before.name, before.owner, lock=True)
    of_series = _group.series_id == now.id
    marked = connection.scalars(sa.select(_group.key).where(of_series, _IS_MARKED))
    if set(marked) != set(summaries) or now != before:
        raise messages.series_used_meanwhile(series=now.name)
    keep(connection, [memory])
    _update(connection, now, memory=memory, job_ids=[], forgotten={}, expiry="done")
    connection.execute(series_groups.delete().where(of_series, ~_IS_MARKED))
    for key, summary in summaries.items():
        connection.execute(series_groups.update().where(of_series, _group.key == key).values(summary=summary))
    connection.execute(trash.insert(), [{"folder": folder} for folder in obsolete])


def note_judgement(connection: sa.Connection, series_row: SeriesRow) -> None:
    """Record that a group was marked or deleted. An expired series may then need less of its memory."""
    if series_row.expiry:
        _update(connection, series_row, used_at=Now(), expiry="due_again")
    else:
        _update(connection, series_row, used_at=Now())


def note_scoring(store: Store, name: str, owner: str) -> None:
    """Record that new rows are scored against the series, if retention would otherwise take it for unused."""
    if store.settings.retention_days is None:
        return
    with suppress(UnavailableError, OSError), store.db.write() as connection:  # scoring needs only to read
        _update(connection, find(connection, name, owner), used_at=Now())


def _update(connection: sa.Connection, series_row: SeriesRow, **values: object) -> None:
    connection.execute(series.update().where(series.c.id == series_row.id).values(values))


def _not_forgotten(
    connection: sa.Connection, series_row: SeriesRow, job_id: str, found: Sequence[Group]
) -> list[Group]:
    """Return the job's groups, each once, without those that were forgotten while it ran."""
    by_key = {group.key: group for group in found}  # one statement may change a row only once
    conditions = {key for key in by_key if key.startswith(CONDITION_KIND)}
    forgotten = conditions - condition_keys(connection, series_row)  # only a request can add a condition
    forgotten.update(series_row.forgotten.get(job_id, []))
    return [group for key, group in by_key.items() if key not in forgotten]


def _save_groups(
    connection: sa.Connection, series_row: SeriesRow, job_id: str, found: Sequence[Group], job_number: int
) -> None:
    """Insert the job's groups. One that is known already keeps its first job, name, note and verdict."""
    shared = {"series_id": series_row.id, "first_job_id": job_id, "last_night": job_number}
    rows = [group.model_dump(include={"key", "summary", "history"}) | shared for group in found]
    insert = _dialect_insert(connection, series_groups)
    changed = {
        "summary": sa.case((_IS_CONDITION, _group.summary), else_=insert.excluded.summary),
        "history": insert.excluded.history,
        "last_night": insert.excluded.last_night,
    }
    connection.execute(insert.on_conflict_do_update(index_elements=["series_id", "key"], set_=changed), rows)


def _replace_in_histories(
    connection: sa.Connection, series_row: SeriesRow, earlier: str, job_id: str
) -> None:
    """Put a repeat in place of the `earlier` job, in the histories of the groups that it did not report."""
    of_series = _group.series_id == series_row.id
    for key, history in connection.execute(sa.select(_group.key, _group.history).where(of_series)).all():
        replaced = [seen | {"job_id": job_id} for seen in history if seen["job_id"] == earlier]
        if replaced:
            others = [seen for seen in history if seen["job_id"] != earlier]
            update = series_groups.update().where(of_series, _group.key == key)
            connection.execute(update.values(history=others + replaced))


def condition_keys(connection: sa.Connection, series_row: SeriesRow) -> set[str]:
    query = sa.select(_group.key).where(_group.series_id == series_row.id, _IS_CONDITION)
    return set(connection.scalars(query))


def _dialect_insert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that can take ON CONFLICT, which SQLAlchemy has only for each dialect."""
    if connection.dialect.name == "postgresql":
        return postgresql.insert(table)
    return sqlite.insert(table)


def get(store: Store, name: str, owner: str) -> SeriesRow:
    with store.db.read() as connection:
        return find(connection, name, owner)


def page(
    store: Store,
    *,
    cursor: str | None,
    limit: int,
    owner: str,
    search: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> tuple[list[SeriesRow], str | None]:
    tests = searching.series_tests(search, since, until)
    return records.page(store.db, series, SeriesRow, *tests, cursor=cursor, limit=limit, owner=owner)


def groups(store: Store, series_row: SeriesRow) -> list[GroupRow]:
    """Return the groups and conditions that the series remembers, with the most recently seen first."""
    query = (
        sa.select(series_groups)
        .where(_group.series_id == series_row.id)
        .order_by(_group.last_night.desc(), _group.key)
    )
    with store.db.read() as connection:
        return [GroupRow.of(row) for row in connection.execute(query)]


def delete(store: Store, name: str, owner: str) -> None:
    def remove(connection: sa.Connection) -> None:
        series_row = find(connection, name, owner, lock=True)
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


def find(connection: sa.Connection, name: str, owner: str, *, lock: bool = False) -> SeriesRow:
    query = sa.select(series).where(records.matches(series.c.name, name), series.c.owner == owner)
    if lock:
        query = query.with_for_update()
    row = connection.execute(query).first()
    if row is None:
        raise messages.no_such_series(name=name)
    return SeriesRow.of(row)
