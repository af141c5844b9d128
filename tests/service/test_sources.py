"""Jobs on files that are read in place, from a folder."""

import gzip
import io
import json
import os
import zipfile
from contextlib import closing

import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

from shark_cli.main import app
from shark_client import Client
from shark_store import jobs
from shark_store.inputs import inputs_of, open_input
from shark_store.settings import Settings
from shark_store.sources import listing
from shark_store.store import Store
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


@pytest.fixture
def logs(store, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for name in ("10.csv", "2.csv", "_SUCCESS", ".2.csv.crc", "../secret.csv"):
        (logs / name).write_bytes(CSV)
    allow(store, logs)
    return logs


def test_a_folder_gives_the_labels_of_its_upload(logs, api, work, stored_files):
    with Client(str(api.base_url)) as client:
        in_place = client.submit(source=logs, k=2)
        work()
        assert not [name for name in stored_files() if name.startswith("table-")]
        uploaded = client.submit([logs / "2.csv", logs / "10.csv"], k=2)
        work()
    ours, theirs = (api.get(f"/v1/jobs/{job.id}/labels?columns=*&format=csv") for job in (in_place, uploaded))
    assert ours.text == theirs.text
    assert "10.csv" in ours.text
    dataset = api.get(f"/v1/datasets/{in_place.state['dataset_id']}").json()
    assert (dataset["source"], dataset["bytes"]) == ([str(logs)], 2 * len(CSV))


def test_a_batch_shares_one_dataset_and_the_upload_limit_does_not_apply(logs, api, work, store):
    allow(store, logs, max_file_bytes=100)
    batch = api.post("/v1/batches", json={"jobs": [{"source": [str(logs)], "k": k} for k in (2, 3)]}).json()
    work()
    done = [api.job({"id": job_id}) for job_id in batch["job_ids"]]
    assert {(job["status"], job["dataset_id"]) for job in done} == {("succeeded", done[0]["dataset_id"])}


def test_the_command_sends_a_source(logs, api):
    def run(*arguments):
        return CliRunner().invoke(app, ["cluster", *arguments])

    refused = run("--server", str(api.base_url), "--source", str(logs / "none"))
    assert (refused.exit_code, "no file with content" in refused.output) == (2, True)
    assert run("--source", str(logs)).exit_code == run().exit_code == 2


def test_a_source_excludes_a_file(logs, api):
    assert api.submit(CSV, source=str(logs)).json()["code"] == "conflicting_data"


def test_nothing_outside_is_reachable_and_a_refusal_tells_nothing(logs, api, store):
    (logs.parent / "logs-old").mkdir()
    (logs.parent / "logs-old/a.csv").write_bytes(CSV)
    (logs.parent / "inward").symlink_to(logs)
    for name, target in {"out": "../secret.csv", "dangling": "../none", "up": "..", "in": "2.csv"}.items():
        (logs / name).symlink_to(target)
    os.mkfifo(logs / "pipe")
    paths = ["secret.csv", "none", "logs-old", "inward", "logs/../secret.csv", "logs/../logs", "logs/a\0"]
    paths += [f"logs/{name}" for name in ("out", "dangling", "up", "up/none", "up/secret.csv", "pipe")]
    answers = set()
    for path in [*(f"{logs.parent}/{path}" for path in paths), "logs", "", f"file://{logs}"]:
        answer = dry_run(api, path)
        answers.add((answer["status"], answer["code"], answer["detail"].removeprefix(repr(path))))
    assert [answer[:2] for answer in answers] == [(403, "source_not_allowed")]
    assert [one.name for one in list_source(store, "", [str(logs), f"{logs}/in"])] == ["2.csv", "10.csv"]


def test_a_desktops_litter_is_passed_over(logs, store):
    for name in ("Thumbs.db", "desktop.ini", "._2.csv"):
        (logs / name).write_bytes(CSV)
        assert code(names_in, store, logs / name) == "source_not_found"
    assert names_in(store, logs) == ["2.csv", "10.csv"]


def test_a_listing_enters_no_hidden_folder_and_counts_all_else(logs, store, monkeypatch):
    monkeypatch.setattr(listing, "_MOST_SEEN", 20)
    (logs / ".snapshot").mkdir()
    for number in range(18):
        (logs / f".snapshot/{number}.csv").write_bytes(CSV)
    assert names_in(store, logs) == ["2.csv", "10.csv"]
    assert len(names_in(store, logs / ".snapshot")) == 18
    for number in range(20):
        (logs / f"empty-{number}").mkdir()
    assert code(names_in, store, logs) == "too_many_files"


def test_a_folder_replaced_in_mid_listing_hides_no_other_file(logs, store, monkeypatch):
    for number in range(20):
        (logs / f"night-{number}").mkdir()
    real_open = os.open

    def replacing(name, *arguments, **options):
        if str(name).startswith("night-"):
            (logs / name).rmdir()
            (logs / name).symlink_to("..")
        return real_open(name, *arguments, **options)

    monkeypatch.setattr(os, "open", replacing)
    assert names_in(store, logs) == ["2.csv", "10.csv"]


def test_a_prefix_may_be_tied_to_a_name(logs, store):
    allow(store, f"soc={logs}/, {logs}/2.csv")
    [_, one] = list_source(store, "soc", [str(logs)])
    assert (
        code(list_source, store, "lab", [str(logs)]) == code(read, store, one, "lab") == "source_not_allowed"
    )
    assert len(list_source(store, "lab", [f"{logs}/2.csv"])) == 1


@pytest.mark.parametrize("allowed", ["logs", "/a/../b", "/a,", "s3://", "s3://a/*", "http://a/b", "lab=/a"])
def test_a_doubtful_allow_list_is_refused(allowed):
    with pytest.raises(ValidationError):
        Settings(source_allow=allowed, api_keys="soc:key")


def test_the_services_own_store_is_never_a_source(logs):
    own = {"data_dir": logs / "data", "blob_url": str(logs / "blobs"), "database_url": f"sqlite:///{logs}/db"}
    with closing(Store(Settings(source_allow=str(logs), **own))) as store:
        for name in ("data/x", "blobs/x", "db", "db-wal"):
            (logs / name).write_bytes(CSV)
        os.link(logs / "db", logs / "twin")
        for name in ("data", "data/none", "blobs/x", "db", "db-wal", "twin"):
            assert code(list_source, store, "", [f"{logs}/{name}"]) == "source_not_allowed"
        assert [one.name for one in list_source(store, "", [str(logs)])] == ["2.csv", "10.csv"]


def test_an_upload_is_no_manifest(logs, api, store):
    listed = api.post("/v1/jobs", json={"source": [str(logs)]}).json()
    manifest = store.blobs.file(f"datasets/{listed['dataset_id']}/source").read_bytes()
    [one] = inputs_of(store, jobs.get(store, api.submit(manifest, k=2).json()["id"]))
    assert (one.name, read(store, one)) == ("", manifest)


@pytest.mark.slow
@pytest.mark.parametrize("change", ["append", "delete", "link", "folder link", "pipe", "forbid"])
def test_a_change_after_intake_fails_the_job(logs, api, work, store, change):
    (logs / "night").mkdir()
    file = (logs / "2.csv").rename(logs / "night/2.csv")
    job = api.post("/v1/jobs", json={"source": [str(logs)], "k": 2}).json()
    if change == "append":
        file.write_bytes(CSV + b"1,2,3,4\n")
    elif change == "forbid":
        allow(store, logs / "10.csv")
    else:
        moved = file.parent if change == "folder link" else file
        moved.rename(logs.parent / "outside")
        if "link" in change:
            moved.symlink_to(logs.parent / "outside")
        elif change == "pipe":
            os.mkfifo(file)
    work()
    error = api.job(job)["error"]
    assert error["code"] == ("source_not_allowed" if change == "forbid" else "source_changed")
    assert "night/2.csv" in error["detail"]
    assert api.post("/v1/jobs", json={"dataset_id": job["dataset_id"]}).json()["code"] == error["code"]


def test_a_change_is_noticed_in_reading_and_in_closing(logs, store):
    first, second = list_source(store, "", [str(logs)])

    def rewritten():
        with open_input(store, "", first) as file:
            (logs / "2.csv").write_bytes(b"x")
            assert code(file.read) == "source_changed"

    def deleted():
        with open_input(store, "", second):
            (logs / "10.csv").unlink()

    assert code(rewritten) == code(deleted) == "source_changed"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "gz", "zip", "ndjson", "json", "parquet"])
