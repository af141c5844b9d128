"""SQLite, in memory. It has no lists, stores NaN as null, and holds a time as ISO text in UTC."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime

import polars as pl

from tests.engines.sql import SqlEngine, in_utc, quoted

TYPES = {
    pl.String: "TEXT",
    pl.Int64: "INTEGER",
    pl.Float64: "REAL",
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "TEXT",
}


def stored(value):
    return value.isoformat(" ") if isinstance(value, datetime) else value


@contextmanager
def sqlite_engine():
    with closing(sqlite3.connect(":memory:")) as connection:

        def query(sql):
            return connection.execute(sql).fetchall()

        def load(table, frame):
            columns = [f"{quoted(name)} {TYPES[dtype.base_type()]}" for name, dtype in frame.schema.items()]
            query(f"DROP TABLE IF EXISTS {quoted(table)}")
            query(f"CREATE TABLE {quoted(table)} ({', '.join(columns)})")
            rows = ([stored(value) for value in row] for row in in_utc(frame).iter_rows())
            connection.executemany(
                f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * frame.width)})", rows
            )

        yield SqlEngine("sqlite", "standard", load, query)
