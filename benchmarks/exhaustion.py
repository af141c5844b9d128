"""Small requests that would take much memory, all at once: python -m benchmarks.exhaustion

The API and its request workers are killed if together they pass 1 GB. Exits with 1 if a target is missed.
"""

import json
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl

from benchmarks.speed.service import api_bytes, finished, with_workers
from benchmarks.speed.timing import Targets, duration, print_table
from tests.servers import Api, shark_serve

MAX_API_BYTES = 10**9
MAX_HEALTH_SECONDS = 0.25
TIMEOUT_SECONDS = 600
#: Sends requests, and returns their HTTP statuses and the code of any job that failed.
Case = Callable[[], list[object]]
Links = dict[str, str]


def json_lines(records: Iterable[object]) -> bytes:
    return "\n".join(json.dumps(record, separators=(",", ":")) for record in records).encode()


def random_letters(rng: np.random.Generator, rows: int) -> pl.DataFrame:
    levels = pl.Series(list("abcdeghijklmopqrsuvw"))
    return pl.DataFrame({f"c{index}": levels.gather(rng.integers(20, size=rows)) for index in range(20)})


def record_with_late_keys(row: int) -> dict[str, object]:
    record = {"a": row % 13, "b": row % 7, "note": f"{row % 3:030}"}
    if row > 20_000:
        record[f"k{row % 1000}"] = row % 5
    return record


def fit(api: Api, folder: Path, frame: pl.DataFrame) -> Links:
    """Return the links of a finished job on the frame."""
    path = folder / "table.parquet"
    frame.write_parquet(path)
    return dict(finished(api, path, k=3, restarts=1)["links"])


def upload(api: Api, path: str, table: bytes, **fields: object) -> httpx.Response:
    return api.post(path, files={"file": table}, data=fields, timeout=TIMEOUT_SECONDS)


def job_and_report(api: Api, table: bytes) -> list[object]:
    answer = upload(api, "/v1/jobs", table, k=3, restarts=1)
    job = answer.json()
    while job.get("done") is False:
        job = api.job(job, wait=60)
    if job["status"] != "succeeded":
        problem = job.get("error") or job  # a request that is refused has no job
        return [answer.status_code, problem["code"]]
    report = api.get(job["links"]["report"], timeout=TIMEOUT_SECONDS)
    return [answer.status_code, report.status_code]


def predict(api: Api, links: Links, table: bytes) -> list[object]:
    return [upload(api, links["predict"], table).status_code]


def six_inline_jobs(api: Api, body: bytes) -> list[object]:
    headers = {"Content-Type": "application/json"}
    post = partial(api.post, "/v1/jobs", content=body, headers=headers, timeout=TIMEOUT_SECONDS)
    with ThreadPoolExecutor(6) as pool:
        requests = [pool.submit(post) for _ in range(6)]
        return [request.result().status_code for request in requests]


def unread_downloads(api: Api, links: Links) -> list[object]:
    """Ask for the labels 60 times, read only the status of each answer, and hold the connections open."""
    address = ("127.0.0.1", api.base_url.port)
    request = f"GET {links['labels']} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with ExitStack() as stack:
        connections = [
            stack.enter_context(socket.create_connection(address, TIMEOUT_SECONDS)) for _ in range(60)
        ]
        for connection in connections:
            connection.sendall(request)
        statuses: list[object] = []
        for connection in connections:
            _, status = connection.recv(len("HTTP/1.1 200")).split()
            statuses.append(int(status))
        time.sleep(20)
        return statuses


def two_counterfactuals(api: Api, links: Links) -> list[object]:
    statuses: list[object] = []
    for target in (0, 1):
        question = {"row": 0, "target_cluster": target}
        statuses.append(api.post(links["explain"], json=question, timeout=TIMEOUT_SECONDS).status_code)
    return statuses


