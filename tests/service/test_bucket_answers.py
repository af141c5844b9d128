"""Sources with the keys and the errors that AWS has, and SeaweedFS has not."""

import pytest

from shark_engine.errors import SharkError
from shark_store.blobs import Blobs
from shark_store.sources import listing, s3, s3_connection
from tests.buckets import ARCHIVED, DENIED, LASTING_FAULTS, THROTTLED, Fault, bucket_server
from tests.service.sources import CSV, allow, code, dry_run, list_source, names_in, read


@pytest.fixture
def bucket(monkeypatch, store, no_request_workers):
    monkeypatch.setattr(s3_connection, "_ATTEMPTS", 1)
    allow(store, "s3://shark")
    with bucket_server(monkeypatch) as bucket:
        yield bucket


def failure(function, *arguments):
    with pytest.raises(SharkError) as caught:
        function(*arguments)
    return caught.value


def contents(store, location):
    return [read(store, one) for one in list_source(store, "", [location])]


def test_a_lasting_fault_is_named_when_listing_and_when_reading(bucket, store):
    bucket.objects["logs/1.csv"] = CSV
    [one] = list_source(store, "", ["s3://shark/logs"])
    for bucket.fault, words in LASTING_FAULTS.items():
        errors = [failure(names_in, store, f"s3://shark/{key}") for key in ("", "logs/", "logs/1.csv")]
        for error in [*errors, failure(read, store, one)]:
            assert error.code == "source_unreadable"
            assert words in error.detail and "arn:" not in error.detail


@pytest.mark.parametrize(
    ("fault", "expected", "words"),
    [
        (THROTTLED, "source_unavailable", "fewer requests"),
        (Fault(500, "InternalError"), "source_unavailable", "InternalError"),
        (Fault(400, "RequestTimeout"), "source_unavailable", "RequestTimeout"),
        (Fault(502, ""), "source_unavailable", "502"),
        (Fault(403, ""), "source_unreadable", "no right"),
    ],
)
def test_a_fault_that_passes_and_an_answer_without_a_body(bucket, store, fault, expected, words):
    bucket.fault = fault
    error = failure(names_in, store, "s3://shark/logs")
    assert error.code == expected and words in error.detail


def test_a_bucket_that_tells_its_region_is_read_there(bucket, store):
    bucket.objects["logs/1.csv"] = CSV
    bucket.region = "eu-west-1"
    assert contents(store, "s3://shark/logs") == [CSV]


@pytest.mark.parametrize("value", ["", "false"])
def test_nothing_is_sent_without_tls_unless_that_is_allowed(bucket, store, monkeypatch, value):
    monkeypatch.setenv("AWS_ALLOW_HTTP", value)
    error = failure(names_in, store, "s3://shark")
    assert error.code == "source_unreadable" and "AWS_ALLOW_HTTP" in error.detail
    assert bucket.pages == 0


def test_the_profiles_of_whoever_started_the_service_are_not_read(bucket, store, monkeypatch, tmp_path):
    bucket.objects["logs/1.csv"] = CSV
    (tmp_path / "profiles").write_text("not a file of profiles")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "profiles"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "profiles"))
    monkeypatch.setenv("AWS_PROFILE", "personal")
    assert contents(store, "s3://shark/logs") == [CSV]


def test_an_archived_object_fails_its_job_by_name(bucket, api, work):
    bucket.objects = {f"logs/{number}.csv": CSV for number in range(20)}
    bucket.faults["logs/19.csv"] = ARCHIVED  # beyond those that are checked on submission
    job = api.post("/v1/jobs", json={"source": ["s3://shark/logs"], "k": 2}).json()
    work()
    error = api.job(job)["error"]
    assert error["code"] == "source_unreadable"
    assert "'s3://shark/logs/19.csv' cannot be read: the object is archived" in error["detail"]


def test_an_archived_object_beside_a_folder_of_its_name_is_not_passed_over(bucket, store):
    bucket.objects = {"logs": CSV, "logs/1.csv": CSV}
    bucket.faults["logs"] = ARCHIVED
    assert "archived" in failure(names_in, store, "s3://shark/logs").detail


def test_keys_need_no_right_to_a_prefixs_own_name(bucket, store):
    bucket.objects["logs/1.csv"] = CSV
    bucket.faults = {"logs": DENIED, "logs/1.csv": DENIED}
    assert names_in(store, "s3://shark/logs/") == ["1.csv"]
    assert code(names_in, store, "s3://shark/logs/1.csv") == "source_unreadable"


def test_keys_need_no_right_to_list_a_single_object(bucket, store):
    bucket.objects["logs/1.csv"] = CSV
    bucket.faults[""] = DENIED
    assert contents(store, "s3://shark/logs/1.csv") == [CSV]
    assert code(names_in, store, "s3://shark/logs") == "source_unreadable"


