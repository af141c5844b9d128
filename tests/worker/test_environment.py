"""The threads that a worker process is given."""

import subprocess
import sys

import pytest

from shark_store.settings import Settings
from shark_worker import environment


@pytest.fixture(autouse=True)
def eight_cores(monkeypatch):
    monkeypatch.setattr(environment, "cores", lambda: 8)
    for name in ("POLARS_MAX_THREADS", "ARROW_IO_THREADS", "SHARK_WORKERS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("workers", "share"), [(None, "1"), (1, "8"), (3, "2"), (8, "1"), (20, "1")])
def test_workers_share_the_cores(workers, share):
    assert environment.environment(Settings(workers=workers))["ARROW_IO_THREADS"] == share


@pytest.mark.parametrize(
    ("cores", "workers", "count"), [(8, None, "4"), (8, 1, "8"), (2, 2, "2"), (1, 3, "1")]
)
def test_polars_has_threads_for_idle_cores(cores, workers, count, monkeypatch):
    monkeypatch.setattr(environment, "cores", lambda: cores)
    assert environment.environment(Settings(workers=workers))["POLARS_MAX_THREADS"] == count


def test_an_operators_count_is_kept(monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "5")
    assert environment.environment(Settings(workers=8))["POLARS_MAX_THREADS"] == "5"


def test_polars_and_arrow_obey():
    code = (
        "import polars, pyarrow as pa; print(polars.thread_pool_size(), pa.io_thread_count(), pa.cpu_count())"
    )
    variables = environment.environment(Settings(workers=2))
    assert subprocess.check_output([sys.executable, "-c", code], env=variables).split() == [b"4", b"4", b"1"]
