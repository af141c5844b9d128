"""The driver of every job. One process or many give the same result.

A job is a series of rounds. In each, tasks run apart and one worker then joins their reports:

    split, read    cut the files into shards and type them (a child job copies its parent's instead)
    sample         draw rows from every shard (a grouped job then divides and rolls up, and draws again)
    search         find the clusters in the sample
    refine         move the centres by sums over all the rows
    finish         measure and describe the clusters
    label          label each shard, and take its summaries
    match          in a series: find the rows of each novelty, and take their summaries

A small table is one shard and its own sample. It begins at `search`, has nothing to refine, and stays in
memory. So its job is one unit of work, unless the search has enough starts to be worth sharing, or searching
or finishing outlasts a time slice.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from shark_engine.job import state
from shark_engine.job.context import Job
from shark_engine.job.outcome import Outcome
from shark_engine.job.rounds import copy, group, label, match, read, refine, sample, search, split
from shark_engine.job.state import AnyRound, Checkpoint, TaskReport
from shark_engine.kernels.loading import load_all
from shark_engine.progress import SILENT, Progress
from shark_engine.spec import Spec
from shark_engine.tables import Table, from_frame

_REPORT_FILE = "report.json"
#: These are slow to import and only some tables need them, so the engine imports them where it uses them.
_IMPORTED_LATE = ("scipy.cluster.vq", "scipy.linalg", "scipy.sparse.csgraph")


class _RoundCode(NamedTuple):
    task: Callable[[Job, Any, int], TaskReport]
    report: type[TaskReport]
    join: Callable[[Job, Any, Iterator[Any]], AnyRound | Outcome]


def _no_task(job: Job, current: AnyRound, index: int) -> TaskReport:
    raise AssertionError(f"a round of the kind {current.kind} has no tasks")


_ROUNDS: dict[type[AnyRound], _RoundCode] = {
    state.SplitRound: _RoundCode(split.cut_files, split.SplitReport, split.join),
    state.ReadRound: _RoundCode(read.read_shard, read.ReadReport, read.join),
    state.CopyRound: _RoundCode(copy.copy_shard, copy.CopyReport, copy.join),
    state.SampleRound: _RoundCode(sample.draw, sample.SampleReport, search.join_sample),
    state.DivideRound: _RoundCode(group.divide, group.DivideReport, group.join_divided),
    state.RollUpRound: _RoundCode(group.roll_up, read.ReadReport, group.join_rolled_up),
    state.SearchRound: _RoundCode(search.run_batch, search.SearchReport, search.join),
    state.RefineRound: _RoundCode(refine.add_up, refine.RefineReport, refine.join),
    state.FinishRound: _RoundCode(_no_task, TaskReport, label.go_on_finishing),
    state.LabelRound: _RoundCode(label.label_shard, label.LabelReport, label.join),
    state.MatchRound: _RoundCode(match.match_shard, match.MatchReport, match.join),
}


def cluster(table: Table, spec: Spec, progress: Progress = SILENT) -> Outcome:
    """Run a whole job in this process."""
    return run_here(Job(spec, progress), table)


def run_here(job: Job, table: Table) -> Outcome:
    outcome = start(job, table)
    assert isinstance(outcome, Outcome)  # without shared storage, no round is shared
    return outcome


def start(job: Job, table: Table | None) -> Checkpoint | Outcome:
    """Take a job as far as one worker should. The table is None if its files are too large to read whole."""
    began = time.perf_counter()
    first = split.begin(job) if table is None else search.begin(job, table)
    return _go_on(job, first, began, 0)


def start_child(job: Job) -> Checkpoint | Outcome:
    """Start a job whose rows are those of its parent."""
    with job.storage.opened_cluster() as opened:
        if opened.job.is_sharded:
            return Checkpoint(round=copy.begin(opened), seconds=0)
        table, parent = opened.part(0)
    began = time.perf_counter()
    return _go_on(job, search.begin(job, table, parent), began, 0)


def run_task(job: Job, checkpoint: Checkpoint, task: int) -> str:
    """Run one task of the checkpoint's round, and return the key of its report."""
    began = time.perf_counter()
    current = checkpoint.round
    job = replace(job, progress=job.progress.part(0, 1, current.stage))
    job.progress()
    report = _ROUNDS[type(current)].task(job, current, task)
    report.seconds = time.perf_counter() - began
    path, key = job.storage.work_folder().file(_REPORT_FILE)
    path.write_text(report.model_dump_json(), encoding="utf-8")
    return key


def resume(job: Job, checkpoint: Checkpoint, report_keys: Sequence[str]) -> Checkpoint | Outcome:
    """Join the reports of the checkpoint's round, and take the job as far as one worker should."""
    began = time.perf_counter()
    current = checkpoint.round
    code = _ROUNDS[type(current)]
    task_seconds = []
    is_small = isinstance(current, state.SearchRound | state.FinishRound) and current.shards is None
    if not is_small:  # the tasks fill a large table's progress by themselves
        job = replace(job, progress=job.progress.part(0, 0, current.stage))

    def reports() -> Iterator[TaskReport]:
        for key in report_keys:
            job.progress.part(0, 0)()
            with job.storage.open(key) as file:
                report = code.report.model_validate_json(file.read())
            task_seconds.append(report.seconds)
            yield report

    following = code.join(job, current, reports())
    if current.stage == "reading":  # which a result's `seconds` leave out
        return _go_on(job, following, time.perf_counter(), 0)
    return _go_on(job, following, began, checkpoint.seconds + sum(task_seconds))


def _go_on(job: Job, step: AnyRound | Outcome, began: float, earlier_seconds: float) -> Checkpoint | Outcome:
    """Run the rounds that need no other worker."""
    while not isinstance(step, Outcome) and step.in_memory:
        code = _ROUNDS[type(step)]
        here = replace(job, progress=job.progress.part(search.FINISHED, search.FINISHED, step.stage))
        reports = [code.task(here, step, task) for task in step.tasks]
        step = code.join(here, step, iter(reports))
    seconds = earlier_seconds + time.perf_counter() - began
    if isinstance(step, Outcome):
        step.result.seconds = seconds
        return step
    return Checkpoint(round=step, seconds=seconds)


def warm_up() -> None:
    """Load all that a job may need and run a tiny one, so that no real one pays for that."""
    load_all()
    for name in _IMPORTED_LATE:
        import_module(name)
    values = np.random.default_rng(0).normal(size=(64, 2))
    frame = pl.DataFrame({"x": values[:, 0], "y": values[:, 1], "label": np.arange(64) % 2})
    cluster(from_frame(frame), Spec(k=3, restarts=1))
