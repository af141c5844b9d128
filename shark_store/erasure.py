"""Removes what SQLite's files still hold of deleted rows.

`secure_delete` overwrites a row where it lies. Its earlier forms stay in the write-ahead log until that is
emptied. And where SQLite has moved a row to another page, a copy may stay until the file is rebuilt.
"""

import shutil
import time
from enum import IntEnum

import sqlalchemy as sa

from shark_store.database import Database

#: Writers wait while the file is rebuilt. This much takes about five seconds, well within a lease.
MOST_REBUILT_BYTES = 256 * 2**20
#: A rebuild writes the rows to a temporary file and to the log, and must leave room for others.
_ROOM_FOR_COPIES = 3
#: Writers also wait while the log waits for its readers, so it is tried again later instead.
_READER_PATIENCE_MILLISECONDS = 20


class _Traces(IntEnum):
    """Where deleted rows may be. It is stored as the file's `user_version`, which earlier releases left 0."""

    ANYWHERE = 0
    IN_LOG = 1
    NOWHERE = 2


def note_deletion(connection: sa.Connection) -> None:
    """Have what this transaction deletes or overwrites erased, even if the process dies first."""
    if connection.dialect.name == "sqlite":
        _set_traces(connection, _Traces.ANYWHERE)


def empty_log(db: Database) -> None:
    """Empty the write-ahead log, unless a reader still needs it."""
    if db.is_sqlite:
        with db.without_writers() as connection:
            _try_to_empty_log(db, connection)


def erase(db: Database, most_rebuilt_bytes: float = MOST_REBUILT_BYTES) -> float:
    """Remove the traces of deleted rows, and return for how many seconds that kept writers waiting.

    What a reader, the file's size or a lack of room prevents is left for a later call.
    """
    if is_erased(db):
        return 0
    room = shutil.disk_usage(db.folder).free / _ROOM_FOR_COPIES
    with db.without_writers() as connection:
        start = time.monotonic()
        _erase(db, connection, min(most_rebuilt_bytes, room))
        return time.monotonic() - start


def is_erased(db: Database) -> bool:
    """Return whether there is nothing to erase. PostgreSQL's files are its own affair."""
    if not db.is_sqlite:
        return True
    with db.read() as connection:
        return _traces(connection) == _Traces.NOWHERE


def _erase(db: Database, connection: sa.Connection, most_rebuilt_bytes: float) -> None:
    if not _try_to_empty_log(db, connection):  # each rebuild would then add the whole file to the log
        return
    if _traces(connection) == _Traces.ANYWHERE:
        if _bytes_in_use(connection) > most_rebuilt_bytes:
            return
        connection.exec_driver_sql("VACUUM")
        _set_traces(connection, _Traces.IN_LOG)
        if not _try_to_empty_log(db, connection):
            return
    _set_traces(connection, _Traces.NOWHERE)


def _try_to_empty_log(db: Database, connection: sa.Connection) -> bool:
    """Return whether the log could be copied to the file and cut to no length."""
    usual_patience = _pragma(connection, "busy_timeout")
    _pragma(connection, f"busy_timeout={_READER_PATIENCE_MILLISECONDS}")
    try:
        is_busy = _pragma(connection, "wal_checkpoint(TRUNCATE)")
    finally:
        _pragma(connection, f"busy_timeout={usual_patience}")
    db.keep_reserve()  # on a full disk, the log had its room from the reserve
    return not is_busy


def _bytes_in_use(connection: sa.Connection) -> int:
    pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
    return pages * _pragma(connection, "page_size")


def _traces(connection: sa.Connection) -> _Traces:
    return _Traces(_pragma(connection, "user_version"))


def _set_traces(connection: sa.Connection, traces: _Traces) -> None:
    connection.exec_driver_sql(f"PRAGMA user_version={traces.value}")


def _pragma(connection: sa.Connection, pragma: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())
