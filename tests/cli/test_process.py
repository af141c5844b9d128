"""The command as a process: what it imports, and how it treats terminals and pipes."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.samples import night, three_groups
from tests.servers import SHARK

NUMERIC = {"numpy", "polars", "numba", "pyarrow", "pandas", "scipy", "sklearn"}
SERVING = {"sqlalchemy", "fastapi", "jinja2", "celery"}
CLEAR_SCREEN = "\x1b[2J"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    Path("in.csv").write_bytes(three_groups())


def imported_by(line):
    """Return the packages that a successful run of the line imports, and what it prints."""
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    ran = subprocess.run([*SHARK, *line.split()], env=environment, capture_output=True, text=True, check=True)
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "typer" in packages
    return packages, ran.stdout


def on_terminal(line, stream):
    """Return the exit status, what a terminal got as `stream`, and what a file got as the other stream."""
    screen, terminal = pty.openpty()
    with Path("other").open("wb") as other:
        streams = {"stdout": other, "stderr": other, stream: terminal}
        process = subprocess.Popen([*SHARK, *line.split()], stdin=subprocess.DEVNULL, **streams)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as reader, suppress(OSError):  # Linux ends a terminal with EIO
        for piece in iter(lambda: reader.read(4096), b""):
            shown += piece
    return process.wait(), shown.decode(), Path("other").read_text()


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_the_version_and_the_help_import_next_to_nothing(flag):
    packages, printed = imported_by(flag)
    assert packages & {*NUMERIC, *SERVING, "pydantic", "httpx", "rich", "shark_engine"} == set()
    assert (printed == f"shark {version('shark-clustering')}\n") == (flag == "--version")


@pytest.mark.slow
def test_no_help_and_no_call_of_a_server_imports_the_engine(client, server):
    client.cluster(night(0), k=3, series="light")
    night(1, tool=15).write_csv("night.csv")
    outputs = "--labels out.csv --report out.html --rules out.sql --model out.json"
    packages, printed = imported_by(
        f"cluster night.csv --server {server.base_url} --series light --table {outputs}"
    )
    assert "- new: " in printed
    job_id = client.jobs(series="light")[0].id
    lines = ["cluster --help", "serve --help", "jobs list --table", f"jobs labels {job_id} --format csv"]
    lines += [f"predict {job_id} night.csv", "series predict light night.csv --table", f"rules {job_id}"]
    for line in lines:
        packages |= imported_by(line)[0]
    assert packages & (NUMERIC | SERVING) == set()


@pytest.mark.slow
def test_a_local_job_imports_nothing_of_the_service():
    packages, printed = imported_by("cluster in.csv --k 3 --table")
    assert "3 clusters" in printed
    assert packages & {*SERVING, "sklearn", "pandas"} == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("is_remote", "stages"), [(False, ["reading"]), (True, ["uploading", "downloading"])]
)
def test_a_terminal_gets_a_progress_bar_and_a_pipe_the_json(client, server, is_remote, stages):
    line = f"cluster in.csv --k 3 --server {server.base_url}" if is_remote else "cluster in.csv --k 3"
    status, shown, piped = on_terminal(line, "stderr")
    assert (status, json.loads(piped)["k"]) == (0, 3)
    assert [stage for stage in stages if stage not in shown] == []
    assert is_remote or "100%" in shown


@pytest.mark.slow
def test_a_terminal_gets_tables_and_no_control_character_of_a_caller(client):
    name = f"{CLEAR_SCREEN}{'long' * 20}.csv"
    Path(name).write_text(
        "id,x\n" + "".join(f"{CLEAR_SCREEN}\x9b{row},{row % 2}.{row}\n" for row in range(30))
    )
    job = client.cluster(name, k=2, id_column="id")
    labels = f"jobs labels {job.id}"
    for line in (f"jobs list --search {job.id}", f"jobs show {job.id}", labels, f"{labels} --format csv"):
        status, shown, _ = on_terminal(line, "stdout")
        assert (status, CLEAR_SCREEN in shown, "\x9b" in shown, r"\x1b[2J" in shown) == (
            0,
            False,
            False,
            True,
        )
        assert line.startswith(labels) or job.id in shown  # whole, on a narrow screen
    shown = on_terminal(f"{labels} --json", "stdout")[1]
    assert (shown.isascii(), json.loads(shown)) == (True, job.label_rows())


@pytest.mark.parametrize("line", ["report JOB", "labels JOB --format parquet"])
def test_a_terminal_is_spared_what_nobody_can_read(job, line):
    status, shown, errors = on_terminal(f"jobs {line}".replace("JOB", job.id), "stdout")
    assert (status, shown, "Add --output" in errors) == (2, "", True)


@pytest.mark.parametrize("line", ["show JOB", "labels JOB", "labels JOB --table"])
def test_a_closed_pipe_ends_the_command_quietly(job, line):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = f"jobs {line}".replace("JOB", job.id).split()
    ran = subprocess.run([*SHARK, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (1, b"")
