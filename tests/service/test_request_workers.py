"""Heavy work is done beside the API, within one limit on memory."""

import asyncio
import io
import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import polars as pl
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shark_engine.errors import InputError, SharkError
from shark_engine.results.cursor import Cursor
from shark_engine.results.export import LabelOptions, write_labels, write_next_labels
from shark_engine.results.parts import JobLabels
from shark_engine.results.rows import KeptRows
from shark_service import request_limits
from shark_service.intake.inline import Inline, json_fields
from shark_service.request_workers import pool
from shark_service.request_workers.callers import Client, Lane
from shark_service.request_workers.process import mark_recording
from tests.samples import three_groups
from tests.servers import alive, eventually, running

MIB = 2**20


@pytest.fixture
def run(store):
    """The outcomes of tasks that run at once. They are source text, as a worker cannot import the tests."""
    limited = store.settings.model_copy(update={"request_memory_bytes": 200 * MIB})
    request_workers = pool.RequestWorkers()  # the shared ones may have grown past that limit

    async def outcome(code, lane):
        names = {"mark_recording": mark_recording, "note": store.settings.data_dir / "note"}
        try:
            return await request_workers.run(limited, Task(code, names), Client(), lane)
        except SharkError as error:
            return error.code

    async def together(codes, lane):
        return await asyncio.gather(*(outcome(code, lane) for code in codes))

    yield lambda *codes, lane=Lane.SHORT: asyncio.run(together(codes, lane))
    request_workers.close()


class Task(NamedTuple):
    """Arrives as a function of the store."""

    code: str
    names: dict

    def __reduce__(self):
        return eval, (f"lambda store: {self.code}", self.names)


def holding(mebibytes, seconds):
    return f"(len(held := b'x' * {mebibytes * MIB}) // {MIB}, __import__('time').sleep({seconds}))[0]"


def test_a_task_past_the_limit_is_refused_and_the_next_one_runs(run):
    assert run(holding(250, 30), holding(1, 0)) == ["request_too_large", 1]
    assert run(holding(100, 0)) == [100]


def test_tasks_that_fit_only_one_at_a_time_both_finish(run):
    assert run(holding(100, 0.4), holding(110, 0.4)) == [100, 110]


def test_a_task_whose_worker_dies_is_run_again_unless_it_was_recording(run):
    dies_once = "note.exists() or note.touch() or __import__('os')._exit(1)"
    assert run(dies_once) == [True]
    assert run("mark_recording() or __import__('os')._exit(1)") == ["request_interrupted"]
    assert run("mark_recording() or bytes(2**60)") == ["request_interrupted"]


def test_a_task_that_waits_too_long_for_its_turn_is_refused(run, monkeypatch):
    monkeypatch.setattr(pool, "LONG_QUEUE_SECONDS", 0.1)
    assert run(*[holding(1, 0.5)] * 3, lane=Lane.LONG) == [1, 1, "busy"]


@pytest.mark.slow
def test_the_fork_server_has_no_thread_pool_to_lose_in_a_fork_and_is_replaced(run):
    (fork_server,) = run("__import__('os').getppid()")
    names = [path.read_text() for path in Path(f"/proc/{fork_server}/task").glob("*/comm")]
    assert not [name for name in names if re.match(r"polars-\d|tokio|async", name)]
    os.kill(fork_server, signal.SIGKILL)
    eventually(lambda: psutil.Process(fork_server).status() == psutil.STATUS_ZOMBIE)
    assert run(holding(250, 30), "1 + 1") == ["request_too_large", 2]


def test_a_worker_that_dies_while_idle_is_replaced(run):
    (pid,) = run("__import__('os').getpid()")
    worker = psutil.Process(pid)
    worker.kill()
    eventually(lambda: not alive(worker))
    assert run("mark_recording() or 2") == [2]


def test_a_worker_has_few_threads_and_is_out_of_reach_of_ctrl_c(run):
    threads, session = run("__import__('polars').thread_pool_size()", "__import__('os').getsid(0)")
    assert threads <= 2
    assert session != os.getsid(0)


BUSY_API = """
import asyncio, sys
from shark_service.request_workers.callers import Client
from shark_service.request_workers.pool import RequestWorkers
from shark_store.settings import Settings

class Task:
    def __reduce__(self):
        return eval, ("lambda store: print('busy', flush=True) or __import__('time').sleep(100)", {})

asyncio.run(RequestWorkers().run(Settings(data_dir=sys.argv[1]), Task(), Client()))
"""


@pytest.mark.slow
def test_workers_start_in_any_surroundings_and_die_with_the_api(store, tmp_path, monkeypatch):
    too_long_for_a_socket = tmp_path / ("x" * 100)
    too_long_for_a_socket.mkdir()
    monkeypatch.setenv("TMPDIR", str(too_long_for_a_socket))
    (tmp_path / "selectors.py").write_text("raise SystemExit")
    script = tmp_path / "bin" / "api.py"
    script.parent.mkdir()
    script.write_text("if __name__ == '__main__':" + textwrap.indent(BUSY_API, "    "))
    command = [sys.executable, script, store.settings.data_dir]
    with running(command, cwd=tmp_path, stdout=subprocess.PIPE) as api:
        assert api.stdout.readline() == b"busy\n"
        family = api.children(recursive=True)
        api.kill()
        eventually(lambda: not any(map(alive, family)))


