from concurrent.futures import ThreadPoolExecutor

import pytest

from shark_service.intake import previews

ROWS = [[0, 1], [0, 2], [9, 8], [9, 9]]
JOB = {"data": ROWS, "k": 2}


def post(api, *jobs, key=None, **fields):
    return api.post(
        "/v1/batches", json={"jobs": jobs, **fields}, headers={"Idempotency-Key": key} if key else {}
    )


def listed(api, what, **query):
    return api.get(f"/v1/{what}", params=query).json()["items"]


def test_a_batch_runs_its_jobs_and_a_waiter_sees_the_end(api, work):
    dataset = api.post("/v1/datasets", content=b"x\n1\n2\n8\n9\n").json()
    api.post("/v1/jobs", json=JOB)
    answer = post(api, JOB, JOB | {"seed": 1}, {"dataset_id": dataset["id"], "k": 5}, metadata={"a": 1})
    batch = answer.json()
    assert (answer.status_code, batch["counts"]["queued"], batch["done"]) == (202, 3, False)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.get, answer.headers["location"], headers={"Prefer": "wait=60"})
        work()
    ended = waiting.result().json()
    assert (ended["done"], ended["metadata"]) == (True, {"a": 1})
    assert ended["counts"] == {"queued": 0, "running": 0, "succeeded": 2, "failed": 1, "canceled": 0}
    jobs = listed(api, "jobs", batch_id=batch["id"])[::-1]
    assert [job["id"] for job in jobs] == batch["job_ids"]
    assert [(job["spec"]["seed"], job["spec"]["k"]) for job in jobs] == [(0, 2), (1, 2), (0, 5)]
    assert jobs[0]["dataset_id"] == jobs[1]["dataset_id"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (JOB | {"sead": 1}, "unknown_field"),
        ({"k": 2}, "no_data"),
        ({"dataset_id": "ds_1"}, "dataset_not_found"),
        ({"dataset_id": ""}, "dataset_not_found"),
        ({"data": "text"}, "invalid_spec"),
        (JOB | {"webhook": "http://127.0.0.1/"}, "webhooks_disabled"),
    ],
)
@pytest.mark.parametrize("key", [None, "key"])
def test_one_bad_job_refuses_all_and_is_named(api, stored_files, bad, code, key):
    problem = post(api, JOB, bad, key=key).json()
    assert (problem["code"], problem["detail"][:8]) == (code, "jobs[1]:")
    assert listed(api, "jobs") == listed(api, "datasets") == stored_files() == []


def test_the_shape_of_the_body_is_checked(api):
    for body in ({}, {"jobs": []}, {"jobs": [1]}, {"jobs": {}}, {"jobs": [JOB], "metadata": 1}):
        assert api.post("/v1/batches", json=body).json()["code"] == "invalid_spec"
    assert "'jobs'" in api.post("/v1/batches", json={"job": [JOB]}).json()["detail"]
    assert post(api, *[JOB] * 1001).json()["code"] == "batch_too_large"
    assert api.get("/v1/batches/batch_1").json()["code"] == "batch_not_found"


def test_a_shared_dataset_is_previewed_once(api, no_request_workers, monkeypatch):
    dataset = api.post("/v1/datasets", content=b"x\n1\n2\n").json()
    calls, preview = [], previews.preview
    monkeypatch.setattr(previews, "preview", lambda *a, **k: calls.append(a) or preview(*a, **k))
    batch = post(api, *({"dataset_id": dataset["id"], "seed": seed} for seed in range(1000))).json()
    assert (len(set(batch["job_ids"])), len(calls)) == (1000, 1)


def test_concurrent_repeats_make_one_batch(api, stored_files):
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: post(api, JOB, JOB, key="night").json()["id"], range(6)))
    assert (len(ids), len(listed(api, "jobs")), len(stored_files())) == (1, 2, 1)
    assert post(api, JOB, JOB | {"k": 3}, key="night").json()["code"] == "idempotency_key_reused"


def test_cancel_and_delete(api, stored_files):
    batch = post(api, JOB, JOB, JOB).json()
    api.delete(f"/v1/jobs/{batch['job_ids'][0]}")
    canceled = api.post(batch["links"]["cancel"]).json()
    assert (canceled["done"], canceled["counts"]["canceled"]) == (True, 2)
    assert api.post(batch["links"]["cancel"]).json() == canceled
    for job_id in batch["job_ids"][1:]:
        api.delete(f"/v1/jobs/{job_id}")
    assert (api.get(batch["links"]["self"]).status_code, stored_files()) == (404, [])


def test_too_many_unfinished_jobs_is_a_429_but_a_repeat_is_not(api, store, stored_files):
    store.settings = store.settings.model_copy(update={"max_unfinished_jobs": 3})
    first = post(api, JOB, JOB, key="first").json()
    assert post(api, JOB, JOB).status_code == 429
    assert api.post("/v1/jobs", json=JOB).status_code == 202
    refused = api.post("/v1/jobs", json=JOB)
    assert (refused.json()["code"], refused.headers["retry-after"]) == ("too_many_jobs", "5")
    assert stored_files().count("source") == 2
    assert post(api, JOB, JOB, key="first").json()["id"] == first["id"]
    api.post(first["links"]["cancel"])
    assert post(api, JOB, JOB).status_code == 202


def test_an_error_in_a_job_keeps_its_status_and_column(api):
    bad = JOB | {"features": ["absent"]}
    alone = api.post("/v1/jobs", json=bad).json()
    assert post(api, JOB, bad).json() == alone | {"detail": f"jobs[1]: {alone['detail']}"}