def prepare_cases(api: Api, folder: Path) -> dict[str, Case]:
    """Run the jobs that the cases ask about, and return the cases by name."""
    rng = np.random.default_rng(0)
    categories = fit(api, folder, random_letters(rng, 5000))
    wide = fit(api, folder, pl.DataFrame(rng.normal(size=(200, 1000))))
    widest = fit(api, folder, pl.DataFrame(rng.normal(size=(60, 10_000))))
    long = fit(api, folder, pl.DataFrame(rng.normal(size=(10**6, 2))))

    sparse = json_lines({"a": row % 13, f"k{row % 10_000}": 1} for row in range(12_000))
    late_keys = json_lines(record_with_late_keys(row) for row in range(100_000))
    new_rows = random_letters(rng, 800_000).write_csv().encode()
    one_key = json_lines({"column_0": row % 9} for row in range(10**6))
    inline = json.dumps({"k": 2, "restarts": 1, "data": rng.random((240_000, 30)).round(4).tolist()}).encode()
    return {
        "12,000 records with 10,000 keys, and the report": partial(job_and_report, api, sparse),
        "Predict 800,000 rows of 20 categories": partial(predict, api, categories, new_rows),
        "Predict a million one-key records on 1,000 columns": partial(predict, api, wide, one_key),
        f"Six inline bodies of {len(inline) / 2**20:.0f} MiB": partial(six_inline_jobs, api, inline),
        "60 unread downloads of a million labels": partial(unread_downloads, api, long),
        "1,000 keys that appear after row 20,000, and the report": partial(job_and_report, api, late_keys),
        "Two counterfactuals on 10,000 columns": partial(two_counterfactuals, api, widest),
    }


def run_case(name: str, case: Case, targets: Targets) -> dict[str, object]:
    began = time.perf_counter()
    answers = Counter(case())
    seconds = time.perf_counter() - began
    shown = []
    for answer, count in answers.items():
        if isinstance(answer, int) and answer >= 500:
            targets.missed = True
        shown.append(f"{count} x {answer}" if count > 1 else str(answer))
    return {"Case": name, "Answers": ", ".join(shown), "Time": duration(seconds)}


def watch_memory(api: Api, sizes: list[int], stop: threading.Event) -> None:
    """Append the API's size to `sizes` until told to stop, and kill the API if it passes the limit."""
    while not stop.wait(0.05):
        sizes.append(api_bytes(api))
        if sizes[-1] > MAX_API_BYTES:
            api.process.kill()


def watch_health(api: Api, stop: threading.Event) -> list[float]:
    """Ask for /healthz until told to stop, and return the seconds that each answer took."""
    seconds = []
    with Api(api.base_url.port) as client:
        while not stop.wait(0.02):
            answer = client.get("/healthz").raise_for_status()
            seconds.append(answer.elapsed.total_seconds())
    return seconds


def main(folder: Path, targets: Targets) -> None:
    with shark_serve(folder / "data", log_level="warning", max_job_memory_bytes=2**30) as api:
        cases = prepare_cases(with_workers(api, 2), folder)
        stop = threading.Event()
        sizes = [api_bytes(api)]
        with ThreadPoolExecutor(len(cases) + 2) as pool:
            memory_watcher = pool.submit(watch_memory, api, sizes, stop)
            health_watcher = pool.submit(watch_health, api, stop)
            try:
                runs = [pool.submit(run_case, name, case, targets) for name, case in cases.items()]
                print_table(run.result() for run in runs)
            finally:
                stop.set()
                peak = targets.at_most(max(sizes) / 1e6, MAX_API_BYTES / 1e6, ".0f")
                print(f"The API's peak: {peak} MB")
            memory_watcher.result()
            health_seconds = health_watcher.result()
    slowest = targets.at_most(float(np.quantile(health_seconds, 0.99)), MAX_HEALTH_SECONDS, ".3f")
    print(f"/healthz at the 99th percentile: {slowest} s")


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        main(Path(name), targets)
    targets.exit()
