"""Claim one unit, run it, and deal with its failure. Both runners are shells around `run_next`."""

import errno
import logging
from collections.abc import Callable
from contextlib import ExitStack

from shark_engine.errors import SharkError
from shark_store import jobs, logs
from shark_store.errors import UnavailableError
from shark_store.queue import units
from shark_store.queue.pools import PoolInfo
from shark_store.queue.units import Claim
from shark_store.store import Store
from shark_worker import messages
from shark_worker.idle_cores import borrowing_idle_cores
from shark_worker.lease import LeaseLost, leased
from shark_worker.steps import Wake, run_unit

log = logging.getLogger(__name__)


def run_next(
    store: Store,
    holder: str,
    wake: Wake,
    *,
    supervised: bool = False,
    pool: PoolInfo | None = None,
    on_end: Callable[[], object] = lambda: None,
) -> bool:
    """Run the next unit, and return whether there was one. SystemExit hands it back. An outage raises.

    `on_end` is called once the unit is committed or has failed. It does not wait for the tidying up.
    """
    claim = units.claim(store, holder, pool) if units.queued(store) else None
    if claim is None:
        return False
    with logs.with_fields(job_id=claim.job.id, batch_id=claim.job.batch_id, unit=claim.task or "lead"):
        log.info("A unit of work has started")
        _attempt(store, claim, holder, wake, supervised, pool, on_end)
    return True


def _attempt(
    store: Store,
    claim: Claim,
    holder: str,
    wake: Wake,
    supervised: bool,
    pool: PoolInfo | None,
    on_end: Callable[[], object],
) -> None:
    try:
        with ExitStack() as afterwards, leased(store, claim, holder, supervised=supervised) as progress:
            if supervised:  # the process is ours alone
                afterwards.enter_context(store.blobs.as_temporary_folder())
            with borrowing_idle_cores(store, pool):
                run_unit(store, claim, progress, wake, afterwards)
            on_end()
    except LeaseLost:
        _discard(store, claim)
    except UnavailableError as error:
        try:
            store.blobs.check()
        except UnavailableError:  # no fault of this job's, so it spends none of its tries or its time
            units.refund(store, claim)
            units.hand_back(store, holder)
            raise
        if not units.is_last_try(store, claim):
            raise
        units.give_up(store, claim, messages.outage_on_last_try(error, tries=store.settings.max_expiries))
        on_end()
    except BaseException as error:  # a panic in Polars is no Exception
        stop = _request_to_stop(error)
        if stop:
            units.hand_back(store, holder)
            raise stop from None
        failed = units.give_up(store, claim, _as_failure(error, claim))
        on_end()
        if not failed and not jobs.exists(store, claim.job.id):
            _discard(store, claim)


def _discard(store: Store, claim: Claim) -> None:
    store.blobs.delete(claim.work_folder)
    store.blobs.delete(claim.shard_folder)
    store.blobs.delete(claim.output_folder)


def _request_to_stop(error: BaseException | None) -> BaseException | None:
    # Compiled code turns an exception from a signal handler into the cause of a SystemError.
    while error and not isinstance(error, SystemExit | KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error


def _as_failure(error: BaseException, claim: Claim) -> SharkError:
    if isinstance(error, SharkError):
        return error
    if isinstance(error, MemoryError):
        return messages.worker_out_of_memory()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return messages.worker_disk_full()
    log.error("Job %s failed", claim.job.id, exc_info=error)
    return messages.worker_failed_unexpectedly(error_type=type(error).__name__)
