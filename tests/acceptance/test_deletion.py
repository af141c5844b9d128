"""Deleted means deleted, with real processes: a marked cell ends up in no file of the data folder."""

import gzip
import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pydantic import BaseModel

from shark_engine.tables.frame_field import Frame
from tests.receiver import SECRET, receiver
from tests.samples import ENDLESS, night, shapeless
from tests.servers import eventually, shark_serve
from tests.traces import holders

KEYS = {"soc": "soc-key-0123456789abcdef", "ops": "ops-key-0123456789abcdef"}


class Holder(BaseModel):
    frame: Frame


def test_the_search_finds_a_marker_that_no_file_shows(tmp_path):
    text = "QuokkaQuokkaQuokkaQuokka"
    frame = pl.DataFrame({"cell": [text + str(row) for row in range(200)]})
    array = io.BytesIO()
    np.savez_compressed(array, cells=frame["cell"].to_numpy().astype(str))
    frame.write_parquet(tmp_path / "parquet", statistics=False)
    frame.write_ipc(tmp_path / "arrow", compression="lz4")
    (tmp_path / "gzip").write_bytes(gzip.compress(frame.write_csv().encode()))
    (tmp_path / "zstd").write_bytes(pa.compress(frame.write_csv().encode(), "zstd", asbytes=True))
    (tmp_path / "npz").write_bytes(array.getvalue())
    (tmp_path / "json").write_text(Holder(frame=frame).model_dump_json())
    assert not any(text.encode() in path.read_bytes() for path in tmp_path.iterdir())
    assert holders(tmp_path, text) == ["arrow", "gzip", "json", "npz", "parquet", "zstd"]
    assert holders(tmp_path, "Zanzibar") == []


def log(day, marker, **counts):
    """Flows, of which those of DNS have the marker as their protocol and in their message."""
    frame = night(day, **counts).with_columns(pl.col("proto").replace("udp", marker))
    message = pl.format("The {} session of {} has ended after {} bytes", "proto", "src_ip", "bytes")
    return frame.with_columns(message=message).write_csv().encode()


def as_caller(api, name):
    api.headers["Authorization"] = f"Bearer {KEYS[name]}"


def succeeded(answer):
    job = answer.json()
    assert job["status"] == "succeeded", job
    return job


def use_everything(api, marker, webhook):
    """Send the marker in each way that there is, and read whatever can be made of it."""
    table = log(0, marker)
    wait = {"Prefer": "wait=60"}
    file = {"file": (f"{marker}.csv.gz", gzip.compress(table))}
    fields = {"k": 3, "series": "dmz", "webhook": webhook, "metadata": json.dumps({"host": marker})}
    first = succeeded(
        api.post("/v1/jobs", files=file, data=fields, headers=wait | {"Idempotency-Key": marker})
    )
    second = succeeded(api.submit(log(1, marker, tool=15), wait=60, k=3, series="dmz", webhook=webhook))
    condition = {"where": {"proto": marker}, "verdict": "malicious", "note": marker}
    assert api.post("/v1/series/dmz/clusters", json=condition).status_code == 201
    for link in ("report", "labels", "rules", "model"):
        assert api.get(second["links"][link]).status_code == 200
    for path in (first["links"]["predict"], "/v1/series/dmz/predict"):
        assert api.post(path, files=file).status_code == 200
    assert api.post("/v1/jobs?dry_run=true", files=file).status_code == 200
    assert api.submit(table, ignore=f"{marker}-missing").status_code == 422

    dataset = api.post("/v1/datasets", files=file).json()
    members = [
        {"dataset_id": dataset["id"], "k": 2, "where": {"proto": marker}},
        {"parent_job_id": first["id"], "parent_cluster": 1, "k": 2},
        {"data": [{"cell": marker, "x": 1}, {"cell": "b", "x": 2}], "k": 9},
    ]
    batch = {"jobs": members, "metadata": {"host": marker}, "webhook": webhook}
    counts = api.post("/v1/batches", json=batch, headers=wait).json()["counts"]
    assert (counts["succeeded"], counts["failed"]) == (2, 1)
    endless = shapeless(4000).replace(b"column_0", marker.encode())
    for _ in range(2):
        running = api.submit(endless, webhook=webhook, **ENDLESS).json()
    eventually(lambda: api.job(running)["progress"]["stage"] not in ("queued", "reading"))
    api.post(running["links"]["cancel"])


