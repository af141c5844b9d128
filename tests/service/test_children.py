"""Jobs that open one cluster of a finished job."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from shark_engine.tables.pieces.cutting import ROW_BYTES
from shark_store import jobs, retention
from shark_store.idempotency import Origin
from shark_worker.work import run_next
from tests.formats.freeze import KEY, OWNER
from tests.samples import night
from tests.servers import shark_serve

SIZES = pytest.mark.parametrize("sharded", [False, True], ids=["whole", "sharded"])


def nested(rows=3000, seed=0):
    """Two far families of hosts. Within the family `tcp`, `y` parts three kinds."""
    rng = np.random.default_rng(seed)
    host = rng.integers(0, 90, rows)
    far = host >= 60
    kind = np.where(far, 3, host % 3)
    return pl.DataFrame(
        {
            "i": np.arange(rows),
            "uid": [f"C{seed}x{row}" for row in range(rows)],
            "ts": 1_767_571_200 + 7 * np.arange(rows),
            "host": [f"h{one}" for one in host],
            "proto": np.where(far, "udp", "tcp"),
            "x": (1000 * far + rng.normal(0, 1, rows)).round(3),
            "y": (np.where(far, 10, 10 * kind) + rng.normal(0, 0.3, rows)).round(3),
            "w": (np.where(far, 10, 10 * kind) + rng.normal(0, 0.3, rows)).round(3),
            "label": np.array(["a", "b", "c", "d"])[kind],
        }
    )


@pytest.fixture
def run(api, store, finish):
    def parent(frame=None, sharded=False, **fields):
        frame = nested() if frame is None else frame
        table = frame.write_csv().encode()
        if sharded:  # into as few shards as a table can have
            weight = len(table) + ROW_BYTES * frame.height
            store.settings = store.settings.model_copy(update={"shard_bytes": int(weight / 6.5)})
        job = finish(api.submit(table, **{"k": 2, "restarts": 2, "algorithm": "kmeans", **fields}))
        assert (job["result"]["sharding"] is not None) == sharded
        return job

    return parent


@pytest.fixture
def ask(api):
    def post(parent, cluster=0, *, query="", headers=None, **fields):
        body = {"parent_job_id": parent["id"], "parent_cluster": cluster, **fields}
        return api.post(f"/v1/jobs{query}", json=body, headers=headers)

    return post


def clustered(labels):
    return labels["cluster"].is_not_null().to_list()


def in_cluster(labels, cluster=0):
    return labels["cluster"].eq_missing(cluster).to_list()


def problem(answer):
    return answer.status_code, answer.json()["code"]


@pytest.mark.slow
@SIZES
def test_a_child_clusters_its_rows_afresh_and_outlives_its_parent(api, run, ask, finish, labels, sharded):
    parent = run(sharded=sharded, ignore="host")
    before = labels(parent)
    assert api.delete(f"/v1/datasets/{parent['dataset_id']}").status_code == 204
    child = finish(ask(parent, parent["result"]["clusters"][0]["key"]))
    api.delete(parent["links"]["self"])

    found, result = labels(child, columns="label"), child["result"]
    assert found[["row", "id"]].equals(before[["row", "id"]])
    assert clustered(found) == in_cluster(before)
    assert (result["k"], result["rows"], result["metrics"]["ari"]) == (3, 3000, 1)
    assert sum(one["size"] for one in result["clusters"]) == sum(in_cluster(before))
    assert {one["name"] for one in result["features"]} == {"x", "y", "w"}
    assert "rows_filtered" not in [one["code"] for one in result["warnings"]]
    assert (child["spec"]["k"], child["spec"]["parent_job_id"]) == ("auto", parent["id"])
    assert min(one["rule"]["precision"] for one in result["clusters"]) > 0.95
    assert (
        f"{child['spec']['parent_cluster']} of job {parent['id']}" in api.get(child["links"]["report"]).text
    )

    inside, outside = clustered(found).index(True), clustered(found).index(False)
    assert (
        api.post(child["links"]["explain"], json={"row": inside}).json()["cluster"]
        == found["cluster"][inside]
    )
    assert problem(api.post(child["links"]["explain"], json={"row": outside})) == (422, "unknown_row")
    new = api.post(child["links"]["predict"], json={"data": nested()[inside].to_dicts()}).json()
    assert new["items"][0]["cluster"] == found["cluster"][inside]

    grandchild = finish(ask(child, 1, k=2))
    assert clustered(labels(grandchild)) == in_cluster(found, 1)


@pytest.mark.slow
@SIZES
def test_filters_apply_on_top_of_the_parents(api, run, ask, finish, labels, sharded):
    parent = run(sharded=sharded, ignore="host", where=json.dumps({"i": {"gte": 500}}))
    child = finish(ask(parent, k=3, where={"i": {"lt": 2500}}))
    wanted = np.array(in_cluster(labels(parent)))
    left_out = wanted[2500:].sum()
    wanted[2500:] = False
    assert clustered(labels(child)) == wanted.tolist()
    assert [one["count"] for one in child["result"]["warnings"] if one["code"] == "rows_filtered"] == [
        left_out
    ]
    new = api.post(child["links"]["predict"], json={"data": nested()[[0, 1000, 2900]].to_dicts()}).json()
    assert [one["cluster"] is not None for one in new["items"]] == [False, True, False]


@pytest.mark.slow
@SIZES
def test_the_groups_of_a_grouped_parent_keep_their_places(run, ask, finish, labels, sharded):
    features = ["x.median", "y.median", "w.median", "proto.top"]
    early = json.dumps({"i": {"lt": 100}})
    parent = run(sharded=sharded, group_by="host", id_column="host", features=features, exclude=early)
    before = labels(parent, columns=["events", "y.median"])
    child = finish(ask(parent, k=3))
    found = labels(child, columns=["events", "y.median"])
    assert found[["row", "id", "events", "y.median"]].equals(before[["row", "id", "events", "y.median"]])
    assert clustered(found) == in_cluster(before)
    assert child["result"]["metrics"]["ari"] == 1
    events = in_cluster(labels(parent, unit="event"))
    assert clustered(labels(child, unit="event")) == events

    narrowed = finish(ask(parent, k=3, where={"i": {"gte": 1500}}, exclude={"host": "h0"}))
    found = labels(narrowed, columns="events")
    assert found["id"].equals(before["id"])
    assert clustered(found) == ((before["cluster"] == 0) & (before["id"] != "h0")).to_list()
    wanted = nested().select(pl.Series(events) & (pl.col("i") >= 1500) & (pl.col("host") != "h0")).to_series()
    assert clustered(labels(narrowed, unit="event")) == wanted.to_list()
    assert found.drop_nulls("cluster")["events"].sum() == wanted.sum()
    grandchild = labels(finish(ask(narrowed, k=2)), columns="events")
    assert grandchild[["id", "events"]].equals(found[["id", "events"]])
    assert clustered(grandchild) == in_cluster(found)

    assert clustered(labels(finish(ask(parent, k=3, group_by=[])))) == events
    regrouped = finish(ask(parent, k=2, group_by=["label"]))
    assert sorted(labels(regrouped)["id"]) == ["a", "b", "c"]


@pytest.mark.slow
@SIZES
def test_groups_of_templates_and_windows_are_opened(run, ask, finish, labels, sharded):
    text = pl.format("{} session opened for user {} from port {}", "proto", "label", "i")
    frame = nested().with_columns(message=text)
    parent = run(frame, sharded, group_by="message.template", window="10m")
    found = labels(finish(ask(parent, k=2)))
    assert found["id"].equals(labels(parent)["id"])
    assert clustered(found) == in_cluster(labels(parent))


@pytest.mark.slow
@SIZES
def test_a_novelty_is_opened_and_a_child_joins_a_series(run, ask, finish, labels, sharded):
    usual = {"web": 1500, "dns": 1000, "ssh": 500}
    run(night(0, **usual), sharded, k=3, series="nights")
    parent = run(night(1, **usual, tool=60), sharded, k=3, series="nights")
    key = parent["result"]["novelties"][0]["key"]
    for _ in range(2):
        child = finish(ask(parent, key, k=2, series="tools"))
        assert clustered(labels(child)) == labels(parent)["novelty"].eq_missing(key).to_list()


@pytest.mark.slow
def test_a_child_overrides_what_it_would_inherit(run, ask, finish):
    parent = run(ignore=["host", "w"], numeric="y", missing_values="-1", delimiter=",")
    spec = finish(ask(parent, k=2))["spec"]
    assert (spec["ignore"], spec["missing_values"], spec["id_column"]) == (["host", "w"], ["-1"], "uid")
    assert (spec["algorithm"], spec["parent_cluster"]) == ("shark", 0)
    child = finish(ask(parent, k=2, features=["w", "x"], ignore=["y"], delimiter=","))
    assert {one["name"] for one in child["result"]["features"]} == {"w", "x"}
    marked = finish(ask(parent, k=2, missing_values={"label": ["a"]}))
    assert [one["missing"] > 0 for one in marked["result"]["columns"] if one["name"] == "label"] == [True]
    assert problem(ask(parent, delimiter=";")) == (422, "invalid_spec")
    assert problem(ask(parent, ignore=["nope"])) == (422, "unknown_column")


def test_second_labels_and_declared_categories_stay_what_they_were(api, ask, finish):
    frame = nested().with_columns(
        label="proto", attack_type="label", code=(pl.col("i") % 30).cast(pl.String).cast(pl.Categorical)
    )
    frame.drop("host").write_parquet(file := io.BytesIO())
    parent = finish(api.submit(file.getvalue(), k=2, restarts=2))
    before = {one["name"]: one for one in parent["result"]["columns"]}
    after = {one["name"]: one for one in finish(ask(parent, k=2))["result"]["columns"]}
    assert (before["attack_type"]["role"], after["attack_type"]["role"]) == ("ignored", "ignored")
    assert (after["code"]["kind"], after["label"]["role"], after["i"]["role"]) == (
        "category",
        "label",
        "ignored",
    )


def test_bad_requests_are_refused(api, store, run, ask):
    parent = run()
    for cluster in (2, -1, "c-nope", "n-nope", 2**70):
        assert problem(ask(parent, cluster)) == (422, "unknown_cluster")
    for cluster in (None, True, 0.5):
        assert problem(ask(parent, cluster)) == (422, "invalid_spec")
    assert problem(api.post("/v1/jobs", json={"parent_cluster": 0})) == (422, "invalid_spec")
    both = api.submit(b"x\n1\n2\n", parent_job_id=parent["id"], parent_cluster=0)
    assert problem(both) == problem(ask(parent, dataset_id=parent["dataset_id"])) == (422, "conflicting_data")
    assert problem(ask(parent, where={"proto": "udp"})) == (422, "no_rows_match")

    queued = ask(parent).json()
    assert problem(ask(queued)) == (409, "job_not_done")
    api.post(queued["links"]["cancel"])
    assert problem(ask(queued)) == (409, "job_canceled")
    new = jobs.NewJob({}, {}, {}, 60, parent_job_id=parent["id"], parent_cluster="0")
    theirs = jobs.create(store, new, parent["dataset_id"], Origin("another"))
    assert problem(ask({"id": theirs.id})) == (404, "job_not_found")
    api.delete(parent["links"]["self"])
    assert problem(ask(parent)) == (404, "job_not_found")


@pytest.mark.slow
@pytest.mark.parametrize(("sharded", "units_first"), [(False, 0), (True, 2)])
def test_a_child_whose_parent_is_deleted_first_fails_clearly(
    api, store, run, ask, work, sharded, units_first
):
    parent = run(sharded=sharded)
    child = ask(parent).json()
    store.settings = store.settings.model_copy(update={"retention_days": 1e-9})
    retention.sweep(store)
    assert jobs.exists(store, parent["id"])
    for _ in range(units_first):
        run_next(store, "test", lambda count: None)
    api.delete(parent["links"]["self"])
    work()
    error = api.job(child)["error"]
    assert (error["code"], parent["id"] in error["detail"]) == ("job_not_found", True)
    assert api.get("/v1/datasets").json()["items"] == []


@pytest.mark.slow
@SIZES
def test_a_dry_run_shows_the_roles_in_the_cluster(api, run, ask, sharded):
    parent = run(sharded=sharded, ignore="host")
    seen = ask(parent, query="?dry_run=true").json()
    assert {one["name"] for one in seen["columns"] if one["role"] == "feature"} == {"x", "y", "w"}
    assert (seen["rows"], seen["spec"]["parent_cluster"], seen["spec"]["ignore"]) == (3000, 0, ["host"])
    assert len(api.get("/v1/jobs").json()["items"]) == 1


def test_a_batch_opens_every_cluster(api, run, work, labels):
    parent = run()
    api.delete(f"/v1/datasets/{parent['dataset_id']}")
    members = [{"parent_job_id": parent["id"], "parent_cluster": cluster, "k": 2} for cluster in range(3)]
    assert api.post("/v1/batches", json={"jobs": members}).json()["detail"].startswith("jobs[2]: ")
    batch = api.post("/v1/batches", json={"jobs": members[:2]}).json()
    work()
    for cluster, job_id in enumerate(batch["job_ids"]):
        assert clustered(labels(api.job({"id": job_id}))) == in_cluster(labels(parent), cluster)


def test_a_repeat_matches_even_once_the_parent_is_gone(api, run, ask, finish):
    parent = run(ignore="host")
    key = {"Idempotency-Key": "once"}
    child = finish(ask(parent, 0, headers=key, k=2))
    api.delete(parent["links"]["self"])
    assert ask(parent, "0", headers=key, k=2, seed=0).json()["id"] == child["id"]
    for other in (ask(parent, 1, headers=key, k=2), ask(parent, 0, headers=key, k=2, ignore=[])):
        assert problem(other) == (422, "idempotency_key_reused")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["version-1", "version-2"])
def test_the_jobs_of_earlier_formats_are_opened(tmp_path, version):
    with tarfile.open(Path(__file__).parents[1] / "formats" / version / "data.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # since Python 3.11.4
        archive.extractall(tmp_path / "old")
    with shark_serve(tmp_path / "old", api_keys=f"{OWNER}:{KEY}") as old:
        old.headers["Authorization"] = f"Bearer {KEY}"
        parents = old.until_ready().get("/v1/jobs?status=succeeded").json()["items"]
        assert parents
        for parent in parents:
            body = {"parent_job_id": parent["id"], "parent_cluster": 0, "k": 2, "restarts": 1}
            child = old.post("/v1/jobs", json=body, headers={"Prefer": "wait=60"}).json()
            assert child.get("status") == "succeeded", child
            before, after = (
                pl.DataFrame(old.get(job["links"]["labels"]).json(), infer_schema_length=None)
                for job in (parent, child)
            )
            assert after["id"].equals(before["id"])
            assert clustered(after) == in_cluster(before)


def test_a_parent_that_read_a_source_is_opened_without_it(api, store, ask, finish, labels, tmp_path):
    file = tmp_path / "logs" / "flows.csv"
    file.parent.mkdir()
    nested(300).write_csv(file)
    store.settings = store.settings.model_copy(update={"source_allow": str(file.parent)})
    parent = finish(api.post("/v1/jobs", json={"source": [str(file)], "k": 2}))
    file.unlink()
    assert clustered(labels(finish(ask(parent, k=2)))) == in_cluster(labels(parent))
