"""What people change in a series: names, notes and verdicts, judged conditions, and what it is to forget.

Each change locks the series' row first, as a job's commit does, so it comes wholly before or after that.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from shark_engine.spec import Condition
from shark_store import messages, records, schema, series
from shark_store.rows import GroupRow, SeriesRow
from shark_store.schema import series_groups
from shark_store.store import Store

#: Every job of a series tests all its rows against each condition, and no condition expires.
MAX_CONDITIONS = 500

_group = series_groups.c


class JudgedCondition(NamedTuple):
    key: str
    where: Condition
    summary: str


def mark(store: Store, name: str, owner: str, key: str, marks: Mapping[str, Any]) -> GroupRow:
    """Set the name, note or verdict of a group, and return the group."""
    with store.db.write() as connection:
        series_row = series.find(connection, name, owner, lock=True)
        return _mark(connection, series_row, key, marks)


def judge_condition(
    store: Store, name: str, owner: str, condition: JudgedCondition, marks: Mapping[str, Any]
) -> GroupRow:
    """Add a condition unless the series has it, set its name, note or verdict, and return it."""
    with store.db.write() as connection:
        series_row = series.find(connection, name, owner, lock=True)
        keys = series.condition_keys(connection, series_row)
        if condition.key not in keys:
            if len(keys) >= MAX_CONDITIONS:
                raise messages.series_has_too_many_conditions(series=name, limit=MAX_CONDITIONS)
            _add_condition(connection, series_row, condition)
        return _mark(connection, series_row, condition.key, marks)


def forget(store: Store, name: str, owner: str, key: str) -> None:
    """Delete a group or a condition."""

    def remove(connection: sa.Connection) -> None:
        series_row = series.find(connection, name, owner, lock=True)
        deleted = connection.execute(series_groups.delete().where(_is_group(series_row, key)))
        if not deleted.rowcount:
            raise messages.no_such_group_in_series(series=name, key=key)
        _withhold_from_running_job(connection, series_row, key)
        series.note_judgement(connection, series_row)

    store.delete(remove)


def _mark(connection: sa.Connection, series_row: SeriesRow, key: str, marks: Mapping[str, Any]) -> GroupRow:
    values = {"key": _group.key, **marks}  # an UPDATE must set something
    if "verdict" in marks:
        values["judged_after"] = series_row.nights if marks["verdict"] else None
    update = series_groups.update().where(_is_group(series_row, key)).values(values)
    row = connection.execute(update.returning(series_groups)).first()
    if row is None:
        raise messages.no_such_group_in_series(series=series_row.name, key=key)
    series.note_judgement(connection, series_row)
    return GroupRow.of(row)


def _add_condition(connection: sa.Connection, series_row: SeriesRow, condition: JudgedCondition) -> None:
    if series_row.expiry:
        raise messages.expired_series_without_columns(series=series_row.name)
    if not series_row.job_ids:
        raise messages.series_without_finished_job(series=series_row.name)
    insert = series_groups.insert().values(
        **condition._asdict(),
        series_id=series_row.id,
        first_job_id=series_row.job_ids[-1],
        last_night=series_row.nights,
        history=[],
    )
    connection.execute(insert)


def _withhold_from_running_job(connection: sa.Connection, series_row: SeriesRow, key: str) -> None:
    """Keep a job that may have read the group already from storing it again."""
    job = schema.jobs.c
    running = sa.select(job.id).where(
        job.owner == series_row.owner,
        job.series == series_row.name,
        job.finished_at.is_(None),
        job.status == "running",
    )
    job_id = connection.scalar(running)
    if job_id is None:
        return
    keys = sorted({*series_row.forgotten.get(job_id, []), key})
    update = schema.series.update().where(schema.series.c.id == series_row.id)
    connection.execute(update.values(forgotten={job_id: keys}))


def _is_group(series_row: SeriesRow, key: str) -> sa.ColumnElement[bool]:
    return sa.and_(_group.series_id == series_row.id, records.matches(_group.key, key))