def test_a_preview_estimates_the_rows_of_all_files(logs, api, kind):
    rows, buffer = ROWS[:50_000], io.BytesIO()
    getattr(rows, f"write_{'csv' if kind in ('gz', 'zip') else kind}")(buffer)
    (folder := logs / "night").mkdir()
    (folder / "0").write_bytes(gzip.compress(buffer.getvalue(), 1) if kind == "gz" else buffer.getvalue())
    if kind == "zip":
        with zipfile.ZipFile(folder / "0", "w") as archive:
            archive.writestr("rows.csv", buffer.getvalue())
    for number in range(1, 20):
        os.link(folder / "0", folder / str(number))
    answer = dry_run(api, folder)
    assert [column["name"] for column in answer["columns"]] == [*"abcd", "source_file"]
    assert (answer["sampled"], answer["rows"]) == (True, pytest.approx(1_000_000, rel=0.2))


def test_a_file_whose_start_shows_no_row_is_left_to_the_job(logs, api):
    columns = {column.name: dict(enumerate(column)) for column in ROWS[:60_000, :2]}
    (logs / "columns.json").write_text(json.dumps(columns, indent=0))
    assert api.post("/v1/jobs", json={"source": [f"{logs}/columns.json"]}).status_code == 202
    assert dry_run(api, logs / "columns.json")["code"] == "request_too_large"


