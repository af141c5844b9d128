"""Keeps a claimed unit while the engine works on it, and stops the engine once it should not."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from shark_engine.errors import SharkError
from shark_engine.messages import in_jobs
from shark_engine.progress import Progress
from shark_store.machine import job_memory_limit
from shark_store.queue import units
from shark_store.store import Store
from shark_worker.footprint import Footprint
from shark_worker.priority import Priority

log = logging.getLogger(__name__)

#: The time between renewals of a lease. It also bounds how stale a job's progress is.
HEARTBEAT_SECONDS = 0.3
#: How long the engine has to stop by itself. A new process costs more than a short wait.
PATIENCE_SECONDS = 1
#: The time between looks at the memory. A job can pass its limit by what it fills in this time.
WATCH_SECONDS = 0.02
#: The time that the database gets to record an overrun. It is short, since the job goes on growing.
_FAILING_SECONDS = 3


class LeaseLost(Exception):
    """The job has ended, or another worker has the unit."""


@contextmanager
def leased(store: Store, claim: units.Claim, holder: str, *, supervised: bool) -> Iterator[Progress]:
    """Renew the lease on `claim` from a thread, and yield the progress that the engine reports to.

    Reporting progress is cheap, and raises once the lease is lost or the job has passed its memory limit.

    The thread runs only while the GIL is free, which is why every kernel is compiled with `nogil`.
    Nothing interrupts a native call. So a `supervised` process, which will be replaced, exits if it is
    still in one shortly after it lost the lease or was told to stop. Past its memory limit, it exits at once.
    """
    lease = _Lease(store, claim, holder, supervised)
    lease.start()
    try:
        yield Progress(lease.report)
    finally:
        lease.finish()


class _Lease:
    """What the engine's thread shares with the two threads that watch over its unit."""

    def __init__(self, store: Store, claim: units.Claim, holder: str, supervised: bool) -> None:
        self._store = store
        self._claim = claim
        self._holder = holder
        self._supervised = supervised
        self._signals = _signal_pipe() if supervised else None
        self._priority = Priority(may_be_short=claim.job.prepared is None and claim.job.batch_id is None)
        self._progress = (0.0, "")  # the share and the stage, replaced together
        self._overrun: SharkError | None = None
        self._lost = threading.Event()
        self._finished = threading.Event()
        # Held while the process exits, so that it does not go on to another unit meanwhile.
        self._exiting = threading.Lock()

    def start(self) -> None:
        self._update_priority()
        footprint = Footprint()
        limit = job_memory_limit(self._store.settings)
        threading.Thread(target=self._heartbeat, name="heartbeat", daemon=True).start()
        # A thread of its own, since the heartbeat may be waiting for the database.
        threading.Thread(
            target=self._watch_memory, args=[footprint, limit], name="memory", daemon=True
        ).start()

    def report(self, share: float, stage: str) -> None:
        self._progress = (share, stage)
        if self._lost.is_set():
            raise LeaseLost
        if self._overrun:
            raise self._overrun

    def finish(self) -> None:
        with self._exiting:
            self._finished.set()

    def _heartbeat(self) -> None:
        self._renew_until_stopped()
        if not self._supervised or self._finished.wait(PATIENCE_SECONDS):
            return
        with self._exiting:
            if not self._finished.is_set():
                self._hand_back_and_exit()

    def _renew_until_stopped(self) -> None:
        """Return once the unit is finished, the lease is lost or the process is told to stop."""
        while not self._finished.wait(HEARTBEAT_SECONDS):
            if _told_to_stop(self._signals):
                return
            self._update_priority()
            share, stage = self._progress
            try:
                renewed = units.heartbeat(self._store, self._claim, float(share), stage)
            except Exception as error:
                log.warning("Could not renew the lease on %s: %s", self._claim.job.id, error)
                continue
            if not renewed:
                self._lost.set()
                return

    def _update_priority(self) -> None:
        if self._supervised:
            self._priority.update()

    def _watch_memory(self, footprint: Footprint, limit: int) -> None:
        while not self._finished.wait(WATCH_SECONDS):
            if not footprint.exceeds(limit):
                continue
            _, stage = self._progress
            self._overrun = in_jobs.job_took_too_much_memory(stage=stage or "fitting", limit=limit)
            with self._exiting:
                if self._supervised and not self._finished.is_set():
                    self._fail_and_exit(self._overrun)
            return

    def _hand_back_and_exit(self) -> None:
        try:
            log.warning("Ending this worker process to stop its work on %s", self._claim.job.id)
            units.hand_back(self._store, self._holder)
        finally:
            os._exit(0)

    def _fail_and_exit(self, error: SharkError) -> None:
        # If the failure cannot be recorded in time, the status 1 has the supervisor count a crash.
        timer = threading.Timer(_FAILING_SECONDS, os._exit, [1])
        timer.start()
        log.warning("Ending this worker process, as job %s has passed its memory limit", self._claim.job.id)
        units.give_up(self._store, self._claim, error)
        timer.cancel()
        os._exit(0)


@cache
def _signal_pipe() -> int:
    """Return a pipe that gets each signal's number at once. Python's handlers wait for the main thread."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    return reader


def _told_to_stop(signal_pipe: int | None) -> bool:
    if signal_pipe is None:
        return False
    try:
        numbers = os.read(signal_pipe, 256)
    except BlockingIOError:
        return False
    return signal.SIGTERM in numbers or signal.SIGQUIT in numbers
