"""A unit of work uses the cores that its pool leaves idle, and gives them back when other units come."""

import math
import time
from contextlib import AbstractContextManager, nullcontext

from shark_engine.matrix import threads
from shark_store.errors import UnavailableError
from shark_store.queue import pools
from shark_store.store import Store
from shark_worker.environment import MOST_THREADS, cores

#: The time between looks at the pool. A step that is shared among threads takes about as long.
_LOOK_SECONDS = 0.1


def borrowing_idle_cores(store: Store, pool: pools.PoolInfo | None) -> AbstractContextManager[None]:
    if pool is None:
        return nullcontext()
    count = min(cores(), MOST_THREADS)
    lookout = _Lookout(store, pool, most_others=cores() // count - 1)  # the others borrow as many
    return threads.borrowing(count, lookout.cores_are_idle)


class _Lookout:
    def __init__(self, store: Store, pool: pools.PoolInfo, most_others: int) -> None:
        self._store = store
        self._pool = pool
        self._most_others = most_others  # the units whose threads can run beside this one's
        self._looked = -math.inf
        self._are_idle = False

    def cores_are_idle(self) -> bool:
        if time.monotonic() - self._looked > _LOOK_SECONDS:
            self._are_idle = self._look()
            self._looked = time.monotonic()
        return self._are_idle

    def _look(self) -> bool:
        try:
            others = pools.running(self._store, self._pool) - 1
        except UnavailableError:  # the work itself needs no database
            return False
        return others <= self._most_others
