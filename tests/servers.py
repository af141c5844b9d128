"""Real servers on loopback, which the tests start and stop."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

SHARK = [sys.executable, "-m", "shark_cli"]


def program(name, package, *folders):
    """The path of a program. Without it the test skips, or fails where CI has installed it."""
    if found := shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]])):
        return found
    stop = pytest.fail if os.environ.get("SHARK_TEST_REQUIRE_PROGRAMS") else pytest.skip
    stop(f"needs {name}: install the package {package}")


def free_port():
    """One that stays free while its server starts.

    A closed connection lingers on it for a minute. Meanwhile the system hands the port to no other test, but
    a server may ask for it by number.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def eventually(condition, seconds=60, pause=0.02):
    """The first true value of `condition()`."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, f"still not so after {seconds} s"
        time.sleep(pause)
    return value


def files_below(folder):
    """Those in its subfolders. Unlike a glob, this bears with folders that vanish meanwhile."""
    return sorted(
        Path(top, name) for top, _, names in os.walk(folder) for name in names if top != str(folder)
    )


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def running(command, **options):
    """A process that is gone, with its children, when the block ends."""
    with psutil.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            family = [process, *process.children(recursive=True)] if alive(process) else []
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                process.terminate()
                process.wait(15)
            for member in filter(alive, family):
                member.kill()


@contextmanager
def redis_process(port):
    command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", str(port)]
    with running([*command, "--save", ""], stdout=subprocess.DEVNULL) as process:
        eventually(lambda: listening(port))
        yield process


@contextmanager
def redis_server(port=None):
    with redis_process(port := port or free_port()):
        yield f"redis://127.0.0.1:{port}/0"


def seaweedfs_ports(s3_port):
    """Options that move all of SeaweedFS's ports to free ones."""
    inner = [f"-{part}.port{grpc}" for part in ("master", "volume", "filer") for grpc in ("", ".grpc")]
    return [f"-s3.port={s3_port}", *(f"{option}={free_port()}" for option in (*inner, "-s3.port.grpc"))]


#: SeaweedFS makes a bucket at an administrator's first write. For others a missing one stays so, as on AWS.
RIGHTS = {"admin": ["Admin"], "user": ["Read", "Write", "List"]}
RIGHTS["team"] = [f"{action}:shark/team/*" for action in RIGHTS["user"]]  # only under one prefix


@contextmanager
def s3_server(folder):
    """Gives its port. The keys are the names in RIGHTS, each with the secret `secret`."""
    port = free_port()
    identities = [
        {"name": name, "actions": actions, "credentials": [{"accessKey": name, "secretKey": "secret"}]}
        for name, actions in RIGHTS.items()
    ]
    (folder / "keys.json").write_text(json.dumps({"identities": identities}))
    command = [program("weed", "seaweedfs (conda-forge)"), "server", "-dir=.", *seaweedfs_ports(port)]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=0"]
    command += ["-master.volumeSizeLimitMB=16", "-s3", "-s3.port.iceberg=0", "-s3.config=keys.json"]
    with running(command, cwd=folder, env={}, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: listening(port))
        yield port
        process.kill()  # spares its slow shutdown
        process.wait()


@contextmanager
def postgresql_cluster():
    """Gives the URL, less a database name, and a context in which the server runs. Data outlives that."""
    initdb = Path(program("initdb", "postgresql", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve()
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        subprocess.run(
            [initdb, "-D", folder, "-U", "shark", "-A", "trust", "-E", "UTF8", "-N"], check=True, **options
        )
        address = ["-h", "127.0.0.1", "-p", str(port := free_port())]

        @contextmanager
        def server():
            command = [initdb.with_name("postgres"), "-D", folder, *address, "-k", "", "-F"]
            with running(command, **options) as process:
                eventually(lambda: subprocess.call([initdb.with_name("pg_isready"), "-q", *address]) == 0)
                yield process

        yield f"postgresql://shark@127.0.0.1:{port}", server


@contextmanager
def postgresql_server():
    with postgresql_cluster() as (url, server), server():
        yield url


def variables(data_dir, **settings):
    settings = {"data_dir": data_dir, "workers": 2, **settings}
    return os.environ | {f"SHARK_{name.upper()}": str(value) for name, value in settings.items()}


class Api(httpx.Client):
    def __init__(self, port, process=None):
        # There is no TLS here, and loading the certificates takes longer than most tests.
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False, verify=False)
        self.process = process

    def submit(self, table, wait=0, **fields):
        headers = {"Prefer": f"wait={wait}"} if wait else {}
        return self.post("/v1/jobs", files={"file": ("table", table)}, data=fields, headers=headers)

    def job(self, job, wait=0):
        return self.get(f"/v1/jobs/{job['id']}", headers={"Prefer": f"wait={wait}"}).json()

    def until_ready(self):
        eventually(lambda: self.get("/readyz").status_code == 200, 300, pause=0.1)
        return self

    def curl(self, path, *arguments):
        """The status and the JSON that the real curl gets."""
        command = [program("curl", "curl"), "-sS", "--noproxy", "*", "-w", "\n%{http_code}", *arguments]
        body, _, status = subprocess.check_output([*command, str(self.base_url.join(path))]).rpartition(b"\n")
        return int(status), json.loads(body)


def python_path(checkout):
    """The PYTHONPATH with which every package comes from that checkout, wherever else it is installed."""
    folders = [checkout, checkout / "client", checkout / "service", checkout / "worker"]
    return os.pathsep.join(map(str, folders))


def shark_process(command, environment, checkout=None):
    """`shark COMMAND`, of this checkout or of another that has its own .venv."""
    shark = SHARK
    if checkout:
        shark = [checkout / ".venv/bin/python", *SHARK[1:]]
        environment = environment | {"PYTHONPATH": python_path(checkout)}
    return running([*shark, command], env=environment, cwd=checkout, stdout=subprocess.DEVNULL)


@contextmanager
def shark_serve(data_dir, port=None, checkout=None, **settings):
    port = port or free_port()
    with shark_process("serve", variables(data_dir, port=port, **settings), checkout) as process:
        eventually(lambda: listening(port) or not alive(process))
        with Api(port, process) as api:
            yield api


def workers_of(api):
    return [child for child in api.process.children() if "shark_worker.pool_process" in child.cmdline()]


def shark_worker(data_dir, checkout=None, **settings):
    return shark_process("worker", variables(data_dir, **settings), checkout)
