"""A real service on loopback, as the benchmarks use it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tests.servers import Api, eventually, shark_serve

CORES = len(os.sched_getaffinity(0))


@contextmanager
def serving(folder: Path, workers: int = CORES, checkout: Path | None = None) -> Iterator[Api]:
    with shark_serve(folder, checkout=checkout, workers=workers, log_level="warning") as api:
        yield with_workers(api, workers)


def with_workers(api: Api, count: int) -> Api:
    """Return the API once so many workers have reported to it."""
    eventually(lambda: f"\nshark_workers {count}.0" in api.get("/metrics").text, 300)
    return api


def finished(api: Api, table: Path, **fields: object) -> dict[str, Any]:
    """Upload a table with curl, and return its job once that has succeeded."""
    form = ["-F", f"file=@{table}"]
    for name, value in fields.items():
        form += ["-F", f"{name}={value}"]
    _, job = api.curl("/v1/jobs", "-H", "Prefer: wait=60", *form)
    while job.get("done") is False:
        job = api.job(job, wait=60)
    assert job["status"] == "succeeded", job
    return job


def peak_bytes(pid: int) -> int:
    """Return the most that the process has ever had resident, with the pages of mapped files."""
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return 1024 * int(kilobytes)


def api_bytes(api: Api) -> int:
    """Return the memory of the API and its request workers. A shared page is divided among its users."""
    total = 0
    for process in {api.process, *api.process.children(recursive=True)}:
        with suppress(psutil.Error):
            if "shark_worker.pool_process" not in process.cmdline():
                total += process.memory_full_info().pss
    return total
