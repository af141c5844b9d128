"""The round that reads, types and stores each shard. `tables.pieces` decides how, once for the table."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import BinaryIO

import polars as pl
from pydantic import Field

from shark_engine.columns.kinds import IDENTIFIER, ROW_NUMBER, classify
from shark_engine.columns.roles import text_columns
from shark_engine.job.context import Job, StorableModel
from shark_engine.job.limits import bytes_in_memory
from shark_engine.job.rounds import sample
from shark_engine.job.state import ReadRound, SampleRound, Shards, TaskReport
from shark_engine.results.layout import TABLE_FILE
from shark_engine.results.rows import ReaderFacts
from shark_engine.results.shards import Shard, ShardedTable, write_shard
from shark_engine.tables import Table
from shark_engine.tables.pieces import joining, shards
from shark_engine.tables.pieces.deciding import decide
from shark_engine.tables.pieces.reports import ShardReport

_MOST_COUNTERS = 200  # leading columns that are looked at
_ROWS_TO_SHOW_COUNTING = 20  # a shorter shard says nothing against a counter
_READING_SHARE = 0.6  # of a task's progress; typing and storing take the rest


class ReadReport(TaskReport):
    evidence: ShardReport
    shard: Shard  # whose `first` is not known yet
    memory_bytes: int
    counters: list[str] = Field(default_factory=list)


class ReadReports(StorableModel):
    """The latest report on every shard, kept while some are read again."""

    by_shard: dict[int, ReadReport]


def read_shard(job: Job, current: ReadRound, index: int) -> ReadReport:
    pieces = current.pieces[index]
    opened = count()

    def open_file(where: int | str) -> AbstractContextManager[BinaryIO]:
        job.progress(_READING_SHARE * next(opened) / len(pieces))
        return job.storage.open(where)

    inputs = job.storage.inputs
    frame, evidence = shards.read_shard(
        pieces, open_file, current.decisions, inputs.options, inputs.limits, text_columns(job.spec)
    )
    report = keep_shard(job, frame, evidence)
    report.counters = _counters(frame)
    return report


def join(job: Job, current: ReadRound, reports: Iterator[ReadReport]) -> ReadRound | SampleRound:
    """Have the shards that the table's decisions change read again. Once there are none, go on."""
    latest = job.held(ReadReports, current.reports_key) if current.reports_key else ReadReports(by_shard={})
    latest.by_shard.update(zip(current.tasks, reports, strict=True))
    all_reports = list(latest.by_shard.values())
    evidence = [report.evidence for report in all_reports]
    decisions, stale = decide(evidence, current.decisions, job.storage.inputs.limits, text_columns(job.spec))
    if stale:
        return current.model_copy(
            update={"tasks": stale, "decisions": decisions, "reports_key": job.hold(latest)}
        )
    table = joining.join(evidence, decisions)
    return sample.begin(
        job, Shards(rows=sharded_table(table, all_reports), warnings=current.warnings + table.warnings)
    )


def keep_shard(job: Job, frame: pl.DataFrame, evidence: ShardReport) -> ReadReport:
    """Store a typed shard, unless it has no rows."""
    shard = Shard(first=0, rows=frame.height, table="")
    if frame.height:
        path, shard.table = job.storage.result_folder().file(TABLE_FILE)
        write_shard(frame, path)
    return ReadReport(evidence=evidence, shard=shard, memory_bytes=bytes_in_memory(frame))


def sharded_table(table: Table, reports: Sequence[ReadReport]) -> ShardedTable:
    """Return the shards that have rows, as parts of a `table` that has their columns and no rows."""
    filled = [report for report in reports if report.shard.rows]
    first = 0
    for report in filled:
        report.shard.first = first
        first += report.shard.rows
    telling = [report for report in filled if report.shard.rows >= _ROWS_TO_SHOW_COUNTING]
    reading = ReaderFacts.of(table)
    reading.counters = [
        name for name in filled[0].counters if all(name in report.counters for report in telling)
    ]
    return ShardedTable(
        shards=[report.shard for report in filled],
        reading=reading,
        columns=table.frame,
        memory_bytes=sum(report.memory_bytes for report in filled),
    )


def _counters(frame: pl.DataFrame) -> list[str]:
    """Return the columns that count up. A sample of a row number would look like any other number."""
    counters = []
    for place, column in enumerate(frame.get_columns()[:_MOST_COUNTERS]):
        if not column.dtype.is_integer() or len(column) < 2 or column.has_nulls() or not column.is_sorted():
            continue
        counts_by_one = column[-1] - column[0] == len(column) - 1
        if classify(column, first=place == 0 or counts_by_one, unnamed=False) in (ROW_NUMBER, IDENTIFIER):
            counters.append(column.name)
    return counters
