"""Runs the steps of a sharded job as units, with the store as their files."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

from shark_engine.job.checkpoint import CHECKPOINT_VERSION, shape_digest
from shark_engine.progress import Progress
from shark_engine.shards import flow
from shark_engine.shards.state import State, Step
from shark_engine.spec import Spec, parse_options
from shark_engine.tables import ReadOptions
from shark_engine.tables.pieces.cutting import NO_LIMIT
from shark_store import datasets, jobs
from shark_store.inputs import Input, inputs_of, listing_of, open_input
from shark_store.queue import units
from shark_store.queue.units import Claim
from shark_store.rows import JobRow
from shark_store.store import Store
from shark_worker import remembering
from shark_worker.committing import putting, require, succeed
from shark_worker.environment import sparing_memory
from shark_worker.reading import opened_cluster

CHECKPOINT = f"/shards-{CHECKPOINT_VERSION}.{shape_digest(State.model_json_schema())}"


class _Files:
    def __init__(self, store: Store, job: JobRow) -> None:
        self._store, self._job = store, job

    @cached_property
    def _inputs(self) -> list[Input]:
        return inputs_of(self._store, self._job)

    @cached_property
    def inputs(self) -> list[tuple[str, int]]:
        return [(one.name if self._inputs[1:] else "", one.size) for one in self._inputs]

    @property
    def skipped(self) -> list[str]:
        return listing_of(self._store, datasets.get(self._store, self._job.dataset_id)).skipped

    def open(self, where: int | str) -> AbstractContextManager[BinaryIO]:
        if isinstance(where, str):
            return self._store.blobs.open(where)
        return open_input(self._store, self._job.owner, self._inputs[where])

    def fetch(self, key: str) -> Path:
        return self._store.blobs.file(key)

    def kept(self, output: str) -> str:
        return output.replace(jobs.work_folder(self._job.id), jobs.shards_folder(self._job.id), 1)


def run(store: Store, claim: Claim, spec: Spec, progress: Progress, wake: Callable[[int], None]) -> None:
    job, state = claim.job, State(shard_bytes=store.settings.shard_bytes)
    if job.prepared:
        state = State.model_validate_json(store.blobs.file(f"{job.prepared}/{flow.STATE_FILE}").read_bytes())
    stage = flow.STAGES[state.stage]
    if claim.task is not None:
        with (
            sparing_memory() if state.stage == "roll" else nullcontext(),
            _step(store, claim, spec, state, progress.part(0, 1, stage.shown), claim.work_folder) as step,
        ):
            flow.run_unit(step, state, int(claim.task))
        return require(units.complete(store, claim, step.key))
    outputs = units.outputs(store, job.id)[-len(state.tasks) :] if job.prepared else None
    with _step(
        store, claim, spec, state, progress.part(0, 0, stage.shown), claim.work_folder + CHECKPOINT
    ) as step:
        done = flow.lead(step, state, outputs)
    if done:
        return succeed(store, claim, done.outcome, done.memory, done.layout.save)
    (start, end), tasks = flow.STAGES[state.stage].span, [*map(str, state.tasks)]
    require(units.start_round(store, claim, tasks, output=step.key, prepared=step.key, start=start, end=end))
    wake(len(tasks))


@contextmanager
def _step(
    store: Store, claim: Claim, spec: Spec, state: State, progress: Progress, key: str
) -> Iterator[Step]:
    job, limits = claim.job, store.settings.limits
    is_child = job.parent_job_id is not None
    uploaded = not is_child and datasets.get(store, job.dataset_id).source is None
    reads_parent = is_child and (not job.prepared or (state.stage == "open" and claim.task is not None))
    with (
        opened_cluster(store, job, spec) if reads_parent else nullcontext() as opened,
        putting(store, key) as folder,
        putting(store, claim.shard_folder) as kept,
    ):
        yield Step(
            job_id=job.id,
            spec=spec,
            options=parse_options(ReadOptions, job.read_options),
            limits=limits,
            total_limits=limits if uploaded else limits.model_copy(update={"max_file_bytes": NO_LIMIT}),
            files=_Files(store, job),
            progress=progress,
            folder=folder,
            key=key,
            kept=kept,
            past=partial(remembering.past_of, store, job),
            usual_k=partial(remembering.usual_k, store, job),
            opened=opened,
            created=job.created_at,
        )
