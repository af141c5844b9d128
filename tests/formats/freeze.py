"""Record what this version stores, for later versions to open: python -m tests.formats.freeze NUMBER.

Run it once for each new format, and never again for one that has been released.
"""

import json
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from shark_store import datasets, jobs
from shark_store.idempotency import Origin
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker.work import run_next
from tests.samples import night, shapeless
from tests.servers import eventually, shark_serve

FLOWS = Path(__file__).parents[2] / "examples/flows.csv"
OWNER, KEY = "soc", "fixture-key"
READS = ("result", "weights", "labels?limit=20", "model")


def finished_work(api):
    """Jobs that ended in every way. Gives requests that only read, each with its answer."""
    api.headers["Authorization"] = f"Bearer {KEY}"
    table, wait = FLOWS.read_bytes(), {"Prefer": "wait=60"}
    dataset = api.post("/v1/datasets", content=table).json()
    first = api.submit(table, wait=60, k_max=5, compare="kmeans").json()
    local = api.submit(table, wait=60, k=3, algorithm="shark_local", previous_job_id=first["id"]).json()
    logins = night(0).with_columns(message=pl.format("Login {} over {}", pl.int_range(pl.len()), "proto"))
    nights = (logins, pl.concat([logins, logins.head(20).with_columns(proto=pl.lit("gre"))]))
    _, followed = (api.submit(one.write_csv().encode(), wait=60, k=3, series="s").json() for one in nights)
    api.patch(
        f"/v1/series/s/clusters/{followed['result']['novelties'][0]['key']}", json={"verdict": "malicious"}
    )
    grouped = api.submit(table, wait=60, k=2, group_by="src_ip").json()
    members = [{"dataset_id": dataset["id"], "k": k} for k in (2, 301)]  # the second fails
    repeatable = {"json": {"jobs": members}, "headers": wait | {"Idempotency-Key": "night-1"}}
    batch = api.post("/v1/batches", **repeatable).json()
    paths = [f"/v1/datasets/{dataset['id']}", f"/v1/batches/{batch['id']}"]
    paths += [f"/v1/jobs/{job_id}" for job_id in (first["id"], local["id"], *batch["job_ids"])]
    paths += [f"/v1/jobs/{job['id']}/{read}" for job in (first, local, followed, grouped) for read in READS]
    paths += [f"/v1/jobs/{first['id']}/labels?limit=20&algorithm=kmeans"]
    paths += [f"/v1/jobs/{grouped['id']}/labels?limit=20&unit=event&columns=*", "/v1/series/s/clusters"]
    paths += ["/v1/series/s/rules"]
    requests = [{"method": "GET", "url": path} for path in paths]
    requests += [
        {"method": "POST", "url": "/v1/batches", **repeatable},
        {"method": "POST", "url": first["links"]["explain"], "json": {"row": 7}},
    ]
    return first, dataset, [[one, api.request(**one).raise_for_status().json()] for one in requests]


def sharded_work(api):
    api.headers["Authorization"] = f"Bearer {KEY}"
    paths = []
    for fields in ({}, {"group_by": "src_ip"}):
        job = api.submit(FLOWS.read_bytes(), wait=60, k=2, **fields).json()
        assert job["result"]["sharding"]
        reads = ("result", "labels?offset=95&limit=20", "labels?limit=20&unit=event&columns=*&sort=-duration")
        paths += [f"/v1/jobs/{job['id']}/{read}" for read in reads]
    return [[{"method": "GET", "url": path}, api.get(path).raise_for_status().json()] for path in paths]


def unfinished_work(store, dataset_id):
    """A job in the middle of its units, and one that has not started."""

    def create(dataset, **spec):
        return jobs.create(store, jobs.NewJob(spec, {}, {}, 1e10), dataset, Origin(OWNER)).id

    with store.blobs.scratch() as folder:
        size = (folder / datasets.SOURCE_FILE).write_bytes(shapeless(1000, 2))
        started = create(
            datasets.NewDataset(folder, "csv", size, "", {}, [], []), k=100, restarts=240, protocol="paper"
        )
    for _ in range(2):
        run_next(store, "freeze", lambda count: None)
    assert jobs.get(store, started).pending
    return [started, create(dataset_id, k=3)]


def freeze(target):
    target.mkdir()
    with TemporaryDirectory() as name:
        folder = Path(name)
        with shark_serve(folder, api_keys=f"{OWNER}:{KEY}") as api:
            first, dataset, answers = finished_work(api.until_ready())
            rows = b"".join(FLOWS.read_bytes().splitlines(keepends=True)[:21])
            (target / "rows.csv").write_bytes(rows)
            (target / "model.json").write_bytes(api.get(first["links"]["model"]).content)
            predicted = api.post(first["links"]["predict"], files={"file": rows}).json()["items"]
        with shark_serve(folder, api_keys=f"{OWNER}:{KEY}", shard_bytes=FLOWS.stat().st_size // 6) as api:
            answers += sharded_work(api.until_ready())
            eventually(lambda: not any((folder / "scratch").iterdir()))
        with closing(Store(Settings(data_dir=folder))) as store:
            unfinished = unfinished_work(store, dataset["id"])
        expected = {"job": first["id"], "answers": answers, "predicted": predicted, "unfinished": unfinished}
        (target / "expected.json").write_text(json.dumps(expected) + "\n")
        with tarfile.open(target / "data.tar.xz", "w:xz") as archive:
            for path in (folder / "shark.db", folder / "blobs"):
                archive.add(
                    path, path.name, filter=lambda member: member.replace(uname="", gname="", deep=False)
                )


if __name__ == "__main__":
    freeze(Path(__file__).with_name(f"version-{int(sys.argv[1])}"))
