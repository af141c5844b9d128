"""What is deleted is in no file, whatever died or was reading meanwhile."""

import random
import sqlite3
from contextlib import closing

import pytest

from shark_engine.messages import in_jobs
from shark_store import batches, datasets, erasure, jobs, outbox, schema
from shark_store.errors import UnavailableError
from shark_store.idempotency import ANONYMOUS
from shark_store.queue import units
from shark_store.store import keep
from tests.traces import holders

MARKER = "Quokka7"
only_sqlite = pytest.mark.parametrize("database_url", [None], ids=["sqlite"])


@pytest.fixture
def marked_job(store, new_job):
    dataset_id = new_job().dataset_id

    def create(text=MARKER, **fields):
        new = jobs.NewJob({"label": text}, {}, {"host": text}, 60, file_name=text, **fields)
        return jobs.create(store, new, dataset_id)

    return create


def traces(store, marker=MARKER):
    return holders(store.settings.data_dir, marker)


def make_trash_due(store):
    with store.db.write() as connection:
        connection.execute(schema.trash.update().values(due_at=0))


@only_sqlite
def test_a_deletion_empties_the_log_before_it_returns(store, marked_job):
    job = marked_job(MARKER * 2000)
    assert traces(store) == ["shark.db-wal"]
    jobs.delete(store, job.id)
    assert traces(store) == []


@only_sqlite
def test_a_reader_delays_the_erasure_and_no_writer(store, marked_job):
    job = marked_job()
    with closing(sqlite3.connect(store.settings.data_dir / "shark.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM jobs").fetchall()
        jobs.delete(store, job.id)
        erasure.erase(store.db)
        other = marked_job("other")
        assert traces(store) and not erasure.is_erased(store.db)
    erasure.erase(store.db)
    assert traces(store) == [] and erasure.is_erased(store.db)
    assert jobs.get(store, other.id) == other


@only_sqlite
def test_no_copy_stays_of_a_row_that_was_moved_between_pages(store):
    rng = random.Random(0)
    workers = schema.workers
    names = [f"{MARKER}-{'gone' if rng.random() < 0.7 else 'kept'}-{rng.random()}" for _ in range(3000)]
    with store.db.write() as connection:
        rows = [{"name": name + "x" * rng.randrange(600), "alive_until": 0} for name in names]
        connection.execute(workers.insert(), rows)
    store.delete(
        lambda connection: connection.execute(workers.delete().where(workers.c.name.contains("gone")))
    )
    assert traces(store, f"{MARKER}-gone") == ["shark.db"]  # which `secure_delete` does not prevent
    erasure.erase(store.db, most_rebuilt_bytes=1000)
    assert not erasure.is_erased(store.db)
    erasure.erase(store.db)
    assert (traces(store, f"{MARKER}-gone"), traces(store, f"{MARKER}-kept")) == ([], ["shark.db"])


@only_sqlite
def test_the_free_pages_of_an_earlier_release_are_erased(store):
    with closing(sqlite3.connect(store.settings.data_dir / "shark.db", isolation_level=None)) as earlier:
        earlier.execute("PRAGMA secure_delete=OFF")
        earlier.execute("INSERT INTO owners VALUES (?, 0)", [MARKER * 5000])
        earlier.execute("DELETE FROM owners")
    erasure.empty_log(store.db)
    assert traces(store) == ["shark.db"]
    erasure.erase(store.db)
    assert traces(store) == []


def test_a_webhook_of_a_deleted_job_is_sent_whole_only_once(store, marked_job):
    tried = marked_job(webhook="http://receiver/tried")
    with store.db.write() as connection:
        jobs.fail(connection, tried.id, in_jobs.column_not_in_series(column=MARKER, hint=""))
    outbox.take(store, 9, lease_seconds=0)
    kept = marked_job("kept", webhook="http://receiver/kept")
    jobs.cancel(store, kept.id)
    members = [(jobs.NewJob({}, {}, {"host": MARKER}, 60, webhook="http://receiver/new"), kept.dataset_id)]
    batch = batches.create(store, members, ANONYMOUS, metadata={"a": MARKER}, webhook="http://receiver/batch")
    jobs.delete(store, tried.id)
    jobs.delete(store, batch.job_ids[0])

    def sent():
        return {message.url.rpartition("/")[2]: message.subject for message in outbox.take(store, 9, 0)}

    assert {name for name, subject in sent().items() if MARKER in str(subject)} == {"new", "batch"}
    again = sent()
    assert MARKER not in str(again) and again["kept"]["metadata"] == {"host": "kept"}
    assert (again["tried"]["id"], again["tried"]["status"]) == (tried.id, "failed")
    erasure.erase(store.db)
    assert traces(store) == []


def test_files_that_a_killed_worker_stored_for_a_deleted_job_go_too(store, new_job):
    job = new_job()
    claim = units.claim(store, "worker")
    jobs.delete(store, job.id)
    with store.blobs.scratch() as scratch:
        (scratch / "rows").write_text(MARKER)
        store.blobs.put(claim.output_folder, scratch)
    assert traces(store)
    make_trash_due(store)
    store.empty_trash()
    assert traces(store) == []
    with store.db.read() as connection:
        assert connection.execute(schema.trash.select()).all() == []


def test_an_upload_that_was_never_recorded_goes_and_a_recorded_one_stays(store, new_job):
    job = new_job(b"recorded")
    with store.blobs.scratch() as scratch:
        (scratch / datasets.SOURCE_FILE).write_text(MARKER)
        store.put_for_now({"datasets/ds_lost": scratch})
    store.empty_trash()
    assert traces(store)
    make_trash_due(store)
    with pytest.raises(UnavailableError), store.db.write() as connection:
        keep(connection, ["datasets/ds_lost"])
    store.empty_trash()
    assert traces(store) == []
    assert datasets.source(store, job.dataset_id).read_bytes() == b"recorded"
