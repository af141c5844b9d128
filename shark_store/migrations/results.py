"""Converts the results of earlier releases to today's layout, one job at a time.

A job's new files are stored first, then its layout, and only then are the obsolete files deleted and the job
struck off the list. So a conversion that is killed at any point is simply run again.
"""

import logging
from functools import partial

import sqlalchemy as sa

from shark_engine.results.layout import LAYOUT_FILE
from shark_engine.results.migration import OBSOLETE_FILES, convert
from shark_store import jobs
from shark_store.errors import UnavailableError
from shark_store.schema import jobs as jobs_table
from shark_store.schema import unconverted
from shark_store.store import Store

log = logging.getLogger(__name__)


def convert_all(store: Store) -> int:
    """Convert every result that is still listed, and return how many could not be."""
    query = sa.select(jobs_table.c.id, jobs_table.c.output).join(unconverted).order_by(jobs_table.c.id)
    with store.db.read() as connection:
        waiting = connection.execute(query).all()
    if waiting:
        log.info("The results of %d job(s) of an earlier release are being converted", len(waiting))
    converted = [try_to_convert(store, job_id, output) for job_id, output in waiting]
    return converted.count(False)


def try_to_convert(store: Store, job_id: str, output: str) -> bool:
    """Return False, and log why, if the job's result is left unconverted. An outage raises."""
    try:
        _convert(store, job_id, output)
    except UnavailableError:
        raise
    except Exception:  # one damaged result, or a full disk, must not keep the service from starting
        if jobs.exists(store, job_id):
            log.exception("The result of job %s could not be converted", job_id)
            return False
    return True


def _convert(store: Store, job_id: str, output: str) -> None:
    """Convert one job's `output` folder. Several processes may do so at once: they write the same."""
    try:
        if not _has_layout(store, output):
            _write_layout(store, output)
    except FileNotFoundError:
        if not _has_layout(store, output):  # else another process has finished, and deleted the old files
            raise
    finally:
        if not jobs.exists(store, job_id):  # it was deleted meanwhile, perhaps before the new files came
            store.blobs.delete(output)
    for name in OBSOLETE_FILES:
        store.blobs.delete_file(f"{output}/{name}")
    with store.db.write() as connection:
        connection.execute(unconverted.delete().where(unconverted.c.job_id == job_id))


def _has_layout(store: Store, output: str) -> bool:
    return store.blobs.find(f"{output}/{LAYOUT_FILE}") is not None


def _write_layout(store: Store, output: str) -> None:
    with store.blobs.scratch() as scratch:
        layout = convert(partial(store.blobs.file_of, output), scratch)
        store.blobs.put(output, scratch)
        layout.save(scratch)
        store.blobs.put(output, scratch)
