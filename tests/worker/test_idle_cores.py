"""A job uses idle cores, gives them back, and has the same result with them or without."""

import errno
import os
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pytest

from shark_engine.features import encoding
from shark_engine.job.rounds import search
from shark_engine.matrix import threads
from shark_engine.rules import measuring
from shark_store import jobs, results
from shark_store.queue import units
from shark_store.queue.pools import PoolInfo
from shark_worker import idle_cores
from shark_worker.work import run_next

POOL = PoolInfo("aa", 2)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(idle_cores, "cores", lambda: 2)
    monkeypatch.setattr(idle_cores, "_LOOK_SECONDS", 0)


def events(rows):
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=rows)
    return pl.DataFrame(
        {
            "host": pl.Series(kind * 100 + rng.zipf(1.5, rows) % 100).cast(pl.String) + ".example",
            "proto": np.array(["tcp", "udp", "icmp"])[kind],
            "bytes": rng.lognormal(kind * 3),
            "delay": pl.Series(rng.normal(kind)).scatter(range(0, rows, 7), None),
            "message": pl.Series(np.array(["login of user ", "lost link to ", "disk full on "])[kind])
            + pl.Series(rng.integers(999, size=rows)).cast(pl.String),
        }
    )


def runs_on_other_threads():
    return threading.get_ident() not in threads.map_in_threads(lambda _: threading.get_ident(), [1, 2])


def test_the_cores_are_given_back_while_another_unit_runs(store, new_job, two_cores):
    new_job()
    new_job()
    units.claim(store, POOL.holder("own"), POOL)
    with idle_cores.borrowing_idle_cores(store, POOL):
        assert runs_on_other_threads()
        units.claim(store, POOL.holder("other"), POOL)
        assert not runs_on_other_threads()
        units.hand_back(store, POOL.holder("other"))
        assert runs_on_other_threads()
        units.claim(store, "a process on another machine")
        assert runs_on_other_threads()


def test_units_do_not_all_borrow_the_same_idle_cores(store, new_job, monkeypatch):
    monkeypatch.setattr(idle_cores, "cores", lambda: 2 * idle_cores.MOST_THREADS)
    monkeypatch.setattr(idle_cores, "_LOOK_SECONDS", 0)
    pool = PoolInfo("aa", idle_cores.cores())
    borrows = []
    with idle_cores.borrowing_idle_cores(store, pool):
        for holder in ("first", "second", "third"):
            new_job()
            units.claim(store, pool.holder(holder), pool)
            borrows.append(runs_on_other_threads())
    assert borrows == [True, True, False]


def test_a_disk_that_fills_under_another_thread_fails_the_job(store, new_job, two_cores, monkeypatch):
    def write_a_part(frame, path):
        path.write_bytes(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(threads, "_SPAN_CELLS", 1)
    monkeypatch.setattr(search, "write_rows", write_a_part)
    job = new_job(b"x\n1\n2\n8\n9\n", k=2)
    assert run_next(store, POOL.holder("own"), lambda _: None, pool=POOL)
    assert jobs.get(store, job.id).error["code"] == "storage_full"
    assert not list((store.settings.data_dir / "scratch").rglob("*.parquet"))


def test_a_job_stores_the_same_with_idle_cores_or_without(store, new_job, two_cores, monkeypatch):
    monkeypatch.setattr(threads, "_SPAN_CELLS", 1000)
    monkeypatch.setattr(encoding, "_RUN_ROWS", 256)
    monkeypatch.setattr(measuring, "_PIECE_ROWS", 256)
    table = events(1500)

    def stored(pool):
        job = new_job(table.write_csv().encode(), k=3, restarts=2)
        assert run_next(store, POOL.holder("own"), lambda _: None, pool=pool)
        with results.opened(store, jobs.get(store, job.id)) as opened:
            result = opened.result.model_dump(exclude={"seconds"})
            return result, opened.sample_labels().to_dicts(), opened.sample().frame.to_dicts()

    assert stored(POOL) == stored(None)
    assert not list((store.settings.data_dir / "scratch").rglob("*.parquet"))


PROGRAM = """
import sys
from pathlib import Path
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import read_table

table = read_table(Path(sys.argv[1]))
for spec in (Spec(k=3), Spec(k=3, group_by=["host"]), Spec(k=2, group_by=["proto"])):
    outcome = cluster(table, spec)
    print(outcome.result.model_dump_json(exclude={"seconds"}, indent=1))
    print(outcome.labels.hash_rows().sum(), outcome.kept.frame.hash_rows().sum())
"""


@pytest.mark.slow
def test_results_are_the_same_for_any_number_of_polars_threads(tmp_path):
    events(300_000).write_csv(tmp_path / "events.csv")
    command = [sys.executable, "-c", PROGRAM, tmp_path / "events.csv"]
    one, four = (
        subprocess.check_output(command, env=os.environ | {"POLARS_MAX_THREADS": count}, text=True)
        for count in ("1", "4")
    )
    assert four.splitlines() == one.splitlines()
