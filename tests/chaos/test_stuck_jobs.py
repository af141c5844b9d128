"""Jobs that hang in native code or kill their worker, beside jobs that must not suffer for it."""

import os
from contextlib import ExitStack

import pytest

from tests.acceptance.test_lifecycle import LONG_LEASE, units
from tests.samples import three_groups
from tests.servers import alive, eventually, redis_server, shark_serve, shark_worker

HANGS, KILLS = three_groups(61), three_groups(62)
#: Springs in a worker as it opens one of those tables. No signal handler runs during the hashing.
TRAP = f"""
import hashlib, os, sys

def trap(event, arguments):
    if event == "open" and str(arguments[0]).endswith("/source") and "/datasets/" in str(arguments[0]):
        if os.path.getsize(arguments[0]) == {len(KILLS)}:
            os.kill(os.getpid(), 9)
        if os.path.getsize(arguments[0]) == {len(HANGS)}:
            os.mkdir(os.path.dirname(__file__) + "/hanging")
            hashlib.pbkdf2_hmac("sha512", b"", b"", 500_000_000)

if "shark_worker" in " ".join(sys.orig_argv):
    sys.addaudithook(trap)
"""


@pytest.mark.parametrize("runner", ["embedded", "celery"])
def test_one_worker_process_gets_past_them_all(tmp_path, monkeypatch, runner):
    (tmp_path / "sitecustomize.py").write_text(TRAP)
    monkeypatch.setenv(
        "PYTHONPATH", str(tmp_path), prepend=os.pathsep if "PYTHONPATH" in os.environ else None
    )
    settings = {"workers": 1, "max_crashes": 2, **LONG_LEASE}
    with ExitStack() as stack:
        if runner == "celery":
            settings["broker_url"] = stack.enter_context(redis_server())
        api = stack.enter_context(shark_serve(tmp_path, **settings))
        parent = (
            stack.enter_context(shark_worker(tmp_path, **settings)) if runner == "celery" else api.process
        )

        def submit(table, **fields):
            dataset = api.post("/v1/datasets", content=table).json()
            return api.post("/v1/jobs", json={"dataset_id": dataset["id"], "k": 3, **fields}).json()

        def hang(**fields):
            job = submit(HANGS, **fields)
            eventually((tmp_path / "hanging").exists)
            (tmp_path / "hanging").rmdir()
            return job

        api.until_ready()
        poison, healthy = submit(KILLS), submit(three_groups())
        assert api.job(healthy, wait=60)["status"] == "succeeded"
        assert api.job(poison, wait=60)["error"]["code"] == "worker_crashed"

        api.post(hang()["links"]["cancel"])
        overdue = hang(deadline_seconds=1)  # each starts only if the one before gave up the only core
        job = hang()
        assert api.job(overdue)["error"]["code"] == "deadline_exceeded"

        family = [parent, *parent.children()]
        parent.terminate()
        eventually(lambda: not any(map(alive, family)), 20)
        assert units(tmp_path, f"job_id = '{job['id']}' AND status = 'queued' AND crashes = 0") == 1
