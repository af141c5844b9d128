"""Databases that are locked, read-only, frozen or unfit."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from shark_store.database import Database
from shark_store.errors import SetupError, UnavailableError
from shark_store.migrations import upgrade
from tests import servers
from tests.chaos.outages import frozen, read_only
from tests.samples import ENDLESS, shapeless, three_groups
from tests.servers import alive, eventually


def test_the_write_lock_is_taken_back_from_a_frozen_worker(tmp_path):
    with (
        servers.shark_serve(tmp_path, workers=1, lease_seconds=3, max_crashes=1) as api,
        closing(Database(f"sqlite:///{tmp_path}/shark.db")) as db,
    ):
        job = api.until_ready().submit(shapeless(), **ENDLESS).json()
        [worker] = [child for child in api.process.children() if "pool_process" in str(child.cmdline())]
        eventually(lambda: api.job(job)["status"] == "running")
        with closing(sqlite3.connect(tmp_path / "shark.db", timeout=30)) as obstacle:
            obstacle.execute("BEGIN IMMEDIATE")  # holds the next heartbeat inside its transaction
            eventually(lambda: db.is_locked(0.1))
            worker.suspend()
        assert api.get("/readyz").status_code == 503
        assert api.post(job["links"]["cancel"]).json()["status"] == "canceled"
        assert not alive(worker)


def test_the_write_lock_is_taken_back_from_a_celery_worker_that_is_frozen_whole(tmp_path):
    with ExitStack() as stack:
        settings = {"workers": 1, "lease_seconds": 2, "max_crashes": 1}
        settings["broker_url"] = stack.enter_context(servers.redis_server())
        worker = stack.enter_context(servers.shark_worker(tmp_path, **settings))
        api = stack.enter_context(servers.shark_serve(tmp_path, **settings))
        db = stack.enter_context(closing(Database(f"sqlite:///{tmp_path}/shark.db")))
        job = api.until_ready().submit(shapeless(), **ENDLESS).json()
        eventually(lambda: api.job(job)["status"] == "running")
        with closing(sqlite3.connect(tmp_path / "shark.db", timeout=30)) as obstacle, ExitStack() as freeze:
            obstacle.execute("BEGIN IMMEDIATE")  # holds the next heartbeat inside its transaction
            eventually(lambda: db.is_locked(0.1))
            freeze.enter_context(frozen(worker))
            obstacle.rollback()
            assert db.is_locked(0.1)
            small = api.submit(three_groups(), k=3).json()
            assert not all(map(alive, worker.children()))
        assert api.job(small, wait=60)["status"] == "succeeded"
        assert api.job(job)["status"] == "running"
        for process in (worker, *worker.children()):  # spares a slow shutdown
            process.kill()


def test_a_stack_outlasts_a_read_only_and_a_frozen_postgresql(tmp_path):
    with ExitStack() as stack:
        url, server = stack.enter_context(servers.postgresql_cluster())
        database, url = stack.enter_context(server()), f"{url}/postgres"
        with closing(Database(url)) as db:
            upgrade(db)
        settings = {"workers": 1, "lease_seconds": 1, "database_timeout_seconds": 1}
        settings["broker_url"] = stack.enter_context(servers.redis_server())
        named = f"{url}?application_name=worker"
        worker = stack.enter_context(servers.shark_worker(tmp_path, database_url=named, **settings))
        api = stack.enter_context(servers.shark_serve(tmp_path, database_url=url, **settings)).until_ready()

        with read_only(url):
            for refused in (api.get("/readyz"), api.submit(three_groups(), k=3)):
                assert (refused.status_code, refused.json()["code"]) == (503, "database_unavailable")
            assert api.get("/v1/jobs").status_code == 200
            eventually(
                lambda: _scalar(url, "SELECT max(alive_until) < extract(epoch FROM now()) FROM workers")
            )
        api.until_ready()

        with frozen(database), ThreadPoolExecutor(60) as callers:  # more than the API has threads
            assert {answer.status_code for answer in callers.map(api.get, ["/v1/jobs"] * 60)} == {503}
            assert api.get("/healthz").status_code == 200
        job = api.until_ready().submit(three_groups(), wait=60, k=3).json()
        assert job["status"] == "succeeded"
        ports = _scalar(
            url, "SELECT array_agg(client_port) FROM pg_stat_activity WHERE application_name = 'worker'"
        )
        holders = [
            process.pid
            for process in worker.children(recursive=True)
            for connection in process.net_connections()
            if connection.laddr.port in ports
        ]
        assert len(set(holders)) == len(holders) == len(ports)  # one for each process that has worked


def _scalar(url, query):
    with psycopg.connect(url) as connection:
        return connection.execute(query).fetchone()[0]


def test_only_a_migration_may_take_longer_than_the_timeout(postgresql_url):
    with closing(Database(postgresql_url, patience=0.2)) as db, ThreadPoolExecutor(1) as other:
        with psycopg.connect(postgresql_url) as earlier:
            earlier.execute("SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(b"SHARK")])
            migration = other.submit(upgrade, db)
            eventually(lambda: _scalar(postgresql_url, "SELECT count(*) FROM pg_locks WHERE NOT granted"))
            with pytest.raises(UnavailableError), db.read() as connection:
                connection.exec_driver_sql("SELECT pg_sleep(5)")
        migration.result()


def test_a_database_in_sql_ascii_is_refused_at_the_start(tmp_path, postgresql):
    with psycopg.connect(f"{postgresql}/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE plain ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    variables = servers.variables(tmp_path, database_url=f"{postgresql}/plain")
    ended = subprocess.run([*servers.SHARK, "migrate"], env=variables, capture_output=True, text=True)
    assert ended.returncode == 2 and ended.stderr.startswith("Error (unsupported_database)")
    with closing(Database(f"{postgresql}/plain?client_encoding=utf8")) as db:
        upgrade(db)


def test_an_sqlite_without_returning_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"SQLite 3\.34\.1"):
        Database(f"sqlite:///{tmp_path}/shark.db")
