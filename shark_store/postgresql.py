"""Connections to PostgreSQL that never wait for ever."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any, cast

import psycopg
import sqlalchemy as sa

from shark_store import messages

#: These three bound the wait for a server that the network no longer reaches.
_CONNECT_SECONDS = 5
_UNACKNOWLEDGED_MILLISECONDS = 10_000
_KEEPALIVE_IDLE_SECONDS = 5
#: Connections that stay open while idle, as many as SQLAlchemy keeps by default.
_POOL_SIZE = 5


class SilenceError(psycopg.OperationalError, TimeoutError):
    """The server has not answered in time."""


class Connection(psycopg.Connection[Any]):
    """A connection that gives up after `patience` seconds without an answer.

    A frozen server enforces no `statement_timeout`, and its kernel still answers keepalives.
    """

    patience = math.inf

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        deadline = time.monotonic() + self.patience
        try:
            return super().wait(_until(deadline, gen), *args, **kwargs)
        except SilenceError:
            self.close()
            raise


def _until(deadline: float, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Run psycopg's exchange with the server until it ends, or the deadline passes in silence.

    psycopg resumes an exchange ten times a second, whether or not the socket is ready.
    """
    try:
        wanted = next(exchange)
        while True:
            ready = yield wanted
            if not ready and time.monotonic() > deadline:
                raise SilenceError("the server does not answer")
            wanted = exchange.send(ready)
    except StopIteration as end:
        return end.value


def engine(address: sa.URL, connections: int, patience: float) -> sa.Engine:
    pool_size = min(connections, _POOL_SIZE)
    new_engine = sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        pool_size=pool_size,
        max_overflow=connections - pool_size,
        pool_timeout=patience,
        connect_args={
            "connect_timeout": min(_CONNECT_SECONDS, math.ceil(patience)),
            "tcp_user_timeout": _UNACKNOWLEDGED_MILLISECONDS,
            "keepalives_idle": _KEEPALIVE_IDLE_SECONDS,
        },
    )

    @sa.event.listens_for(new_engine, "do_connect")
    def connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> Connection:
        try:
            connection = Connection.connect(*arguments, **options)
        except psycopg.errors.ConnectionTimeout as error:
            raise SilenceError(str(error)) from error
        connection.patience = patience
        _configure(connection)
        return connection

    @sa.event.listens_for(new_engine, "handle_error")
    def leave_standby(context: sa.engine.ExceptionContext) -> None:
        # After a failover, only a new connection finds the new primary.
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True

    return new_engine


@contextmanager
def unhurried(connection: sa.Connection) -> Iterator[None]:
    """Lift the connection's timeout within the block, for statements that may rightly take long."""
    driver = cast(Connection, connection.connection.driver_connection)
    usual = driver.patience
    driver.patience = math.inf
    try:
        yield
    finally:
        driver.patience = usual


def _configure(connection: Connection) -> None:
    # The encoding is the database's, unless the URL names another. In SQL_ASCII, psycopg gives text as bytes.
    if connection.info.parameter_status("client_encoding") == "SQL_ASCII":
        connection.close()
        raise messages.database_is_sql_ascii()
    # A process that freezes inside a transaction would keep its row locks, and so stall the reconciler.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.commit()
