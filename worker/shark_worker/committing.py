"""Storing a unit's files, and the guarded change that makes them count."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from polars.exceptions import PolarsError

from shark_engine.job.outcome import Outcome
from shark_engine.result import Result
from shark_engine.wording import truncate
from shark_store import disk
from shark_store.queue import units
from shark_store.queue.units import Claim
from shark_store.store import Store
from shark_worker import remembering
from shark_worker.lease import LeaseLost

log = logging.getLogger(__name__)

#: A webhook carries so many novelties, each in so many characters, which keeps its body small.
_WEBHOOK_FINDINGS = 20
_LONGEST_SUMMARY = 500


@contextmanager
def putting(store: Store, folder: str) -> Iterator[Path]:
    """Give a local folder whose files, if it gets any, are stored in `folder` when the block ends."""
    with store.blobs.scratch() as scratch, _putting_from(store, folder, scratch):
        yield scratch


@contextmanager
def _putting_from(store: Store, folder: str, scratch: Path) -> Iterator[None]:
    with disk.writing_behind(scratch):
        try:
            yield
        except (OSError, PolarsError):
            # Polars drops the system's error number. If the disk is full, this write raises it.
            (scratch / "probe").write_bytes(bytes(2**20))
            raise
        if any(scratch.iterdir()):
            store.blobs.put(folder, scratch)


def succeed(store: Store, claim: Claim, outcome: Outcome, afterwards: ExitStack) -> None:
    """Store the outcome, and end the job. Its caller need not wait for what is left on `afterwards`."""
    job = claim.job
    update = remembering.series_update(store, claim, outcome)
    scratch = afterwards.enter_context(store.blobs.scratch())
    with _putting_from(store, claim.output_folder, scratch):
        outcome.save(scratch)
    if update:
        with putting(store, update.memory) as folder:
            remembering.save_memory(store, claim, outcome, update, folder)
    counts = None
    findings = None
    if job.series or job.previous_job_id:
        counts = _counts_of_findings(outcome.result)
        findings = _first_findings(outcome.result)
    year = outcome.kept.reading.options.model_dump(include={"year"}, exclude_none=True)
    committed = units.succeed(store, claim, counts, update, settled=year, findings=findings)
    if update and not committed:
        store.blobs.delete(update.memory)
    require(committed)
    log.info("The job has succeeded")


def _counts_of_findings(result: Result) -> dict[str, int]:
    return {
        "novelties": len(result.novelties),
        "recurring": len(result.recurring),
        "silences": len(result.silences),
    }


def _first_findings(result: Result) -> list[dict[str, Any]]:
    return [
        {
            "key": novelty.key,
            "summary": truncate(novelty.summary, _LONGEST_SUMMARY),
            "size": novelty.size,
            "verdict": novelty.verdict,
        }
        for novelty in result.novelties[:_WEBHOOK_FINDINGS]
    ]


def require(committed: bool) -> None:
    if not committed:
        raise LeaseLost
