import threading
from asyncio import to_thread
from contextlib import closing
from types import SimpleNamespace

import polars as pl
import pytest

from shark_service.app import Server
from shark_service.context import Service
from shark_service.request_workers.pool import RequestWorkers
from shark_service.waiting import Waiters
from shark_worker.work import run_next
from tests.servers import Api, eventually, free_port


@pytest.fixture(scope="session")
def request_workers():
    with closing(RequestWorkers()) as shared:
        yield shared


@pytest.fixture
def no_request_workers(monkeypatch):
    """Their tasks run in this process, where a test's patches reach them."""
    monkeypatch.setattr(Service, "ask", lambda self, task, *more, **_: to_thread(task, self.store, *more))


@pytest.fixture
def api(store, request_workers):
    """The real server, in a thread, with small limits. Jobs wait until the test calls `work`."""
    small = {"port": free_port(), "max_file_bytes": 3_000_000, "max_inline_bytes": 200_000}
    store.settings = store.settings.model_copy(update=small)
    idle = SimpleNamespace(wake=lambda count=1: None, why_not_ready=lambda: "No workers.", live=lambda: 0)
    server = Server(Service(store, idle, Waiters(store), request_workers))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        eventually(lambda: server.started, 10)
        with Api(store.settings.port) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def work(store):
    def drain():
        while run_next(store, "test", lambda count: None):
            pass

    return drain


@pytest.fixture
def finish(api, work):
    def finished(answer):
        assert answer.status_code == 202, answer.text
        work()
        job = api.job(answer.json())
        assert job["error"] is None
        return job

    return finished


@pytest.fixture
def labels(api):
    def get(job, **query):
        answer = api.get(job["links"]["labels"], params={"format": "parquet", **query})
        assert answer.status_code == 200, answer.text
        return pl.read_parquet(answer.content)

    return get
