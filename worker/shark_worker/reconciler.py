"""Repairs what crashes leave behind. Every API process runs it, and any number may at once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shark_store import jobs, room
from shark_store.errors import UnavailableError
from shark_store.queue import units
from shark_store.store import Store

log = logging.getLogger(__name__)

#: Pruning walks the whole cache of files, so it is not done in every pass.
PRUNE_SECONDS = 600
#: A woken worker goes on while work remains, so a pass need not repeat a wake-up for every unit.
_MOST_REPEATED_WAKE_UPS = 16
#: A shutdown waits no longer for a pass, which may be waiting for the database.
_STOP_SECONDS = 5


def reconcile(store: Store, wake: Callable[[int], None]) -> None:
    store.blobs.prune_scratch()
    store.db.keep_reserve()
    units.requeue_expired(store)
    jobs.fail_overdue(store)
    waiting = units.queued(store, at_most=_MOST_REPEATED_WAKE_UPS)
    if waiting:
        wake(waiting)  # the first wake-up may have been lost
    store.empty_trash()


@contextmanager
def reconciling(store: Store, wake: Callable[[int], None]) -> Iterator[None]:
    """Run the reconciler in a thread for the length of the block."""
    stopping = threading.Event()
    thread = threading.Thread(
        target=_reconcile_until, args=[stopping, store, wake], name="reconciler", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_SECONDS)


def _reconcile_until(stopping: threading.Event, store: Store, wake: Callable[[int], None]) -> None:
    next_prune = 0.0
    while not stopping.is_set():
        try:
            reconcile(store, wake)
            if time.monotonic() > next_prune:
                next_prune = time.monotonic() + PRUNE_SECONDS
                store.blobs.prune()
        except UnavailableError as error:
            log.warning("%s", error)
        except Exception as error:
            log.error("Could not reconcile: %s", error, exc_info=not room.is_full(error))
        stopping.wait(store.settings.reconcile_seconds)
