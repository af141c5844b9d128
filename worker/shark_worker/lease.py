"""Keeps a claimed unit while the engine works on it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from shark_engine.progress import Progress
from shark_store import units
from shark_store.store import Store

log = logging.getLogger(__name__)

#: Also bounds how stale progress is, and how long a canceled job keeps its core.
HEARTBEAT_SECONDS = 0.3


class LeaseLost(Exception):
    """The job has ended, or another worker has the unit."""


@contextmanager
def leased(store: Store, claim: units.Claim) -> Iterator[Progress]:
    """Heartbeat `claim` from a thread. Reporting progress is cheap, and raises once the lease is lost."""
    latest = (0.0, "")
    finished, lost = threading.Event(), threading.Event()

    def listen(share: float, stage: str) -> None:
        nonlocal latest
        latest = (share, stage)
        if lost.is_set():
            raise LeaseLost

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            try:
                if not units.heartbeat(store, claim, float(latest[0]), latest[1]):
                    return lost.set()
            except Exception as error:
                log.warning("Could not renew the lease on %s: %s", claim.job.id, error)

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield Progress(listen)
    finally:
        finished.set()
