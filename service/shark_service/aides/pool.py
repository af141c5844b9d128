"""Runs tasks in the aides, and holds all of them together to one limit on memory."""

import asyncio
import math
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any, TypeVar

from shark_engine.errors import LimitError
from shark_store import logs
from shark_store.errors import BacklogError, UnavailableError
from shark_store.machine import own_memory
from shark_store.settings import Settings
from shark_store.store import Store

T = TypeVar("T")

#: How long a task may wait for its turn.
PATIENCE_SECONDS = {False: 30, True: 120}
_LOOK_SECONDS = 0.01
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Polars and Arrow would keep what they have freed, and it would count against the limit.
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:100,muzzy_decay_ms:0",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def _environment() -> dict[str, str]:
    """Two threads for Polars, as each takes memory; or one, if the operator allows no more."""
    threads = "1" if os.environ.get("POLARS_MAX_THREADS") == "1" else "2"
    return {**os.environ, **_ENVIRONMENT, "POLARS_MAX_THREADS": threads}


_DYING_SECONDS = 0.5


class _Lost(Exception):
    """The aide has died, or was ended to make room."""


class _Aide:
    def __init__(self, link: Connection) -> None:
        self.link, self.pid = link, link.recv()
        self.spared = self.recording = False  # others make room for it
        self._shared = own_memory(self.pid) // 2  # with the nursery; it comes to copy the other half

    @property
    def memory(self) -> int:
        return max(0, own_memory(self.pid) - self._shared)

    def end(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


class Aides:
    """Half of them take the long tasks, so that those never hold up the short ones."""

    def __init__(self) -> None:
        self._lanes: dict[bool, ThreadPoolExecutor] = {}
        self._idle: list[_Aide] = []
        self._busy: set[_Aide] = set()
        self._lock, self._second_try = threading.RLock(), threading.Lock()
        self._nursery: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._closed = False
        self._silence = -math.inf, ""  # when a task last gave up on the database, and with what words

    def start(self) -> socket.socket:
        """Start the nursery, unless it is running."""
        with self._lock:
            if self._closed:
                raise UnavailableError("not_ready", "The service is stopping. Send the request again.")
            if self._nursery is None or self._nursery[0].poll() is not None:
                self._end_nursery()
                ours, theirs = socket.socketpair()
                code = "from shark_service.aides.process import main; main()"
                with theirs:
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-c", code, str(theirs.fileno())],
                        env=_environment(),
                        stdin=subprocess.PIPE,  # never written: its end tells the aides that we have died
                        pass_fds=[theirs.fileno()],
                        start_new_session=True,  # Ctrl-C comes to us alone
                    )
                self._nursery = process, ours
            return self._nursery[1]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._end_nursery()
        for lane in self._lanes.values():
            lane.shutdown(cancel_futures=True)

    async def run(
        self, settings: Settings, task: Callable[[Store], T], *, long: bool = False, patient: bool = False
    ) -> T:
        """The value of `task`, which must be picklable. It may be begun twice, until it calls `no_return`."""
        if long not in self._lanes:
            self._lanes[long] = ThreadPoolExecutor((settings.aides + (not long)) // 2, "aide")
        since = math.inf if patient else time.monotonic()
        queued = self._lanes[long].submit(self._take_turn, (settings, logs.fields(), task), since)
        answer: asyncio.Future[T] = asyncio.wrap_future(queued)
        await asyncio.wait([answer], timeout=None if patient else PATIENCE_SECONDS[long])
        if not answer.done() and queued.cancel():
            raise BacklogError(
                "busy", "The service is busy with other requests. Send this one again shortly."
            )
        return await answer

    def _take_turn(self, order: tuple[Settings, Any, Any], queued_at: float) -> Any:
        """Those that stood in line while a task waited for a silent database do not each wait again."""
        if queued_at < self._silence[0]:
            raise UnavailableError("database_unavailable", self._silence[1])
        overdue = time.monotonic() + order[0].database_timeout_seconds
        try:
            return self._run(order)
        except UnavailableError as error:
            if error.code == "database_unavailable" and (now := time.monotonic()) >= overdue:
                self._silence = now, error.detail
            raise

    def _run(self, order: tuple[Settings, Any, Any]) -> Any:
        with suppress(_Lost):
            return self._attempt(order, spared=False)
        with self._second_try, suppress(_Lost):
            return self._attempt(order, spared=True)
        self.start()  # which says so if the service is stopping
        detail = (
            f"The request needs more than the {order[0].request_memory_bytes / 2**20:,.0f} MiB of memory "
            "that requests may take. Send or ask for less at a time, or raise SHARK_REQUEST_MEMORY_BYTES."
        )
        raise LimitError("request_too_large", detail)

    def _attempt(self, order: tuple[Settings, Any, Any], *, spared: bool) -> Any:
        aide, most, kind = self._take(fresh=spared), order[0].request_memory_bytes, "recording"
        aide.spared, aide.recording = spared, False
        try:
            aide.link.send(order)
            while kind == "recording":
                while not aide.link.poll(_LOOK_SECONDS):
                    self._make_room(most)
                kind, value = aide.link.recv()
                aide.recording = aide.recording or kind == "recording"
            if kind == "file":
                value.body = os.fdopen(recv_handle(aide.link), "rb")
        except (EOFError, OSError):
            kind = "lost"
        finally:
            recording = aide.recording  # once released, it may be another task's
            self._release(aide, reuse=kind != "lost" and aide.memory < most // 2)
        lost = kind == "lost" or isinstance(value, MemoryError)
        if lost and recording:
            detail = "The request broke off as it was being recorded. Repeat it with an Idempotency-Key."
            raise UnavailableError("request_interrupted", detail)
        if lost:
            raise _Lost
        if kind == "raised":
            raise value
        return value

    def _take(self, *, fresh: bool) -> _Aide:
        with self._lock:
            aide = self._idle.pop() if self._idle else None
        if aide and (fresh or aide.link.poll()):  # an idle one has nothing to say, unless it has died
            aide.link.close()
            aide = None
        aide = aide or self._forked()
        if aide is None:  # a nursery that was killed seems alive until its last thread has ended
            time.sleep(_DYING_SECONDS)
            aide = self._forked()
        if aide is None:
            raise UnavailableError("not_ready", "A process did not start. Send the request again.")
        with self._lock:
            self._busy.add(aide)
        return aide

    def _forked(self) -> _Aide | None:
        """Return a new aide, or None if the nursery did not answer."""
        ours, theirs = socket.socketpair()
        try:
            with ours, theirs:
                socket.send_fds(self.start(), [b"."], [theirs.fileno()])
                link = Connection(ours.detach())
            return _Aide(link)
        except (EOFError, ConnectionError):
            return None

    def _release(self, aide: _Aide, *, reuse: bool) -> None:
        with self._lock:
            if reuse and aide in self._busy:
                self._idle.append(aide)
            else:
                aide.link.close()  # which ends it
            self._busy.discard(aide)

    def _make_room(self, most: int) -> None:
        """End the idle aides first, and then the largest. Each task gets a second try, spared."""
        with self._lock:
            sizes = {aide: aide.memory for aide in (*self._idle, *self._busy)}

            def rank(aide: _Aide) -> tuple[bool, bool, int]:
                favoured = (aide.spared or aide.recording) and sizes[aide] <= most
                return aide in self._idle, not favoured, sizes[aide]

            while sum(sizes.values()) > most:
                del sizes[victim := max(sizes, key=rank)]
                victim.end()
                self._busy.discard(victim)
                if victim in self._idle:
                    self._idle.remove(victim)
                    victim.link.close()

    def _end_nursery(self) -> None:
        """And with it every aide, whose standard input closes."""
        while self._idle:
            self._idle.pop().link.close()
        if self._nursery:
            with self._nursery[0] as process, self._nursery[1]:
                process.kill()
