"""Real processes that stop, die and start again."""

import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.samples import ENDLESS, SLOW, shapeless, three_groups
from tests.servers import (
    SHARK,
    alive,
    eventually,
    free_port,
    redis_server,
    shark_serve,
    shark_worker,
    variables,
    workers_of,
)

#: So long that only a hand-back or a recorded crash can free a unit within a test.
LONG_LEASE = {"lease_seconds": 600}


def units(folder, where):
    with closing(sqlite3.connect(folder / "shark.db")) as connection:
        return connection.execute(f"SELECT count(*) FROM units WHERE {where}").fetchone()[0]


def start_fitting(api, folder, spec):
    job = api.until_ready().submit(shapeless(), **spec).json()
    eventually(lambda: units(folder, "status = 'running' AND task IS NOT NULL"))
    return job


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_jobs_and_results_survive_a_restart_and_no_process_stays(tmp_path, stop):
    with shark_serve(tmp_path, **LONG_LEASE) as api:
        finished = api.until_ready().submit(three_groups(), wait=60, k=3).json()
        interrupted = start_fitting(api, tmp_path, SLOW)
        family = [api.process, *api.process.children(recursive=True)]
        api.process.send_signal(stop)
        eventually(lambda: not any(map(alive, family)), 20)
    assert units(tmp_path, "status = 'running' OR crashes > 0") == 0
    assert units(tmp_path, "status = 'queued'") > 0
    with closing(sqlite3.connect(tmp_path / "shark.db")) as connection, connection:  # a day's pause
        connection.execute(
            "UPDATE jobs SET started_at = started_at - 86400, counted_at = counted_at - 86400"
            " WHERE status = 'running'"
        )
    with shark_serve(tmp_path, workers=1, **LONG_LEASE) as api:
        assert finished["status"] == "succeeded" and api.job(finished) == finished
        assert api.job(interrupted, wait=60)["status"] == "succeeded"


def test_the_pool_outlives_cancellations_deadlines_and_crashes(tmp_path):
    with shark_serve(tmp_path, workers=1, max_crashes=1, **LONG_LEASE) as api:
        job = start_fitting(api, tmp_path, ENDLESS)
        assert api.post(job["links"]["cancel"]).json()["status"] == "canceled"
        overdue = api.submit(shapeless(), wait=60, deadline_seconds=0.5, **ENDLESS).json()
        assert overdue["error"]["code"] == "deadline_exceeded"

        job = start_fitting(api, tmp_path, ENDLESS)
        workers_of(api)[0].kill()
        assert api.job(job, wait=60)["error"]["code"] == "worker_crashed"
        assert api.submit(three_groups(), wait=60, k=3).json()["status"] == "succeeded"

        job = start_fitting(api, tmp_path, ENDLESS)
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(api.job, job, wait=60)
            before = api.job(job, wait=0.5)["progress"]["percent"]
            eventually(lambda: api.job(job)["progress"]["percent"] > before)
            api.process.terminate()
            assert waiting.result()["status"] == "running"


def test_a_celery_worker_records_a_crash_and_hands_back_on_sigterm(tmp_path):
    with redis_server() as url:
        settings = {"broker_url": url, "workers": 1, "max_crashes": 1, **LONG_LEASE}
        with shark_serve(tmp_path, **settings) as api:
            assert "No worker" in api.get("/readyz").json()["detail"]
            with shark_worker(tmp_path, **settings) as worker:
                job = start_fitting(api, tmp_path, ENDLESS)
                for child in worker.children():  # one is the spare
                    child.kill()
                assert api.job(job, wait=60)["error"]["code"] == "worker_crashed"

                job = start_fitting(api, tmp_path, ENDLESS)
                family = [worker, *worker.children()]
                worker.terminate()
                eventually(lambda: not any(map(alive, family)), 20)
            assert api.job(job)["status"] == "running"
            assert units(tmp_path, "status = 'running' OR crashes > 0") == 0


def test_a_job_accepted_while_redis_is_down_runs_on_postgresql_when_it_returns(tmp_path, postgresql_url):
    port = free_port()
    with redis_server(port) as url:
        settings = {"broker_url": url, "database_url": postgresql_url, "blob_url": tmp_path / "shared"}
        subprocess.run([*SHARK, "migrate"], env=variables(tmp_path / "api", **settings), check=True)
    with shark_serve(tmp_path / "api", **settings) as api:
        accepted = api.submit(shapeless(), **SLOW)
        assert accepted.status_code == 202
        assert "broker" in api.get("/readyz").json()["detail"]
        with redis_server(port), shark_worker(tmp_path / "worker", workers=1, **settings):
            assert api.until_ready().job(accepted.json(), wait=60)["status"] == "succeeded"
