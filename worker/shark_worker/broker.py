"""Wake-ups through Celery and Redis. A message names no unit: it means "there is work"."""

import logging
import os
import queue
import threading

import redis
from celery import Celery

from shark_store.queue import workers
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker import redis_urls

log = logging.getLogger(__name__)

QUEUE = "shark"
TASK = "shark.work"
#: A woken worker goes on while work remains, so a longer queue of wake-ups would add nothing.
MOST_WAKE_UPS = 256
#: How long a shutdown waits for wake-ups that are being sent. The reconciler repeats any that are lost.
_STOP_SECONDS = 3
#: In seconds. Without them, a dead or frozen Redis would hold a publisher for long.
_TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 1}
#: Options of redis-py's URLs that kombu takes too, though not in a URL.
_SOCKET_OPTIONS = (*_TIMEOUTS, "socket_keepalive", "health_check_interval", "retry_on_timeout", "client_name")
#: Celery prefers these variables to any configuration, and reads them again at each use.
_OVERRIDES = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
    "CELERY_LOADER",
    "CELERY_CONFIG_MODULE",
    # These are read as a worker starts.
    "APP",
    "BROKER_URL",
    "RESULT_BACKEND",
    "LOADER",
    "CONFIG_MODULE",
)


def celery_app(settings: Settings) -> Celery:
    for name in _OVERRIDES:
        if os.environ.pop(name, None):
            log.warning("%s is ignored: only SHARK's own settings configure Celery", name)
    url, options = redis_urls.parse(settings.broker_url)
    app = Celery("shark", broker=url, set_as_current=False)
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    sockets = _TIMEOUTS | {name: options[name] for name in _SOCKET_OPTIONS if name in options}
    app.conf.update(
        broker_use_ssl=tls,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        # Leases recover lost work. Redelivery would only repeat long units, and loop on fatal ones.
        # With late acknowledgement, a worker also stops consuming if Redis dies during a task.
        task_acks_late=False,
        # With retries, a dead or frozen Redis would hold a publisher for many seconds.
        broker_transport_options={"ack_emulation": False, "max_retries": 0, **sockets},
        task_publish_retry=False,  # the reconciler repeats lost wake-ups
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_disable_prefetch=True,  # no message waits behind a busy process
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=300,  # a child loads Numba before it reports
        worker_lost_wait=0.5,  # there is no result to wait for, and until then the child's place stays empty
        worker_soft_shutdown_timeout=2,  # then the child is stopped, and hands its unit back
        # Cancellation is in SQL: a revocation neither stops a running task nor outlasts a restart.
        worker_enable_remote_control=False,
    )
    return app


class Broker:
    """The distributed runner, as an API process sees it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._app = celery_app(store.settings)
        url, options = redis_urls.parse(store.settings.broker_url)
        self._redis = redis.Redis.from_url(url, retry=None, **_TIMEOUTS | options)
        self._counts: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._publish_queued, name="wake", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self, count: int = 1) -> None:
        """Have a thread send the wake-ups. This returns at once, even when Redis is frozen."""
        self._counts.put(count)

    def publish(self, count: int, passes: int = 0) -> None:
        """Send wake-ups from this thread, which have been passed on so often. A failure is only logged."""
        try:
            if count > 1:  # beyond the idle processes and one spare, they would only be turned down
                count = min(count, max(workers.idle(self._store), 0) + 1)
            room = MOST_WAKE_UPS - self._redis.llen(QUEUE)
            for _ in range(min(count, room)):
                self._app.send_task(TASK, [passes], ignore_result=True)
        except Exception as error:
            log.warning("Could not wake the workers: %s", error)

    def why_not_ready(self) -> str | None:
        """Return why no job can run now, or None if one can."""
        try:
            self._redis.ping()
        except redis.RedisError:
            return "The broker does not answer. Check Redis and SHARK_BROKER_URL."
        return None if workers.alive(self._store) else "No worker is running. Start `shark worker`."

    def live(self) -> int:
        """Return the number of live worker processes, less the spares."""
        return workers.alive(self._store)

    def stop(self) -> None:
        self._counts.put(None)
        self._thread.join(_STOP_SECONDS)
        self._redis.close()
        self._app.close()

    def _publish_queued(self) -> None:
        """Send the wake-ups that have gathered, together, until `stop` puts None among them."""
        while True:
            counts = [self._counts.get()]
            while not self._counts.empty():
                counts.append(self._counts.get())
            if None in counts:
                return
            self.publish(sum(count for count in counts if count))
