"""Claim one unit, run it, commit. Both runners are shells around `run_next`."""

import errno
import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from shark_engine.errors import SharkError
from shark_engine.job import pipeline
from shark_engine.job.checkpoint import CHECKPOINT_VERSION
from shark_engine.job.follow import follow
from shark_engine.job.outcome import Outcome
from shark_engine.job.prepare import Prepared, prepare
from shark_engine.job.units import Unit
from shark_engine.progress import Progress
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import Table
from shark_engine.tables.typing.settling import settle_times
from shark_engine.transform.shape import Parent
from shark_store import jobs, logs
from shark_store.errors import DiskFullError, UnavailableError
from shark_store.machine import job_memory_limit
from shark_store.queue import units
from shark_store.queue.units import Claim
from shark_store.rows import JobRow
from shark_store.store import Store
from shark_worker import remembering, sharding
from shark_worker.committing import put, require, succeed
from shark_worker.lease import LeaseLost, leased
from shark_worker.reading import opened_cluster, typed_table

log = logging.getLogger(__name__)

#: Tells the workers that this many units are waiting.
Wake = Callable[[int], None]
_CHECKPOINT = f"/prepared-{CHECKPOINT_VERSION}"


def run_next(store: Store, holder: str, wake: Wake, *, supervised: bool = False) -> bool:
    """Run the next unit, if there is one. SystemExit hands it back. An outage raises."""
    claim = units.claim(store, holder) if units.queued(store) else None
    if claim is None:
        return False
    with logs.about(job_id=claim.job.id, batch_id=claim.job.batch_id, unit=claim.task or "lead"):
        log.info("A unit of work has started")
        _attempt(store, claim, holder, wake, supervised)
    return True


def _attempt(store: Store, claim: Claim, holder: str, wake: Wake, supervised: bool) -> None:
    try:
        with ExitStack() as afterwards, leased(store, claim, holder, supervised=supervised) as progress:
            if supervised:  # the process is ours alone
                afterwards.enter_context(store.blobs.as_temporary_folder())
            _run(store, claim, progress, wake, afterwards)
    except LeaseLost:
        _discard(store, claim)
    except UnavailableError as error:
        try:
            store.blobs.check()
        except UnavailableError:  # no fault of this job's, so it spends none of its tries
            units.hand_back(store, holder)
            raise
        if not units.is_last_try(store, claim):
            raise
        detail = f"The job was tried {store.settings.max_expiries} times. {error.detail}"
        units.give_up(store, claim, UnavailableError(error.code, detail))
    except BaseException as error:  # a panic in Polars is no Exception
        if stop := _request_to_stop(error):
            units.hand_back(store, holder)
            raise stop from None
        if not units.give_up(store, claim, _as_failure(error, claim)) and not jobs.exists(
            store, claim.job.id
        ):
            _discard(store, claim)


def _discard(store: Store, claim: Claim) -> None:
    store.blobs.delete(claim.work_folder)
    store.blobs.delete(claim.shard_folder)
    store.blobs.delete(claim.output_folder)


def _run(store: Store, claim: Claim, progress: Progress, wake: Wake, afterwards: ExitStack) -> None:
    job, spec = claim.job, parse_options(Spec, claim.job.spec)

    def fetch(name: str) -> Path:
        return store.blobs.file(f"{job.prepared}/{name}")

    if not job.prepared:
        progress.part(0, 0, "reading")()
        table, parent = _input_of(store, job, spec, afterwards)
        if table is None:
            return sharding.run(store, claim, spec, progress, wake)
        usual_k, limit = remembering.usual_k(store, job), job_memory_limit(store.settings)
        prepared = prepare(table, spec, progress, usual_k, limit, parent=parent)
        _lead(store, claim, prepared, spec, progress, wake)
    elif job.prepared.endswith(sharding.CHECKPOINT):
        sharding.run(store, claim, spec, progress, wake)
    elif not job.prepared.endswith(_CHECKPOINT):
        log.info("The job starts again, as another version of SHARK began it")
        require(units.restart(store, claim))
        wake(1)
    elif claim.task is None:
        _lead(store, claim, Prepared.load(fetch), spec, progress, wake)
    else:
        output = Unit.model_validate_json(claim.task).run(spec, fetch, progress)
        require(units.complete(store, claim, _put_output(store, claim, output)))


def _input_of(
    store: Store, job: JobRow, spec: Spec, afterwards: ExitStack
) -> tuple[Table | None, Parent | None]:
    """Return the job's table, or None if it goes into shards; and for a child, its parent."""
    if job.parent_job_id is None:
        table = afterwards.enter_context(typed_table(store, job, spec))
        return None if table is None else settle_times(table, job.created_at), None
    with opened_cluster(store, job, spec) as opened:
        return (None, None) if opened.job.layout else opened.part(0)


def _lead(store: Store, claim: Claim, prepared: Prepared, spec: Spec, progress: Progress, wake: Wake) -> None:
    job = claim.job
    earlier = units.outputs(store, job.id) if job.prepared else []
    step = pipeline.advance(prepared, spec, [store.blobs.file(key).read_bytes() for key in earlier], progress)
    if isinstance(step, Outcome):
        if (past := remembering.past_of(store, job)) is None:
            return succeed(store, claim, step, None)
        return succeed(store, claim, *follow(prepared, step, past, job.id, progress.part(1, 1, "finishing")))
    folder = job.prepared or put(store, claim.work_folder + _CHECKPOINT, prepared.save)
    tasks, carried = [unit.model_dump_json() for unit in step.units], _put_output(store, claim, step.carried)
    require(
        units.start_round(
            store, claim, tasks, output=carried, prepared=folder, start=step.start, end=step.end
        )
    )
    wake(len(tasks))


def _put_output(store: Store, claim: Claim, output: bytes) -> str:
    return put(store, claim.work_folder, lambda scratch: (scratch / "output").write_bytes(output)) + "/output"


def _request_to_stop(error: BaseException | None) -> BaseException | None:
    # Compiled code turns an exception from a signal handler into the cause of a SystemError.
    while error and not isinstance(error, SystemExit | KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error


def _as_failure(error: BaseException, claim: Claim) -> SharkError:
    if isinstance(error, SharkError):
        return error
    if isinstance(error, MemoryError):
        detail = "The worker ran out of memory. Use fewer rows or columns, or give the workers more memory."
        return SharkError("out_of_memory", detail)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        detail = "The worker's disk is full. Delete jobs or datasets, or add space, and submit the job again."
        return DiskFullError("storage_full", detail)
    log.error("Job %s failed", claim.job.id, exc_info=error)
    detail = (
        f"The worker met an unexpected {type(error).__name__}. Its log has the details, under the job's id."
    )
    return SharkError("internal_error", detail)
