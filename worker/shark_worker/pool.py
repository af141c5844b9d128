"""The embedded runner: supervised worker processes beside the API, woken through a pipe."""

import logging
import os
import selectors
import subprocess
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import IO, cast

from shark_store.queue import units
from shark_store.queue.pools import PoolInfo
from shark_store.store import Store
from shark_worker.environment import REPORT, command, environment, pool_size
from shark_worker.frozen import PULSES_PER_LEASE, is_frozen, pulse_seconds

log = logging.getLogger(__name__)

#: How long a process has to hand its unit back before it is killed.
GRACE_SECONDS = 2
#: The pause before a process is replaced. It is longer while none has ever started, as the next may fail too.
_RESTART_SECONDS = 0.1
_FAILED_START_SECONDS = 2


class Pool:
    def __init__(self, store: Store, on_change: Callable[[], None]) -> None:
        """`on_change` is called, from a thread, whenever a job may have ended."""
        self._store = store
        self._on_change = on_change
        # One byte is one wake-up, which one idle process reads.
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_writer, False)
        self._lock = threading.Lock()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._ready: set[str] = set()
        self._compiled = threading.Event()
        self._stopping = threading.Event()
        self._info = PoolInfo(uuid.uuid4().hex, pool_size(store.settings))
        callers = set(store.settings.names_by_key.values())
        count = self._info.size + 1 if len(callers) > 1 else self._info.size  # a lone caller needs no spare
        self._threads = [
            threading.Thread(target=self._supervise, args=[index], daemon=True) for index in range(count)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def wake(self, count: int = 1) -> None:
        if not self._stopping.is_set():
            with suppress(BlockingIOError):  # a full pipe holds wake-ups enough
                os.write(self._wake_writer, bytes(count))

    def why_not_ready(self) -> str | None:
        """Return why no job can run now, or None if one can."""
        if self._ready:
            return None
        if self._compiled.is_set():
            return "No worker process answers. One that has died is being replaced."
        return "The workers are starting. The first start compiles their kernels."

    def live(self) -> int:
        """Return the number of live worker processes, less the spare."""
        return min(len(self._ready), self._info.size)

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            processes = list(self._processes.values())
        self._compiled.set()
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            process.kill()
        for thread in self._threads:
            thread.join()
        os.close(self._wake_reader)
        os.close(self._wake_writer)

    def _supervise(self, index: int) -> None:
        """Keep one process running until the pool stops."""
        if index > 0:
            self._compiled.wait()  # the first process fills the kernel cache for the rest
        while not self._stopping.is_set():
            holder = self._info.holder(uuid.uuid4().hex)
            try:
                status = self._run_process(holder)
                self._clean_up_after(holder, status)
            except Exception:
                log.exception("Could not supervise a worker process")
            self.wake()
            self._stopping.wait(_RESTART_SECONDS if self._compiled.is_set() else _FAILED_START_SECONDS)

    def _clean_up_after(self, holder: str, status: int | None) -> None:
        """Remove the scratch files of a process that has ended, and requeue its unit."""
        self._store.blobs.prune_scratch()
        if status is None:  # no fault of its unit's, whose lease has run out
            units.requeue_expired(self._store)
        elif status == 0 or self._stopping.is_set():
            units.hand_back(self._store, holder)
        else:
            log.warning("A worker process ended with status %s; starting another", status)
            units.record_crash(self._store, holder)
        self._on_change()

    def _run_process(self, holder: str) -> int | None:
        """Run a process to its end. Return its exit status, or None if it froze and was killed."""
        with self._lock:
            if self._stopping.is_set():
                return 0
            process = self._start_process(holder)
            self._processes[holder] = process
        with process:
            reports = cast(IO[bytes], process.stdout).fileno()
            frozen = self._watch(holder, reports)
            if frozen:
                log.warning("A worker process is frozen; starting another")
                process.kill()
            self._ready.discard(holder)
            status = process.wait()
        with self._lock:
            del self._processes[holder]
        return None if frozen else status

    def _start_process(self, holder: str) -> subprocess.Popen[bytes]:
        arguments = [*self._info, holder, self._wake_reader, self._wake_writer]
        return subprocess.Popen(
            command("shark_worker.pool_process") + [str(argument) for argument in arguments],
            env=environment(self._store.settings),
            stdin=subprocess.PIPE,  # never written: its end tells the process that we have died
            stdout=subprocess.PIPE,  # a report when it is ready and after each unit, and its pulse
            pass_fds=(self._wake_reader, self._wake_writer),
            start_new_session=True,  # Ctrl-C comes to us alone
        )

    def _watch(self, holder: str, reports: int) -> bool:
        """Follow a process until it ends or freezes, and return whether it froze."""
        started = False
        missed_pulses = 0
        with selectors.DefaultSelector() as selector:
            selector.register(reports, selectors.EVENT_READ)
            while True:
                if selector.select(pulse_seconds(self._store)):
                    received = os.read(reports, 256)
                    if not received:
                        return False
                    started = True
                    missed_pulses = 0
                    self._ready.add(holder)
                    self._compiled.set()
                    if REPORT in received:
                        self._on_change()
                elif started:
                    missed_pulses += 1
                if missed_pulses >= PULSES_PER_LEASE:
                    self._ready.discard(holder)
                if is_frozen(self._store, missed_pulses) and not selector.select(0):
                    return True
