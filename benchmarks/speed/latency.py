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


def print_start_times(folder: Path) -> None:
    """Time a start with an empty cache of kernels, and then another."""
    row = {}
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    for name in ("First start", "Later starts"):
        began = time.perf_counter()
        with shark_serve(folder / "start", log_level="warning") as api:
            api.until_ready()
            row[name] = duration(time.perf_counter() - began)
    print_table([row])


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
        print_start_times(Path(name))
    targets.exit()