def test_a_large_source_passes_the_memory_check(logs, api, store):
    allow(store, logs, max_job_memory_bytes=2**30)
    ROWS.write_csv(logs / "0.csv")
    for number in range(1000):
        os.link(logs / "0.csv", logs / f"0-{number}.csv")
    assert api.post("/v1/jobs", json={"source": [str(logs)]}).status_code == 202


@pytest.mark.slow
@pytest.mark.parametrize("shard_bytes", [2**17, 2**30])
def test_underscores_are_read_and_what_is_skipped_is_named(logs, api, work, store, shard_bytes):
    allow(store, logs, shard_bytes=shard_bytes)
    for name in ("_day=1/_c.csv", "_temporary/0/a.csv", "_temporary/0/b.csv", "_started_7", ".old.csv"):
        (logs / name).parent.mkdir(parents=True, exist_ok=True)
        (logs / name).write_bytes(CSV)
    ROWS[:15_000].write_csv(logs / "_b.csv")
    (logs / "latest").symlink_to("2.csv")
    (logs / "none.csv").touch()
    (logs / "tomorrow").mkdir()
    with zipfile.ZipFile(logs / "z.zip", "w") as archive:
        archive.writestr("_d.csv", CSV)
        archive.writestr("_metadata", CSV)
    names = [
        "'latest', 'none.csv', '.old.csv', '_SUCCESS', '_started_7', '_temporary', '.2.csv.crc'.",
        "'z.zip/_metadata'.",
    ]
    assert skipped_in(dry_run(api, logs)) == names
    job = finished(api, work, source=[str(logs)])
    assert (job["result"]["sharding"] is None) == (shard_bytes == 2**30)
    for result in (job["result"], finished(api, work, dataset_id=job["dataset_id"])["result"]):
        assert (result["rows"], skipped_in(result)) == (15_160, names)


def test_the_client_and_the_command_name_what_they_leave_out(logs, api, work):
    (logs / "2.csv").rename(logs / "_b.csv")
    (logs / "10.csv").unlink()
    (logs / "_delta_log").mkdir()
    (logs / "_delta_log/0.json").write_text('{"add": 1}')
    (logs / "up").symlink_to("..")
    with Client(str(api.base_url)) as client:
        job = client.submit(logs, k=2)
        work()
        sent = job.wait().result()
    here = json.loads(CliRunner().invoke(app, ["cluster", str(logs), "--k", "2", "--json"]).stdout)
    for result in (sent, here):
        assert (result["rows"], [column["name"] for column in result["columns"]]) == (40, [*"abcd"])
        [names] = skipped_in(result)
        assert all(f"logs/{name}'" in names for name in ("up", "_SUCCESS", "_delta_log", ".2.csv.crc"))


def rewrite_unseen(path):
    """With other rows, but the same size, modification time and inode."""
    before = path.stat()
    header, *rows = path.read_bytes().splitlines(keepends=True)
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"".join([header, *reversed(rows)]))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_file_rewritten_with_its_size_and_time_is_another(logs, api, work, store):
    def submit(path, body):
        return api.post(path, json=body, headers={"Idempotency-Key": "night"}).json()

    fields = {"source": [str(logs)], "k": 2}
    job = submit("/v1/jobs", fields)
    batch = submit("/v1/batches", {"jobs": [fields]})
    (logs / "11.csv").write_bytes(CSV)
    assert submit("/v1/jobs", fields)["id"] == job["id"]
    assert submit("/v1/batches", {"jobs": [fields]})["id"] == batch["id"]
    one = list_source(store, "", [str(logs)])[0]

    def in_mid_reading():
        with open_input(store, "", one):
            rewrite_unseen(logs / "2.csv")

    assert code(in_mid_reading) == "source_changed"
    work()
    assert api.job(job)["error"]["code"] == "source_changed"
    assert api.post("/v1/jobs", json={"dataset_id": job["dataset_id"]}).json()["code"] == "source_changed"
    assert submit("/v1/jobs", fields)["code"] == "idempotency_key_reused"
    assert submit("/v1/batches", {"jobs": [fields]})["code"] == "idempotency_key_reused"
    assert finished(api, work, **fields)["status"] == "succeeded"


def test_a_file_that_was_listed_without_its_change_time_is_still_read(logs, store):
    [one] = list_source(store, "", [f"{logs}/2.csv"])
    status = (logs / "2.csv").stat()
    assert read(store, one._replace(version=f"{status.st_mtime_ns}-{status.st_ino}")) == CSV
