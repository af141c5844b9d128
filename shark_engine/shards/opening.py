"""The round `open`: a child job copies its parent's shards, in place of cutting and reading files."""

from collections.abc import Sequence

from shark_engine.shards import sampling
from shark_engine.shards.shelf import MEMBERSHIP_FILE, Shard, write_shard
from shark_engine.shards.state import Round, State, Step


def begin(step: Step, state: State) -> Round:
    assert step.opened
    job = step.opened.job
    assert job.layout and job.shelf
    own = {
        "shards": [Shard(first=one.first, rows=one.rows, folder="") for one in job.shelf.shards],
        "options": step.opened.options,
        "counters": job.counters,
        "has_membership": True,
    }
    state.shelf = job.shelf.model_copy(update=own)
    state.parent_recipe = job.recipe
    if step.opened.keeps_groups:
        state.first_groups = [shard.first for shard in job.layout.rows.shards]
    return Round("open", range(len(state.rows.shards)))


def copy_shard(step: Step, state: State, index: int) -> None:
    """The child keeps every row itself, so that it outlives its parent."""
    assert step.opened
    table, parent = step.opened.part(index)
    write_shard(table.frame, step.kept)
    parent.rows.frame.write_parquet(step.kept / MEMBERSHIP_FILE)


def after_copying(step: Step, state: State, outputs: Sequence[str]) -> Round:
    for shard, output in zip(state.rows.shards, outputs, strict=True):
        shard.folder = step.files.kept(output)
    return sampling.begin(step, state)
