"""The main job, through curl, on both runners, which must agree."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.synthetic import NOISE, gaussian_clusters
from tests.servers import redis_server, shark_serve, shark_worker


@pytest.fixture(scope="module")
def celery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("celery")
    with (
        redis_server() as url,
        shark_serve(folder, broker_url=url) as api,
        shark_worker(folder, broker_url=url),
    ):
        yield api.until_ready()


def post(api, path, **fields):
    form = [
        part for name, value in {"file": f"@{path}", **fields}.items() for part in ("-F", f"{name}={value}")
    ]
    return api.curl("/v1/jobs", "-H", "Prefer: wait=60", *form)


@pytest.fixture(params=["embedded", "celery"])
def api(request, server):
    return request.getfixturevalue("celery") if request.param == "celery" else server


@pytest.fixture
def cluster(api, server):
    """Gives the result and the labels, which on Celery must be those of the embedded pool."""

    def run(path, on=api, **fields):
        status, job = post(on, path, **fields)
        assert (status, job.get("status")) == (200, "succeeded"), job
        labels = on.curl(job["links"]["labels"])[1]
        assert on is server or labels == run(path, server, **fields)[1]
        return job["result"], labels

    return run


def gaussians(path, seed, rows, features, k, noise, noise_columns):
    values, label = gaussian_clusters(rows, features, k, noise_columns, seed, noise)
    names = [f"signal_{n}" for n in range(features)] + [f"noise_{n}" for n in range(noise_columns)]
    frame = pl.DataFrame(values, schema=names)
    frame.with_columns(label=label).write_csv(path)
    return path


def test_network_flows_as_they_are(cluster, data_folder):
    path = data_folder / "security/cicids2017_7class_sample.csv"
    result, labels = cluster(path, k=7, label_column="Label")
    assert len(labels) == 6311
    assert {feature["name"] for feature in result["features"]} <= {
        column["name"] for column in result["columns"]
    }
    assert sum(feature["weight"] for feature in result["features"]) == pytest.approx(1)
    truth = pl.read_csv(path, infer_schema=False)[:, -1]
    ari = adjusted_rand_score(truth, [label["cluster"] for label in labels])
    assert result["metrics"]["ari"] == pytest.approx(ari)
    assert ari > 0.45
    assert result["metrics"]["ami"] > 0.512


def test_network_flows_beat_k_means(server, data_folder):
    path = data_folder / "security/cicids2017_7class_sample.csv"
    found = [post(server, path, k=7, label_column="Label", seed=seed)[1]["result"] for seed in range(5)]
    assert np.mean([one["metrics"]["ami"] for one in found]) > 0.512  # scikit-learn's, in docs/accuracy.md


def test_iris(cluster, data_folder):
    def ari(**fields):
        result, _ = cluster(data_folder / "general/iris.csv", k=3, label_column="label", **fields)
        return round(result["metrics"]["ari"], 3)

    assert ari(protocol="paper") == 0.886
    assert ari() == 0.886


def test_fifty_clusters_among_noise_columns(cluster, tmp_path):
    path = gaussians(tmp_path / "in.csv", 0, 5000, 50, 50, "uniform", 25)
    result, _ = cluster(path, k=50, label_column="label")
    assert result["metrics"]["ari"] >= 0.99
    assert [feature["name"].split("_")[0] for feature in result["features"]] == ["signal"] * 50 + [
        "noise"
    ] * 25


@pytest.mark.parametrize("noise", list(NOISE)[1:])
def test_noise_that_is_not_uniform(cluster, tmp_path, noise):
    paths = (gaussians(tmp_path / "in.csv", seed, 2000, 20, 5, noise, 10) for seed in range(5))
    assert np.mean([cluster(path, k=5, label_column="label")[0]["metrics"]["ari"] for path in paths]) >= 0.95


def test_errors_name_their_cause(api, tmp_path):
    path = tmp_path / "in.csv"
    path.touch()
    status, problem = post(api, path, k=2)
    assert status == 422 and "empty" in problem["detail"]

    path.write_text("x,y\n1,2\n1,2\n3,4\n3,4\n")
    status, job = post(api, path, k=3)
    assert (status, job["status"]) == (200, "failed") and "2 distinct" in job["error"]["detail"]
    status, problem = post(api, path, k=2, label_column="z")
    assert (status, problem["column"]) == (422, "z")
    status, problem = api.curl("/v1/jobs/nope")
    assert status == 404 and "no job 'nope'" in problem["detail"]
