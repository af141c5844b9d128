"""No caller's requests hold up another's, and none runs for longer than it is wanted or allowed."""

import asyncio
import io
import math
import os
import socket
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import polars as pl
import psutil
import pytest
from starlette.requests import ClientDisconnect

from shark_engine.errors import SharkError
from shark_service import request_limits
from shark_service.intake import previews
from shark_service.request_workers import pool, time_limit
from shark_service.request_workers.callers import Client, Lane
from shark_service.request_workers.process import mark_recording
from shark_service.request_workers.time_limit import limit_reading_time
from shark_service.request_workers.turns import Turns
from tests.servers import alive, eventually
from tests.service.test_request_workers import Task

SPIN = "sum(range(10**12))"
PID = "__import__('os').getpid()"


def in_a_loop(check):
    async def run():
        with ExitStack() as stack:
            check(stack)

    asyncio.run(run())


def test_a_caller_without_a_place_gets_one_at_once():
    def check(stack):
        turns = Turns(2)
        asked = [stack.enter_context(turns.ask(caller)) for caller in "aaaabbcd"]
        assert [turn.done() for turn in asked] == [True, True, False, False, True, False, True, False]

    in_a_loop(check)


def test_callers_who_wait_take_turns():
    def check(stack):
        turns = Turns(1)
        tickets = {name: ExitStack() for name in ["a1", "b1", "a2", "a3", "b2", "c1", "c2"]}
        asked = {name: ticket.enter_context(turns.ask(name[0])) for name, ticket in tickets.items()}
        served = []
        for place in range(len(tickets)):
            served += [name for name, turn in asked.items() if turn.done() and name not in served]
            tickets[served[place]].close()
        assert served == ["a1", "b1", "a2", "b2", "c1", "a3", "c2"]

    in_a_loop(check)


def test_a_caller_who_gives_up_leaves_the_queue():
    def check(stack):
        turns = Turns(1)
        with turns.ask("a"), turns.ask("a") as second:
            assert not second.done()
        assert stack.enter_context(turns.ask("a")).done()

    in_a_loop(check)


class Tasks:
    """Starts tasks, given as source text, in request workers of their own."""

    def __init__(self, settings, workers):
        self.settings = settings
        self.workers = workers
        self.hung_up = asyncio.Event()
        self.count = 0

    def start(self, code, caller="", lane=Lane.SHORT, note=None):
        names = {
            "mark_recording": mark_recording,
            "limit": limit_reading_time,
            "settings": self.settings,
            "note": note,
        }
        client = Client(caller, self.hung_up.wait)
        return asyncio.create_task(self.workers.run(self.settings, Task(code, names), client, lane))

    async def begun(self, code, caller="", lane=Lane.SHORT, first="None"):
        """The task and its process, once it has done `first`."""
        self.count += 1
        note = self.settings.data_dir / f"note-{self.count}"
        task = self.start(f"({first}, note.write_text(str({PID})), {code})[-1]", caller, lane, note)
        pid = await asyncio.to_thread(eventually, lambda: note.exists() and note.read_text())
        return task, psutil.Process(int(pid))


@pytest.fixture
def tasks(store):
    with closing(pool.RequestWorkers()) as workers:
        yield Tasks(store.settings.model_copy(update={"request_seconds": 0.1}), workers)


def test_others_and_lookups_pass_a_caller_whose_work_stops_when_it_hangs_up(tasks):
    async def scenario():
        (first, one), (second, other) = [await tasks.begun(SPIN, "greedy") for _ in range(2)]
        third = tasks.start("note.touch()", "greedy", note=tasks.settings.data_dir / "third")
        assert await tasks.start("1", "greedy", Lane.LOOKUP) == 1
        assert one.nice() == os.nice(0)

        _, modest = await tasks.begun("__import__('time').sleep(30)", "modest")
        await asyncio.to_thread(eventually, lambda: one.nice() == other.nice() == 10, 20)
        assert modest.nice() == os.nice(0)

        tasks.hung_up.set()
        outcomes = await asyncio.gather(first, second, third, _, return_exceptions=True)
        assert [type(outcome) for outcome in outcomes] == [ClientDisconnect] * 4
        eventually(lambda: not any(map(alive, [one, other, modest])), 5)
        assert not (tasks.settings.data_dir / "third").exists()

    asyncio.run(scenario())


def test_a_task_that_is_recording_is_finished(tasks):
    async def scenario():
        task, _ = await tasks.begun("sum(range(2 * 10**7))", first="limit(settings, 0), mark_recording()")
        tasks.hung_up.set()
        assert await task > 0

    asyncio.run(scenario())


def test_a_task_does_not_begin_to_record_while_it_is_being_stopped(tasks, monkeypatch):
    hung_up = tasks.settings.data_dir / "hung-up"
    recorded = tasks.settings.data_dir / "recorded"

    def slow_look(limit_bytes):
        if tasks.hung_up.is_set():
            hung_up.touch()
            time.sleep(0.3)

    async def scenario():
        wait = f"any(iter(lambda: __import__('os').path.exists('{hung_up}'), True))"
        task, _ = await tasks.begun(f"({wait}, mark_recording(), open('{recorded}', 'w').close())")
        tasks.hung_up.set()
        with pytest.raises(ClientDisconnect):
            await task

    monkeypatch.setattr(tasks.workers._crew, "enforce_memory_limit", slow_look)
    asyncio.run(scenario())
    assert not recorded.exists()


