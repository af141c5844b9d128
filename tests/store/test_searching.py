from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from shark_store import datasets, jobs, schema, series
from shark_store.idempotency import Origin

NAMES = [
    "Überfall.LOG",
    "Straße.csv",
    "ЖУРНАЛ.log",
    "100%.csv",
    "x_y.csv",
    "xzy.csv",
    "p\\q",
    "n\0l",
    "1234567",
]


@pytest.fixture
def add(store):
    def create(name, series_name=None, owner="ann", day=None):
        with store.blobs.scratch() as folder:
            (folder / datasets.SOURCE_FILE).write_bytes(b"x\n1\n")
            dataset = datasets.NewDataset(folder, "csv", 4, "", {}, [], [], file_name=name)
            new = jobs.NewJob({}, {}, {}, 60, series=series_name, file_name=name)
            job = jobs.create(store, new, dataset, Origin(owner))
        if day:
            with store.db.write() as connection:
                its_row = sa.update(schema.jobs).where(schema.jobs.c.id == job.id)
                connection.execute(its_row.values(created_at=march(day).timestamp()))
        return job

    return create


def march(day):
    return datetime(2020, 3, day, tzinfo=UTC)


def job_names(store, **filters):
    rows, _ = jobs.page(store, cursor=None, limit=100, owner="ann", **filters)
    return [row.file_name for row in rows]


def series_names(store, **filters):
    rows, _ = series.page(store, cursor=None, limit=100, owner="ann", **filters)
    return [row.name for row in rows]


def assert_names_are_kept_and_found(store, add):
    for name in [*NAMES, None]:
        job = add(name)
        assert job.file_name == datasets.get(store, job.dataset_id).file_name == name
        add(name, owner="bob")
    searches = ["u\u0308BERF", "STRASSE", "журнал", "%", "X_Y", "XZY", "\\", "\0", "1234567"]
    for search, name in zip(searches, NAMES, strict=True):
        assert job_names(store, search=search) == [name]
    assert job_names(store, search="\x87") == job_names(store, search="😀") == []
    assert len(job_names(store, search="")) == len(NAMES) + 1


def test_a_search_is_plain_text_in_any_case(store, add):
    assert_names_are_kept_and_found(store, add)


class TestInLatin1:
    @pytest.fixture
    def database_url(self, postgresql):
        import psycopg

        with psycopg.connect(f"{postgresql}/postgres", autocommit=True) as connection:
            connection.execute("CREATE DATABASE names ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
        return f"{postgresql}/names"

    def test_neither_encoding_nor_locale_matters(self, store, add):
        assert_names_are_kept_and_found(store, add)


def test_a_job_is_found_by_its_series_its_id_and_its_day(store, add):
    first = add("one", "Edge_FW", day=1)
    add("two", "edge-fw", day=2)
    add("three", day=3)
    assert job_names(store, search="EDGE") == ["two", "one"]
    assert job_names(store, search="ge_f") == job_names(store, search=first.id) == ["one"]
    assert job_names(store, search=first.id[:8]) == []  # or a few digits would find every job
    assert job_names(store, since=march(2)) == ["three", "two"]
    assert job_names(store, until=march(2)) == ["two", "one"]
    assert job_names(store, search="edge", since=march(2), until=march(3)) == ["two"]


def test_a_series_is_found_by_itself_or_through_its_own_jobs(store, add):
    add("conn.log", "Zeek", day=1)
    add("dns.log", "Zeek", day=5)
    add("auth.log", "hosts", day=3)
    add("secret.log", "hosts", owner="bob", day=9)
    assert series_names(store, search="zEEk") == series_names(store, search="CONN") == ["Zeek"]
    assert series_names(store, search=".log") == ["hosts", "Zeek"]
    assert series_names(store, since=march(2), until=march(4)) == ["hosts"]
    assert series_names(store, search="conn", since=march(5), until=march(5)) == ["Zeek"]
    assert series_names(store, since=march(20)) == ["hosts", "Zeek"]  # both were made today
    assert series_names(store, search="secret") == series_names(store, since=march(9), until=march(9)) == []


def test_many_jobs_come_in_the_order_asked_without_the_deleted_or_foreign(store, add):
    ids = [add("a").id, add("b").id, add("c").id, add("d", owner="bob").id, "\0"]
    jobs.delete(store, ids[1])
    assert [job.file_name for job in jobs.get_many(store, ids[::-1], "ann")] == ["c", "a"]
    assert jobs.get_many(store, [], "ann") == []
