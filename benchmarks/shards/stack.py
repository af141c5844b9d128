"""A job on Celery, with the memory of every process watched."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from benchmarks.speed.service import with_workers
from shark_store.machine import private_memory
from tests.servers import Api, redis_server, shark_serve, shark_worker

_POLL_SECONDS = 0.05
#: The processes are listed again at about one poll in this many, so that a restarted worker is watched too.
_POLLS_PER_LISTING = 40
#: The unfinished units that belong to a shard, and all the unfinished units.
_UNFINISHED_UNITS = "SELECT count(task), count(*) FROM units WHERE status IN ('queued', 'running')"


class Measured(NamedTuple):
    seconds: float  # from the request to the result, by when every label is stored
    serial_seconds: float  # of those, while no shard's unit was queued or running
    peak_bytes: int  # of any one process's private memory, the labels' download included
    result: dict[str, Any]
    labels_digest: str


class Stack(NamedTuple):
    api: Api
    worker: psutil.Process
    folder: Path

    def run(self, source: Path, kill_at_percent: float | None = None, **fields: object) -> Measured:
        """Run a job on a folder. One worker process is killed when its progress passes `kill_at_percent`."""
        began = time.perf_counter()
        job = self.api.post("/v1/jobs", json={"source": [f"{source}/"], **fields}).json()
        serial_seconds, job_peak = self._watch(began, kill_at_percent)
        seconds = time.perf_counter() - began
        job = self.api.job(job)
        assert job["status"] == "succeeded", job["error"]
        digest, download_peak = self._download_labels(job)
        self.api.delete(job["links"]["self"], timeout=600)
        return Measured(seconds, serial_seconds, max(job_peak, download_peak), job["result"], digest)

    def _watch(self, began: float, kill_at_percent: float | None) -> tuple[float, int]:
        """Wait until no unit is left. Return the serial seconds, and the peak bytes of any process."""
        serial_seconds = 0.0
        peak = 0
        last_poll = began
        pids = self._pids()
        with closing(sqlite3.connect(self.folder / "shark.db")) as database:
            while True:
                shard_units, units = database.execute(_UNFINISHED_UNITS).fetchone()
                if not units:
                    return serial_seconds, peak
                time.sleep(_POLL_SECONDS)
                now = time.perf_counter()
                if not shard_units:
                    serial_seconds += now - last_poll
                last_poll = now
                peak = max(peak, *map(private_memory, pids))
                if kill_at_percent:
                    (progress,) = database.execute("SELECT progress FROM jobs").fetchone()
                    if 100 * progress > kill_at_percent:
                        # The busiest, since one is an idle spare.
                        max(self.worker.children(), key=lambda child: child.cpu_times().user).kill()
                        kill_at_percent = None
                if int(now / _POLL_SECONDS) % _POLLS_PER_LISTING == 0:
                    pids = self._pids()

    def _download_labels(self, job: dict[str, Any]) -> tuple[str, int]:
        """Return a digest of the labels, and the peak bytes of any process meanwhile."""
        digest = hashlib.sha256()
        lines = 0
        peak = 0
        pids = self._pids()
        with self.api.stream("GET", job["links"]["labels"], params={"format": "csv"}) as answer:
            for chunk in answer.iter_bytes(2**22):
                digest.update(chunk)
                lines += chunk.count(b"\n")
                peak = max(peak, *map(private_memory, pids))
        assert lines == 1 + job["result"]["rows"]  # with the header
        return digest.hexdigest(), peak

    def _pids(self) -> list[int]:
        """Return the ids of the API, the worker and every process below them."""
        pids = []
        for parent in (self.api.process, self.worker):
            with suppress(psutil.Error):
                pids += [process.pid for process in (parent, *parent.children(recursive=True))]
        return pids


@contextmanager
def stack(sources: Path, workers: int, checkout: Path | None = None) -> Iterator[Stack]:
    """Start Redis, the API and workers. N workers are kept to N cores, or they would borrow the others."""
    with TemporaryDirectory() as name, redis_server() as broker:
        settings = {
            "checkout": checkout,
            "workers": workers,
            "broker_url": broker,
            "log_level": "error",
            "source_allow": f"{sources}/",
        }
        with shark_serve(Path(name), **settings) as api, ExitStack() as running:
            with _on_cores(workers):
                worker = running.enter_context(shark_worker(Path(name), **settings))
            yield Stack(with_workers(api, workers), worker, Path(name))


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Keep the processes that the block starts to so many cores."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