@pytest.mark.slow
def test_a_file_too_heavy_to_preview_is_left_to_the_worker(api, store, work):
    assert api.post("/v1/datasets", content=three_groups()).json()["warnings"] == []
    store.settings = store.settings.model_copy(
        update={"request_memory_bytes": 90 * MIB, "max_file_bytes": 2**30}
    )
    pl.DataFrame({"text": [f"{i}" + "x" * 10**6 for i in range(100)], "n": range(100)}).write_parquet(
        heavy := io.BytesIO()
    )
    dataset = api.post("/v1/datasets", content=heavy.getvalue()).json()
    assert [warning["code"] for warning in dataset["warnings"]] == ["not_previewed"]
    job = api.post("/v1/jobs", json={"dataset_id": dataset["id"], "k": 2, "features": ["n"]}).json()
    work()
    assert api.job(job)["status"] == "succeeded"


def test_stalled_requests_make_others_wait_and_are_then_dropped(api, monkeypatch):
    monkeypatch.setattr(request_limits, "MOST_ACTIVE", 1)
    monkeypatch.setattr(request_limits, "STALL_SECONDS", 1)
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as stalled:
        stalled.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nx")
        busy = eventually(lambda: (answer := api.get("/v1/algorithms")).status_code == 429 and answer, 5)
        assert (busy.json()["code"], busy.headers["Retry-After"]) == ("busy", "5")
        assert api.get("/healthz").status_code == 200
        eventually(lambda: api.get("/v1/algorithms").status_code == 200, 10)


@pytest.mark.parametrize("head", [b"X: " + b"x" * 2**17, b"X: x\r\n" * 2000 + b"\r\n"], ids=["long", "many"])
def test_headers_have_a_limit(api, head):
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=5) as caller:
        caller.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n" + head)
        assert caller.recv(12) == b"HTTP/1.1 400"
    for _ in range(4):
        assert api.get("/healthz", headers={"X": "x" * 50_000}).status_code == 200


def test_the_usual_limit_on_descriptors_is_raised():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, before[1]), before[1]))
        request_limits.allow_descriptors()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(request_limits.MOST_OPEN, before[1])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_a_form_may_hold_the_rows(api, work):
    rows = {"data": (None, json.dumps([{"x": x} for x in (1, 2, 9, 10)]))}
    job = api.post("/v1/jobs", files=rows, data={"k": 2}).json()
    work()
    assert len(api.post(job["links"]["predict"], files=rows).json()["items"]) == 4
    assert api.post("/v1/jobs", files=rows | {"file": b"x\n1\n"}).json()["code"] == "conflicting_data"


def test_a_body_cannot_make_files_without_end(tmp_path):
    json_fields(b"{" + b'"data":[[1]],' * 5000 + b'"k":2}', tmp_path)
    assert len(list(tmp_path.iterdir())) == 16


def test_the_api_does_not_parse_long_options_to_show_a_job(api, work, monkeypatch):
    gaps = [f"gap-{number}" for number in range(20_000)]
    job = api.submit(b"x\n1\n2\n9\n", k=2, missing_values=json.dumps(gaps)).json()
    work()
    monkeypatch.delattr("shark_store.jobs.get")
    assert api.job(job)["spec"]["missing_values"] == gaps
    assert api.get(job["links"]["weights"]).status_code == 200


def test_labels_come_whole_from_several_parts(api, work):
    job = api.submit(b"x\n" + b"1\n2\n9\n" * 50_000, k=2).json()
    work()
    assert [label["row"] for label in api.get(job["links"]["labels"]).json()] == list(range(150_000))


@pytest.mark.parametrize("format", ["json", "ndjson", "csv"])
@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"offset": 9, "limit": 11},
        {"cluster": 1},
        {"cluster": 1, "offset": 5},
        {"cluster": 7},
        {"limit": 0},
    ],
)
def test_parts_join_to_the_whole(format, asked, monkeypatch):
    frame = pl.DataFrame({"row": range(24), "cluster": [0] * 9 + [1] * 6 + [0] * 6 + [1] * 3})
    labels = JobLabels.in_memory(frame, KeptRows(pl.LazyFrame()))
    options, parts = LabelOptions(format=format, **asked), b""
    whole = b"".join(write_labels(labels, options))
    monkeypatch.setattr("shark_engine.results.cursor.LABEL_GROUP_ROWS", 4)
    cursor = Cursor.first(options, labels)
    while cursor:
        part, cursor = write_next_labels(labels, options, cursor)
        parts += part
    assert parts == whole


PIECES = [
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    " ",
    '"data"',
    '"jobs"',
    '"k"',
    "1",
    "NaN",
    '{"data":[',
    '{"a":1}',
    "[2]",
    "]}",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.sampled_from(["{", '{"data":[', '{"jobs":[']),
    st.lists(st.sampled_from(PIECES), max_size=7),
    st.booleans(),
)
def test_a_body_reads_as_the_standard_decoder_reads_it(tmp_path_factory, start, pieces, batch):
    def spelt(value):
        if isinstance(value, Inline):
            return json.loads(value.path.read_bytes())
        if isinstance(value, dict):
            return {name: spelt(inner) for name, inner in value.items()}
        return [*map(spelt, value)] if isinstance(value, list) else value

    body = (start + "".join(pieces) + "]}").encode()
    try:
        expected = json.dumps(json.loads(body))
    except ValueError:
        with pytest.raises(InputError, match="not valid JSON"):
            json_fields(body, tmp_path_factory.getbasetemp(), batch=batch)
    else:
        found = json.dumps(spelt(json_fields(body, tmp_path_factory.getbasetemp(), batch=batch)))
        assert found == expected or "false" in found  # rows of mixed kinds
