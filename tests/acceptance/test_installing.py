"""The two distributions, built from a copy of this checkout and used outside it."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from email import message_from_bytes

import pytest

from tests.acceptance.manual import ROOT
from tests.servers import SHARK, Api, alive, eventually, free_port, listening, program, running, variables

pytestmark = pytest.mark.xdist_group("server")

#: Without PYTHONPATH, a program finds only what was installed for it.
OUTSIDE = os.environ | {"PYTHONPATH": "", "no_proxy": "*"}
MOST_CLIENT_BYTES = 30_000_000
PROGRAM = """
import sys
from importlib.util import find_spec

from shark_client import Client, Job

assert not any(map(find_spec, ["numpy", "numba", "polars", "fastapi", "pandas", "shark_engine"]))
rows = [{"id": f"00{row}", "x": 10 * (row % 2) + row / 10} for row in range(8)]
with Client(sys.argv[1]) as client:
    job: Job = client.cluster(rows, k=2, id_column="id")
    assert job.labels() == job.label_rows()
    print(*(f"{label['id']}:{label['cluster']}" for label in job.label_rows(limit=3)))
    print(client.cluster(sys.argv[2], k=3).result()["k"])
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=OUTSIDE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments, cwd):
    return run(sys.executable, "-m", "pip", *arguments, cwd=cwd)


def project_of(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    git = program("git", "git")
    copy = tmp_path_factory.mktemp("repository")
    names = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in names:
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        run(git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def server_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", f"git+{repository.as_uri()}", cwd=folder)
    [wheel] = folder.glob("*.whl")
    return wheel


def test_the_client_installs_alone_from_a_git_url_and_runs_a_typed_program(repository, server, tmp_path):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    url = f"git+{repository.as_uri()}#subdirectory=client"
    pip("--python", python, "install", "--constraint", ROOT / "constraints.txt", url, cwd=tmp_path)
    assert sum(path.stat().st_size for path in (environment / "lib").rglob("*")) < MOST_CLIENT_BYTES

    (tmp_path / "program.py").write_text(PROGRAM)
    printed = run(python, "program.py", str(server.base_url), ROOT / "examples/flows.csv", cwd=tmp_path)
    assert printed in ("000:0 001:1 002:0\n3\n", "000:1 001:0 002:1\n3\n")
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "program.py", cwd=tmp_path)


def test_the_servers_wheel_holds_every_file_and_asks_no_registry_for_the_client(repository, server_wheel):
    packages = project_of(repository)["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    expected = {
        path.relative_to((repository / package).parent).as_posix()
        for package in packages
        for path in (repository / package).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(server_wheel) as wheel:
        names = set(wheel.namelist())
        [metadata] = (wheel.read(name) for name in names if name.endswith(".dist-info/METADATA"))
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert {"shark_client/py.typed", "shark_frames/py.typed"} <= names
    assert [one for one in message_from_bytes(metadata).get_all("Requires-Dist") if "shark" in one] == []


def test_the_server_serves_its_page_from_the_wheel(server_wheel, tmp_path):
    installed = tmp_path / "installed"
    pip("install", "--no-deps", "--no-compile", "--target", installed, server_wheel, cwd=tmp_path)
    port = free_port()
    environment = variables(tmp_path / "data", port=port, workers=1) | {"PYTHONPATH": str(installed)}
    with running([*SHARK, "serve"], cwd=tmp_path, env=environment) as process, Api(port) as api:
        eventually(lambda: listening(port) or not alive(process))
        page = api.get("/", headers={"Accept": "text/html"}).raise_for_status().text
        assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css|svg)[^"]*)"', page)
        assert {api.get(asset).status_code for asset in assets} == {200}
        assert api.get("/v1/jobs").json()["items"] == []  # so the migrations have made the tables


def test_the_server_brings_what_the_client_needs_and_has_its_version():
    server, client = (project_of(folder)["project"] for folder in (ROOT, ROOT / "client"))
    assert set(client["dependencies"]) <= set(server["dependencies"])
    for field in ("version", "requires-python", "license"):
        assert client[field] == server[field]
    assert (ROOT / "client/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
