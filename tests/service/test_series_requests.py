"""Judging a condition, forgetting a group, and predicting with a series."""

import re
import shutil
from contextlib import closing

import pytest

from shark_engine.errors import SharkError
from shark_engine.result import Silence
from shark_engine.series.memory import Memory
from shark_store import jobs, memories, series
from shark_store.migrations import upgrade
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker import steps
from tests.formats.folders import FROZEN, unpack
from tests.formats.freeze import OWNER
from tests.receiver import SECRET, receiver
from tests.samples import night
from tests.servers import eventually

pytestmark = pytest.mark.usefixtures("no_request_workers")

CLUSTERS = "/v1/series/dmz/clusters"
PREDICT = "/v1/series/dmz/predict"
SSH = {"where": {"dst_port": [22, 2222], "proto": "tcp"}, "verdict": "suspicious"}


def table(day, **counts):
    return night(day, **counts).write_csv().encode()


@pytest.fixture
def run(api, finish):
    return lambda day, **fields: finish(api.submit(table(day), series="dmz", k=3, **fields))


def test_a_condition_is_listed_updated_and_forgotten_like_any_group(api, run, store):
    run(0)
    latest = run(1)
    posted = api.post(CLUSTERS, json=SSH | {"name": "SSH", "note": "Ask"})
    condition = posted.json()
    key = condition["key"]
    assert posted.status_code == 201 and re.fullmatch("w-[0-9a-f]{10}", key)
    assert (condition["kind"], condition["where"]) == ("condition", SSH["where"])
    assert (condition["first_job_id"], condition["history"]) == (latest["id"], [])
    listed = api.get(CLUSTERS).json()
    assert [group for group in listed if group["where"] is not None] == [condition]

    respelt = [{"proto": {"in": ["tcp"]}, "dst_port": [2222, 22]}]
    again = api.post(CLUSTERS, json={"where": respelt, "verdict": "malicious"})
    assert (again.status_code, again.json()) == (201, condition | {"verdict": "malicious"})
    assert len(api.get(CLUSTERS).json()) == len(listed)
    assert api.post(CLUSTERS, json=SSH | {"where": {"dst_port": 22}}).json()["key"] != key
    assert api.patch(f"{CLUSTERS}/{key}", json={"note": None}).json()["note"] is None
    known = memories.past(store, "dmz", "").groups[key]
    assert (known.where, known.verdict, known.judged_after) == (SSH["where"], "malicious", 2)

    for forgotten in (key, latest["result"]["clusters"][0]["key"]):
        assert [api.delete(f"{CLUSTERS}/{forgotten}").status_code for _ in range(2)] == [204, 404]
        assert forgotten not in api.get(CLUSTERS).text
    assert run(2)["status"] == "succeeded"


def test_a_bad_request_names_its_cause(api, work):
    rows = {"file": table(1)}
    assert api.post(CLUSTERS, json=SSH).json()["code"] == "series_not_found"
    assert api.post(PREDICT, files=rows).json()["code"] == "series_not_found"
    api.submit(table(0), series="dmz", k=3)
    for early in (api.post(CLUSTERS, json=SSH), api.post(PREDICT, files=rows)):
        assert (early.status_code, early.json()["code"]) == (409, "series_empty")
    work()
    for body, status, words in (
        ({"verdict": "benign"}, 422, "where"),
        ({"where": SSH["where"]}, 422, "verdict"),
        (SSH | {"where": "dst_port = 22"}, 422, "where"),
        (SSH | {"where": {"dst_port": {"like": 22}}}, 422, "'like'"),
        (SSH | {"where": {"proto": "x" * 2**18}}, 413, "where is larger"),
        (SSH | {"name": "a\0"}, 422, "NUL"),
    ):
        answer = api.post(CLUSTERS, json=body)
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert api.delete(f"{CLUSTERS}/%00").json()["code"] == "cluster_not_found"
    assert api.post(PREDICT, json={}).json()["code"] == "no_data"
    assert {group["kind"] for group in api.get(CLUSTERS).json()} == {"cluster"}


