import polars as pl
import pytest

from shark_engine.job import checkpoint, run
from shark_engine.job.rounds import search
from shark_engine.results.layout import labels_file
from shark_engine.spec import Limits, Spec
from shark_engine.tables import ReadOptions, read_table
from shark_store import datasets, jobs, messages
from shark_store.errors import UnavailableError
from shark_store.queue import units
from shark_worker.reconciler import reconcile
from shark_worker.work import run_next
from tests.samples import SLOW, shapeless, three_groups
from tests.servers import eventually


def drain(store):
    count = 0
    while run_next(store, "test", lambda count: None):
        count += 1
    return count


def raising(error):
    def begin(*_):
        raise error

    return begin


def test_a_small_job_is_one_unit(store, new_job):
    job = new_job(three_groups(), k=3)
    assert drain(store) == 1
    assert jobs.get(store, job.id).status == "succeeded"


@pytest.mark.slow
def test_a_job_of_many_units_gives_the_labels_of_one_process_and_keeps_only_its_output(store, new_job):
    job = new_job(shapeless(), **SLOW)
    assert drain(store) > 2
    reconcile(store, lambda count: None)
    output = store.blobs.folder(jobs.get(store, job.id).output)
    table = read_table(datasets.source(store, job.dataset_id), ReadOptions(), Limits())
    assert pl.read_parquet(output / labels_file()).equals(run.cluster(table, Spec(**SLOW)).labels)
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize(
    ("error", "code"), [(MemoryError(), "out_of_memory"), (KeyError("x"), "internal_error")]
)
def test_an_exception_fails_the_job_and_not_the_worker(store, new_job, monkeypatch, error, code):
    job = new_job(three_groups(), k=3)
    monkeypatch.setattr(search, "begin", raising(error))
    assert drain(store) == 1
    assert jobs.get(store, job.id).error["code"] == code


@pytest.mark.slow
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_shutdown_hands_the_unit_back(store, new_job, monkeypatch, wrapped):
    new_job(three_groups(), k=3)
    error = SystemError() if wrapped else SystemExit()
    error.__cause__ = SystemExit() if wrapped else None
    monkeypatch.setattr(search, "begin", raising(error))
    with pytest.raises(SystemExit):
        drain(store)
    assert units.queued(store) == 1


def test_progress_is_recorded_and_cancelling_stops_the_engine(store, new_job, monkeypatch):
    job = new_job(three_groups(), k=3)
    seen = []

    def begin(engine_job, table):
        progress = engine_job.progress
        progress.part(0, 1, "fitting")(0.5)
        eventually(lambda: jobs.get(store, job.id).progress == 0.5)
        seen.append(jobs.get(store, job.id).stage)
        jobs.cancel(store, job.id)
        try:
            eventually(lambda: progress(0.6), 10)
        except Exception as error:
            seen.append(type(error).__name__)
            raise

    monkeypatch.setattr(search, "begin", begin)
    drain(store)
    assert seen == ["fitting", "LeaseLost"]
    assert jobs.get(store, job.id).status == "canceled"


def test_the_time_that_a_job_waited_for_the_file_store_is_given_back(store, new_job, monkeypatch):
    job = new_job(three_groups(), k=3)

    def away(*_):
        eventually(lambda: jobs.get(store, job.id).spent_seconds > 0)
        raise messages.file_store_not_answering()

    for method in ("file", "check"):
        monkeypatch.setattr(store.blobs, method, away)
    with pytest.raises(UnavailableError):
        drain(store)
    assert jobs.get(store, job.id).spent_seconds == 0


def test_the_reconciler_repeats_wake_ups_only_while_work_waits(store, new_job):
    wakes = []
    reconcile(store, wakes.append)
    new_job(), new_job()
    reconcile(store, wakes.append)
    assert wakes == [2]


@pytest.mark.slow
@pytest.mark.parametrize("done", [1, 3])
def test_a_job_that_another_version_began_starts_again(store, new_job, monkeypatch, done):
    job = new_job(shapeless(), **SLOW)
    with monkeypatch.context() as earlier:
        earlier.setattr(checkpoint, "_file_name", lambda: "checkpoint-0.json")
        for _ in range(done):
            run_next(store, "test", lambda count: None)
    stored = [path for path in store.blobs.folder(jobs.work_folder(job.id)).rglob("*") if path.is_file()]
    assert stored
    for path in stored:
        path.write_text("unreadable")
    drain(store)
    reconcile(store, lambda count: None)
    output = store.blobs.folder(jobs.get(store, job.id).output)
    assert pl.read_parquet(output / labels_file())["cluster"].n_unique() == SLOW["k"]
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize("status", ["succeeded", "failed"])
def test_the_end_of_a_unit_is_told_once_it_is_recorded(store, new_job, monkeypatch, status):
    job = new_job(three_groups(), k=3)
    if status == "failed":
        monkeypatch.setattr(search, "begin", raising(MemoryError()))
    seen = []
    run_next(store, "test", lambda count: None, on_end=lambda: seen.append(jobs.get(store, job.id).status))
    assert seen == [status]
