"""Too little disk or memory, no database, and uploads that break off."""

import socket
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from shark_engine.job.rounds import search
from shark_store import jobs, messages
from shark_store.errors import UnavailableError
from shark_store.machine import machine_memory
from shark_store.migrations import upgrade
from shark_store.queue import units
from shark_worker.work import run_next
from tests.chaos.outages import own_disk
from tests.samples import ENDLESS, SLOW, shapeless, three_groups
from tests.servers import SHARK, eventually, files_below, postgresql_cluster, shark_serve, variables


@pytest.fixture
def small_disk(tmp_path):
    with own_disk(tmp_path, "12m") as mounted:
        if not mounted:
            pytest.skip("needs the right to mount a tmpfs")
        yield tmp_path


def fill(disk, leaving):
    with (disk / "filler").open("wb", buffering=0) as filler:
        filler.truncate(filler.write(bytes(12 * 2**20)) - leaving)


def test_a_full_disk_refuses_or_fails_jobs_and_corrupts_nothing(small_disk):
    with shark_serve(small_disk, workers=1) as api:
        earlier = api.until_ready().submit(three_groups(), wait=60, k=3).json()
        eventually(
            lambda: sum(path.suffix == ".json" and "table-" in path.name for path in files_below(small_disk))
        )
        eventually(lambda: not any((small_disk / "scratch").iterdir()))
        before = files_below(small_disk)
        for room in (0, 4096):  # none for the file; then none for its row
            fill(small_disk, room)
            refused = api.submit(b"x\n1\n2\n3\n4\n", k=2)
            assert (refused.status_code, refused.json()["code"]) == (507, "storage_full")
            assert files_below(small_disk) == before
        assert api.get(f"/v1/jobs/{earlier['id']}/labels").status_code == 200

        fill(small_disk, 0)
        assert "disk is full" in api.get("/readyz").json()["detail"]
        assert api.delete(f"/v1/jobs/{earlier['id']}").status_code == 204
        assert files_below(small_disk) == []

        fill(small_disk, len(shapeless()) + 600_000)  # none for the worker's matrix
        assert api.submit(shapeless(), wait=60, **SLOW).json()["error"]["code"] == "storage_full"
        (small_disk / "filler").unlink()
        assert api.until_ready().submit(three_groups(), wait=60, k=3).json()["status"] == "succeeded"
    with closing(sqlite3.connect(small_disk / "shark.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_disk_that_stays_full_allows_a_start_and_any_number_of_deletions(small_disk, request):
    store, new_job = map(request.getfixturevalue, ("store", "new_job"))
    created = [new_job() for _ in range(100)]
    store.db.keep_reserve()
    store.close()  # SQLite removes its log
    fill(small_disk, 0)
    upgrade(store.db)
    for job in created:
        with (small_disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
            filler.write(bytes(12 * 2**20))
        jobs.delete(store, job.id)
    assert files_below(small_disk / "data") == []


def test_without_its_database_the_service_answers_503_and_keeps_no_file(tmp_path):
    with postgresql_cluster() as (url, server):
        settings = {"database_url": f"{url}/postgres", "workers": 1}
        with server() as database:
            subprocess.run([*SHARK, "migrate"], env=variables(tmp_path, **settings), check=True)
            with shark_serve(tmp_path, **settings) as api:
                api.until_ready()
                database.send_signal(2)  # a fast shutdown
                database.wait(30)
                for refused in (api.submit(three_groups(), k=3), api.get("/v1/jobs"), api.get("/readyz")):
                    assert refused.status_code == 503 and "Retry-After" in refused.headers
                assert files_below(tmp_path) == []
                with server() as database:
                    assert api.submit(three_groups(), wait=60, k=3).json()["status"] == "succeeded"
                    waiting = ThreadPoolExecutor(1).submit(api.submit, shapeless(), wait=5, **ENDLESS)
                    eventually(lambda: len(api.get("/v1/jobs").json()["items"]) == 2)
                    database.send_signal(2)
                assert waiting.result().status_code == 202  # it was recorded, so its id must not be lost


def begin_upload(api, folder):
    caller = socket.create_connection(("127.0.0.1", api.base_url.port), 30)
    caller.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n")
    caller.sendall(shapeless())
    eventually(lambda: files_below(folder))
    return caller


def test_an_interrupted_upload_leaves_no_file(tmp_path):
    with shark_serve(tmp_path, workers=1) as api:
        begin_upload(api, tmp_path).close()
        eventually(lambda: not any((tmp_path / "scratch").iterdir()))
        with begin_upload(api, tmp_path):
            api.process.kill()
            api.process.wait()
    assert files_below(tmp_path)
    with shark_serve(tmp_path, workers=1):
        eventually(lambda: not files_below(tmp_path))


def test_pruning_spares_scratch_that_is_in_use(store):
    with store.blobs.scratch() as folder:
        store.blobs.prune()
        assert folder.exists()


def test_an_outage_is_retried_and_then_named(store, new_job, monkeypatch):
    def begin(*_):
        raise messages.file_store_not_answering()

    job = new_job(three_groups(), k=3)
    monkeypatch.setattr(search, "begin", begin)
    store.settings = store.settings.model_copy(update={"max_expiries": 2, "lease_seconds": -1})
    with pytest.raises(UnavailableError):
        run_next(store, "test", print)
    units.requeue_expired(store)
    assert run_next(store, "test", print)
    assert jobs.get(store, job.id).error["code"] == "storage_unavailable"


def test_a_job_that_cannot_fit_in_memory_is_refused_with_the_estimate(tmp_path):
    with shark_serve(tmp_path, workers=1, max_job_memory_bytes=380 * 2**20) as api:
        refused = api.submit(shapeless(100_000), k=3)
        assert (refused.status_code, refused.json()["code"]) == (413, "job_too_large")
        assert "needs about 4" in refused.json()["detail"] and "380 MiB" in refused.json()["detail"]
        assert files_below(tmp_path) == []
        assert api.submit(shapeless(), k=3).status_code == 202  # only its ceiling is too high


def test_the_memory_limit_of_an_enclosing_control_group_counts(tmp_path):
    (tmp_path / "slice/unit").mkdir(parents=True)
    (tmp_path / "slice/unit/memory.max").write_text("max\n")
    (tmp_path / "slice/memory.max").write_text("12345\n")
    (tmp_path / "own").write_text("0::/slice/unit\n")
    assert machine_memory(tmp_path, tmp_path / "own") == 12345


def test_a_job_outwaits_the_file_store(store, new_job, monkeypatch):
    def away(*_):
        raise messages.file_store_not_answering()

    job = new_job(three_groups(), k=3)
    with monkeypatch.context() as outage:
        for method in ("file", "check"):
            outage.setattr(store.blobs, method, away)
        for _ in range(store.settings.max_expiries + 1):
            with pytest.raises(UnavailableError):
                run_next(store, "test", print)
    assert run_next(store, "test", print)
    assert jobs.get(store, job.id).status == "succeeded"


def test_an_upload_that_outlasts_a_shutdown_gets_a_503(tmp_path):
    with shark_serve(tmp_path, workers=1) as api, begin_upload(api, tmp_path) as caller:
        api.process.terminate()
        assert caller.recv(12) == b"HTTP/1.1 503"
