import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from shark_client import Client, JobFailedError, ProblemError, UnreachableError, WaitTimeoutError
from tests.samples import three_groups
from tests.servers import free_port

FRAME = pl.read_csv(three_groups())
ROWS = FRAME.select("x", "y").to_numpy()


@pytest.mark.slow
def test_every_kind_of_table_gives_the_same_labels(client, tmp_path):
    FRAME.write_csv(path := tmp_path / "in.csv")
    pandas = pd.DataFrame(FRAME.to_dict(as_series=False)).set_index("host").astype({"kind": "category"})
    named = [path, str(path), path.read_bytes(), FRAME, FRAME.lazy(), pandas, FRAME.to_dicts()]
    jobs = [client.submit(table, k=np.int64(3), features=("x", "y"), id_column="host") for table in named]
    assert all(job.wait().labels()["id"].to_list() == FRAME["host"].to_list() for job in jobs)
    jobs += [client.cluster(table, k=3) for table in (ROWS, ROWS.tolist(), ROWS.astype(object))]
    jobs.append(client.cluster(dataset_id=client.upload(ROWS)["id"], k=3))
    [labels] = {tuple(job.labels()["cluster"]) for job in jobs}
    assert labels == labels[:3] * 20 and len(set(labels)) == 3


def test_pandas_missing_cells_stay_missing(client):
    columns = {
        "float": [1.5, np.nan, 3, 9],
        "whole": pd.array([1, None, 2, 9], dtype="Int64"),
        "text": ["a", None, "a", "b"],
        "mixed": [1, None, "b", 1],
        "time": pd.to_datetime(["2026-01-01", None, "2026-01-02", "2026-01-03"], utc=True),
    }
    result = client.cluster(pd.DataFrame(columns), k=2).result()
    assert {column["name"]: column["missing"] for column in result["columns"]} == dict.fromkeys(columns, 1)


def test_a_job_gives_everything(client, tmp_path):
    job = client.cluster(FRAME, k=3, features=["x", "y"], compare=["kmeans"], metadata={"night": 1})
    labels = job.labels()
    assert (client.job(job.id).state["metadata"], job.result()["k"]) == ({"night": 1}, 3)
    assert job.labels(cluster=1, limit=5, algorithm="kmeans")["cluster"].to_list() == [1] * 5
    top = job.labels(columns=["x", "y"], where={"x": {"lt": 15}}, sort="-x", limit=3)
    assert top["x"].to_list() == sorted(FRAME["x"].filter(FRAME["x"] < 15), reverse=True)[:3]
    assert job.weights()["weight"].sum() == pytest.approx(1)
    assert job.model()["format"] == "shark-model"
    assert job.predict(FRAME).labels["cluster"].to_list() == labels["cluster"].to_list()
    target = (labels["cluster"][0] + 1) % 3
    assert job.explain(0, target_cluster=target)["counterfactual"]["feasible"]
    assert job.explain(record=FRAME.row(0, named=True))["cluster"] == labels["cluster"][0]
    assert "<html" in job.report(tmp_path / "report.html") == (tmp_path / "report.html").read_text("utf-8")
    job.delete()
    with pytest.raises(ProblemError, match="job_not_found"):
        job.refresh()


def test_problems_are_raised(client):
    with pytest.raises(ProblemError, match="Did you mean 'seed'") as refused:
        client.submit(FRAME, sead=1)
    assert (refused.value.status, refused.value.code) == (422, "unknown_field")
    with pytest.raises(JobFailedError) as failed:
        client.cluster(b"x,y\n" + b"1,2\n3,4\n" * 400_000 + b"5,\n", k=2, missing="error")
    copy = pickle.loads(pickle.dumps(failed.value))
    assert (copy.column, client.job(copy.job_id).status) == ("y", "failed")


def test_timing_out_and_cancelling(client):
    job, seen = client.submit(np.random.default_rng(0).random((20_000, 20)), restarts=100), []
    with pytest.raises(WaitTimeoutError):
        job.wait(0, on_progress=lambda percent, stage: seen.append(percent))
    assert seen[0] < 100
    with pytest.raises(JobFailedError, match="job_canceled"):
        job.cancel().wait()


def test_lost_answers_create_one_job_and_delete_it(server, relay, tmp_path):
    FRAME.write_csv(path := tmp_path / "in.csv")
    relay.faults += ["drop", 503]
    with Client(relay.url, "secret") as client:
        job = client.submit(path, k=3, metadata={"once": True})
        listed = server.get("/v1/jobs").json()["items"]
        assert [one["id"] for one in listed if one["metadata"] == {"once": True}] == [job.id]
        assert [headers["Authorization"] for headers in relay.headers] == ["Bearer secret"] * 3
        relay.faults.append("drop")
        job.delete()
    assert server.get(f"/v1/jobs/{job.id}").status_code == 404


def test_a_refusal_is_not_repeated(relay):
    with Client(relay.url) as client, pytest.raises(ProblemError, match="job_not_found"):
        client.job("no such job?")
    assert len(relay.headers) == 1


def test_no_server():
    with (
        Client(f"http://me:secret@127.0.0.1:{free_port()}", retries=0) as client,
        pytest.raises(UnreachableError, match=r"from http://127\.0\.0\.1"),
    ):
        client.submit(ROWS)


def test_many_files_get_the_labels_of_the_joined_file(client, tmp_path):
    paths = [tmp_path / f"hour-{hour}.csv" for hour in (2, 10, 11)]
    for path, part in zip(paths, FRAME.iter_slices(20), strict=True):
        part.write_csv(path)
    options = {"k": 3}
    jobs = [client.submit(data, **options) for data in (paths, list(map(str, paths)), tmp_path)]
    jobs.append(client.submit(dataset_id=client.upload(paths)["id"], **options))
    joined = client.cluster(three_groups(), **options).labels()["cluster"].to_list()
    for job in jobs:
        labels = job.wait().labels(columns=["source_file"])
        assert labels["cluster"].to_list() == joined
        assert labels["source_file"].to_list() == [path.name for path in paths for _ in range(20)]
    assert jobs[0].predict(paths)[0]["cluster"].to_list() == joined
