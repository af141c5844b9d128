"""Runs a task in a request worker when it is its caller's turn, for as long as it is wanted and allowed."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from starlette.requests import ClientDisconnect

from shark_engine.problem import Problem
from shark_service import messages
from shark_service.request_workers.callers import Client, Lane
from shark_service.request_workers.crew import Crew
from shark_service.request_workers.process import Call
from shark_service.request_workers.turns import Turns
from shark_service.request_workers.worker import RequestWorker, WorkerLost
from shark_store import logs
from shark_store.errors import UnavailableError
from shark_store.settings import Settings
from shark_store.store import Store

T = TypeVar("T")

#: How long a task may wait for its turn before its caller is told that the service is busy.
SHORT_QUEUE_SECONDS = 30
LONG_QUEUE_SECONDS = 120
#: How long any task may run. Reading a caller's table has a much lower limit, which `process` sets.
MOST_RUNNING_SECONDS = 600


class _DatabaseTimeout(NamedTuple):
    """A task's giving up on a database that did not answer."""

    time: float
    problem: Problem


class _Order(NamedTuple):
    """A call, and the terms on which it runs."""

    call: Call
    caller: str
    lane: Lane
    queued_at: float
    is_unwanted: Callable[[], bool]


class RequestWorkers:
    """Tasks wait for their turn on the event loop. Each that runs has a thread that waits for its worker."""

    def __init__(self) -> None:
        self._crew = Crew()
        self._turns: dict[Lane, Turns] = {}
        self._threads: ThreadPoolExecutor | None = None
        self._retry_lock = threading.Lock()  # only one task at a time has priority
        self._database_timeout: _DatabaseTimeout | None = None  # the latest

    def start(self) -> None:
        """Start the fork server, unless it is running."""
        self._crew.start()

    def close(self) -> None:
        """End every worker. The fork server ends with this process."""
        self._crew.close()
        if self._threads:
            self._threads.shutdown()

    async def run(
        self,
        settings: Settings,
        task: Callable[[Store], T],
        client: Client,
        lane: Lane = Lane.SHORT,
        *,
        patient: bool = False,
    ) -> T:
        """Return the value of `task`, which must be picklable.

        Until it has called `mark_recording`, it may be begun twice, and it is stopped if the client hangs up.
        A `patient` task waits for its turn however long that takes.
        """
        turns, threads = self._turns_and_threads(settings, lane)
        queue_seconds = LONG_QUEUE_SECONDS if lane is Lane.LONG else SHORT_QUEUE_SECONDS
        queued_at = math.inf if patient else time.monotonic()
        hang_up = asyncio.create_task(client.hang_up())
        order = _Order(Call(task, settings, logs.fields()), client.caller, lane, queued_at, hang_up.done)
        try:
            with turns.ask(client.caller) as turn:
                timeout = None if patient else queue_seconds
                await asyncio.wait([turn, hang_up], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
                if hang_up.done():
                    raise ClientDisconnect
                if not turn.done():
                    raise messages.request_workers_busy()
                self._crew.require_open()
                value: T = await asyncio.wrap_future(threads.submit(self._take_turn, order))
                return value
        finally:
            hang_up.cancel()  # which also stops the task, if this is being canceled

    def _turns_and_threads(self, settings: Settings, lane: Lane) -> tuple[Turns, ThreadPoolExecutor]:
        if not self._threads:
            half = settings.aides // 2
            places = {Lane.LOOKUP: half, Lane.SHORT: settings.aides - half, Lane.LONG: half}
            self._turns = {each: Turns(count) for each, count in places.items()}
            self._threads = ThreadPoolExecutor(2 * sum(places.values()), "request")
        return self._turns[lane], self._threads

    def _take_turn(self, order: _Order) -> Any:
        """Tasks that were queued while another waited for a silent database do not each wait again."""
        timeout = self._database_timeout
        if timeout and order.queued_at < timeout.time:
            raise UnavailableError(timeout.problem)
        database_deadline = time.monotonic() + order.call.settings.database_timeout_seconds
        try:
            return self._run_with_retry(order)
        except UnavailableError as error:
            now = time.monotonic()
            if error.code == "database_unavailable" and now >= database_deadline:
                self._database_timeout = _DatabaseTimeout(now, error.problem)
            raise

    def _run_with_retry(self, order: _Order) -> Any:
        """A task whose worker is lost gets a second try, in a new worker for which the others make room."""
        settings = order.call.settings
        worker = self._crew.take(order.caller, order.lane, most_idle=settings.aides)
        with suppress(WorkerLost):
            return self._run_in(worker, order, is_retry=False)
        order = order._replace(call=order.call._replace(seconds_before=worker.task_seconds))
        with self._retry_lock, suppress(WorkerLost):
            return self._run_in(self._crew.take_new(order.caller), order, is_retry=True)
        self._crew.require_open()
        raise messages.request_needs_too_much_memory(limit_bytes=settings.request_memory_bytes)

    def _run_in(self, worker: RequestWorker, order: _Order, *, is_retry: bool) -> Any:
        settings = order.call.settings
        worker.is_retrying = is_retry
        deadline = time.monotonic() + MOST_RUNNING_SECONDS
        try:
            return worker.run(order.call, check=partial(self._check, worker, order, deadline))
        except WorkerLost:
            if worker.is_recording:
                raise messages.request_interrupted_while_recording() from None
            raise
        finally:
            # A worker that holds on to half of the limit would leave the next tasks too little.
            reuse = worker.has_answered and worker.memory_bytes < settings.request_memory_bytes // 2
            if worker.has_low_priority and order.lane is not Lane.LONG:  # it has no kernels worth keeping
                reuse = False
            self._crew.release(worker, reuse=reuse, most_workers=2 * settings.aides)

    def _check(self, worker: RequestWorker, order: _Order, deadline: float) -> None:
        """Look at a running task, and raise an error if it must stop. What is being recorded is finished."""
        self._crew.enforce_memory_limit(order.call.settings.request_memory_bytes)
        if worker.is_recording:
            return
        if order.is_unwanted():
            raise ClientDisconnect
        if worker.is_out_of_time:
            raise messages.table_takes_too_long_to_read()
        if time.monotonic() > deadline:
            raise messages.request_takes_too_long(seconds=MOST_RUNNING_SECONDS)
        self._crew.share_processors(worker)
