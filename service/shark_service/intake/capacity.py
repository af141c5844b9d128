"""Refuses a job that cannot fit in a worker's memory."""

from dataclasses import replace

from shark_engine.errors import InputError
from shark_engine.job.memory import memory_ceiling, require_memory
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.pieces.cutting import UNCUT, weight_of_table
from shark_engine.transform.shape import shape
from shark_store.machine import heaviest_unsharded, job_memory_limit
from shark_store.settings import Settings


def as_one_shard(table: Table, settings: Settings) -> Table:
    """Return a preview as if its file had only the rows that one worker holds: a shard's, if it is large."""
    weight = weight_of_table(table)
    if table.format in UNCUT or weight <= heaviest_unsharded(settings):
        return table
    rows = table.estimated_rows * settings.shard_bytes // weight
    return replace(table, estimated_rows=max(table.frame.height, rows))


def check_memory(table: Table, spec: Spec, settings: Settings) -> None:
    limit = job_memory_limit(settings)
    table = as_one_shard(table, settings)
    if memory_ceiling(table) <= limit:
        return
    try:
        roles = shape(table, spec).roles
    except InputError:  # only the whole file can settle that
        return
    require_memory(table, roles, limit)
