"""Jobs that hang in native code or kill their worker, beside jobs that must not suffer for it."""

import gzip
import os
from contextlib import ExitStack, suppress

import pytest

from tests.acceptance.test_lifecycle import LONG_LEASE, units
from tests.samples import three_groups
from tests.servers import alive, eventually, files_below, redis_server, shark_serve, shark_worker

HANGS, KILLS = three_groups(61), three_groups(62)
#: Springs in a worker as it opens its unpacked copy of one of those tables.
#: No signal handler runs during the hashing.
TRAP = f"""
import hashlib, os, sys

def trap(event, arguments):
    if event == "open" and "/shark-" in str(arguments[0]) and os.path.isfile(arguments[0]):
        if os.path.getsize(arguments[0]) == {len(KILLS)}:
            os.kill(os.getpid(), 9)
        if os.path.getsize(arguments[0]) == {len(HANGS)}:
            os.mkdir(os.path.dirname(__file__) + "/hanging")
            hashlib.pbkdf2_hmac("sha512", b"", b"", 500_000_000)

if "shark_worker" in " ".join(sys.orig_argv):
    sys.addaudithook(trap)
"""


@pytest.fixture(autouse=True)
def _trap(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(TRAP)
    monkeypatch.setenv(
        "PYTHONPATH", str(tmp_path), prepend=os.pathsep if "PYTHONPATH" in os.environ else None
    )


@pytest.mark.parametrize("runner", ["embedded", "celery"])
def test_another_caller_does_not_wait_for_a_job_that_hangs(tmp_path, runner):
    keys = {"busy": "b" * 32, "other": "o" * 32}
    settings = {"workers": 1, "api_keys": ",".join(map(":".join, keys.items())), **LONG_LEASE}
    with ExitStack() as stack:
        if runner == "celery":
            settings["broker_url"] = stack.enter_context(redis_server())
            stack.enter_context(shark_worker(tmp_path, **settings))
        api = stack.enter_context(shark_serve(tmp_path, **settings)).until_ready()
        api.headers["Authorization"] = f"Bearer {keys['busy']}"
        dataset = api.post("/v1/datasets", content=gzip.compress(HANGS)).json()
        for _ in range(2):
            api.post("/v1/jobs", json={"dataset_id": dataset["id"], "k": 3}).raise_for_status()
        eventually((tmp_path / "hanging").exists)
        api.headers["Authorization"] = f"Bearer {keys['other']}"
        assert api.submit(three_groups(), wait=60, k=3).json()["status"] == "succeeded"
        assert (units(tmp_path, "status = 'running'"), units(tmp_path, "status = 'queued'")) == (1, 1)


@pytest.mark.parametrize("runner", ["embedded", "celery"])
def test_one_worker_process_gets_past_them_all(tmp_path, monkeypatch, runner):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    settings = {"workers": 1, "max_crashes": 1, **LONG_LEASE}
    with ExitStack() as stack:
        if runner == "celery":
            settings["broker_url"] = stack.enter_context(redis_server())
        api = stack.enter_context(shark_serve(tmp_path, **settings))
        parent = (
            stack.enter_context(shark_worker(tmp_path, **settings)) if runner == "celery" else api.process
        )

        def submit(table, **fields):
            dataset = api.post("/v1/datasets", content=gzip.compress(table)).json()
            return api.post("/v1/jobs", json={"dataset_id": dataset["id"], "k": 3, **fields}).json()

        def hang(**fields):
            job = submit(HANGS, **fields)
            eventually((tmp_path / "hanging").exists)
            (tmp_path / "hanging").rmdir()
            return job

        def plain_copies():
            found = []
            for path in files_below(temporary.parent):
                with suppress(FileNotFoundError):
                    if path.is_file() and path.read_bytes() in (HANGS, KILLS):  # one is a socket
                        found.append(path)
            return found

        api.until_ready()
        poison, healthy = submit(KILLS), submit(three_groups())
        assert api.job(healthy, wait=60)["status"] == "succeeded"
        assert api.job(poison, wait=60)["error"]["code"] == "worker_crashed"
        eventually(lambda: not plain_copies(), 10)

        # To a worker, both are a lost lease. The next job starts only if this one gives up the only core.
        if runner == "embedded":
            stopped, outcome = api.post(hang()["links"]["cancel"]).json(), "canceled"
        else:
            stopped, outcome = hang(deadline_seconds=1), "deadline_exceeded"
        job, stopped = hang(), api.job(stopped)
        assert (stopped.get("error") or {}).get("code", stopped["status"]) == outcome
        eventually(lambda: len(plain_copies()) == 1, 10)  # that of the job in hand

        family = [parent, *parent.children()]
        parent.terminate()
        eventually(lambda: not any(map(alive, family)), 20)
        assert units(tmp_path, f"job_id = '{job['id']}' AND status = 'queued' AND crashes = 0") == 1
        assert not plain_copies()
