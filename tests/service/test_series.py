import json
import sqlite3
from contextlib import closing

import pytest

from tests.receiver import SECRET, receiver
from tests.samples import night
from tests.servers import eventually

NAME = "<b>RAT</b> =cmd|' /C calc'!A0 */ ```\n-- x"


@pytest.fixture
def run(api, work):
    def job(day, fields=None, **counts):
        made = api.submit(night(day, **counts).write_csv().encode(), **fields or {"series": "dmz"}).json()
        work()
        return api.job(made)

    return job


@pytest.mark.slow
def test_a_verdict_carries_to_later_nights_their_labels_and_the_report(api, run, store):
    first, second = run(0), run(1, tool=15)
    assert (first["novelties"], first["result"]["changes"], second["novelties"]) == (0, None, 1)
    key = second["result"]["novelties"][0]["key"]
    path = f"/v1/series/dmz/clusters/{key}"
    api.patch(path, json={"name": NAME, "note": "<script>"})
    assert api.patch(path, json={"verdict": "malicious"}).json()["name"] == NAME
    web = first["result"]["clusters"][0]["key"]
    api.patch(f"/v1/series/dmz/clusters/{web}", json={"verdict": "benign"})
    for job in (first, second):
        api.delete(job["links"]["self"])

    third = run(2, tool=2)
    (again,) = third["result"]["novelties"]
    assert (again["key"], again["name"], again["first_job_id"]) == (key, NAME, second["id"])
    assert [seen["size"] for seen in again["history"]] == [15, 2]
    for query in (
        {"novelty": key},
        {"cluster": key},
        {"verdict": "malicious"},
        {"where": json.dumps(again["rule"]["where"])},
    ):
        assert [label["row"] for label in api.get(third["links"]["labels"], params=query).json()] == [
            600,
            601,
        ]
    assert len(api.get(third["links"]["labels"], params={"verdict": "benign"}).json()) == 300
    page = api.get(third["links"]["report"]).text
    assert page.index("What is new") < page.index("Known to be bad") < page.index('id="map"')
    assert "&lt;b&gt;RAT" in page and "<script" not in page and "In 2 of the last 3 jobs" in page

    api.patch(path, json={"verdict": "benign"})
    fourth = run(3, tool=20)
    assert fourth["result"]["novelties"] == []
    assert api.get(fourth["links"]["labels"]).json()[-1]["verdict"] == "benign"
    remembered = {one["key"]: one for one in api.get("/v1/series/dmz/clusters").json()}
    assert [seen["size"] for seen in remembered[key]["history"]] == [15, 2, 20]
    assert [job["id"] for job in api.get("/v1/jobs?series=dmz").json()["items"]] == [
        fourth["id"],
        third["id"],
    ]
    assert [(one["name"], one["jobs"]) for one in api.get("/v1/series").json()["items"]] == [("dmz", 4)]
    assert api.delete("/v1/series/dmz").status_code == 204
    assert not list(store.settings.data_dir.rglob("known.parquet"))
    assert run(4, tool=20)["novelties"] == 0


def test_a_batch_takes_effect_in_its_order_past_a_job_that_fails(api, work):
    rows = [night(day, tool=tool).to_dicts()[::3] for day, tool in enumerate((0, 0, 45))]
    members = [{"series": "a", "data": data, "k": k} for data, k in zip(rows, (3, 999, 3), strict=True)]
    ids = api.post("/v1/batches", json={"jobs": members}).json()["job_ids"]
    work()
    assert [api.job({"id": one})["novelties"] for one in ids] == [0, None, 1]
    assert api.get("/v1/series/a").json()["job_ids"] == ids[::2]


def test_a_previous_job_gives_novelties_and_the_webhook_counts_them(store, run):
    with receiver() as hook:
        store.settings = store.settings.model_copy(
            update={"webhook_allow": hook.host, "webhook_secret": SECRET}
        )
        job = run(1, {"previous_job_id": run(0, {"k": 3})["id"], "webhook": hook.url}, tool=15)
        assert [one["size"] for one in job["result"]["novelties"]] == [15]
        eventually(lambda: hook.calls)
        assert hook.calls[0].data["novelties"] == 1


def test_bad_input_names_its_cause(api, run):
    job = run(0)
    path = f"/v1/series/dmz/clusters/{job['result']['clusters'][0]['key']}"
    for answer, status, words in (
        (api.get("/v1/series/other/clusters"), 404, "no series 'other'"),
        (api.get("/v1/series/%00"), 404, "no series"),
        (api.patch(f"{path}0", json={"name": "a"}), 404, "no cluster or novelty"),
        (api.patch(path, json={"verdict": "evil"}), 422, "'benign', 'suspicious' or 'malicious'"),
        (api.patch(path, json={"name": "a" * 201}), 422, "200 characters"),
        (api.patch(path, json={"note": "a\0"}), 422, "NUL"),
        (api.patch(path, json={"verdikt": "benign"}), 422, "Did you mean 'verdict'"),
        (api.submit(b"a\n1\n2", series="a b"), 422, "series"),
        (api.submit(b"a\n1\n2", series=".."), 422, "dots"),
        (api.submit(b"a\n1\n2", series="a", previous_job_id=job["id"]), 422, "not both"),
        (api.get(job["links"]["labels"], params={"novelty": "n-1"}), 422, "no novelty"),
        (api.get(job["links"]["rules"], params={"cluster": "9"}), 422, "no cluster or novelty"),
    ):
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text


def test_exported_rules_find_the_cluster_or_say_why_not(api, run):
    job, frame = run(0, {"k": 3}), night(0)
    rules = api.get(job["links"]["rules"]).json()
    assert rules == [{"key": one["key"], "rule": one["rule"]} for one in job["result"]["clusters"]]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE flows ({', '.join(frame.columns)})")
        database.executemany("INSERT INTO flows VALUES (?, ?, ?, ?, ?, ?)", frame.rows())
        for one in job["result"]["clusters"]:
            sql = api.get(job["links"]["rules"], params={"format": "sql", "cluster": one["id"]}).text
            assert database.execute(f"SELECT count(*) FROM flows WHERE {sql}").fetchone() == (one["size"],)
    grouped = run(0, {"k": 2, "group_by": "src_ip"})
    kql = api.get(grouped["links"]["rules"], params={"format": "kql", "cluster": 0}).text
    assert "| summarize " in kql and " by ['src_ip']\n| where " in kql
