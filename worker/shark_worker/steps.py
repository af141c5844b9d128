"""What a claimed unit does: a task of its job's round, or the lead step that begins or joins one."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import cache, partial

from shark_engine.job import run
from shark_engine.job.checkpoint import load_checkpoint, save_checkpoint
from shark_engine.job.context import Job
from shark_engine.job.outcome import Outcome
from shark_engine.job.state import Checkpoint, RollUpRound
from shark_engine.progress import Progress
from shark_engine.spec import Spec, parse_options
from shark_engine.tables.typing.time_options import settle_times
from shark_engine.time_slice import TimeSlice
from shark_store.machine import job_memory_limit
from shark_store.queue import units
from shark_store.queue.units import Claim
from shark_store.store import Store
from shark_worker import remembering
from shark_worker.committing import require, succeed
from shark_worker.environment import sparing_memory
from shark_worker.reading import typed_table
from shark_worker.storage import UnitStorage

log = logging.getLogger(__name__)

#: Tells the workers that this many units are waiting.
Wake = Callable[[int], None]


def run_unit(store: Store, claim: Claim, progress: Progress, wake: Wake, afterwards: ExitStack) -> None:
    """Run the unit and commit it. What is left on `afterwards` is done once its lease has ended."""
    with ExitStack() as files:  # which are stored when it closes, and so before each commit
        job = _job_of(store, claim, progress, files, afterwards)

        def lead(step: Checkpoint | Outcome) -> None:
            if isinstance(step, Outcome):
                succeed(store, claim, step, afterwards)
            else:
                _start_round(store, claim, job, step, files, wake)

        if not claim.job.prepared:
            lead(_start(store, claim, job, afterwards))
            return
        checkpoint = load_checkpoint(job.storage, claim.job.prepared)
        if checkpoint is None:
            log.info("The job starts again, as another version of SHARK began it")
            require(units.restart(store, claim))
            wake(1)
        elif claim.task is None:
            outputs = units.outputs(store, claim.job.id)
            reports = outputs[len(outputs) - len(checkpoint.round.tasks) :]
            lead(run.resume(job, checkpoint, reports))
        else:
            with sparing_memory() if isinstance(checkpoint.round, RollUpRound) else nullcontext():
                report = run.run_task(job, checkpoint, int(claim.task))
            files.close()
            require(units.complete(store, claim, report))


def _job_of(store: Store, claim: Claim, progress: Progress, files: ExitStack, afterwards: ExitStack) -> Job:
    spec = parse_options(Spec, claim.job.spec)
    return Job(
        spec,
        progress,
        id=claim.job.id,
        created=claim.job.created_at,
        past=cache(partial(remembering.past_of, store, claim.job)),
        usual_k=partial(remembering.usual_k, store, claim.job),
        settled=partial(remembering.settled, store, claim.job),
        memory_limit=job_memory_limit(store.settings),
        shared_storage=UnitStorage(store, claim, spec, files, afterwards),
        time_slice=TimeSlice(),
    )


def _start(store: Store, claim: Claim, job: Job, afterwards: ExitStack) -> Checkpoint | Outcome:
    job.progress.part(0, 0, "reading")()
    if claim.job.parent_job_id is not None:
        return run.start_child(job)
    table = afterwards.enter_context(typed_table(store, claim.job, job.spec))
    if table is not None:
        table = settle_times(table, job.created)
    return run.start(job, table)


def _start_round(
    store: Store, claim: Claim, job: Job, step: Checkpoint, files: ExitStack, wake: Wake
) -> None:
    """Queue the tasks of the job's next round."""
    key = save_checkpoint(job, step)
    files.close()
    tasks = [str(task) for task in step.round.tasks]
    start, end = step.round.span
    require(units.start_round(store, claim, tasks, output=key, prepared=key, start=start, end=end))
    wake(len(tasks))
