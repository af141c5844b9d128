"""docker-compose.yml, checked without a Docker engine: its commands and variables run as plain processes."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.samples import SLOW, shapeless, three_groups
from tests.servers import Api, eventually, free_port, listening, program, running, seaweedfs_ports

ROOT = Path(__file__).parents[2]
KEY = "k" * 32
INHERITED = ("PYTHONPATH", "OPENBLAS_NUM_THREADS")
SECRETS = {
    "S3_SECRET": "s" * 32,
    "REDIS_PASSWORD": "r" * 32,
    "POSTGRES_PASSWORD": "p" * 32,
    "SHARK_API_KEYS": f"soc:{KEY}",
}


def resolve(secrets):
    compose = program("docker-compose", "docker-compose (conda-forge)")
    command = [compose, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=secrets, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(resolve(SECRETS).stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    answer = resolve({name: value for name, value in SECRETS.items() if name != secret})
    assert answer.returncode and secret in answer.stderr


def test_only_the_api_is_published_and_workers_can_scale(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert not {"container_name", "volumes"} & services["worker"].keys()


def test_the_python_that_builds_the_image_runs():
    steps = re.findall(r"^RUN python (.+)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert steps
    for arguments in steps:
        subprocess.run([sys.executable, *shlex.split(arguments)], cwd=ROOT, check=True)


def test_seaweedfs_listens_on_no_network(services):
    assert services["s3"]["network_mode"] == "none"
    assert [word for word in services["s3"]["command"] if "bind" in word] == ["-ip.bind=127.0.0.1"]


def test_the_stack_runs_with_no_shared_disk(services, postgresql_url, tmp_path):
    weed = program("weed", "seaweedfs (conda-forge)")
    ports = {"6379": free_port(), "8333": free_port(), "8000": free_port(), "inner": free_port()}
    database = postgresql_url.partition("@")[2]

    def local(text):
        """The same text, with every address on loopback."""
        text = re.sub(r"0\.0\.0\.0|\b(redis|gateway)(?=:\d)", "127.0.0.1", text)
        text = re.sub(r"\b(6379|8333|8000)\b", lambda port: str(ports[port[0]]), text)
        return re.sub(r"(?<=[=:])/data\b", ".", text.replace("postgres:5432/shark", database))

    def options(name, folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        variables = {key: local(value) for key, value in services[name].get("environment", {}).items()}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables |= {"PATH": path, "SHARK_DATA_DIR": str(tmp_path / folder), "SHARK_WORKERS": "1"}
        variables |= {name: os.environ[name] for name in INHERITED if name in os.environ}
        return {"env": variables, "cwd": tmp_path / folder, "stdout": subprocess.DEVNULL}

    def healthy(name, folder):
        kind, *test = map(local, services[name]["healthcheck"]["test"])
        if name == "s3":  # in its own container, it has the same port as the gateway
            test = [word.replace(f":{ports['8333']}", f":{ports['inner']}") for word in test]
        return subprocess.run(test, shell=kind == "CMD-SHELL", **options(name, folder)).returncode == 0

    with ExitStack() as stack:

        def start(name, folder, *extra, before=()):
            command = [*before, *map(local, services[name]["command"]), *map(str, extra)]
            return stack.enter_context(running(command, **options(name, folder)))

        s3 = start("s3", "s3", *seaweedfs_ports(ports["inner"]), before=[weed])
        start("gateway", "s3", before=[program("socat", "socat")])
        program("redis-server", "redis-server")
        start("redis", "redis", "--bind", "127.0.0.1", "--port", ports["6379"])
        assert start("migrate", "migrate").wait(120) == 0
        eventually(lambda: healthy("s3", "s3") and healthy("redis", "redis"), pause=0.2)
        assert healthy("gateway", "s3")
        assert {one.laddr.ip for one in s3.net_connections() if one.status == "LISTEN"} == {"127.0.0.1"}
        with Api(ports["8333"]) as stranger:
            assert stranger.get("/shark").status_code == 403
        assert not healthy("worker", "worker-0")
        apis = [stack.enter_context(Api(port)) for port in (ports["8000"], free_port())]
        for index, api in enumerate(apis):
            start("api", f"api-{index}", "--port", api.base_url.port)
            start("worker", f"worker-{index}")
            api.headers["Authorization"] = f"Bearer {KEY}"
        eventually(lambda: all(listening(api.base_url.port) for api in apis))
        one, other = (api.until_ready() for api in apis)
        eventually(lambda: "shark_workers 2.0" in one.get("/metrics").text, 200, pause=0.2)
        assert healthy("api", "api-0") and healthy("worker", "worker-0") and healthy("worker", "worker-1")

        large = one.submit(shapeless(), **SLOW).json()
        small = other.job(one.submit(three_groups(), k=3).json(), wait=60)
        again = one.post(
            "/v1/jobs", json={"dataset_id": small["dataset_id"], "k": 3, "previous_job_id": small["id"]}
        )
        assert len(other.job(again.json(), wait=60)["result"]["changes"]["continued"]) == 3
        assert other.job(large, wait=60)["status"] == "succeeded"
        assert one.get(large["links"]["labels"]).json() == other.get(large["links"]["labels"]).json()
        assert other.get(small["links"]["report"]).status_code == 200
        assert other.post(small["links"]["explain"], json={"row": 0}).status_code == 200
        assert other.delete(small["links"]["self"]).status_code == 204
        assert one.get(small["links"]["labels"]).status_code == 404
