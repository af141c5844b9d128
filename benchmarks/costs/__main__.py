"""What requests cost the API: python -m benchmarks.costs [growth|costliest] [--only TEXT]

Exits with 1 if a target is missed.
"""

import argparse
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import psutil

from benchmarks.costs.dimension import Request
from benchmarks.costs.requests import DRY_RUN, Growing, Prepared, as_form, cancel_all, costliest, growing
from benchmarks.speed.service import peak_bytes, serving
from benchmarks.speed.timing import Targets, duration, print_table
from tests.samples import three_groups
from tests.servers import Api, alive, eventually, workers_of

MAX_GROWTH = 12  # for ten times the size
MAX_PROCESSOR_SECONDS = 5
MAX_REQUEST_BYTES = 10**6
ROUNDS = 3
#: A process takes memory in steps of a few megabytes, so a smaller gain is counted as this much.
LEAST_GAIN_BYTES = 4 * 10**6
#: A worker that has been stopped is gone, and its time counted, after this long.
ENDING_SECONDS = 0.2


class Cost(NamedTuple):
    seconds: float
    gained_bytes: int
    answer: str


def api_processes(api: Api) -> list[psutil.Process]:
    return list({api.process, *api.process.children(recursive=True)} - set(workers_of(api)))


def request_workers(api: Api) -> list[psutil.Process]:
    """Return the children of the fork server."""
    return list(set(api_processes(api)) - {api.process, *api.process.children()})


def processor_seconds(api: Api) -> float:
    """Return the time of the API and its request workers, with those that have ended."""
    total = 0.0
    for process in api_processes(api):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system
            if process != api.process:  # whose children are the workers of jobs
                total += times.children_user + times.children_system
    return total


def outcome(answer: httpx.Response) -> str:
    return str(answer.status_code) if answer.is_success else f"{answer.status_code} `{answer.json()['code']}`"


def cost_of(api: Api, request: Prepared) -> Cost:
    """Return the least time of a few rounds, and how far they raise the peak of a new request worker."""
    for worker in request_workers(api):
        worker.kill()
    eventually(lambda: not any(map(alive, request_workers(api))))
    as_form(DRY_RUN, Request({"table": three_groups()}, {})).send(api).raise_for_status()
    (worker,) = request_workers(api)
    before = worker.memory_info().rss
    answers = [request.send(api) for _ in range(ROUNDS)]
    time.sleep(ENDING_SECONDS)
    after = max((peak_bytes(worker.pid) for worker in request_workers(api)), default=0)
    seconds = min(answer.elapsed.total_seconds() for answer in answers)
    return Cost(seconds, max(after - before, LEAST_GAIN_BYTES), outcome(answers[-1]))


def growth_row(api: Api, dimension: Growing, targets: Targets) -> dict[str, object]:
    small = cost_of(api, dimension.prepare(api, dimension.size // 10))
    large = cost_of(api, dimension.prepare(api, dimension.size))
    if large.answer != small.answer:  # a limit has cut the work short
        targets.missed = True
    return {
        "Dimension": dimension.name,
        "Size": f"{dimension.size:,}",
        "Answer": large.answer,
        "Time": duration(large.seconds),
        "Time over a tenth's": targets.at_most(large.seconds / small.seconds, MAX_GROWTH, ".1f"),
        "Added MB": f"{large.gained_bytes / 1e6:.0f}",
        "Memory over a tenth's": targets.at_most(large.gained_bytes / small.gained_bytes, MAX_GROWTH, ".1f"),
    }


def costliest_row(api: Api, name: str, request: Prepared, targets: Targets) -> dict[str, object]:
    assert len(request.body) < MAX_REQUEST_BYTES, name
    before = processor_seconds(api)
    answer = request.send(api)
    time.sleep(ENDING_SECONDS)
    seconds = processor_seconds(api) - before
    cancel_all(api)
    if answer.is_server_error:
        targets.missed = True
    return {
        "Request": name,
        "kB": f"{len(request.body) / 1000:,.0f}",
        "Answer": outcome(answer),
        "Processor seconds": targets.at_most(seconds, MAX_PROCESSOR_SECONDS),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=["growth", "costliest"])
    parser.add_argument("--only", default="", help="measure the requests that have this in their name")
    options = parser.parse_args()
    targets = Targets()
    with TemporaryDirectory() as folder, serving(Path(folder), workers=1) as api:
        if options.table != "costliest":
            print_table(growth_row(api, each, targets) for each in growing() if options.only in each.name)
        if options.table != "growth":
            chosen = {name: request for name, request in costliest(api).items() if options.only in name}
            print_table(costliest_row(api, name, request, targets) for name, request in chosen.items())
    targets.exit()


if __name__ == "__main__":
    main()
