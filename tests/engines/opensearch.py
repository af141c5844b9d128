"""A real OpenSearch of one node, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.servers import alive, eventually, free_port, listening, program, running

SETTINGS = {
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    # Otherwise a disk that is nearly full makes every index read-only.
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}
#: A small heap, and only the quick compiler, since it runs for too short a time to repay the other.
JAVA_OPTIONS = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch"
START_SECONDS = 300


@contextmanager
def opensearch_server():
    """Gives its URL."""
    launcher = Path(program("opensearch", "opensearch (conda-forge)"))
    java = Path(program("java", "openjdk (conda-forge)", launcher.parent))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # It writes into its own home, and the user that runs it may be unable to reach the installed one.
        home = shutil.copytree(launcher.resolve().parents[1], folder / "opensearch")
        unused = shutil.ignore_patterns("jmods", "legal", "man", "src.zip")
        java_home = shutil.copytree(java.resolve().parents[1], folder / "java", ignore=unused)
        (home / "plugins").mkdir(exist_ok=True)
        port = free_port()
        settings = SETTINGS | {"http.port": port, "transport.port": free_port()}
        command = [home / "bin/opensearch", *(f"-E{key}={value}" for key, value in settings.items())]
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(java_home),
            "OPENSEARCH_JAVA_OPTS": JAVA_OPTIONS,
            "OPENSEARCH_TMPDIR": name,
        }
        log = folder / "output.log"
        with log.open("wb") as output:
            options = {"cwd": home, "env": environment, "stdout": output, "stderr": subprocess.STDOUT}
            if os.geteuid() == 0:  # OpenSearch refuses to run as root
                for path in [folder, *folder.rglob("*")]:
                    shutil.chown(path, "nobody")
                options["user"] = "nobody"
            with running(command, **options) as process:
                url = f"http://127.0.0.1:{port}"
                eventually(lambda: listening(port) or not alive(process), START_SECONDS, pause=0.2)
                assert alive(process), log.read_text()
                eventually(lambda: is_ready(url), START_SECONDS, pause=0.2)
                yield url


def is_ready(url):
    health = httpx.get(f"{url}/_cluster/health?wait_for_status=yellow", timeout=60, trust_env=False)
    return health.is_success