def test_a_series_predicts_as_its_latest_job_did_after_that_is_deleted(api, run):
    finished = [run(0), run(1)]
    rows = night(2).gather_every(100)
    expected = api.post(finished[-1]["links"]["predict"], json={"data": rows.to_dicts()}).json()["items"]
    for job in finished:
        api.delete(job["links"]["self"])
    before = api.get("/v1/series/dmz").json()
    for body in ({"json": {"data": rows.to_dicts()}}, {"files": {"file": rows.write_csv().encode()}}):
        labels = api.post(before["links"]["predict"], **body).json()["items"]
        assert [{name: label[name] for name in expected[0]} for label in labels] == expected
    assert api.get("/v1/series/dmz").json() == before


@pytest.mark.parametrize("meanwhile", ["a job ends", "the series is deleted"])
def test_predict_bears_with_a_memory_that_goes_as_it_is_read(api, run, store, monkeypatch, meanwhile):
    run(0)
    load = Memory.load

    def interrupted(fetch):
        monkeypatch.setattr(Memory, "load", load)
        if meanwhile == "a job ends":
            run(1)
            store.empty_trash()
        else:
            series.delete(store, "dmz", "")
        return load(fetch)

    monkeypatch.setattr(Memory, "load", interrupted)
    answer = api.post(PREDICT, files={"file": table(2)})
    assert answer.status_code == (200 if meanwhile == "a job ends" else 404), answer.text


def test_a_memory_that_is_missing_is_not_taken_for_a_replaced_one(run, store):
    run(0)
    shutil.rmtree(store.blobs.folder(series.get(store, "dmz", "").memory))
    with pytest.raises(FileNotFoundError):
        memories.past(store, "dmz", "")


def test_a_series_of_format_2_has_a_model_while_its_latest_job_exists(tmp_path):
    unpack(FROZEN[1], tmp_path)
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        upgrade(store.db)
        model, past = memories.model_and_past(store, "s", OWNER)
        assert {cluster.key for cluster in model.clusters} == set(past.memory.info.sizes)
        jobs.delete(store, series.get(store, "s", OWNER).job_ids[-1])
        with pytest.raises(SharkError, match="Run another job") as raised:
            memories.model_and_past(store, "s", OWNER)
        assert raised.value.code == "series_without_model"


@pytest.mark.parametrize("listed_in, key", [("recurring", None), ("novelties", "w-0123456789")])
def test_any_findings_key_gives_its_rows_rule_and_child(
    api, run, finish, store, labels, monkeypatch, listed_in, key
):
    run(0)
    succeed = steps.succeed

    def with_finding_moved(store, claim, outcome, afterwards):
        result = outcome.result
        finding = result.novelties.pop()
        if key:
            outcome.labels.replace_column(
                outcome.labels.get_column_index("novelty"),
                outcome.labels["novelty"].replace(finding.key, key),
            )
            finding.key = key
        getattr(result, listed_in).append(finding)
        result.silences = [Silence(where={"proto": "icmp"}, usual=9, count=0, summary="No ICMP.")] * 2
        succeed(store, claim, outcome, afterwards)

    with receiver() as hook, monkeypatch.context() as patch:
        patch.setattr(steps, "succeed", with_finding_moved)
        allowed = {"webhook_allow": hook.host, "webhook_secret": SECRET}
        store.settings = store.settings.model_copy(update=allowed)
        job = finish(api.submit(table(1, tool=15), series="dmz", k=3, webhook=hook.url))
        (call,) = eventually(lambda: hook.calls)
    counts = {name: call.data[name] for name in ("novelties", "recurring", "silences")}
    assert counts == {"novelties": 0, "recurring": 0, "silences": 2} | {listed_in: 1}

    (finding,) = job["result"][listed_in]
    assert finding["history"] == [{"job_id": job["id"], "size": 15}]
    for parameter in ("novelty", "cluster"):
        assert labels(job, **{parameter: finding["key"]})["row"].to_list() == list(range(600, 615))
    rules = job["links"]["rules"]
    assert [rule["key"] for rule in api.get(rules, params={"cluster": finding["key"]}).json()] == [
        finding["key"]
    ]
    assert re.findall(r"THEN '(.*?)'", api.get(rules, params={"format": "sql"}).text)[0] == finding["key"]
    opened = {"parent_job_id": job["id"], "parent_cluster": finding["key"], "k": 2}
    assert labels(finish(api.post("/v1/jobs", json=opened)))["cluster"].count() == 15
