"""Concurrent callers against a service that this script starts on loopback: python -m benchmarks.load."""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple

import httpx
import numpy as np

from benchmarks.speed.service import api_bytes, with_workers
from tests.samples import three_groups
from tests.servers import Api, shark_serve, workers_of

KEY = "load-benchmark"
WORKERS = 2
#: The most that memory may grow over the second half of the run.
MAX_GROWTH = 1.05
MEMORY_SAMPLES = 6


class Request(NamedTuple):
    step: str
    seconds: float
    succeeded: bool


class MemorySample(NamedTuple):
    second: float
    api_megabytes: float  # with its request workers
    worker_megabytes: float  # of all the workers together


class Caller:
    """A client that uploads a table, reads its labels and deletes the job, again and again."""

    def __init__(self, api: Api, table: bytes) -> None:
        self.api = api
        self.table = table
        self.requests: list[Request] = []

    def run(self, until: float) -> list[Request]:
        with self.api:
            while time.monotonic() < until:
                self._run_job()
        return self.requests

    def _run_job(self) -> None:
        job = self._timed(
            "Upload and wait",
            lambda: self.api.submit(self.table, wait=60, k=3, id_column="host"),
            lambda answer: answer.json()["status"] == "succeeded",
        )
        if job is None:
            return
        path = job.headers["Location"]
        rows = job.json()["result"]["rows"]
        self._timed(
            "Read the labels",
            lambda: self.api.get(f"{path}/labels"),
            lambda answer: len(answer.json()) == rows,
        )
        self._timed("Delete the job", lambda: self.api.delete(path), lambda _: True)

    def _timed(
        self, step: str, send: Callable[[], httpx.Response], is_right: Callable[[httpx.Response], bool]
    ) -> httpx.Response | None:
        """Send and record a request. Return its answer, or None if it failed."""
        started = time.perf_counter()
        try:
            answer = send()
            succeeded = answer.is_success and is_right(answer)
        except httpx.HTTPError:
            succeeded = False
        self.requests.append(Request(step, time.perf_counter() - started, succeeded))
        return answer if succeeded else None


def sample_memory(api: Api, started: float) -> MemorySample:
    second = time.monotonic() - started
    worker_bytes = sum(worker.memory_info().rss for worker in workers_of(api))
    return MemorySample(second, api_bytes(api) / 1e6, worker_bytes / 1e6)


def run(callers: int, seconds: int, rows: int) -> tuple[list[Request], float, list[MemorySample]]:
    """Return every request, the seconds that they took together, and the memory at even intervals."""
    table = three_groups(rows)
    with (
        tempfile.TemporaryDirectory() as folder,
        shark_serve(folder, api_keys=f"load:{KEY}", log_level="warning", workers=WORKERS) as api,
    ):
        api.until_ready()
        clients = [Api(api.base_url.port) for _ in range(callers)]
        for client in (api, *clients):
            client.headers["Authorization"] = f"Bearer {KEY}"
        with_workers(api, WORKERS)
        memory = []
        started = time.monotonic()
        with ThreadPoolExecutor(callers) as pool:
            calls = [pool.submit(Caller(client, table).run, started + seconds) for client in clients]
            for _ in range(MEMORY_SAMPLES):
                wait(calls, seconds / MEMORY_SAMPLES)
                memory.append(sample_memory(api, started))
        requests = []
        for call in calls:
            requests += call.result()
        return requests, time.monotonic() - started, memory


def print_requests(requests: list[Request], seconds: float) -> None:
    by_step = defaultdict(list)
    for request in requests:
        by_step[request.step].append(request)
    print("| Request | Count | Per second | p50 ms | p99 ms | Errors |\n|---|---|---|---|---|---|")
    for step, of_step in by_step.items():
        p50, p99 = 1000 * np.quantile([request.seconds for request in of_step], [0.5, 0.99])
        rate = len(of_step) / seconds
        errors = sum(1 for request in of_step if not request.succeeded)
        print(f"| {step} | {len(of_step):,} | {rate:.1f} | {p50:,.0f} | {p99:,.0f} | {errors} |")
    print()


def print_memory(memory: list[MemorySample]) -> None:
    def print_row(name: str, values: list[float]) -> None:
        cells = " | ".join(f"{value:.0f}" for value in values)
        print(f"| {name} | {cells} |")

    print_row("Second", [sample.second for sample in memory])
    print("|---" * (len(memory) + 1) + "|")
    print_row("API, MB", [sample.api_megabytes for sample in memory])
    print_row("Workers, MB", [sample.worker_megabytes for sample in memory])


def growth_over_second_half(memory: list[MemorySample]) -> float:
    """Return the factor by which the API's memory or the workers' grew, whichever is larger."""
    middle = memory[MEMORY_SAMPLES // 2 - 1]
    last = memory[-1]
    return max(last.api_megabytes / middle.api_megabytes, last.worker_megabytes / middle.worker_megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_args()
    requests, seconds, memory = run(options.callers, options.seconds, options.rows)
    print_requests(requests, seconds)
    print_memory(memory)
    growth = growth_over_second_half(memory)
    print(f"\nMemory grew by a factor of {growth:.3f} over the second half; the target is {MAX_GROWTH}.")
    if growth > MAX_GROWTH or not all(request.succeeded for request in requests):
        sys.exit(1)


if __name__ == "__main__":
    main()
