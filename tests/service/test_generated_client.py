"""A client that openapi-python-client makes from the OpenAPI file.

The generator needs an older httpx than SHARK does, so it and its client run in a virtual environment of their
own. That is made once, in the user's cache folder.
"""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

DOCUMENT = Path(__file__).parents[2] / "openapi/openapi.json"
REQUIREMENTS = Path(__file__).with_name("generator-requirements.txt")
PREAMBLE = """
import io, json, sys
from made import Client
from made.api.jobs import create_job
from made.models import JobForm, JobRequest
from made.types import File

client = Client(sys.argv[1], httpx_args={"trust_env": False})
"""
SEND_K = """
rows = [{"x": x} for x in (1, 2, 8, 9)]
for body in (
    JobForm(file=File(io.BytesIO(json.dumps(rows).encode()), "rows.json"), k=2),
    JobRequest.from_dict({"k": 2, "data": rows}),
    JobForm(file=File(io.BytesIO(json.dumps(rows).encode()), "rows.json")),
):
    print(create_job.sync(client=client, body=body).spec.k)
"""
SEND_ARRAYS = """
rows = [[1, 2], [1, 3], [9, 8], [9, 9]]
for body in (JobRequest(k=2, data=rows), JobRequest.from_dict({"k": 2, "data": rows})):
    print(create_job.sync(client=client, body=body).id)
"""

pytestmark = pytest.mark.xdist_group("generated client")


def environment_folder():
    """Return where the environment is kept. Other pins, or another Python, get another folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    identity = REQUIREMENTS.read_text() + sys.version + sys.base_prefix
    return cache / "shark-test-generator" / hashlib.sha256(identity.encode()).hexdigest()[:16]


def install_generator(folder):
    """Make the environment. If that cannot be done the test skips, or fails where CI requires it."""
    pip = [folder / "bin/python", "-I", "-m", "pip", "--disable-pip-version-check"]
    for command in (
        [sys.executable, "-I", "-m", "venv", "--clear", folder],
        [*pip, "install", "--quiet", "--no-compile", "--requirement", REQUIREMENTS],
    ):
        ran = subprocess.run(command, capture_output=True, text=True)
        if ran.returncode != 0:
            stop = pytest.fail if os.environ.get("SHARK_TEST_REQUIRE_PROGRAMS") else pytest.skip
            stop(f"needs openapi-python-client, which could not be installed: {ran.stderr[-1000:]}")


@pytest.fixture(scope="module")
def generator_python():
    """Return the command for the environment's Python. `-E` keeps out what PYTHONPATH names."""
    folder = environment_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    stamp = folder / "installed"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the tests of another checkout may be installing it
        if not stamp.exists():
            install_generator(folder)
            stamp.touch()
    return [folder / "bin/python", "-E"]


@pytest.fixture(scope="module")
def client_folder(generator_python, tmp_path_factory):
    """Return a folder that holds the generated package, `made`."""
    folder = tmp_path_factory.mktemp("generated")
    (folder / "config.yml").write_text("post_hooks: []")
    options = ["--path", DOCUMENT, "--config", "config.yml", "--meta", "none", "--output-path", "made"]
    command = [*generator_python, "-m", "openapi_python_client", "generate", *options]
    subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.fixture
def run_client(generator_python, client_folder, api):
    """Return a function that runs a program against the server, and returns the words that it prints."""

    def run(program):
        command = [*generator_python, "-c", PREAMBLE + program, str(api.base_url)]
        return subprocess.check_output(command, cwd=client_folder, text=True).split()

    return run


def test_no_union_holds_a_const():
    """The generator would refuse every value but that one."""

    def check(part):
        assert not any("const" in member for member in part.get("anyOf", ()))
        return part

    json.loads(DOCUMENT.read_text(), object_hook=check)


def test_no_union_holds_two_arrays():
    """The generated client would take every list for the first of them."""

    def check(part):
        assert [member.get("type") for member in part.get("anyOf", ())].count("array") <= 1, part
        return part

    json.loads(DOCUMENT.read_text(), object_hook=check)


@pytest.mark.slow
def test_it_sends_and_reads_a_whole_number_as_k(run_client):
    assert run_client(SEND_K) == ["2", "2", "auto"]


@pytest.mark.slow
def test_it_sends_rows_as_arrays(run_client, api, work):
    job_ids = run_client(SEND_ARRAYS)
    work()
    assert [api.job({"id": job_id})["result"]["rows"] for job_id in job_ids] == [4, 4]
