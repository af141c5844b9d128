"""The client has a method for every route."""

import json
import re
from pathlib import Path

import pytest

from shark_client import Client, ProblemError
from tests.samples import three_groups
from tests.servers import shark_serve

OPENAPI = Path(__file__).parents[2] / "openapi/openapi.json"


def call_every_method(client):
    table = three_groups()
    assert (client.health(), client.readiness()) == ({"status": "ok"}, {"status": "ready"})
    assert "# TYPE shark_" in client.metrics()
    assert "shark" in [algorithm["name"] for algorithm in client.algorithms()]
    assert client.sign_in() == {}
    client.sign_out()

    dataset = client.upload(table)
    assert client.datasets(limit=1) == [client.dataset(dataset["id"])] == [dataset]
    batch = client.submit_batch([{"dataset_id": dataset["id"], "k": 3}]).wait()
    assert client.batch(batch.id).cancel().counts["succeeded"] == 1
    client.delete_dataset(dataset["id"])

    job = client.cluster(table, k=3, series="every-route")
    [listed] = client.jobs(limit=1)
    assert listed.result() == client.job(job.id).result()
    for give in (job.labels, job.weights, job.model, job.rules, job.findings, job.report, job.cancel):
        give()
    assert job.explain(0)["cluster"] == job.predict_rows(table).labels[0]["cluster"]

    assert [one.name for one in client.all_series(limit=1)] == ["every-route"]
    series = client.series("every-route")
    assert len(series.clusters()) == len(series.rules()) == 3
    key = series.judge({"x": {"lt": 5}}, "benign")["key"]
    assert series.mark(key, name="Low")["name"] == "Low"
    assert "benign" in [row["verdict"] for row in series.predict_rows(table).labels]
    series.forget(key)
    series.delete()
    job.delete()


def test_every_route_is_called_by_some_method(client):
    requests = []
    client._transport.http.event_hooks = {"request": [requests.append]}
    call_every_method(client)
    called = "\n".join(f"{request.method} {request.url.path}" for request in requests)
    paths = json.loads(OPENAPI.read_text())["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    patterns = {route: re.sub(r"\{\w+\}", r"[^/\\n]+", route) for route in routes}
    assert [route for route in routes if not re.search(f"^{patterns[route]}$", called, re.M)] == []


def test_a_dry_run_stores_nothing(client):
    newest = [job.id for job in client.jobs(limit=1)]
    answer = client.dry_run(three_groups(), id_column="host")
    assert (answer["rows"], answer["spec"]["id_column"]) == (60, "host")
    assert [job.id for job in client.jobs(limit=1)] == newest


def test_a_limit_is_kept_across_pages(client, monkeypatch):
    monkeypatch.setattr("shark_client.transport._LARGEST_PAGE", 2)
    uploaded = [client.upload(three_groups())["id"] for _ in range(4)]
    assert [dataset["id"] for dataset in client.datasets(limit=3)] == uploaded[:0:-1]
    assert set(uploaded) <= {dataset["id"] for dataset in client.datasets()}
    assert client.jobs(limit=0) == []
    with pytest.raises(ValueError, match="limit must be 0 or more"):
        client.jobs(limit=-1)


@pytest.mark.slow
def test_signing_in_gives_a_cookie_that_stands_for_the_key(tmp_path):
    key = "k" * 32
    with shark_serve(tmp_path, api_keys=f"soc:{key}", workers=1) as api:
        with Client(str(api.base_url), key) as client:
            [(name, value)] = client.sign_in().items()
        assert api.get("/v1/jobs").status_code == 401
        assert api.get("/v1/jobs", headers={"Cookie": f"{name}={value}"}).status_code == 200
        with Client(str(api.base_url), "wrong") as client, pytest.raises(ProblemError) as refused:
            client.sign_in()
        assert refused.value.status == 401
