"""The distributed runner: a Celery prefork worker.

The parent forks, so it imports no engine and keeps no connection to the database: children that
shared one would read each other's answers.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing
from functools import cache
from typing import Any, NoReturn

import billiard
from billiard.exceptions import WorkerLostError
from celery import signals

from shark_store import logs
from shark_store.errors import UnavailableError
from shark_store.queue import units, workers
from shark_store.queue.pools import PoolInfo
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker import frozen
from shark_worker.broker import TASK, Broker, celery_app
from shark_worker.environment import command, environment, gc_paused, pool_size, volunteer_for_oom_kill
from shark_worker.sweeper import SWEEP_SECONDS

log = logging.getLogger("shark_worker")

#: An announcement lasts for a lease, so a process stays counted even if one of them fails.
_ANNOUNCEMENTS_PER_LEASE = 3


def become_worker(settings: Settings) -> NoReturn:
    """Replace this process with a worker, once the kernels are in their cache."""
    celery_app(settings).close()  # checks the broker's URL
    # Celery's own handling of SIGTERM waits for the running unit, however long that takes.
    variables = environment(settings) | {"REMAP_SIGTERM": "SIGQUIT"}
    warm_up = "import gc; gc.disable(); from shark_engine.job.run import warm_up; warm_up(); gc.freeze()"
    subprocess.run([sys.executable, "-P", "-c", warm_up], env=variables, check=True)
    os.execve(sys.executable, command("shark_worker.celery_worker"), variables)


@cache
def _pool() -> PoolInfo:
    """Return this worker's pool. The parent asks first, so that all its children have the same."""
    return PoolInfo(uuid.uuid4().hex, pool_size(Settings()))


@cache
def _child_connections() -> tuple[Store, Broker]:
    """Return this child process's own store and broker."""
    store = Store(Settings(), connections=1)
    return store, Broker(store)


def _start_child(**_: object) -> None:
    os.setsid()  # for a share of the cores and a priority of its own: see `priority`
    with gc_paused():
        from shark_engine.job.run import warm_up

        volunteer_for_oom_kill()
        warm_up()
    store, _broker = _child_connections()
    store.blobs.prune()
    log.info("A worker process is ready")
    frozen.start_pulse(store)
    frozen.start_watching(store)
    if billiard.current_process().index < _pool().size:  # one process is not counted, for the spare
        threading.Thread(target=_announce_and_sweep, args=[store], daemon=True).start()


def _announce_and_sweep(store: Store) -> None:
    """Keep this process counted as alive, and drop this machine's copies of deleted files."""
    name = uuid.uuid4().hex
    next_sweep = 0.0
    while True:
        try:
            workers.announce(store, name)
            if time.monotonic() > next_sweep:
                next_sweep = time.monotonic() + SWEEP_SECONDS
                store.drop_deleted_copies()
        except (UnavailableError, OSError) as error:
            log.warning("%s", error)
        except Exception:
            log.exception("Could not announce this worker process")
        time.sleep(store.settings.lease_seconds / _ANNOUNCEMENTS_PER_LEASE)


def _work(task: Any, passes: int = 0) -> None:
    """Run units until none is left for this process. The wake-up has been passed on `passes` times."""
    from shark_worker.work import run_next

    store, broker = _child_connections()
    holder = _pool().holder(task.request.id)
    try:
        while run_next(store, holder, broker.publish, supervised=True, pool=_pool()):
            passes = 0
        # A spare leaves work that another machine may have room for. The count ends a search for a dead one.
        if units.queued(store) and workers.idle(store) > 0 and passes < workers.alive(store):
            broker.publish(1, passes + 1)
    except (UnavailableError, OSError) as error:
        log.warning("%s", error)


def _record_crash(task_id: str, exception: BaseException, **_: object) -> None:
    """Requeue the unit of a child that died. This runs in the parent; the task's id holds the lease."""
    cause = getattr(exception, "exc", exception)  # billiard may wrap it, to carry its traceback
    if isinstance(cause, WorkerLostError):
        with closing(Store(Settings())) as store:
            store.blobs.prune_scratch()
            units.requeue_expired(store)  # if the child was ended for being frozen, its unit is not at fault
            units.record_crash(store, _pool().holder(task_id))


def _prune_scratch() -> None:
    with closing(Store(Settings())) as store:
        store.blobs.prune_scratch()


def _stop_on_interrupt(**_: object) -> None:
    signal.signal(signal.SIGINT, signal.getsignal(signal.SIGTERM))


def main() -> None:
    settings = Settings()
    logs.configure(settings)
    billiard.get_logger().propagate = True
    app = celery_app(settings)
    app.conf.worker_concurrency = _pool().size + 1  # with the spare
    app.task(name=TASK, bind=True)(_work)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # a receiver keeps Celery from replacing ours
    signals.worker_process_init.connect(_start_child)
    signals.task_failure.connect(_record_crash)
    signals.worker_ready.connect(_stop_on_interrupt)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    _prune_scratch()
    try:
        app.worker_main(["--quiet", "worker", "--pool=prefork", "--loglevel=WARNING", *quiet])
    finally:
        _prune_scratch()


if __name__ == "__main__":
    main()
