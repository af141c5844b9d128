"""A command that cannot start says why in one line, and exits with status 2."""

import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest
from typer.testing import CliRunner

from shark_cli.main import app
from tests.servers import SHARK, variables


def migrate(data_dir, **environment):
    return CliRunner().invoke(app, ["migrate", "--data-dir", str(data_dir)], env=environment)


def assert_stopped(status, printed, code, *named):
    [line] = printed.splitlines()
    assert status == 2
    assert line.startswith(f"Error ({code}): ")
    for words in named:
        assert words in line


def test_a_setting_that_cannot_be_used(tmp_path):
    ran = migrate(tmp_path, SHARK_PORT="eighty")
    assert_stopped(ran.exit_code, ran.stderr, "invalid_setting", "SHARK_PORT", "integer")


def test_a_database_that_a_later_version_wrote(tmp_path):
    assert migrate(tmp_path).exit_code == 0
    with closing(sqlite3.connect(tmp_path / "shark.db", isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    ran = migrate(tmp_path)
    assert_stopped(ran.exit_code, ran.stderr, "schema_mismatch", "later version", "9999")


@pytest.mark.slow
def test_an_open_address_without_keys(tmp_path):
    # The port is taken, so that no open server starts even if the check is broken.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        environment = variables(tmp_path, host="0.0.0.0", port=taken.getsockname()[1])
        ran = subprocess.run([*SHARK, "serve"], env=environment, capture_output=True, text=True, timeout=120)
    named = ["'0.0.0.0'", "SHARK_API_KEYS", "--allow-unauthenticated"]
    assert_stopped(ran.returncode, ran.stderr, "keys_required", *named)
