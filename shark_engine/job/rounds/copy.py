"""The round in which a child job copies its parent's shards, in place of splitting and reading files."""

from collections.abc import Iterator

from shark_engine.job.context import Job
from shark_engine.job.parent import OpenedCluster
from shark_engine.job.rounds import sample
from shark_engine.job.state import CopyRound, SampleRound, Shards, TaskReport
from shark_engine.results.layout import TABLE_FILE
from shark_engine.results.shards import Shard, write_shard

MEMBERSHIP_FILE = "membership.parquet"


class CopyReport(TaskReport):
    shard: Shard


def begin(opened: OpenedCluster) -> CopyRound:
    layout = opened.job.stored.layout
    table = layout.source.model_copy(update={"reading": opened.reading})
    shards = Shards(rows=table, parent_recipe=opened.job.recipe)
    if opened.keeps_groups:
        shards.parent_group_starts = [shard.first for shard in layout.rows.shards]
    return CopyRound(tasks=list(range(len(table.shards))), shards=shards)


def copy_shard(job: Job, current: CopyRound, index: int) -> CopyReport:
    """Copy every row, and not only the cluster's, so that the child's labels outlive its parent."""
    with job.storage.opened_cluster() as opened:
        table, parent = opened.part(index)
    folder = job.storage.result_folder()
    table_path, table_key = folder.file(TABLE_FILE)
    write_shard(table.frame, table_path)
    membership_path, membership_key = folder.file(MEMBERSHIP_FILE)
    parent.rows.frame.write_parquet(membership_path)
    original = current.shards.rows.shards[index]
    shard = Shard(first=original.first, rows=original.rows, table=table_key, membership=membership_key)
    return CopyReport(shard=shard)


def join(job: Job, current: CopyRound, reports: Iterator[CopyReport]) -> SampleRound:
    current.shards.rows.shards = [report.shard for report in reports]
    return sample.begin(job, current.shards)
