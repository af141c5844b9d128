"""Transactions and the clock, the same on SQLite and PostgreSQL."""

import errno
import fcntl
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from shark_store import messages, room
from shark_store.errors import UnavailableError

log = logging.getLogger(__name__)

#: To PostgreSQL, from one process. It is what SQLAlchemy's pool allows by default.
MOST_CONNECTIONS = 15
#: How long a writer waits for SQLite's lock before it reports an outage, and how often it tries meanwhile.
_LOCK_TIMEOUT_SECONDS = 30
_LOCK_POLL_SECONDS = 0.001
#: During an outage, how long a thread waits for another's attempt to connect before it fails.
_RECONNECT_WAIT_SECONDS = 0.05
#: The first version with UPDATE ... RETURNING, on which the leases rest.
_OLDEST_SQLITE = (3, 35)
#: The drivers' error codes. Those in digits are PostgreSQL's.
_READ_ONLY = "25006"
_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")


class Now(FunctionElement[float]):
    """Unix time on the database's clock, so that machines need not agree on it."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"  # 2440587.5 is the Julian day of 1970-01-01


@compiles(Now, "postgresql")
def _postgresql_now(*_: object, **__: object) -> str:
    return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS DOUBLE PRECISION)"


class Database:
    """The connections of one process. A forked child must make its own."""

    def __init__(self, url: str | sa.URL, connections: int = MOST_CONNECTIONS, patience: float = 10) -> None:
        """`connections` and `patience`, the seconds to wait for one answer, apply to PostgreSQL only."""
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            raise messages.database_url_unusable() from None
        self._timed_out = False
        self._reconnecting = threading.Lock()
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if self.is_sqlite and address.database:
            _require_recent_sqlite()
            self._lock_file = Path(f"{address.database}-lock")
            self._reserve = Path(f"{address.database}-reserve")
            self._engine = sa.create_engine(address, connect_args={"timeout": _LOCK_TIMEOUT_SECONDS})
            sa.event.listen(self._engine, "connect", _configure_sqlite)
        elif address.get_backend_name() in ("postgresql", "postgres"):
            from shark_store import postgresql  # psycopg is slow to load

            self._engine = postgresql.engine(address, connections, patience)
        else:
            raise messages.database_url_unusable()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Yield a connection. An outage raises UnavailableError, and a full disk OSError."""
        try:
            with self._connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            if _driver_code(error) in _DISK_FULL:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
            cause = getattr(error, "orig", None)
            if isinstance(cause, TimeoutError):
                self._timed_out = True
            log.warning("The database failed: %s", cause or error)
            raise messages.database_not_answering() from error
        except sa.exc.DBAPIError as error:
            if _driver_code(error) == _READ_ONLY:
                log.warning("The database failed: %s", error.orig)
                raise messages.database_read_only() from error
            if error.connection_invalidated:
                raise messages.database_not_answering() from error
            raise

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Yield a connection in a transaction, which is committed unless the block raises."""
        with self._only_writer(), self.read() as connection, connection.begin():
            if self.is_sqlite:
                # A transaction that reads first and writes later would fail at once when busy.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def without_writers(self) -> Iterator[sa.Connection]:
        """Yield a connection that is in no transaction, while nobody else may write to SQLite."""
        with self._only_writer(), self.read() as connection:
            yield connection

    @property
    def folder(self) -> Path:
        """The folder of SQLite's files."""
        return self._lock_file.parent

    def even_if_full(self, writing: Callable[[], object]) -> None:
        """Call `writing`, and again with the reserve's room if SQLite's disk is full.

        Even a transaction that only deletes is first appended to the log.
        """
        try:
            writing()
        except OSError as error:
            if not (self.is_sqlite and room.is_full(error)):
                raise
            with room.lent(self._reserve):
                writing()
                # The log is then written from its start again, so the next deletions need no room.
                with suppress(OSError, UnavailableError), self.without_writers() as connection:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()

    def keep_reserve(self) -> None:
        if self.is_sqlite:
            room.keep(self._reserve)

    def is_locked(self, seconds: float) -> bool:
        """Return whether others keep SQLite's write lock for all of that time."""
        with suppress(UnavailableError), self._only_writer(seconds):
            return False
        return True

    def check(self, seconds: float) -> None:
        """Raise an error if a write would fail, or would wait longer than `seconds` for SQLite's lock."""
        if self.is_sqlite:
            with self._only_writer(seconds):
                pass
            room.require_room(self.folder)
        else:
            with self.read() as connection:
                connection.exec_driver_sql("DELETE FROM trash WHERE false")

    def use_write_ahead_log(self) -> None:
        if self.is_sqlite:
            with self.without_writers() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()

    def close(self) -> None:
        self._engine.dispose()

    def _connect(self) -> sa.Connection:
        """Return a connection. After a timeout, one thread waits for the server and the rest fail at once."""
        if not self._timed_out:
            return self._engine.connect()
        if not self._reconnecting.acquire(timeout=_RECONNECT_WAIT_SECONDS):
            raise messages.database_not_answering()
        try:
            connection = self._engine.connect()
            self._timed_out = False
            return connection
        finally:
            self._reconnecting.release()

    @contextmanager
    def _only_writer(self, seconds: float = _LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
        # Before SQLite 3.51.3, a commit that overlaps another connection's checkpoint can corrupt the
        # database (the WAL-reset bug). Checkpoints run inside commits, after SQLite's own write lock is
        # released, so this lock keeps the two apart.
        if not self.is_sqlite:
            yield
            return
        with self._lock_file.open("ab") as file:
            _lock_within(file, seconds)
            yield


def _lock_within(file: BinaryIO, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise messages.database_locked() from None
            time.sleep(_LOCK_POLL_SECONDS)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself
    connection.execute("PRAGMA synchronous=FULL")  # an accepted job outlasts a power cut
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")  # only some builds have it by default. See `erasure`


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        version = ".".join(map(str, sqlite3.sqlite_version_info))
        raise messages.sqlite_too_old(version=version)


def _driver_code(error: Exception) -> str | None:
    cause = getattr(error, "orig", None)
    return getattr(cause, "sqlite_errorname", getattr(cause, "sqlstate", None))