def delete_everything(api):
    for kind, name in (("jobs", "id"), ("datasets", "id"), ("series", "name")):
        for item in api.get(f"/v1/{kind}").json()["items"]:
            assert api.delete(f"/v1/{kind}/{item[name]}").status_code == 204


def wait_until_gone(folder, marker):
    try:
        eventually(lambda: not holders(folder, marker), 60, pause=0.3)
    except AssertionError:
        pytest.fail(f"{marker} is still in {holders(folder, marker)}")


def test_deleting_leaves_no_trace_and_harms_nothing_else(tmp_path, capfd):
    keys = ",".join(f"{name}:{key}" for name, key in KEYS.items())
    with receiver() as hook:
        hook.status = 503
        settings = {"api_keys": keys, "webhook_allow": hook.host, "webhook_secret": SECRET}
        with shark_serve(tmp_path, workers=1, lease_seconds=5, **settings) as api:
            api.until_ready()
            as_caller(api, "ops")
            theirs = succeeded(api.submit(log(0, "zanzibar"), wait=60, k=3, series="dmz"))
            labels = api.get(theirs["links"]["labels"], params={"columns": "*"}).json()
            as_caller(api, "soc")
            succeeded(api.submit(log(0, "zanzibar"), wait=60, k=3, series="same"))
            use_everything(api, "quokka", hook.url)
            places = {path.split("/")[1] for path in holders(tmp_path, "quokka") if path.startswith("blobs")}
            assert places == {"datasets", "jobs", "series"}
            assert "shark.db-wal" in holders(tmp_path, "quokka")

            delete_everything(api)
            wait_until_gone(tmp_path, "quokka")
            as_caller(api, "ops")
            assert api.get(theirs["links"]["labels"], params={"columns": "*"}).json() == labels
            again = succeeded(api.submit(log(1, "zanzibar", tool=15), wait=60, k=3, series="dmz"))
            assert again["novelties"] == 1
    assert "quokka" not in capfd.readouterr().err.lower()


def test_retention_leaves_only_what_a_verdict_needs(tmp_path):
    with shark_serve(tmp_path, workers=1, retention_days=3 / 86400) as api:
        api.submit(log(0, "quokka"), k=3, series="dmz")
        api.submit(log(1, "quokka", tool=15), k=3, series="dmz")
        holding = api.submit(shapeless(4000), series="dmz", **ENDLESS).json()  # which keeps it from expiring
        eventually(lambda: api.job(holding)["status"] == "running", 300, pause=0.1)
        (finding,) = [one for one in api.get("/v1/series/dmz/clusters").json() if one["kind"] == "novelty"]
        marks = {"name": "RAT", "note": "Seen twice", "verdict": "malicious"}
        api.patch(f"/v1/series/dmz/clusters/{finding['key']}", json=marks)
        rules = api.get("/v1/series/dmz/rules", params={"verdict": "malicious", "format": "sql"}).text
        assert any(path.startswith("blobs/series") for path in holders(tmp_path, "quokka"))

        api.post(holding["links"]["cancel"])
        wait_until_gone(tmp_path, "quokka")
        (kept,) = api.get("/v1/series/dmz/clusters").json()
        assert marks.items() <= kept.items()
        assert api.get("/v1/series/dmz/rules", params={"verdict": "malicious", "format": "sql"}).text == rules
        assert "RAT" in api.get("/v1/series/dmz", headers={"Accept": "text/html"}).text
        result = succeeded(api.submit(log(2, "udp", tool=2), wait=60, k=3, series="dmz"))["result"]
        assert "baseline_expired" in [warning["code"] for warning in result["warnings"]]
        assert [(one["key"], one["name"], one["size"]) for one in result["novelties"]] == [
            (kept["key"], "RAT", 2)
        ]
