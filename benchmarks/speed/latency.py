"""What the service adds to a small job, and how long it takes to become ready."""

import json
import os
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.timing import ONE_THREAD, Targets, duration, interleaved, print_table, time_and_score
from tests.servers import shark_serve

#: The most that each start may take, as a share of the release's.
START_LIMITS = {"First start": 0.5, "Later starts": 1.0}


def seconds_to_ready(folder: Path, checkout: Path | None) -> float:
    """Return how long a start takes, with the data and the cache of kernels that are in the folder."""
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    began = time.perf_counter()
    with shark_serve(folder / "data", checkout=checkout, log_level="warning") as api:
        api.until_ready()
        return time.perf_counter() - began


def print_start_times(folder: Path, targets: Targets) -> None:
    """Time a start with an empty cache and then another, beside the release if SHARK_RELEASE names one."""
    release = os.environ.get("SHARK_RELEASE")
    rows = []
    for name, limit in START_LIMITS.items():
        now = seconds_to_ready(folder / "now", None)
        row = {"Until ready": name, "Now": duration(now)}
        if release:
            before = seconds_to_ready(folder / "release", Path(release))
            row |= {"Release": duration(before), "Ratio": targets.at_most(now / before, limit)}
        rows.append(row)
    print_table(rows)


def print_overhead(folder: Path, targets: Targets) -> None:
    # The service inherits this, so both sides have the same threads. The libraries read it as they load.
    os.environ.update(ONE_THREAD)
    from sklearn.datasets import load_iris

    from benchmarks.speed.service import serving
    from shark_engine.job.run import cluster
    from shark_engine.spec import Spec
    from shark_engine.tables import read_table

    iris = load_iris(as_frame=True)
    path = folder / "iris.csv"
    iris.data.assign(label=iris.target_names[iris.target]).to_csv(path, index=False)
    with (
        serving(folder / "data") as api,
        closing(HTTPConnection("127.0.0.1", api.base_url.port)) as connection,
    ):
        form = api.build_request("POST", "/v1/jobs", files={"file": path.read_bytes()}, data={"k": 3})
        body = form.read()
        headers = {**form.headers, "Prefer": "wait=60"}

        def in_process(_: int) -> float | None:
            return cluster(read_table(path), Spec(k=3)).result.metrics.ari

        def through_service(_: int) -> float:
            connection.request("POST", "/v1/jobs", body, headers)
            return json.load(connection.getresponse())["result"]["metrics"]["ari"]

        timed = interleaved({"In process": in_process, "Waited for": through_service}, 201)
    added = 1000 * (timed["Waited for"].seconds - timed["In process"].seconds)
    cells = {name: time_and_score(timing.seconds, timing.outputs[0]) for name, timing in timed.items()}
    print_table([{**cells, "Added, ms": targets.at_most(added, 25, ".1f")}])


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        print_overhead(Path(name), targets)
        print_start_times(Path(name), targets)
    targets.exit()
