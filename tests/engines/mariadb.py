"""MariaDB, on loopback. It has no lists, no NaN and no infinity, and holds a time in UTC."""

import os
import subprocess
import tempfile
from contextlib import contextmanager

import polars as pl

from tests import servers
from tests.engines.sql import SqlEngine, in_utc, quoted

TYPES = {
    pl.String: "LONGTEXT",
    pl.Int64: "BIGINT",
    pl.Float64: "DOUBLE",
    pl.Boolean: "BOOLEAN",
    pl.Datetime: "DATETIME(6)",
}

#: What Debian's configuration sets. This collation ignores letter case, accents and trailing spaces.
DEBIAN_DEFAULTS = ["--character-set-server=utf8mb4", "--collation-server=utf8mb4_general_ci"]


@contextmanager
def mariadb_server():
    """Gives its port. The user `root` has no password."""
    install = servers.program("mariadb-install-db", "mariadb-server-core")
    mariadbd = servers.program("mariadbd", "mariadb-server-core", "/usr/sbin")
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}", "--innodb-log-file-size=8M", *DEBIAN_DEFAULTS]
        if os.geteuid() == 0:  # MariaDB runs as root only when told to
            options.append("--user=root")
        # With --force the installer does not look up this machine's name.
        first_run = ["--force", "--skip-test-db", "--auth-root-authentication-method=normal"]
        subprocess.run([install, *options, *first_run], check=True, stdout=subprocess.DEVNULL)
        port = servers.free_port()
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        options += ["--default-time-zone=+00:00", "--skip-name-resolve"]
        with servers.running([mariadbd, *options]) as process:
            servers.eventually(lambda: servers.listening(port) or not servers.alive(process))
            yield port


@contextmanager
def mariadb_engine():
    import pymysql

    with (
        mariadb_server() as port,
        pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True) as connection,
        connection.cursor() as cursor,
    ):

        def query(sql):
            cursor.execute(sql)  # without parameters, PyMySQL leaves % alone
            return list(cursor.fetchall())

        def load(table, frame):
            target = quoted(table, "`")
            columns = [
                f"{quoted(name, '`')} {TYPES[dtype.base_type()]}" for name, dtype in frame.schema.items()
            ]
            query(f"CREATE OR REPLACE TABLE {target} ({', '.join(columns)})")
            insert = f"INSERT INTO {target.replace('%', '%%')} VALUES ({', '.join(['%s'] * frame.width)})"
            cursor.executemany(insert, in_utc(frame).rows())

        query("CREATE DATABASE tests")
        query("USE tests")
        yield SqlEngine("mariadb", "mysql", load, query)
