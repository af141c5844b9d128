import gzip

import pytest

from shark_engine import Model
from tests.samples import three_groups

FLOWS = b"id,proto,size\n" + b"".join(
    b"%03d,tcp,%d\n%03d,udp,%d\n" % (n, 100 + n % 7, 500 + n, 900 + n % 5) for n in range(20)
)


@pytest.fixture
def job(api, work):
    job = api.submit(FLOWS, k=2, id_column="id").json()
    work()
    api.delete(f"/v1/datasets/{job['dataset_id']}")
    return api.job(job)


def test_predict_and_the_exported_model_give_the_training_labels(api, job, tmp_path):
    items = api.post(job["links"]["predict"], files={"file": gzip.compress(FLOWS)}).json()["items"]
    labels = api.get(job["links"]["labels"]).json()
    assert items == [label | {"novel": False, "unusual": False} for label in labels]
    (tmp_path / "model.json").write_bytes(api.get(job["links"]["model"]).content)
    (tmp_path / "rows").write_bytes(FLOWS)
    assert Model.load(tmp_path / "model.json").predict(tmp_path / "rows").labels.to_dicts() == items


def test_columns_are_matched_by_name_and_an_unseen_level_is_novel(api, job):
    answer = api.post(
        job["links"]["predict"], files={"file": b"size,extra,proto\n103,x,tcp\n103,y,sctp\n"}
    ).json()
    first = api.get(job["links"]["labels"]).json()[0]["cluster"]
    assert [(item["cluster"], item["novel"]) for item in answer["items"]] == [(first, False), (first, True)]


def test_a_feature_absent_from_a_csv_is_named(api, job):
    answer = api.post(job["links"]["predict"], files={"file": b"id,proto\na,tcp\nb,udp\n"})
    assert (answer.status_code, answer.json()["column"]) == (422, "size")


def test_predict_states_its_limit(api, job, store):
    store.settings = store.settings.model_copy(update={"max_predict_bytes": 400})
    for rows in (FLOWS * 9, gzip.compress(FLOWS * 9)):
        answer = api.post(job["links"]["predict"], files={"file": rows})
        assert answer.status_code == 413 and "at most 400 bytes" in answer.json()["detail"]


def test_headerless_rows_get_the_names_given_in_training(api, work):
    rows = b"1.5,2\n1.7,3\n9.1,8\n9.3,9\n"
    job = api.submit(rows, k=2, column_names=["a", "b"]).json()
    work()
    items = api.post(job["links"]["predict"], files={"file": rows}).json()["items"]
    assert [item["cluster"] for item in items] in ([0, 0, 1, 1], [1, 1, 0, 0])


def test_a_row_and_the_same_record_are_explained_alike(api, job):
    def ask(**question):
        return api.post(job["links"]["explain"], json=question).json()

    other = ask(row=0)["runner_up"]
    by_row = ask(row=0, target_cluster=other)
    assert by_row == ask(record={"proto": "tcp", "size": 100}, target_cluster=other)
    assert [(change["name"], change["from"]) for change in by_row["counterfactual"]["changes"]] == [
        ("size", 100)
    ]
    assert not ask(row=0, target_cluster=other, immutable=["size"])["counterfactual"]["feasible"]
    faults = [ask(), ask(row=40), ask(row=0, target_cluster=2), ask(row=0, immutable=["sise"])]
    assert [fault["code"] for fault in faults] == [
        "no_data",
        "unknown_row",
        "unknown_cluster",
        "unknown_column",
    ]


def test_keys_carry_over_and_a_deleted_previous_job_only_warns(api, work, job):
    again = api.submit(FLOWS, k=2, seed=1, previous_job_id=job["id"]).json()
    assert api.submit(FLOWS, previous_job_id=again["id"]).json()["code"] == "job_not_done"
    assert api.submit(FLOWS, previous_job_id="job_none").status_code == 404
    work()
    changes = api.job(again)["result"]["changes"]
    assert {tuple(c["from"] + c["to"]) for c in changes["continued"]} == {
        (c["key"],) * 2 for c in job["result"]["clusters"]
    }
    orphans = [
        api.submit(rows, k=2, previous_job_id=one["id"]).json()
        for rows, one in ((FLOWS, job), (three_groups(), again))
    ]
    api.delete(job["links"]["self"])
    work()
    deleted, other = [[one["code"] for one in api.job(orphan)["result"]["warnings"]] for orphan in orphans]
    assert (deleted[-1], other[-2:]) == ("not_tracked", ["not_tracked", "few_columns_compared"])


def test_a_row_in_a_rare_spelling_is_explained_as_it_was_labelled(api, work):
    rows = [f"{name},{size}" for name, size in [("Web-1", 10), ("Db-2", 90)] * 20] + ["WEB-1,11"]
    job = api.submit("\n".join(["host,size", *rows]).encode(), k=2).json()
    work()
    explained = api.post(job["links"]["explain"], json={"row": 40}).json()
    label = api.get(job["links"]["labels"]).json()[40]
    assert explained["distance"] == pytest.approx(label["distance"])
    assert {part["name"]: part["value"] for part in explained["contributions"]}["host"] == "Web-1"
