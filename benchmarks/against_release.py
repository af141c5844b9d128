"""Three jobs through the real service, beside the checkout that SHARK_RELEASE names.

Run it as: python -m benchmarks.against_release [small] [million] [shards]
The two services take turns. It exits with 1 if this checkout is more than 5% slower.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.shards.stack import Measured, stack
from benchmarks.shards.tables import write_numbers
from benchmarks.speed.cases import LARGE, Shape
from benchmarks.speed.service import finished, serving
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from tests.servers import Api

MOST_RATIO = 1.05
MOST_MEGABYTES = 600
FLOWS = Path(__file__).parents[1] / "examples" / "flows.csv"
#: A worker goes on to store the dataset's table after its job has ended, which must not slow the next turn.
_SETTLING_SECONDS = 1.5

Row = dict[str, object]


def checkouts() -> dict[str, Path | None]:
    return {"now": None, "release": Path(os.environ["SHARK_RELEASE"]).resolve()}


@contextmanager
def both_services(folder: Path) -> Iterator[dict[str, Api]]:
    with TemporaryDirectory(dir=folder) as data, ExitStack() as running:
        yield {
            name: running.enter_context(serving(Path(data, name), checkout=checkout))
            for name, checkout in checkouts().items()
        }


def row(job: str, seconds: dict[str, float], targets: Targets, peak: object = "") -> Row:
    return {
        "Job": job,
        "Now": duration(seconds["now"]),
        "Release": duration(seconds["release"]),
        "Ratio": targets.at_most(seconds["now"] / seconds["release"], MOST_RATIO, ".3f"),
        "Largest process now, MB": peak,
    }


def small(folder: Path, targets: Targets) -> Row:
    with both_services(folder) as services, ExitStack() as connections:
        form = services["now"].build_request(
            "POST", "/v1/jobs", files={"file": FLOWS.read_bytes()}, data={"k": 3}
        )
        body = form.read()

        def waited(connection: HTTPConnection, _: int) -> None:
            connection.request("POST", "/v1/jobs", body, {**form.headers, "Prefer": "wait=60"})
            assert json.load(connection.getresponse())["status"] == "succeeded"

        rivals: dict[str, Callable[[int], None]] = {}
        for name, api in services.items():
            connection = connections.enter_context(closing(HTTPConnection("127.0.0.1", api.base_url.port)))
            rivals[name] = partial(waited, connection)
        timed = interleaved(rivals, 201)
    return row("300 rows, waited for", {name: turns.seconds for name, turns in timed.items()}, targets)


def million(folder: Path, targets: Targets) -> Row:
    shape = LARGE[1]
    table = folder / "table.csv"
    shape.write_csv(table)
    seconds: dict[str, list[float]] = {name: [] for name in checkouts()}
    with both_services(folder) as services:
        for seed in range(7):
            for name, api in services.items():
                began = time.perf_counter()
                job = finished(api, table, k=shape.k, seed=seed)
                api.get(job["links"]["labels"], params={"format": "csv"}).raise_for_status()
                seconds[name].append(time.perf_counter() - began)
                time.sleep(_SETTLING_SECONDS)
                api.delete(job["links"]["self"])
    medians = {name: statistics.median(turns) for name, turns in seconds.items()}
    return row(f"{shape}, from upload to labels", medians, targets)


def shards(folder: Path, targets: Targets, millions: int, turns: int) -> Row:
    shape = Shape(millions * 10**6, 30, 10)
    source = write_numbers(folder / "numbers", shape)
    os.sync()  # or the first run would pay for writing the table
    runs: dict[str, list[Measured]] = {name: [] for name in checkouts()}
    for _ in range(turns):
        for name, checkout in checkouts().items():
            with stack(folder, 2, checkout) as services:
                runs[name].append(services.run(source, k=shape.k))
    medians = {name: statistics.median(run.seconds for run in own) for name, own in runs.items()}
    peak = max(run.peak_bytes for run in runs["now"]) / 1e6
    return row(f"{shape}, on Celery", medians, targets, targets.at_most(peak, MOST_MEGABYTES, ".0f"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["small", "million", "shards"])
    parser.add_argument("--millions", type=int, default=50, help="The rows of the job in shards.")
    parser.add_argument("--turns", type=int, default=2, help="How often each checkout runs that job.")
    given = parser.parse_args()
    sections = {
        "small": small,
        "million": million,
        "shards": partial(shards, millions=given.millions, turns=given.turns),
    }
    targets = Targets()
    with TemporaryDirectory() as folder:
        print_table(sections[name](Path(folder), targets) for name in given.sections)
    targets.exit()


if __name__ == "__main__":
    main()
