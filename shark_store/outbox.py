"""Webhooks that are still to be delivered. Each is written in the transaction that ends its job or batch."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from shark_store import erasure, records
from shark_store.database import Now
from shark_store.rows import Message
from shark_store.schema import batches, jobs, outbox
from shark_store.store import Store

_DUE = sa.select(outbox.c.id).where(outbox.c.due_at <= Now()).order_by(outbox.c.due_at)
_OF_DELETED = sa.select(outbox).where(
    outbox.c.copy_of.is_not(None),
    outbox.c.attempts > 0,
    ~sa.exists().where(jobs.c.id == outbox.c.copy_of),
    ~sa.exists().where(batches.c.id == outbox.c.copy_of),
)
#: The fields of a job or batch that may quote its table or its request, each with what it is emptied to.
_EMPTIED: dict[str, Any] = {
    "spec": {},
    "read_options": {},
    "metadata": {},
    "file_name": None,
    "file_name_key": None,
    "idempotency_key": None,
    "fingerprint": None,
    "findings": None,
}
_EMPTIED_ERROR = {"detail": "The job has been deleted.", "row": None, "column": None}


def add(connection: sa.Connection, url: str, event: str, subject: dict[str, Any]) -> None:
    """Queue a webhook. `subject` is a copy of the job or batch, which may be deleted before the delivery."""
    values = {"id": records.new_id("msg"), "url": url, "event": event, "subject": subject}
    connection.execute(outbox.insert().values(attempts=0, due_at=Now(), copy_of=subject["id"]), values)


def forget_deleted(connection: sa.Connection, ids: Collection[str]) -> None:
    """Empty the copies of those of these jobs and batches that are deleted, after one attempt to send."""
    for row in connection.execute(_OF_DELETED.where(outbox.c.copy_of.in_(ids))).all():
        subject = {name: _EMPTIED.get(name, value) for name, value in row.subject.items()}
        if subject.get("error"):
            subject["error"] |= _EMPTIED_ERROR
        connection.execute(outbox.update().where(outbox.c.id == row.id).values(subject=subject, copy_of=None))
        erasure.note_deletion(connection)


def take(store: Store, at_most: int, lease_seconds: float, busy: Collection[str] = ()) -> list[Message]:
    """Return messages that are due, except those whose URL has its scheme, host and port in `busy`.

    They are due again after `lease_seconds`, in case the sender dies.
    """
    if not at_most:
        return []
    query = _DUE
    url = outbox.c.url + "/"  # so that a slash or a question mark always follows the port
    for origin in busy:
        query = query.where(
            ~url.startswith(f"{origin}/", autoescape=True), ~url.startswith(f"{origin}?", autoescape=True)
        )
    with store.db.read() as connection:  # most polls find nothing, and then take no write lock
        if connection.scalar(query.limit(1)) is None:
            return []
    with store.db.write() as connection:
        due_ids = connection.scalars(query.limit(at_most).with_for_update(skip_locked=True)).all()
        update = outbox.update().where(outbox.c.id.in_(due_ids))
        update = update.values(attempts=outbox.c.attempts + 1, due_at=Now() + lease_seconds)
        taken = [Message.of(row) for row in connection.execute(update.returning(outbox))]
        forget_deleted(connection, [message.copy_of for message in taken if message.copy_of])
        return taken


def put_off(store: Store, message: Message, seconds: float) -> None:
    """Make the message due again after `seconds`, unless another sender has taken it since."""
    update = outbox.update().where(outbox.c.id == message.id, outbox.c.attempts == message.attempts)
    with store.db.write() as connection:
        connection.execute(update.values(due_at=Now() + seconds))


def remove(store: Store, message: Message) -> None:
    with store.db.write() as connection:
        connection.execute(outbox.delete().where(outbox.c.id == message.id))
