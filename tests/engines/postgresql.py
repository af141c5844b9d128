"""PostgreSQL, on loopback. Its text cannot hold NUL."""

from contextlib import contextmanager

import polars as pl

from tests import servers
from tests.engines.sql import SqlEngine, quoted

TYPES = {pl.String: "text", pl.Int64: "bigint", pl.Float64: "double precision", pl.Boolean: "boolean"}


def sql_type(dtype):
    if dtype == pl.List:
        return f"{sql_type(dtype.inner)}[]"
    if dtype == pl.Datetime:
        return "timestamptz" if dtype.time_zone else "timestamp"
    return TYPES[dtype.base_type()]


@contextmanager
def postgresql_engine():
    import psycopg

    with (
        servers.postgresql_server() as url,
        psycopg.connect(f"{url}/postgres", autocommit=True, options="-c TimeZone=UTC") as connection,
    ):

        def query(sql):
            cursor = connection.execute(sql)  # without parameters, psycopg leaves % alone
            return cursor.fetchall() if cursor.description else []

        def load(table, frame):
            columns = [f"{quoted(name)} {sql_type(dtype)}" for name, dtype in frame.schema.items()]
            query(f"DROP TABLE IF EXISTS {quoted(table)}")
            query(f"CREATE TABLE {quoted(table)} ({', '.join(columns)})")
            with connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in frame.iter_rows():
                    copy.write_row(row)

        yield SqlEngine("postgresql", "standard", load, query)
