"""Jobs on objects that are read in place, from a real SeaweedFS."""

import io
import os

import polars as pl
import pyarrow.parquet as pq
import pytest
from obstore.store import S3Store

from shark_engine.errors import SharkError
from shark_store.blobs import Blobs
from shark_store.inputs import open_input
from shark_store.sources import s3, s3_connection
from tests.buckets import use_s3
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
    use_s3(monkeypatch, s3_port)
    allow(store, "s3://shark/logs/")
    return S3Store("shark")


@pytest.fixture
def fetched(monkeypatch):
    """The sizes of the ranges that a source was asked for."""
    sizes = []
    fetch = s3._fetch

    def counted(store, entry, start, end):
        sizes.append(end - start)
        return fetch(store, entry, start, end)

    monkeypatch.setattr(s3, "_fetch", counted)
    return sizes


@pytest.mark.slow
def test_a_job_on_a_bucket(bucket, api, work):
    for key in ("logs/a/x 1%20é.csv", "logs/a/y/2.csv", "logs/ab/3.csv", "logs-old/4.csv"):
        bucket.put(key, CSV)
    job = api.post("/v1/jobs", json={"source": ["s3://shark/logs/a"], "k": 2}).json()
    work()
    labels = api.get(f"/v1/jobs/{job['id']}/labels?columns=source_file&format=csv").content
    assert pl.read_csv(labels)["source_file"].to_list() == ["x 1%20é.csv"] * 40 + ["2.csv"] * 40
    for path in ("shark/logs-old", "shark/logs/../logs-old", "shark", "shark-2/logs"):
        assert dry_run(api, f"s3://{path}")["code"] == "source_not_allowed"
    for path in ("none", "/a", "%2E%2E/logs-old/4.csv", "%2E%2E/logs-old", "..%2Flogs-old/4.csv"):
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


def test_a_missing_bucket(bucket, api, store):
    allow(store, "s3://none")
    for location in ("s3://none", "s3://none/a"):
        answer = dry_run(api, location)
        assert answer["code"] == "source_not_found" and "bucket" in answer["detail"]


@pytest.mark.parametrize(
    ("keys", "words"), [({"secret": "wrong"}, "does not belong"), ({"key": "stranger"}, "does not know")]
)
def test_wrong_keys(bucket, api, store, monkeypatch, s3_port, keys, words):
    allow(store, "s3://shark")
    use_s3(monkeypatch, s3_port, **keys)
    for location in ("s3://shark", "s3://shark/logs"):
        answer = dry_run(api, location)
        assert answer["code"] == "source_unreadable" and words in answer["detail"]


def test_keys_that_are_limited_to_a_prefix(bucket, api, store, work, monkeypatch, s3_port):
    for key in ("team/day/1.csv", "team/day/2.csv", "team-2/3.csv"):
        bucket.put(key, CSV)
    allow(store, "s3://shark")
    use_s3(monkeypatch, s3_port, key="team")
    for key in ("team", "team/", "team/day"):
        assert names_in(store, f"s3://shark/{key}") == ["1.csv", "2.csv"]
    assert finished(api, work, source=["s3://shark/team/day/1.csv"])["result"]["rows"] == 40
    assert dry_run(api, "s3://shark/team/none")["code"] == "source_not_found"
    for key in ("", "team-2", "team-2/3.csv"):
        answer = dry_run(api, f"s3://shark/{key}")
        assert answer["code"] == "source_unreadable" and "no right" in answer["detail"]


def test_folder_markers_are_not_named_as_skipped(bucket, api, store, work):
    for key in ("logs/m/", "logs/m/empty/", "logs/m/day/"):
        s3_connection.client_of(store).put_object(Bucket="shark", Key=key)
    bucket.put("logs/m/day/1.csv", CSV)
    result = finished(api, work, source=["s3://shark/logs/m"])["result"]
    assert (result["rows"], skipped_in(result)) == (40, [])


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


def test_an_object_that_became_a_folder_is_named(bucket, api, work):
    """SeaweedFS then lists it as `p/`, and no longer serves it as `p`."""
    for key in ("logs/p", "logs/p/_1.csv", "logs/p/_SUCCESS"):
        bucket.put(key, CSV)
    result = finished(api, work, source=["s3://shark/logs/p"])["result"]
    assert (result["rows"], skipped_in(result)) == (40, ["'s3://shark/logs/p', '_SUCCESS'."])
