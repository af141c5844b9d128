"""Runs tasks in the request workers, and holds all of them together to one limit on memory."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from shark_engine.problem import Problem
from shark_service import messages
from shark_service.request_workers.process import Call
from shark_service.request_workers.worker import RequestWorker, WorkerLost, start_fork_server
from shark_store import logs
from shark_store.errors import UnavailableError
from shark_store.settings import Settings
from shark_store.store import Store

T = TypeVar("T")

#: How long a task may wait for its turn before its caller is told that the service is busy.
SHORT_QUEUE_SECONDS = 30
LONG_QUEUE_SECONDS = 120
#: A fork server that was killed seems alive until its last thread has ended, and only then is replaced.
_FORK_SERVER_EXIT_SECONDS = 0.5


class _DatabaseTimeout(NamedTuple):
    """A task's giving up on a database that did not answer."""

    time: float
    problem: Problem


class RequestWorkers:
    """Half of the workers take the long tasks, so that those never hold up the short ones.

    Each running task has a thread that waits for its worker, so the two thread pools are the two queues.
    """

    def __init__(self) -> None:
        self._queues: dict[bool, ThreadPoolExecutor] = {}  # by whether their tasks are long
        self._idle: list[RequestWorker] = []
        self._busy: set[RequestWorker] = set()
        self._lock = threading.Lock()
        self._retry_lock = threading.Lock()  # only one task at a time has priority
        self._closed = False
        self._database_timeout: _DatabaseTimeout | None = None  # the latest

    def start(self) -> None:
        """Start the fork server, unless it is running."""
        with self._lock:
            self._require_open()
            start_fork_server()

    def close(self) -> None:
        """End every worker. The fork server ends with this process."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()
            while self._busy:
                self._busy.pop().kill()
        for queue in self._queues.values():
            queue.shutdown(cancel_futures=True)

    async def run(
        self, settings: Settings, task: Callable[[Store], T], *, long: bool = False, patient: bool = False
    ) -> T:
        """Return the value of `task`, which must be picklable.

        It may be begun twice, unless it has called `mark_recording`. A `patient` task waits for its turn
        however long that takes.
        """
        call = Call(task, settings, logs.fields())
        queue = self._queue(settings, long)
        if patient:
            return await asyncio.wrap_future(queue.submit(self._take_turn, call, queued_at=math.inf))
        queued = queue.submit(self._take_turn, call, queued_at=time.monotonic())
        answer: asyncio.Future[T] = asyncio.wrap_future(queued)
        await asyncio.wait([answer], timeout=LONG_QUEUE_SECONDS if long else SHORT_QUEUE_SECONDS)
        if not answer.done() and queued.cancel():  # a task that has begun cannot be canceled
            raise messages.request_workers_busy()
        return await answer

    def _queue(self, settings: Settings, long: bool) -> ThreadPoolExecutor:
        if long not in self._queues:
            long_workers = settings.aides // 2
            size = long_workers if long else settings.aides - long_workers
            self._queues[long] = ThreadPoolExecutor(size, "request")
        return self._queues[long]

    def _require_open(self) -> None:
        if self._closed:
            raise messages.service_stopping()

    def _take_turn(self, call: Call, *, queued_at: float) -> Any:
        """Tasks that were queued while another waited for a silent database do not each wait again."""
        timeout = self._database_timeout
        if timeout and queued_at < timeout.time:
            raise UnavailableError(timeout.problem)
        database_deadline = time.monotonic() + call.settings.database_timeout_seconds
        try:
            return self._run_with_retry(call)
        except UnavailableError as error:
            now = time.monotonic()
            if error.code == "database_unavailable" and now >= database_deadline:
                self._database_timeout = _DatabaseTimeout(now, error.problem)
            raise

    def _run_with_retry(self, call: Call) -> Any:
        """A task whose worker is lost gets a second try, in a new worker for which the others make room."""
        with suppress(WorkerLost):
            return self._run_in(self._idle_worker() or self._new_worker(), call, is_retry=False)
        with self._retry_lock, suppress(WorkerLost):
            self._close_an_idle_worker()  # the new one takes its place
            return self._run_in(self._new_worker(), call, is_retry=True)
        self._require_open()
        raise messages.request_needs_too_much_memory(limit_bytes=call.settings.request_memory_bytes)

    def _run_in(self, worker: RequestWorker, call: Call, *, is_retry: bool) -> Any:
        limit_bytes = call.settings.request_memory_bytes
        worker.is_retrying = is_retry
        try:
            with self._lock:
                self._require_open()
                self._busy.add(worker)
            return worker.run(call, check=partial(self._enforce_memory_limit, limit_bytes))
        except WorkerLost:
            if worker.is_recording:
                raise messages.request_interrupted_while_recording() from None
            raise
        finally:
            # A worker that holds on to half of the limit would leave the next tasks too little.
            self._release(worker, reuse=worker.has_answered and worker.memory_bytes < limit_bytes // 2)

    def _pop_idle(self) -> RequestWorker | None:
        with self._lock:
            return self._idle.pop() if self._idle else None

    def _idle_worker(self) -> RequestWorker | None:
        worker = self._pop_idle()
        if worker and worker.has_died_while_idle():
            worker.close()
            return None
        return worker

    def _close_an_idle_worker(self) -> None:
        worker = self._pop_idle()
        if worker:
            worker.close()

    def _new_worker(self) -> RequestWorker:
        with suppress(EOFError, ConnectionError):
            self.start()
            return RequestWorker()
        time.sleep(_FORK_SERVER_EXIT_SECONDS)
        with suppress(EOFError, ConnectionError):
            self.start()
            return RequestWorker()
        raise messages.request_worker_did_not_start()

    def _release(self, worker: RequestWorker, *, reuse: bool) -> None:
        with self._lock:
            if reuse and worker in self._busy:  # one that was killed has been taken out
                self._idle.append(worker)
            else:
                worker.close()
            self._busy.discard(worker)

    def _enforce_memory_limit(self, limit_bytes: int) -> None:
        """Kill workers until the rest fit: first the idle, then those without priority, the largest first."""
        with self._lock:
            sizes = {worker: worker.memory_bytes for worker in (*self._idle, *self._busy)}

            def expendability(worker: RequestWorker) -> tuple[bool, bool, int]:
                fits_alone = sizes[worker] <= limit_bytes
                has_priority = fits_alone and (worker.is_retrying or worker.is_recording)
                return worker in self._idle, not has_priority, sizes[worker]

            while sum(sizes.values()) > limit_bytes:
                victim = max(sizes, key=expendability)
                del sizes[victim]
                victim.kill()
                self._busy.discard(victim)
                if victim in self._idle:
                    self._idle.remove(victim)
                    victim.close()
