"""The spare process of a pool, which is kept free for a caller who has nothing running.

A pool is the worker processes that one command started. It has one more than its size, and whichever is the
last to be idle is the spare. So one caller's work never takes them all.
"""

from typing import NamedTuple

import sqlalchemy as sa

from shark_store.schema import units
from shark_store.store import Store

_PREFIX = sa.bindparam("prefix", type_=sa.Text)
_RUNNING = sa.select(sa.func.count()).where(units.c.status == "running", units.c.holder.startswith(_PREFIX))


class PoolInfo(NamedTuple):
    name: str  # in hexadecimal digits
    size: int  # its processes, less the spare

    def holder(self, name: str) -> str:
        """Return the name under which one of its processes holds a lease."""
        return f"{self.name}/{name}"


def is_full(connection: sa.Connection, pool: PoolInfo) -> bool:
    """Return whether only the spare is idle. No other process of the pool claims until the commit."""
    if connection.dialect.name == "postgresql":  # SQLite has one writer anyway
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(pool.name))))
    return _running(connection, pool) >= pool.size


def running(store: Store, pool: PoolInfo) -> int:
    """Return how many units the pool's processes are running."""
    with store.db.read() as connection:
        return _running(connection, pool)


def _running(connection: sa.Connection, pool: PoolInfo) -> int:
    return connection.execute(_RUNNING, {"prefix": pool.holder("")}).scalar_one()
