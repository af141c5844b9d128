"""`Prefer: wait`. Callers wait on futures, and one task asks the database about all of them."""

import asyncio
import re
import time
from contextlib import suppress

from shark_store import jobs
from shark_store.errors import UnavailableError
from shark_store.store import Store

MAX_WAIT_SECONDS = 60
#: How soon the end of a job is seen, if nobody reports it.
_FASTEST_POLL_SECONDS = 0.025
_SLOWEST_POLL_SECONDS = 0.1
#: Polling takes processor time from workers beside us, and a long wait can bear a longer pause.
_WAIT_PER_PAUSE = 20
_WAIT_PREFERENCE = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)"?\s*(?:$|[,;])', re.IGNORECASE)


def seconds_to_wait(prefer: list[str] | None) -> float:
    """Return the wait that these `Prefer` headers ask for. One that cannot be read is ignored (RFC 7240)."""
    match = _WAIT_PREFERENCE.search(",".join(prefer or []))
    return min(float(match[1]), MAX_WAIT_SECONDS) if match else 0


class Waiters:
    def __init__(self, store: Store, *, is_notified: bool = False) -> None:
        """If the workers beside it `notify` it, a slow poll does for the rest.

        That is a job that is canceled, ends on another machine, or ends just before its wait begins.
        """
        self._store = store
        self._fastest_poll = _SLOWEST_POLL_SECONDS if is_notified else _FASTEST_POLL_SECONDS
        self._waiting: dict[asyncio.Future[None], str] = {}
        self._changed = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None
        self._closed = False
        self._last_arrival = 0.0

    @property
    def count(self) -> int:
        return len(self._waiting)

    async def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job or batch has ended or is gone, or after `seconds`."""
        if self._closed:
            return
        ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting[ended] = job_id
        self._last_arrival = time.monotonic()
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([ended], timeout=seconds)
        finally:
            self._waiting.pop(ended, None)

    def notify(self) -> None:
        """Say, from any thread, that a job may have ended."""
        if self._watcher:
            with suppress(RuntimeError):  # the loop has closed
                self._watcher.get_loop().call_soon_threadsafe(self._changed.set)

    def close(self) -> None:
        """Let every caller go, so that a shutdown does not cut them off."""
        self._closed = True
        while self._waiting:
            ended, _ = self._waiting.popitem()
            ended.set_result(None)

    async def _watch(self) -> None:
        while self._waiting:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), self._pause_seconds())
            self._changed.clear()
            with suppress(UnavailableError):
                await self._release_ended()

    def _pause_seconds(self) -> float:
        shortest_wait = time.monotonic() - self._last_arrival
        pause = max(self._fastest_poll, shortest_wait / _WAIT_PER_PAUSE)
        return min(pause, _SLOWEST_POLL_SECONDS)

    async def _release_ended(self) -> None:
        asked = dict(self._waiting)  # callers come and go while the database is asked
        unfinished = await asyncio.to_thread(jobs.unfinished, self._store, set(asked.values()))
        for ended, job_id in asked.items():
            if job_id not in unfinished and ended in self._waiting:
                del self._waiting[ended]
                ended.set_result(None)
