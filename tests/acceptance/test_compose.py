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

from shark_store.settings import Settings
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
SETTINGS = {f"SHARK_{name.upper()}" for name in Settings.model_fields}
#: The image and the file rely on these. SHARK_PUBLISH chooses the address outside.
FIXED = {"SHARK_HOST", "SHARK_PORT", "SHARK_DATA_DIR"}
ONLY_FOR_THE_API = {
    *("SHARK_API_KEYS", "SHARK_ALLOW_UNAUTHENTICATED", "SHARK_ALLOWED_HOSTS", "SHARK_PUBLIC_URL"),
    *("SHARK_WEBHOOK_ALLOW", "SHARK_WEBHOOK_SECRET", "SHARK_WEBHOOK_SECRETS"),
    *("SHARK_AIDES", "SHARK_REQUEST_MEMORY_BYTES", "SHARK_REQUEST_SECONDS"),
}
FOR_S3 = {"AWS_ENDPOINT", "AWS_ALLOW_HTTP", "AWS_REGION", "AWS_READ_TIMEOUT"}


def resolve(shell, env_file=os.devnull):
    compose = program("docker-compose", "docker-compose (conda-forge)")
    command = [compose, "--env-file", env_file, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=shell, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(resolve(SECRETS).stdout)["services"]


def variables_of(service):
    """Those without a value are not set in the container."""
    return {name: value for name, value in service.get("environment", {}).items() if value is not None}


def services_under(env_file, variables):
    env_file.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    return json.loads(resolve({}, env_file).stdout)["services"]


def test_each_setting_arrives_where_it_is_needed(tmp_path):
    names = SETTINGS | FOR_S3 | {"POLARS_MAX_THREADS"}
    given = {name: f"/{name.lower()},a=b" for name in names}
    services = services_under(tmp_path / ".env", SECRETS | given)
    arrived = {
        name: {variable for variable, value in variables_of(service).items() if given.get(variable) == value}
        for name, service in services.items()
    }
    for_stores = {"SHARK_DATABASE_URL", "SHARK_DATABASE_TIMEOUT_SECONDS", "SHARK_BLOB_URL", "SHARK_LOG_LEVEL"}
    assert arrived.pop("api") == names - FIXED
    assert arrived.pop("worker") == names - FIXED - ONLY_FOR_THE_API
    assert arrived.pop("migrate") == for_stores | FOR_S3
    assert not any(arrived.values())


def test_a_setting_that_is_not_given_keeps_its_default(services):
    of_the_stack = {"SHARK_API_KEYS", "SHARK_BLOB_URL", "SHARK_BROKER_URL", "SHARK_DATABASE_URL"}
    of_the_stack |= {"AWS_ENDPOINT", "AWS_ALLOW_HTTP", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
    for name in ("api", "worker", "migrate"):
        assert variables_of(services[name]).keys() <= of_the_stack


@pytest.mark.parametrize(
    ("secret", "holders"),
    [
        ("SHARK_API_KEYS", {"api"}),
        ("REDIS_PASSWORD", {"api", "worker", "redis"}),
        ("POSTGRES_PASSWORD", {"api", "worker", "migrate", "postgres"}),
        ("S3_SECRET", {"api", "worker", "migrate", "s3"}),
    ],
)
def test_a_secret_goes_only_where_it_is_needed(services, secret, holders):
    assert {name for name, service in services.items() if SECRETS[secret] in json.dumps(service)} == holders


def test_the_shells_own_aws_keys_stay_out():
    own = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), "personal")
    services = json.loads(resolve(SECRETS | own | {"S3_KEY_ID": "chosen"}).stdout)["services"]
    assert "personal" not in json.dumps(services)
    assert variables_of(services["worker"])["AWS_ACCESS_KEY_ID"] == "chosen"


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
        variables = {key: local(value) for key, value in variables_of(services[name]).items()}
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