def test_keys_that_differ_only_in_slashes_are_each_read(bucket, store):
    keys = ["a/1", "a//1", "a///1", "/a/1", "//a/1", "a/+ %2F?#é", "a/b./1.."]
    bucket.objects = {key: key.encode() for key in [*keys, "a/tab\t1"]}
    assert sorted(contents(store, "s3://shark")) == sorted(bucket.objects.values())
    assert len(set(names_in(store, "s3://shark"))) == len(bucket.objects)
    for key in keys:
        assert contents(store, f"s3://shark/{key}") == [key.encode()]
    assert sorted(contents(store, "s3://shark/a//")) == [b"a///1", b"a//1"]
    assert sorted(contents(store, "s3://shark//")) == [b"//a/1", b"/a/1"]


def test_a_job_on_keys_with_two_slashes(bucket, api):
    bucket.objects = {"logs//1.csv": CSV, "logs/2.csv": CSV}
    assert dry_run(api, "s3://shark/logs/")["rows"] == 80


def test_no_key_leads_out_of_a_prefix_or_into_the_file_store(bucket, store, tmp_path):
    keys = ("logs/1", "logs/./2", "logs/../3", "logs//../4", "logs//own/5", "/logs/6")
    bucket.objects = dict.fromkeys(keys, CSV)
    allow(store, "s3://shark/logs")
    store.blobs = Blobs("s3://shark/logs/own", tmp_path / "machine")
    files, skipped = listing.list_source(store, "", ["s3://shark/logs"])
    assert ([one.name for one in files], skipped) == (["1"], [".", "..", "/.."])
    for key in (*keys[1:], "logs/\ud800"):
        assert code(names_in, store, f"s3://shark/{key}") == "source_not_allowed"


def test_folder_markers_are_no_files(bucket, store):
    markers = ("logs/", "logs/a/", "logs/a//", "logs/empty/", "logs/b", "logs/both/")
    bucket.objects = dict.fromkeys((*markers, "logs/empty.csv"), b"")
    bucket.objects |= dict.fromkeys(("logs/a/1", "logs/b/2", "logs/both", "logs/filled/"), CSV)
    files, skipped = listing.list_source(store, "", ["s3://shark/logs"])
    assert ([one.name for one in files], skipped) == (["1", "2", "both"], ["empty.csv", "filled"])
    assert code(names_in, store, "s3://shark/logs/empty/") == "source_not_found"
    assert names_in(store, "s3://shark/logs/b") == ["2"]


def test_an_object_beside_a_folder_of_its_name(bucket, store):
    keys = ("logs/p", "logs/p/_1.csv", "logs/p/_temporary/2.csv", "logs/p/_temporary/3.csv")
    bucket.objects = dict.fromkeys(keys, CSV)
    assert names_in(store, "s3://shark/logs/p") == ["p", "_1.csv"]
    files, skipped = listing.list_source(store, "", ["s3://shark/logs/p/"])
    assert ([one.name for one in files], skipped) == (["_1.csv"], ["_temporary", "s3://shark/logs/p"])


def test_a_store_that_ignores_ranges_gives_no_wrong_bytes(bucket, store):
    bucket.objects["logs/1.csv"] = CSV
    bucket.heeds_ranges = False
    assert "a part of an object" in failure(contents, store, "s3://shark/logs").detail


def test_a_listing_stops_at_its_limit(bucket, store, monkeypatch):
    monkeypatch.setattr(listing, "_MOST_SEEN", 1500)
    bucket.objects = {f"logs/{number}": b"1" for number in range(5000)}
    assert code(names_in, store, "s3://shark/logs") == "too_many_files"
    assert bucket.pages == 2


def test_too_many_entries_are_refused_before_any_is_listed(bucket, store):
    source = [f"s3://shark/logs/{number}" for number in range(1001)]
    assert code(list_source, store, "", source) == "too_many_files"
    assert bucket.pages == 0


def test_empty_pages_are_followed_but_not_for_ever(bucket, store, monkeypatch):
    monkeypatch.setattr(s3, "_MAX_PAGES", 5)
    bucket.is_endless = True
    assert "more than 5 pages" in failure(names_in, store, "s3://shark/logs").detail
    assert bucket.pages == 5


@pytest.mark.parametrize(("text", "seconds"), [("2m", 120), ("500ms", 0.5), ("1min 30 seconds", 90)])
def test_the_read_timeout_is_spelt_as_for_the_file_store(bucket, store, monkeypatch, text, seconds):
    monkeypatch.setenv("AWS_READ_TIMEOUT", text)
    assert s3_connection.client_of(store).meta.config.read_timeout == seconds
