import os
import threading

import numpy as np
import pytest

from shark_engine.job import prepare, run
from shark_engine.job.limits import PROCESS_BYTES
from shark_engine.job.rounds import search
from shark_store import jobs
from shark_store.queue import units
from shark_worker import lease, reading
from shark_worker.work import run_next
from tests.samples import shapeless, three_groups
from tests.servers import eventually

MIB = 2**20


def limit(store, above_idle):
    store.settings = store.settings.model_copy(update={"max_job_memory_bytes": PROCESS_BYTES + above_idle})


def failure(store, job):
    error = jobs.get(store, job.id).error
    assert error["code"] == "job_too_large" and not units.queued(store)
    return error["detail"]


def test_a_job_past_its_limit_fails_and_the_next_is_not_blamed_for_what_it_left(store, new_job, monkeypatch):
    run.warm_up()
    left = []

    def begin(job, table):
        fitting = job.progress.part(0, 1, "fitting")
        fitting()
        left.append(np.ones(100 * MIB, np.uint8))
        eventually(fitting, 10)

    limit(store, 50 * MIB)
    job = new_job(three_groups(), k=3)
    with monkeypatch.context() as patch:
        patch.setattr(search, "begin", begin)
        run_next(store, "test", print)
    assert "while fitting, and the limit is 400 MiB" in failure(store, job)
    job = new_job(three_groups(), k=3)
    run_next(store, "test", print)
    assert jobs.get(store, job.id).status == "succeeded"


@pytest.mark.slow
def test_a_supervised_process_fails_the_job_and_exits_in_the_middle_of_reading(store, new_job, monkeypatch):
    exited, seen = threading.Event(), []

    def exit(status):
        seen.append((status, jobs.get(store, job.id).status))
        exited.set()

    def read_table(*_, **__):
        held = np.ones(100 * MIB, np.uint8)
        assert exited.wait(10) and held.any()
        raise lease.LeaseLost

    monkeypatch.setattr(os, "_exit", exit)
    monkeypatch.setattr(lease, "_signal_pipe", lambda: None)
    monkeypatch.setattr(reading, "read_table", read_table)
    limit(store, 50 * MIB)
    job = new_job(three_groups(), k=3)
    run_next(store, "test", print, supervised=True)
    assert seen == [(0, "failed")]
    assert "while reading" in failure(store, job)


def test_the_estimate_is_checked_again_before_the_matrix_is_made(store, new_job, monkeypatch):
    monkeypatch.setattr(lease, "WATCH_SECONDS", 60)
    monkeypatch.setattr(prepare, "matrix_of", lambda *_: pytest.fail("The matrix was made."))
    limit(store, MIB)
    job = new_job(shapeless(20_000), k=3)
    run_next(store, "test", print)
    assert "While preparing" in failure(store, job)
