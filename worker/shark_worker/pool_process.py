"""One process of the embedded pool."""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress

from shark_store import logs
from shark_store.errors import UnavailableError
from shark_store.queue.pools import PoolInfo
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker.environment import PULSE, REPORT, gc_paused, volunteer_for_oom_kill
from shark_worker.frozen import pulse_seconds

log = logging.getLogger("shark_worker")

#: How long a process whose parent has died gets to hand its unit back, before it exits regardless.
ORPHAN_SECONDS = 3


def main(pool: PoolInfo, holder: str, wake_reader: int, wake_writer: int) -> None:
    """Run units until none is left, sleep until a wake-up, and repeat."""
    reports = os.dup(1)
    os.dup2(2, 1)  # what a library prints must not be taken for a report
    logs.configure(Settings())
    threading.Thread(target=_end_with_parent, daemon=True).start()

    with gc_paused():  # slow, so only once the parent is watched
        from shark_engine.job.run import warm_up
        from shark_worker.work import run_next

        volunteer_for_oom_kill()
        warm_up()

    def wake(count: int) -> None:
        with suppress(BlockingIOError):
            os.write(wake_writer, bytes(count))

    def report() -> None:
        with suppress(BrokenPipeError):  # the parent has died, and `_end_with_parent` sees to that
            os.write(reports, REPORT)

    store = Store(Settings(), connections=1)
    signal.signal(signal.SIGTERM, _stop)
    report()
    threading.Thread(target=_pulse, args=[reports, pulse_seconds(store)], daemon=True).start()
    while True:
        try:
            while run_next(store, holder, wake, supervised=True, pool=pool, on_end=report):
                pass
        except (UnavailableError, OSError) as error:
            log.warning("%s", error)
        os.read(wake_reader, 1)


def _pulse(reports: int, seconds: float) -> None:
    with suppress(BrokenPipeError):
        while True:
            time.sleep(seconds)
            os.write(reports, PULSE)


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(0)


def _end_with_parent() -> None:
    os.read(0, 1)  # the parent writes nothing, so this returns only when it has died
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(ORPHAN_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(PoolInfo(sys.argv[1], int(sys.argv[2])), sys.argv[3], int(sys.argv[4]), int(sys.argv[5]))
