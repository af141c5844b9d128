"""The search for clusters, in a small table or in the sample of a large one.

A small table's search is shared among workers where it has enough starts. A sample's is not.
Either gives up its worker after each time slice.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from shark_engine.algorithms.run import RUN, Run
from shark_engine.errors import errors_at_rows
from shark_engine.job.context import DonePieces, Job
from shark_engine.job.prepare import PREPARED, Prepared, prepare
from shark_engine.job.rounds import group, refine, sample
from shark_engine.job.starts import (
    FinishedRuns,
    StartBatch,
    for_one_round,
    into_batches,
    pack_runs,
    unpack_runs,
)
from shark_engine.job.state import AnyRound, ChosenK, SampleRound, SearchRound, Shards, TaskReport
from shark_engine.matrix import threads
from shark_engine.matrix.stored import load_matrix
from shark_engine.progress import Progress
from shark_engine.results.layout import TABLE_FILE
from shark_engine.results.rows import write_rows
from shark_engine.search import starts
from shark_engine.search.plan import (
    PendingStarts,
    Runs,
    SearchResult,
    advance_search,
    run_each_start,
    spec_of,
)
from shark_engine.tables import Table
from shark_engine.time_slice import SliceOver
from shark_engine.transform.requests import is_grouped
from shark_engine.transform.shape import Parent

#: The shares of a small table's progress that are done after its search, after the winners have been
#: carried over to all its rows, and after they have been measured.
_SEARCHED = 0.8
_CARRIED_OVER = 0.87
FINISHED = 0.95


class SearchReport(TaskReport):
    runs: bytes


def begin(job: Job, table: Table, parent: Parent | None = None) -> AnyRound:
    """Begin with a table that is one shard, and so its own sample."""
    prepared = prepare(
        table,
        job.spec,
        job.progress,
        job.usual_k(),
        job.memory_limit,
        parent=parent,
        settled=job.settled_so_far(),
    )
    return _search(job, None, job.hold(_with_table_being_written(job, prepared)), {})


def _with_table_being_written(job: Job, prepared: Prepared) -> Prepared:
    """Have an idle core write a large table's rows now, since the search leaves the disk unused."""
    frame = prepared.kept.frame.clone()
    cells = frame.height * frame.width
    if job.shared_storage is None or not threads.has_thread_for(cells):
        return prepared
    path = job.storage.scratch_folder() / TABLE_FILE

    def write() -> Path:
        write_rows(frame, path)
        return path

    return replace(prepared, kept=replace(prepared.kept, table_file=threads.begin(write, cells)))


def join_sample(job: Job, current: SampleRound, reports: Iterator[sample.SampleReport]) -> AnyRound:
    """Go on from the rows drawn from a large table: to search them, or first to group its events."""
    shards = current.shards
    drawn = sample.gather(job, current, reports)
    if isinstance(drawn, SampleRound):
        return drawn
    if is_grouped(job.spec) and not shards.events:
        return group.begin(job, shards, drawn)
    prepared = _prepare_sample(job, shards, drawn)
    shards.rows.reading.options = prepared.kept.reading.options
    return _search(job, shards, job.hold(prepared), {})


def run_batch(job: Job, current: SearchRound, index: int) -> SearchReport:
    batch = current.batches[index]
    samples = {}
    for slot, name in batch.samples.items():
        samples[slot] = load_matrix(lambda file: job.storage.fetch(f"{current.prepared_key}/{file}"), name)
    runs: Runs = {}
    with suppress(SliceOver):  # the join finds the other starts missing, and shares them out again
        runs.update(run_each_start(job.spec, samples.__getitem__, batch.starts, job.progress, job.time_slice))
    return SearchReport(runs=pack_runs(runs))


def join(job: Job, current: SearchRound, reports: Iterator[SearchReport]) -> AnyRound:
    runs: Runs = {}
    for report in reports:
        runs |= unpack_runs(report.runs)
    job.restore_pieces(current.pieces_keys)
    return _search(job, current.shards, current.prepared_key, runs, current.runs_keys, current.pieces_keys)


