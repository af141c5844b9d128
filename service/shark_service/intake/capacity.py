"""Refuses a job that cannot fit in a worker's memory."""

from dataclasses import replace

from shark_engine.errors import InputError
from shark_engine.job.limits import memory_ceiling, require_memory
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.pieces.cutting import estimated_bytes
from shark_engine.tables.pieces.piece import UNCUT
from shark_engine.transform.shape import shape
from shark_store.machine import job_memory_limit, max_unsharded_bytes
from shark_store.settings import Settings


def as_one_shard(table: Table, settings: Settings) -> Table:
    """Return a preview as if its file had only the rows that one worker holds: a shard's, if it is large."""
    weight = estimated_bytes(table)
    if table.format in UNCUT or weight <= max_unsharded_bytes(settings):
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
