import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from shark_store import datasets, jobs
from shark_store.idempotency import Origin
from tests.samples import three_groups

TABLE = three_groups()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgresql_url") if request.param == "postgresql" else None


def post(api, kind, table=TABLE, key="night-1", **fields):
    return api.post(f"/v1/{kind}", files={"file": table}, data=fields, headers={"Idempotency-Key": key})


def count(api, kind):
    return len(api.get(f"/v1/{kind}").json()["items"])


@pytest.mark.parametrize(("kind", "other"), [("jobs", {"k": 4}), ("datasets", {"header": "false"})])
def test_a_key_stands_for_one_request_while_its_resource_exists(api, kind, other):
    assert post(api, kind, b"").status_code == 422  # and uses no key
    first, again = post(api, kind), post(api, kind)
    assert (again.status_code, again.json()) == (first.status_code, first.json())
    assert again.headers["Location"] == first.headers["Location"]
    for refused in (post(api, kind, **other), post(api, kind, TABLE + TABLE.splitlines(True)[1])):
        assert (refused.status_code, refused.json()["code"]) == (422, "idempotency_key_reused")
    for key in ("x" * 256, b"\xff"):
        assert post(api, kind, key=key).json()["code"] == "invalid_parameter"
    assert count(api, kind) == 1
    assert post(api, kind, key="night-2").json()["id"] != first.json()["id"]
    api.delete(first.headers["Location"])
    assert post(api, kind, **other).is_success


def test_a_repeat_is_parsed_and_gives_the_job_as_it_is_now(api, work):
    dataset, key = post(api, "datasets").json()["id"], {"Idempotency-Key": "night-1"}
    first = api.post("/v1/jobs", json={"dataset_id": dataset, "k": 3}, headers=key)
    work()
    assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
    form = {"k": "3", "seed": "0", "deadline_seconds": "3600", "dataset_id": dataset}
    again = api.post("/v1/jobs", files={name: (None, text) for name, text in form.items()}, headers=key)
    assert (first.status_code, again.status_code) == (202, 200)
    assert (again.json()["id"], again.json()["result"]["k"]) == (first.json()["id"], 3)


def test_inline_rows_are_compared(api):
    def send(last):
        return api.post(
            "/v1/jobs", json={"k": 2, "data": [[1], [2], [last]]}, headers={"Idempotency-Key": "a"}
        )

    assert send(9).json()["id"] == send(9).json()["id"]
    assert send(8).json()["code"] == "idempotency_key_reused"


@pytest.mark.parametrize(("kind", "module"), [("jobs", jobs), ("datasets", datasets)])
def test_racing_repeats_create_one(api, stored_files, monkeypatch, kind, module):
    barrier, create = threading.Barrier(4, timeout=20), module.create

    def create_together(*arguments):  # each has looked for the key, and not found it
        barrier.wait()
        return create(*arguments)

    monkeypatch.setattr(module, "create", create_together)
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: post(api, kind).json()["id"], range(4)))
    assert (len(ids), count(api, kind), count(api, "datasets")) == (1, 1, 1)
    assert stored_files().count(datasets.SOURCE_FILE) == 1


def test_a_key_belongs_to_its_owner(store):
    def create(owner):
        origin = Origin(owner, "key", "same")
        with store.blobs.scratch() as folder:
            new = jobs.NewJob({}, {}, {}, 1), datasets.NewDataset(folder, "csv", 0, "", {}, [], [])
            return jobs.once(store, origin, lambda: jobs.create(store, *new, origin))

    assert create("ann").id == create("ann").id != create("bob").id