def test_a_caller_gets_the_worker_that_it_had_before(tasks):
    async def scenario():
        pids = [await tasks.start(PID, caller) for caller in "abab"]
        assert pids[:2] == pids[2:]
        assert pids[0] != pids[1]

    asyncio.run(scenario())


def test_reading_has_a_time_limit_that_grows_with_the_size_and_any_task_has_one(tasks, monkeypatch):
    some_work = "sum(range(2 * 10**7))"

    async def scenario():
        with pytest.raises(SharkError, match="SHARK_REQUEST_SECONDS") as refusal:
            await tasks.start(f"limit(settings, 1000) or {SPIN}")
        assert refusal.value.code == "request_too_slow"
        assert await tasks.start(f"limit(settings, 100 * 2**20) or {some_work}")
        assert await tasks.start("limit(settings, 0) or 1")
        assert await tasks.start(some_work)  # the limit has ended with its task
        monkeypatch.setattr(pool, "MOST_RUNNING_SECONDS", 0.1)
        with pytest.raises(SharkError, match=r"stopped after 0\.1 s"):
            await tasks.start("__import__('time').sleep(30)")

    asyncio.run(scenario())


def test_listing_a_source_takes_none_of_the_time(store, monkeypatch):
    clock = iter([0, 1, 11, 12])
    monkeypatch.setattr(time_limit, "time", SimpleNamespace(process_time=lambda: next(clock)))
    monkeypatch.setattr(previews, "list_source", lambda *_: None)
    deadlines = []
    with time_limit.timing_a_task(0, deadlines.append):
        limit_reading_time(store.settings.model_copy(update={"request_seconds": 4}), 0)
        previews.Previews(store, "").listing(["s3://logs/"])
        assert time_limit.share_of_time_used() == 0.5
    assert deadlines == [4, math.inf, 14]


def slow_to_read():
    file = io.BytesIO()
    pl.DataFrame({f"c{number}": ["2026-01-02", "2026-03-04"] for number in range(5000)}).write_csv(file)
    return file.getvalue()


@pytest.mark.slow
def test_a_table_that_is_slow_to_read_has_no_dry_run_but_is_accepted(api, store):
    store.settings = store.settings.model_copy(update={"request_seconds": 0.3})
    refused = api.post("/v1/jobs?dry_run=true", files={"file": slow_to_read()})
    assert (refused.status_code, refused.json()["code"]) == (413, "request_too_slow")
    dataset = api.post("/v1/datasets", content=slow_to_read()).json()
    assert [warning["code"] for warning in dataset["warnings"]] == ["not_previewed"]


def test_closing_the_connection_ends_the_work(api, store, request_workers):
    store.settings = store.settings.model_copy(update={"request_seconds": 600})
    table = slow_to_read()
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(table)}\r\n\r\n"
    busy = request_workers._crew._busy
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as caller:
        caller.sendall(head.encode() + table)
        (worker,) = eventually(busy.copy, pause=0.001)
        process = psutil.Process(worker._pid)
    eventually(lambda: not alive(process), 10)
    assert api.get("/v1/datasets").json()["items"] == []


@pytest.fixture
def two_callers(store):
    store.settings = store.settings.model_copy(update={"api_keys": f"a:{'a' * 32},b:{'b' * 32}"})
    return [{"Authorization": f"Bearer {name * 32}"} for name in "ab"]


def test_one_caller_cannot_take_every_open_request(two_callers, api, monkeypatch):
    greedy, modest = two_callers
    monkeypatch.setattr(request_limits, "MOST_ACTIVE", 1)
    head = (
        f"POST /v1/datasets HTTP/1.1\r\nAuthorization: {greedy['Authorization']}\r\nContent-Length: 9\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as stalled:
        stalled.sendall(head.encode())
        eventually(lambda: api.get("/v1/algorithms", headers=greedy).status_code == 429, 5)
        assert api.get("/v1/algorithms", headers=modest).status_code == 200


def test_a_second_try_has_only_the_time_that_is_left(tasks):
    tasks.settings = tasks.settings.model_copy(update={"request_seconds": 0.5})
    work = (
        "any((lambda now: (now() > end for end in [now() + 0.35] for _ in iter(int, 1)))"
        "(__import__('time').process_time))"
    )
    die_once = "note.exists() or note.touch() or __import__('os')._exit(1)"

    async def scenario():
        assert await tasks.start(f"limit(settings, 0) or {work}")
        with pytest.raises(SharkError, match="SHARK_REQUEST_SECONDS"):
            await tasks.start(f"(limit(settings, 0), {work}, {die_once})", note=note)

    note = tasks.settings.data_dir / "note"
    asyncio.run(scenario())
