"""Which worker processes are alive, for those that no API process supervises."""

import sqlalchemy as sa

from shark_store.database import Now
from shark_store.schema import workers
from shark_store.store import Store


def announce(store: Store, name: str) -> None:
    """Count `name` as alive for the length of a lease."""
    with store.db.write() as connection:
        gone = (
            sa.select(workers.c.name).where(workers.c.alive_until < Now()).with_for_update(skip_locked=True)
        )
        connection.execute(workers.delete().where(workers.c.name == name))
        connection.execute(workers.delete().where(workers.c.name.in_(gone.correlate(None))))
        connection.execute(
            workers.insert().values(name=name, alive_until=Now() + store.settings.lease_seconds)
        )


def alive(store: Store) -> int:
    with store.db.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).where(workers.c.alive_until > Now())) or 0
