"""The conditions that find jobs and series by name and by date, the same on every database."""

import unicodedata
from datetime import datetime

import sqlalchemy as sa

from shark_store import records
from shark_store.schema import jobs, series

Test = sa.ColumnElement[bool]


def key_of(name: str) -> str:
    """Return a name without its case, as bytes in hexadecimal. A part of the name has a part of the key.

    SQLite knows the case of ASCII only, and PostgreSQL's locale and encoding are the operator's choice.
    """
    return _folded(name).encode(errors="replace").hex(" ")


def job_tests(search: str | None, since: datetime | None, until: datetime | None) -> list[Test]:
    """Return the conditions that a job must meet. Both ends belong to the period."""
    tests = _within(jobs.c.created_at, since, until)
    if search:
        tests.append(_job_has(search))
    return tests


def series_tests(search: str | None, since: datetime | None, until: datetime | None) -> list[Test]:
    """Return the conditions that a series must meet, each by itself or through any of its jobs."""
    its_jobs = sa.exists().where(jobs.c.owner == series.c.owner, jobs.c.series == series.c.name)
    tests: list[Test] = []
    if search:
        tests.append(_ascii_has(series.c.name, search) | its_jobs.where(_job_has(search)))
    if since or until:
        was_updated = sa.and_(*_within(series.c.updated_at, since, until))
        tests.append(was_updated | its_jobs.where(*_within(jobs.c.created_at, since, until)))
    return tests


def _job_has(search: str) -> Test:
    in_file_name = jobs.c.file_name_key.contains(key_of(search))
    return in_file_name | _ascii_has(jobs.c.series, search) | records.matches(jobs.c.id, search)


def _ascii_has(column: sa.Column[str], search: str) -> Test:
    """Return the condition that a column of ASCII text holds `search`, in any case."""
    text = _folded(search)
    return column.icontains(text, autoescape=True) if records.is_storable(text) else sa.false()


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())  # macOS sends an accent apart from its letter


def _within(column: sa.Column[float], since: datetime | None, until: datetime | None) -> list[Test]:
    # The API rounds a time to microseconds, and a job must be found by the very time that it shows.
    half_a_microsecond = 0.5e-6
    tests: list[Test] = []
    if since:
        tests.append(column >= since.timestamp() - half_a_microsecond)
    if until:
        tests.append(column <= until.timestamp() + half_a_microsecond)
    return tests
