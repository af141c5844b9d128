"""The request workers that are alive: which one a task gets, and how they share memory and processors."""

import threading
import time
from contextlib import suppress

from shark_service import messages
from shark_service.request_workers.callers import Lane
from shark_service.request_workers.worker import RequestWorker, start_fork_server

#: A fork server that was killed seems alive until its last thread has ended, and only then is replaced.
_FORK_SERVER_EXIT_SECONDS = 0.5
#: A task that has taken this much processor time is no small job's or listing's.
_HEAVY_SECONDS = 0.25


class Crew:
    """Its methods may be called from any thread."""

    def __init__(self) -> None:
        self._idle: list[RequestWorker] = []  # the one that was used last is last
        self._busy: set[RequestWorker] = set()
        self._lock = threading.RLock()
        self._closed = False

    def start(self) -> None:
        with self._lock:
            self.require_open()
            start_fork_server()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()
            while self._busy:
                self._busy.pop().kill()

    def require_open(self) -> None:
        if self._closed:
            raise messages.service_stopping()

    def take(self, caller: str, lane: Lane, most_idle: int) -> RequestWorker:
        """Return a worker for a task, until `release`.

        A new worker's first task is slow, and costly tasks often end their workers. So a caller gets one that
        it has used before, and another caller's only if `most_idle` are idle.
        """
        with self._lock:
            for dead in [worker for worker in self._idle if worker.has_died_while_idle()]:
                self._end(dead)
            usable = [worker for worker in self._idle if self._suits(worker, caller, lane)]
            own = [worker for worker in usable if worker.caller == caller]
            if own or len(usable) >= most_idle:
                worker = own[-1] if own else usable[0]
                self._idle.remove(worker)
                return self._employ(worker, caller)
        return self.take_new(caller)

    def take_new(self, caller: str) -> RequestWorker:
        """Return a new worker for a task, until `release`."""
        with suppress(EOFError, ConnectionError):
            self.start()
            return self._employ(RequestWorker(), caller)
        time.sleep(_FORK_SERVER_EXIT_SECONDS)
        with suppress(EOFError, ConnectionError):
            self.start()
            return self._employ(RequestWorker(), caller)
        raise messages.request_worker_did_not_start()

    def release(self, worker: RequestWorker, *, reuse: bool, most_workers: int) -> None:
        """Keep the worker for another task, or end it. Idle ones are ended beyond `most_workers`."""
        with self._lock:
            if reuse and worker in self._busy:  # one that was killed has been taken out
                self._idle.append(worker)
            else:
                worker.close()
            self._busy.discard(worker)
            while self._idle and len(self._idle) + len(self._busy) > most_workers:
                self._idle.pop(0).close()

    def share_processors(self, worker: RequestWorker) -> None:
        """Lower a heavy task's priority if its caller has several running, and another caller has one."""
        with self._lock:
            callers = [busy.caller for busy in self._busy]
            crowds_others = 1 < callers.count(worker.caller) < len(callers)
        if crowds_others and not worker.has_low_priority and worker.task_seconds > _HEAVY_SECONDS:
            worker.lower_priority()

    def enforce_memory_limit(self, limit_bytes: int) -> None:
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
                self._end(victim)

    def _suits(self, worker: RequestWorker, caller: str, lane: Lane) -> bool:
        """A priority cannot be raised again, so a low one is only for its caller's further long tasks."""
        if not worker.has_low_priority:
            return True
        is_further_task = any(busy.caller == caller for busy in self._busy)
        return lane is Lane.LONG and worker.caller == caller and is_further_task

    def _employ(self, worker: RequestWorker, caller: str) -> RequestWorker:
        with self._lock:
            if self._closed:
                worker.close()
            self.require_open()
            worker.caller = caller
            self._busy.add(worker)
        return worker

    def _end(self, worker: RequestWorker) -> None:
        """Forget a worker that has died. A busy one is closed by the thread that waits for it."""
        self._busy.discard(worker)
        if worker in self._idle:
            self._idle.remove(worker)
            worker.close()
