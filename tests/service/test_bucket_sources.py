"""Jobs on objects that are read in place, from a real SeaweedFS or a store in memory."""

import io
import os

import obstore
import polars as pl
import pyarrow.parquet as pq
import pytest
from obstore.exceptions import PermissionDeniedError
from obstore.store import MemoryStore, S3Store

from shark_engine.errors import SharkError
from shark_store.blobs import Blobs
from shark_store.inputs import open_input
from shark_store.sources import listing, s3
from tests.service.sources import (
    CSV,
    ROWS,
    allow,
    code,
    dry_run,
    finished,
    list_source,
    names_in,
    read,
    skipped_in,
)

pytestmark = pytest.mark.xdist_group("s3")


@pytest.fixture
def bucket(s3_port, monkeypatch, store, no_request_workers):
    for name in [name for name in os.environ if name.startswith("AWS_") or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    variables = {"endpoint": f"http://127.0.0.1:{s3_port}", "allow_http": "true"}
    for name, value in (variables | {"access_key_id": "admin", "secret_access_key": "secret"}).items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    allow(store, "s3://shark/logs/")
    return S3Store("shark")


@pytest.fixture
def fetched(monkeypatch):
    """The sizes of the ranges that a source was asked for."""
    sizes, get = [], obstore.get

    def counted(*arguments, options):
        sizes.append(options["range"][1] - options["range"][0])
        return get(*arguments, options=options)

    monkeypatch.setattr(obstore, "get", counted)
    return sizes


def test_keys_need_no_right_to_a_prefixs_own_name(store, monkeypatch):
    def refused(*_):
        raise PermissionDeniedError("403")

    (objects := MemoryStore()).put("logs/1.csv", CSV)
    monkeypatch.setattr(s3, "_client", lambda *_: objects)
    monkeypatch.setattr(obstore, "head", refused)
    allow(store, "s3://shark/logs/")
    assert names_in(store, "s3://shark/logs/") == ["1.csv"]
    assert code(names_in, store, "s3://shark/logs/1.csv") == "source_unreadable"


@pytest.mark.slow
def test_a_job_on_a_bucket(bucket, api, work):
    for key in ("logs/a/x 1%20é.csv", "logs/a/y/2.csv", "logs/ab/3.csv", "logs-old/4.csv"):
        bucket.put(key, CSV)
    job = api.post("/v1/jobs", json={"source": ["s3://shark/logs/a"], "k": 2}).json()
    work()
    labels = api.get(f"/v1/jobs/{job['id']}/labels?columns=source_file&format=csv").content
    assert pl.read_csv(labels)["source_file"].to_list() == ["x 1%20é.csv"] * 40 + ["2.csv"] * 40
    for path in ("shark/logs-old", "shark/logs/../logs-old", "shark", "shark-2/logs", "shark/logs//a"):
        assert dry_run(api, f"s3://{path}")["code"] == "source_not_allowed"
    for path in ("none", "%2E%2E/logs-old/4.csv", "%2E%2E/logs-old", "..%2Flogs-old/4.csv"):
        assert dry_run(api, f"s3://shark/logs/{path}")["code"] in ("source_not_found", "source_not_allowed")
    assert dry_run(api, "s3://shark/logs/a\nb")["code"] == "source_not_allowed"
    bucket.put("logs/é %41/5.csv", CSV)
    assert dry_run(api, "s3://shark/logs/é %41/")["rows"] == 40


def test_only_the_ranges_that_are_read_are_fetched(bucket, api, store, fetched):
    ROWS.write_parquet(buffer := io.BytesIO(), row_group_size=10_000)
    bucket.put("logs/large.parquet", buffer.getvalue())
    assert dry_run(api, "s3://shark/logs/large.parquet")["rows"] == len(ROWS)
    [one] = list_source(store, "", ["s3://shark/logs/large.parquet"])
    assert sum(fetched) < one.size / 2
    fetched.clear()
    with open_input(store, "", one) as file:
        assert pl.from_arrow(pq.ParquetFile(file).read_row_group(7)).equals(ROWS[70_000:80_000])
    assert sum(fetched) < one.size / 5


def test_an_object_that_changes_or_vanishes(bucket, store):
    bucket.put("logs/changing", CSV)
    [one] = list_source(store, "", ["s3://shark/logs/changing"])

    def rewritten():
        with open_input(store, "", one) as file:
            bucket.put("logs/changing", CSV[::-1])
            assert code(file.read) == "source_changed"

    assert code(rewritten) == "source_changed"
    bucket.delete("logs/changing")
    with pytest.raises(SharkError, match="vanished"):
        read(store, one)


def test_a_missing_bucket_and_refused_keys(bucket, store, monkeypatch):
    allow(store, "s3://shark,s3://none")
    assert code(list_source, store, "", ["s3://none/a"]) == "source_not_found"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for location in ("s3://shark", "s3://shark/logs"):
        assert code(list_source, store, "", [location]) == "source_unreadable"


def test_a_blob_store_in_the_bucket_is_no_source_and_opens_by_ranges(bucket, store, tmp_path):
    for key in ("logs/b/own/blob", "logs/b/other"):
        bucket.put(key, CSV)
    store.blobs = Blobs("s3://shark/logs/b/own/", tmp_path / "machine")
    assert code(list_source, store, "", ["s3://shark/logs/b/own/blob"]) == "source_not_allowed"
    assert [one.name for one in list_source(store, "", ["s3://shark/logs/b"])] == ["other"]
    with store.blobs.open("blob") as file:
        file.seek(-9, os.SEEK_END)
        assert file.read() == CSV[-9:]
    assert not (tmp_path / "machine/cache").exists()


def test_an_object_beside_a_folder_of_its_name(store, monkeypatch):
    objects = MemoryStore()
    for key in ("logs/p", "logs/p/_1.csv", "logs/p/_temporary/2.csv", "logs/p/_temporary/3.csv"):
        objects.put(key, CSV)
    monkeypatch.setattr(s3, "_client", lambda *_: objects)
    allow(store, "s3://shark/logs/")
    assert names_in(store, "s3://shark/logs/p") == ["p", "_1.csv"]
    files, skipped = listing.list_source(store, "", ["s3://shark/logs/p/"])
    assert ([one.name for one in files], skipped) == (["_1.csv"], ["_temporary", "s3://shark/logs/p"])


def test_an_object_that_became_a_folder_is_named(bucket, api, work):
    """SeaweedFS then lists it as `p/`, and no longer serves it as `p`."""
    for key in ("logs/p", "logs/p/_1.csv", "logs/p/_SUCCESS"):
        bucket.put(key, CSV)
    result = finished(api, work, source=["s3://shark/logs/p"])["result"]
    assert (result["rows"], skipped_in(result)) == (40, ["'s3://shark/logs/p', '_SUCCESS'."])
