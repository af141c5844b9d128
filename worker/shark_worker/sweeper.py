"""Deletes what has expired, and erases what has been deleted. Any number of API processes may at once.

Both can take seconds, so they have threads of their own, and no lease or deadline waits for them.
"""

import logging
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shark_store import erasure, retention, room
from shark_store.errors import UnavailableError
from shark_store.store import Store
from shark_worker.environment import command, environment

log = logging.getLogger(__name__)

#: A sweep reads whole tables, so it is done no more often than this, unless retention is shorter still.
SWEEP_SECONDS = 60
#: Writers wait during an erasure. A pause so many times as long leaves them 98% of the time.
_PAUSE_PER_ERASURE = 50
#: How often the process that makes series expire is checked on.
_POLL_SECONDS = 0.1
#: A shutdown waits no longer for a thread, which may be waiting for the database.
_STOP_SECONDS = 2


@contextmanager
def sweeping(store: Store) -> Iterator[None]:
    """Sweep and erase for the length of the block."""
    stopping = threading.Event()
    tasks = {"sweep": lambda: sweep(store, stopping), "erase": lambda: _erase(store)}
    threads = [
        threading.Thread(target=_repeat, args=[name, task, stopping], name=name, daemon=True)
        for name, task in tasks.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_STOP_SECONDS)


def sweep(store: Store, stopping: threading.Event) -> float:
    """Delete what has expired, and return the seconds until the next sweep."""
    cutoff = retention.present_cutoff(store)
    # The series go first, since one that format 2 stored has its rules only with its jobs.
    if retention.expiring_series(store, cutoff):
        _expire_series(store, cutoff, stopping)
    while not stopping.is_set() and retention.sweep(store, cutoff):
        pass
    store.drop_deleted_copies()
    period = retention.period_seconds(store) or SWEEP_SECONDS
    return max(store.settings.reconcile_seconds, min(SWEEP_SECONDS, period))


def _expire_series(store: Store, cutoff: float, stopping: threading.Event) -> None:
    arguments = [*command("shark_worker.expiry_process"), repr(cutoff)]
    with subprocess.Popen(arguments, env=environment(store.settings), stdin=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if stopping.wait(_POLL_SECONDS):
                process.kill()
                return
    if process.returncode:
        log.error("The process that makes series expire ended with the code %d", process.returncode)


def _erase(store: Store) -> float:
    """Erase what has been deleted, and return the seconds until the next erasure."""
    seconds_taken = erasure.erase(store.db)
    return max(store.settings.reconcile_seconds, _PAUSE_PER_ERASURE * seconds_taken)


def _repeat(name: str, task: Callable[[], float], stopping: threading.Event) -> None:
    """Call `task` until `stopping` is set. It returns the seconds to pause for."""
    while not stopping.is_set():
        pause: float = SWEEP_SECONDS
        try:
            pause = task()
        except UnavailableError:
            pass  # the reconciler reports it
        except Exception as error:
            log.error("Could not %s: %s", name, error, exc_info=not room.is_full(error))
        stopping.wait(pause)
