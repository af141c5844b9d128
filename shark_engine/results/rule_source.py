"""The source table of a job, as the exports of its rules need it."""

import json

import polars as pl

from shark_engine.exports.source import Source
from shark_engine.exports.translation.describing import describe_source
from shark_engine.results.rows import KeptRows
from shark_engine.results.stored import StoredJob
from shark_engine.transform.recipe import Recipe

#: A grouped job's sample has no events, so about this many are read from its shards.
_EVENTS_READ = 200_000
_SHARDS_READ = 4


def source_of_rows(kept: KeptRows, recipe: Recipe) -> Source:
    """Return the source of a job that is in memory: its outcome's `kept`, and its model's recipe."""
    events = kept.frame if kept.events is None else kept.events.collect()
    return describe_source(kept.reading.table(events), recipe)


def source_of_job(job: StoredJob) -> Source:
    """Return the source of a stored job, from its sample."""
    # The whole model would load the kernels.
    recipe = Recipe.model_validate(json.loads(job.model_file.read_bytes()).get("recipe", {}))
    events = job.layout.events
    if events is None:
        return source_of_rows(job.sample(), recipe)
    shards = events.shards[:: -(-len(events.shards) // _SHARDS_READ)]
    rows = None if len(events.shards) == 1 else _EVENTS_READ // len(shards)
    scans = [events.scan_with_derived(shard, job.fetch).slice(0, rows) for shard in shards]
    frame = pl.concat(scans, how="diagonal_relaxed").collect()
    return describe_source(events.reading.table(frame), recipe)
