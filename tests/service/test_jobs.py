import asyncio
import hashlib
import io
import json
import threading

import httpx
import polars as pl
import pytest

from tests.samples import three_groups

TABLE = three_groups()
SPEC = {"k": 3, "id_column": "host", "label_column": "kind"}


def test_a_job_from_acceptance_to_deletion(api, work, stored_files):
    accepted = api.submit(TABLE, **SPEC, metadata='{"night": [1, "é"]}')
    job, path = accepted.json(), accepted.headers["Location"]
    assert (accepted.status_code, accepted.headers["Retry-After"]) == (202, "1")
    assert (job["status"], job["done"], job["result"], job["spec"]["seed"]) == ("queued", False, None, 0)
    early = api.get(f"{path}/result")
    assert (early.status_code, early.json()["code"], early.headers["Retry-After"]) == (
        409,
        "job_not_done",
        "1",
    )

    work()
    job = api.get(path).json()
    assert (job["status"], job["progress"]["percent"], job["metadata"]) == (
        "succeeded",
        100,
        {"night": [1, "é"]},
    )
    assert job["finished_at"].endswith("Z")
    assert job["result"]["metrics"]["ari"] == 1
    assert api.get(job["links"]["result"]).json() == job["result"]
    assert api.get(job["links"]["weights"]).json() == job["result"]["features"]
    assert api.get(f"{path}/weights?format=csv").text.splitlines()[-1].startswith("noise,")
    assert "result" not in api.get("/v1/jobs").json()["items"][0]
    assert api.post(f"{path}/cancel").json()["status"] == "succeeded"

    assert api.delete(path).status_code == 204
    assert (api.get(path).status_code, stored_files()) == (404, [])


def test_labels_are_the_same_in_every_format(api, work):
    path = api.submit(TABLE, **SPEC).json()["links"]["labels"]
    work()
    labels = api.get(path).json()
    assert [(label["row"], label["id"]) for label in labels] == [(row, f"host-{row}") for row in range(60)]
    expected = [label["row"] for label in labels if label["cluster"] == 1 and label["anomaly"] >= 0.2][2:5]
    assert len(expected) == 3
    for name in ("json", "ndjson", "csv", "parquet"):
        body = api.get(f"{path}?format={name}&cluster=1&min_anomaly=0.2&offset=2&limit=3").content
        assert getattr(pl, f"read_{name}")(io.BytesIO(body))["row"].to_list() == expected
    assert api.get(f"{path}?cluster=9").json() == []


def test_a_dataset_serves_many_jobs_with_its_reader_options(api, work):
    body = b"1;5\n2;6\n50;70\n51;71\n"
    created = api.post("/v1/datasets?header=false&column_names=a&column_names=b", content=body)
    dataset = created.json()
    assert (created.status_code, dataset["sha256"]) == (201, hashlib.sha256(body).hexdigest())
    assert (dataset["bytes"], [column["name"] for column in dataset["columns"]]) == (len(body), ["a", "b"])
    other = api.post("/v1/datasets", files={"file": TABLE}).json()
    assert api.get("/v1/datasets").json() == {"items": [other, dataset], "next": None}

    first = api.post("/v1/jobs", json={"k": 2, "dataset_id": dataset["id"], "features": ["b"]}).json()
    second = api.post("/v1/jobs", json={"k": 2, "dataset_id": dataset["id"]}).json()
    assert api.delete(created.headers["Location"]).json()["code"] == "dataset_in_use"
    work()
    page = api.get("/v1/jobs", params={"dataset_id": dataset["id"], "status": "succeeded", "limit": 1}).json()
    rest = api.get("/v1/jobs", params={"cursor": page["next"]}).json()
    assert [job["id"] for job in page["items"] + rest["items"]] == [second["id"], first["id"]]
    assert api.delete(created.headers["Location"]).status_code == 204
    assert len(api.get(first["links"]["labels"]).json()) == 4


@pytest.mark.parametrize(
    "data",
    [
        '[{"a": 1, "b": 2}, {"a": 2, "b": NaN}, {"a": 50, "b": 70}, {"a": 51, "b": 71}]',
        "[[1, 2], [2, Infinity], [50, 70], [51, 71]]",
    ],
)
def test_inline_data_may_hold_nan_and_infinity(api, work, data):
    job = api.post("/v1/jobs", content=f'{{"k": 2, "data": {data}}}').json()
    work()
    assert [column["missing"] for column in api.job(job)["result"]["columns"]] == [0, 1]


def test_a_key_that_first_appears_on_the_last_line_is_known(api, work):
    lines = [json.dumps({"x": row % 7, "pad": "-" * 100}) for row in range(20_000)] + ['{"x": 1, "late": 2}']
    job = api.submit("\n".join(lines).encode(), k=2, ignore="late").json()
    work()
    assert api.job(job)["status"] == "succeeded"


def test_failed_and_canceled_jobs_say_why_they_have_no_result(api, work):
    failed = api.submit(b"x,y\n1,2\n1,2\n3,4\n3,4\n", k=3).json()
    canceled = api.submit(TABLE, k=3).json()
    assert api.post(canceled["links"]["cancel"]).json()["status"] == "canceled"
    work()
    assert api.job(failed)["error"]["status"] == 422
    assert api.get(failed["links"]["labels"]).json()["code"] == "job_failed"
    assert api.get(canceled["links"]["weights"]).json()["code"] == "job_canceled"


def test_a_wait_that_runs_out_gives_the_usual_answer(api):
    assert api.submit(TABLE, wait=0.05, k=3).status_code == 202


def test_more_callers_can_wait_than_there_are_threads(api, work):
    path = api.submit(TABLE, k=3).headers["Location"]

    async def scenario():
        async with httpx.AsyncClient(base_url=api.base_url, timeout=50, trust_env=False) as client:
            callers = [
                asyncio.create_task(client.get(path, headers={"Prefer": "wait=60"})) for _ in range(80)
            ]
            await asyncio.sleep(0.5)
            assert (await client.get("/v1/jobs")).status_code == 200
            assert threading.active_count() < 80
            assert not any(caller.done() for caller in callers)
            await asyncio.to_thread(work)
            return {answer.json()["status"] for answer in await asyncio.gather(*callers)}

    assert asyncio.run(scenario()) == {"succeeded"}
