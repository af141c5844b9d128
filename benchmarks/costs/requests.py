"""The requests that are measured, each as bytes that are ready to send."""

import gzip
import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import httpx
import numpy as np
import polars as pl

from benchmarks.costs import logs, tables
from benchmarks.costs.dimension import Request
from tests.samples import shapeless
from tests.servers import Api

DRY_RUN = "/v1/jobs?dry_run=true"


class Prepared(NamedTuple):
    """A request whose sending costs the benchmark next to nothing."""

    path: str
    body: bytes = b""  # without one, it is a GET
    content_type: str = "application/json"

    def send(self, api: Api) -> httpx.Response:
        method = "POST" if self.body else "GET"
        headers = {"Content-Type": self.content_type}
        return api.request(method, self.path, content=self.body, headers=headers, timeout=300)


def as_json(path: str, value: object) -> Prepared:
    return Prepared(path, json.dumps(value, separators=(",", ":")).encode())


def as_form(path: str, request: Request) -> Prepared:
    files = [("file", (name, content)) for name, content in request.files.items()]
    fields = {
        name: value if isinstance(value, str) else json.dumps(value) for name, value in request.spec.items()
    }
    form = httpx.Request("POST", "http://localhost", files=files, data=fields)
    return Prepared(path, form.read(), form.headers["content-type"])


def stored_events(api: Api) -> str:
    """Return the id of a new dataset of 50,000 events."""
    random = np.random.default_rng(0)
    rows = 50_000
    events = pl.DataFrame(
        {
            "time": (1_700_000_000 + np.arange(rows)) * 1000,
            "host": [f"10.0.{number // 200}.{number % 200}" for number in random.integers(2000, size=rows)],
            "service": random.choice(["dns", "http", "ssh", "smb"], rows),
            "bytes": random.integers(100_000, size=rows),
            "seconds": random.exponential(size=rows).round(3),
        }
    ).with_columns(pl.col("time").cast(pl.Datetime("ms")))
    dataset = api.post("/v1/datasets", content=events.write_csv()).raise_for_status().json()
    return str(dataset["id"])


def grouped_batch(api: Api, entries: int, last: dict[str, Any]) -> Prepared:
    """Return a batch of grouped jobs on one dataset. No two have the same rows, and `last` alters one."""
    dataset_id = stored_events(api)
    jobs = [
        {"dataset_id": dataset_id, "group_by": ["host"], "where": {"bytes": {"gt": least}}, "k": 2}
        for least in range(entries)
    ]
    jobs[-1] |= last
    return as_json("/v1/batches", {"jobs": jobs})


def batch_of_tables(entries: int, last: dict[str, Any]) -> Prepared:
    jobs = [
        {"data": [{"x": row + job, "kind": "abc"[row % 3]} for row in range(12)]} for job in range(entries)
    ]
    jobs[-1] |= last
    return as_json("/v1/batches", {"jobs": jobs})


def empty_files(count: int) -> Prepared:
    return as_form(DRY_RUN, Request({f"{number}": b"" for number in range(count)}, {}))


def repeated_field(count: int) -> Prepared:
    form = httpx.Request("POST", "http://localhost", files=[("ignore", (None, "x"))] * count)
    return Prepared(DRY_RUN, form.read(), form.headers["content-type"])


def about_many_clusters(api: Api) -> dict[str, Prepared]:
    """Return requests about a new job of 1,000 clusters."""
    table = shapeless(4000, 6)
    job = api.submit(table, k=1000, restarts=1).json()
    while not job["done"]:
        job = api.job(job, wait=60)
    links = job["links"]
    header, row, _ = table.split(b"\n", 2)
    many_rows = gzip.compress(header + (b"\n" + row) * 750_000)
    return {
        "The report of 1,000 clusters": Prepared(links["report"]),
        "A counterfactual among 1,000 clusters": as_json(links["explain"], {"row": 0, "target_cluster": 1}),
        "750,000 rows to predict": as_form(links["predict"], Request({"rows": many_rows}, {})),
    }


class Growing(NamedTuple):
    """A request that is measured at `size` and at a tenth of it."""

    name: str
    size: int
    prepare: Callable[[Api, int], Prepared]


_UNKNOWN_COLUMN = {"features": ["no such column"]}


def growing() -> list[Growing]:
    def dry_run(request: Callable[[int], Request], api: Api, size: int) -> Prepared:
        return as_form(DRY_RUN, request(size))

    of_files = [*tables.DIMENSIONS, *logs.DIMENSIONS]
    return [
        *(Growing(name, size, partial(dry_run, request)) for name, size, request in of_files),
        Growing(
            "Grouped jobs in a batch, the last invalid", 1000, partial(grouped_batch, last=_UNKNOWN_COLUMN)
        ),
        Growing(
            "Tables in a batch, the last invalid", 200, lambda _, size: batch_of_tables(size, _UNKNOWN_COLUMN)
        ),
        Growing("Fields of a form", 9000, lambda _, size: repeated_field(size)),
    ]


def costliest(api: Api) -> dict[str, Prepared]:
    """Return the costliest requests of under 1 MB that are known, by name. Those that make jobs come last."""
    of_files = tables.costliest() | logs.costliest()
    return {
        **{name: as_form(DRY_RUN, request) for name, request in of_files.items()},
        **about_many_clusters(api),
        "A form of 6,000 empty files": empty_files(6000),
        "A form of 9,000 fields": repeated_field(9000),
        "A batch of 100 grouped jobs, the last invalid": grouped_batch(api, 100, _UNKNOWN_COLUMN),
        "A batch of 1,000 grouped jobs": grouped_batch(api, 1000, {}),
        "A batch of 1,000 tables": batch_of_tables(1000, {}),
    }


def cancel_all(api: Api) -> None:
    """Cancel the caller's unfinished jobs."""
    for status in ("queued", "running"):
        while True:
            jobs = api.get("/v1/jobs", params={"status": status, "limit": 50}).json()["items"]
            if not jobs:
                break
            for path in {
                f"/v1/batches/{job['batch_id']}" if job["batch_id"] else job["links"]["self"] for job in jobs
            }:
                api.post(f"{path}/cancel").raise_for_status()
