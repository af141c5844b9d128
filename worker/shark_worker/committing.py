"""Storing a unit's files, and the guarded change that makes them count."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from polars.exceptions import PolarsError

from shark_engine.job.outcome import Outcome
from shark_engine.series.memory import Memory
from shark_store import disk
from shark_store.queue import units
from shark_store.queue.units import Claim
from shark_store.store import Store
from shark_worker import remembering
from shark_worker.lease import LeaseLost

log = logging.getLogger(__name__)


@contextmanager
def putting(store: Store, folder: str) -> Iterator[Path]:
    """A local folder whose files, if it gets any, are stored in `folder` when the block ends."""
    with store.blobs.scratch() as scratch, disk.writing_behind(scratch):
        try:
            yield scratch
        except (OSError, PolarsError):
            # Polars drops the system's error number. If the disk is full, this write raises it.
            (scratch / "probe").write_bytes(bytes(2**20))
            raise
        if any(scratch.iterdir()):
            store.blobs.put(folder, scratch)


def put(store: Store, folder: str, *saves: Callable[[Path], object]) -> str:
    with putting(store, folder) as scratch:
        for save in saves:
            save(scratch)
    return folder


def succeed(
    store: Store, claim: Claim, outcome: Outcome, memory: Memory | None, *more: Callable[[Path], object]
) -> None:
    """End the job. `more` write further files of its output."""
    job = claim.job
    series_update = remembering.series_update_of(store, claim, outcome)
    put(store, claim.output_folder, outcome.save, *more)
    if series_update and memory:
        put(store, series_update.memory, memory.save)
    found = len(outcome.result.novelties) if job.series or job.previous_job_id else None
    year = outcome.kept.options.model_dump(include={"year"}, exclude_none=True)
    committed = units.succeed(store, claim, found, series_update, settled=year)
    if not committed and series_update:
        store.blobs.delete(series_update.memory)
    require(committed)
    log.info("The job has succeeded")


def require(committed: bool) -> None:
    if not committed:
        raise LeaseLost
