"""How far one caller can slow another down: python -m benchmarks.fairness [--only TEXT]

One caller sends a costly request over and over, six at a time. Meanwhile another runs small jobs and lists
them. Exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import NamedTuple

from benchmarks.costs.dimension import Request
from benchmarks.costs.requests import Prepared, as_form, cancel_all, costliest
from benchmarks.speed.service import CORES, with_workers
from benchmarks.speed.timing import Targets, duration, print_table
from tests.samples import shapeless, three_groups
from tests.servers import Api, shark_serve

KEYS = {"greedy": "key-of-the-greedy-caller", "modest": "key-of-the-modest-caller"}
AT_A_TIME = 6
MAX_SLOWDOWN = 3
#: The costly requests run for this long before the other caller begins.
HEAD_START_SECONDS = 1.5
PAUSE_SECONDS = 0.1
LISTED_JOBS = 20


class Times(NamedTuple):
    """Those of the modest caller, in seconds."""

    jobs: list[float]
    listings: list[float]
    refusals: int


def client(port: int, caller: str) -> Api:
    api = Api(port)
    api.headers["Authorization"] = f"Bearer {KEYS[caller]}"
    return api


def send_forever(port: int, requests: list[Prepared]) -> None:
    def send(first: int) -> None:
        with client(port, "greedy") as api:
            api.headers["Prefer"] = "wait=60"
            for request in islice(cycle(requests), first, None):
                request.send(api)

    senders = [Thread(target=send, args=[number * len(requests) // AT_A_TIME]) for number in range(AT_A_TIME)]
    for sender in senders:
        sender.start()
    for sender in senders:
        sender.join()


@contextmanager
def under_load(greedy: Api, requests: list[Prepared]) -> Iterator[None]:
    """Send the requests from another process, so that they do not slow this one's clock."""
    sender = multiprocessing.get_context("fork").Process(
        target=send_forever, args=[greedy.base_url.port, requests], daemon=True
    )
    sender.start()
    try:
        time.sleep(HEAD_START_SECONDS)
        yield
        assert sender.is_alive()
    finally:
        sender.kill()
        sender.join()
        time.sleep(HEAD_START_SECONDS)  # what was being recorded is finished
        cancel_all(greedy)


def measure(api: Api, rounds: int) -> Times:
    table = three_groups(300)
    jobs = []
    listings = []
    refusals = 0
    for _ in range(rounds):
        job = api.submit(table, wait=60, k=3)
        time.sleep(PAUSE_SECONDS)
        listing = api.get("/v1/jobs", params={"limit": LISTED_JOBS})
        time.sleep(PAUSE_SECONDS)
        jobs.append(job.elapsed.total_seconds())
        listings.append(listing.elapsed.total_seconds())
        refusals += (job.json().get("status") != "succeeded") + listing.is_error
    return Times(jobs, listings, refusals)


def row(name: str, times: Times, idle: Times, targets: Targets) -> dict[str, object]:
    def slowdown(seconds: list[float], idle_seconds: list[float]) -> str:
        return targets.at_most(
            statistics.median(seconds) / statistics.median(idle_seconds), MAX_SLOWDOWN, ".1f"
        )

    return {
        "The other caller sends": name,
        "Small job": duration(statistics.median(times.jobs)),
        "Over idle": slowdown(times.jobs, idle.jobs),
        "Slowest job": duration(max(times.jobs)),
        "Listing": duration(statistics.median(times.listings)),
        "Listing over idle": slowdown(times.listings, idle.listings),
        "Refused": targets.at_most(times.refusals, 0, ".0f"),
    }


def loads(greedy: Api) -> dict[str, list[Prepared]]:
    long_search = Request({"table": shapeless(5000)}, {"k_max": 1000, "restarts": 1000})
    requests = costliest(greedy)
    requests["A job with `k_max=1000` and `restarts=1000`"] = as_form("/v1/jobs", long_search)
    requests["Small jobs"] = as_form("/v1/jobs", Request({"table": three_groups(300)}, {"k": 3}))
    each_alone = {name: [request] for name, request in requests.items()}
    return each_alone | {"All of these in turn": list(requests.values())}


def rows(greedy: Api, modest: Api, only: str, rounds: int, targets: Targets) -> Iterator[dict[str, object]]:
    chosen = {name: requests for name, requests in loads(greedy).items() if only in name}
    measure(modest, LISTED_JOBS)  # warms the workers up, and fills the listing
    idle = measure(modest, rounds)
    yield row("Nothing", idle, idle, targets)
    for name, requests in chosen.items():
        with under_load(greedy, requests):
            times = measure(modest, rounds)
        yield row(name, times, idle, targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="send the requests that have this in their name")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    targets = Targets()
    keys = ",".join(f"{caller}:{key}" for caller, key in KEYS.items())
    with (
        TemporaryDirectory() as folder,
        shark_serve(Path(folder), api_keys=keys, workers=CORES, log_level="warning") as server,
        client(server.base_url.port, "greedy") as greedy,
        client(server.base_url.port, "modest") as modest,
    ):
        print_table(rows(with_workers(greedy, CORES), modest, options.only, options.rounds, targets))
    targets.exit()


if __name__ == "__main__":
    main()