def _prepare_sample(job: Job, shards: Shards, drawn: sample.Sample) -> Prepared:
    events = drawn
    groups = None
    if shards.grouping:  # the sample is of groups, and the roles come from that of the events
        events = job.held(sample.Sample, shards.grouping.sample_key)
        groups = drawn.cells
    parent = None
    if shards.parent_recipe and events.membership:
        parent = Parent(
            shards.parent_recipe, events.membership, drawn.membership if shards.grouping else None
        )
    table = shards.source.reading.table(events.cells)
    origins = drawn.origins["row"]
    with errors_at_rows(origins.item):
        prepared = prepare(
            table,
            job.spec,
            job.progress,
            job.usual_k(),
            groups=groups,
            parent=parent,
            settled=job.settled_so_far(),
        )
    return replace(prepared, per_row=pl.DataFrame([*prepared.per_row, origins.alias("origin")]))


def _search(
    job: Job,
    shards: Shards | None,
    prepared_key: str,
    reported: Runs,
    runs_keys: Sequence[str] = (),
    pieces_keys: Sequence[str] = (),
) -> AnyRound:
    """Add to the stored and `reported` runs until the search is done, worth sharing, or out of time."""
    prepared = job.held(Prepared, prepared_key)
    stored: Runs = {}
    for key in runs_keys:
        stored |= job.held(FinishedRuns, key).runs
    runs = stored | reported
    may_share = shards is None and job.shared_storage is not None
    progress = job.progress.part(PREPARED, _SEARCHED, "fitting")

    def worth_sharing(missing: PendingStarts) -> bool:
        shared = for_one_round(prepared, job.spec, missing)
        return may_share and len(into_batches(prepared, job.spec, shared.starts)) > 1

    def next_round(batches: list[StartBatch], span: Progress) -> SearchRound:
        new_runs = {start: run for start, run in runs.items() if start not in stored}
        return SearchRound(
            tasks=list(range(len(batches))),
            span=(span.start, span.end),
            shards=shards,
            prepared_key=prepared_key,
            runs_keys=[*runs_keys, job.hold(FinishedRuns(new_runs))],
            pieces_keys=[*pieces_keys, job.hold(DonePieces(job.time_slice.new_outcomes()))],
            batches=batches,
        )

    try:
        step = advance_search(prepared.search(job.spec, job.time_slice), runs, progress, worth_sharing)
        if not isinstance(step, SearchResult):
            shared = for_one_round(prepared, job.spec, step)
            batches = into_batches(prepared, job.spec, shared.starts)
            return next_round(batches, progress.part(shared.start, shared.end))
        winners = _on_all_rows(job, prepared, step.winners, runs)
    except SliceOver:
        return next_round([], progress.part(0, 0))
    chosen = ChosenK(k=step.k, sweep=step.sweep, warnings=step.warnings)
    finishing = replace(job, progress=job.progress.part(_CARRIED_OVER, FINISHED, "finishing"))
    return refine.begin(finishing, shards, prepared_key, chosen, winners)


def _on_all_rows(job: Job, prepared: Prepared, winners: list[Run], runs: Runs) -> list[Run]:
    """Return each algorithm's winner carried over to the whole matrix, with the seconds of all its runs."""
    progress = job.progress.part(_SEARCHED, _CARRIED_OVER, "fitting")

    def carried_over(slot: int) -> Run:
        began = time.perf_counter()
        algorithm = spec_of(job.spec, slot)
        _, matrix, searched = prepared.view(algorithm)
        run = starts.resume_on_all_rows(
            matrix, searched, algorithm, winners[slot], progress.step(slot, len(winners))
        )
        searching = sum(tried.seconds for start, tried in runs.items() if tried and start.slot == slot)
        return replace(run, seconds=searching + time.perf_counter() - began)

    time_slice = job.time_slice.part("on all rows")
    return [time_slice.piece(slot, partial(carried_over, slot), RUN) for slot in range(len(winners))]
