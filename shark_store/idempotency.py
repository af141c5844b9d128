"""Creating a resource once, however often the request is repeated.

The key is kept in the resource's own row, so it lasts exactly as long. The table's unique index on it
settles a race: the loser's transaction is rolled back, and it answers with the winner's row.
"""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from shark_store import messages
from shark_store.database import Database
from shark_store.rows import ResourceT


@dataclass(frozen=True)
class Origin:
    """The request that a resource came from. The fields are columns of the resource's table."""

    owner: str = ""
    idempotency_key: str | None = None
    fingerprint: str | None = None  # hashes of the request, with spaces between, if there is a key


ANONYMOUS = Origin()


def once(
    db: Database, table: sa.Table, kind: type[ResourceT], origin: Origin, create: Callable[[], ResourceT]
) -> ResourceT:
    """Return the row of `table` that has the origin's key, or else the one that `create` inserts with it."""
    if origin.idempotency_key is None:
        return create()
    earlier = _row_with_key(db, table, kind, origin)
    if earlier is not None:
        return earlier
    try:
        return create()
    except sa.exc.IntegrityError as error:
        winner = _row_with_key(db, table, kind, origin)
        if winner is None:
            raise messages.idempotency_key_busy() from error
        return winner


def _row_with_key(db: Database, table: sa.Table, kind: type[ResourceT], origin: Origin) -> ResourceT | None:
    """Return the row that has the origin's key, if any. Raise an error if another request made it."""
    query = sa.select(table).where(
        table.c.owner == origin.owner, table.c.idempotency_key == origin.idempotency_key
    )
    with db.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        return None
    resource = kind.of(row)
    if not _same_request(resource.fingerprint or "", origin.fingerprint or ""):
        raise messages.idempotency_key_reused(resource_id=resource.id)
    return resource


def _same_request(stored: str, new: str) -> bool:
    """Return whether two fingerprints are of the same request.

    The first hash counts only where it is the only one stored. Otherwise any of the others will do.
    """
    stored_first, *stored_others = stored.split(" ")
    new_first, *new_others = new.split(" ")
    if not stored_others:
        return stored_first == new_first
    return any(before == now for before, now in zip(stored_others, new_others, strict=False))
