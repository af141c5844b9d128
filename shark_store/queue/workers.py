"""Which worker processes are alive, for those that no API process supervises."""

import socket

import sqlalchemy as sa

from shark_store.database import Now
from shark_store.schema import units, workers
from shark_store.store import Store


def announce(store: Store, name: str) -> None:
    """Count `name` as alive for the length of a lease, and forget the workers that no longer are."""
    full_name = _machine_prefix(store) + name
    expired = sa.select(workers.c.name).where(workers.c.alive_until < Now()).with_for_update(skip_locked=True)
    alive_until = Now() + store.settings.lease_seconds
    with store.db.write() as connection:
        connection.execute(workers.delete().where(workers.c.name == full_name))
        connection.execute(workers.delete().where(workers.c.name.in_(expired.correlate(None))))
        connection.execute(workers.insert().values(name=full_name, alive_until=alive_until))


def alive(store: Store, *, here: bool = False) -> int:
    """Return how many workers are alive; with `here`, only those of this machine and data folder."""
    query = sa.select(sa.func.count()).where(workers.c.alive_until > Now())
    if here:
        query = query.where(workers.c.name.startswith(_machine_prefix(store), autoescape=True))
    with store.db.read() as connection:
        return connection.scalar(query) or 0


def idle(store: Store) -> int:
    """Return how many workers are alive, less the units that are running."""
    with store.db.read() as connection:
        running = connection.execute(
            sa.select(sa.func.count()).where(units.c.status == "running")
        ).scalar_one()
    return alive(store) - running


def _machine_prefix(store: Store) -> str:
    return f"{socket.gethostname()}:{store.settings.data_dir.resolve()}:"
