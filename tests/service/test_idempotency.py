import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from shark_engine.catalog import CATALOG, Parameter
from shark_service.intake import batches, parsed_jobs
from shark_service.intake import jobs as job_intake
from shark_service.models import JobRequest
from shark_store import datasets, jobs, schema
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


@pytest.mark.slow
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
def test_racing_repeats_create_one(api, no_request_workers, stored_files, monkeypatch, kind, module):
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


ROWS = {"data": [[0, 1], [0, 2], [9, 8], [9, 9]]}
#: Requests, each with the fingerprint that the first release stored for it.
RELEASED = [
    ("jobs", ROWS | {}, "ca843524bfc5c056f90fc4b0ab024b3bc3900819a03377727cadd0b793d4f7d3"),
    (
        "jobs",
        ROWS
        | {
            "k": 2,
            "seed": 0,
            "max_iter": 50,
            "deadline_seconds": 3600,
            "metadata": {"a": None},
            "header": False,
            "ignore": [],
        },
        "d953fb5237b856a0844a98095bd15d847384f974b8aa0ec81537ae86b3e5182f",
    ),
    (
        "jobs",
        ROWS | {"algorithm": "lwkmeans"},
        "df27303440fea5ce135089901f8dc221b51071b3285c7b9a2b7bc092ec27160a",
    ),
    (
        "jobs",
        ROWS | {"algorithm": "kmtd", "params": {"nu": 5}, "deadline_seconds": 60},
        "4bd0374961faf5405dca7ac1062c7020f7c1e15228f3c3967c445c73d1401001",
    ),
    (
        "jobs",
        ROWS
        | {
            "k": 2,
            "compare": [
                "kmeans",
                {"algorithm": "shark"},
                {"algorithm": "ewkm"},
                {"algorithm": "wkmeans", "params": {"beta": 4}},
            ],
            "algorithm": "fwsa",
        },
        "f16c3401918b32b85e23f6433126880f3d425556afd767d288288a84b951fb22",
    ),
    (
        "batches",
        {"jobs": [ROWS, ROWS | {"algorithm": "ewkm"}], "metadata": {"a": 1}},
        "2b191e145347d34a1d4304b291f1380106e3e945e45de70afcfd7cec710b34b2",
    ),
    ("datasets", {"delimiter": "tab"}, "20618db93649e7c94e35ba3736e9b983986dcb5dca3bdc480b94bc815b4ff11b"),
]


def send(api, fields, kind="jobs", key="a"):
    """The id, or the error's code."""
    body = {"content": b"a\tb\n1\t2\n", "params": fields} if kind == "datasets" else {"json": fields}
    answer = api.post(f"/v1/{kind}", **body, headers={"Idempotency-Key": key}).json()
    return answer.get("id") or answer["code"]


@pytest.fixture
def upgrade(monkeypatch, no_request_workers):
    """Changes defaults and adds options, as a later version might."""

    class Later(JobRequest):
        seed: int = 7
        max_iter: int = 50
        added: int = 1

    def apply():
        for module in (job_intake, parsed_jobs, batches):
            monkeypatch.setattr(module, "JobRequest", Later)
        monkeypatch.setattr(CATALOG["ewkm"].params["gamma"], "default", 2.0)
        monkeypatch.setattr(CATALOG["wkmeans"].params["beta"], "default", 2.0)
        monkeypatch.setitem(
            CATALOG["lwkmeans"].params, "added", Parameter(description="", default=1, minimum=0)
        )

    return apply


@pytest.mark.slow
@pytest.mark.parametrize("released", [True, False])
def test_a_repeat_matches_after_an_upgrade(api, store, upgrade, released):
    ids = {fingerprint: send(api, fields, kind, fingerprint) for kind, fields, fingerprint in RELEASED}
    assert len(set(ids.values())) == len(RELEASED)
    if released:
        with store.db.write() as connection:
            for table in (schema.jobs, schema.batches, schema.datasets):
                connection.execute(table.update().values(fingerprint=table.c.idempotency_key))
    for change in (lambda: None, upgrade):
        change()
        assert {key: send(api, fields, kind, key) for kind, fields, key in RELEASED} == ids
    key, lasso = RELEASED[2][2], ROWS | {"algorithm": "lwkmeans"}
    assert send(api, lasso | {"added": 1, "params": {"added": 1, "lambda": 0.005}}, key=key) == ids[key]
    for other in ({"added": 2}, {"params": {"added": 2}}, {"params": {"beta": 5}}):
        assert send(api, lasso | other, key=key) == "idempotency_key_reused"


def test_the_defaults_that_may_be_spelled_out_are_todays(api, upgrade):
    upgrade()
    short = ROWS | {"k": 2, "compare": [{"algorithm": "ewkm"}]}
    long = short | {"seed": 7, "added": 1, "compare": [{"algorithm": "ewkm", "params": {"gamma": 2}}]}
    for key, first, again in (("a", short, long), ("b", long, short)):
        assert send(api, first, key=key) == send(api, again, key=key) != "idempotency_key_reused"
    assert send(api, short | {"seed": 0}) == "idempotency_key_reused"
