"""The source table of a job, as the exports of its rules need it."""

import json
from collections.abc import Collection

import polars as pl

from shark_engine.exports.source import Source
from shark_engine.exports.translation.describing import describe_source
from shark_engine.results.rows import KeptRows
from shark_engine.results.stored import StoredJob
from shark_engine.transform.conditions import condition_columns
from shark_engine.transform.recipe import Recipe, source_of

#: About this many events are read from a grouped job's shards, and this many messages from any job.
_ROWS_READ = 200_000
_SHARDS_READ = 4
#: A larger table would not fit in a request's memory, and is described one column at a time.
_CELLS_AT_ONCE = 2**20


def source_of_rows(kept: KeptRows, recipe: Recipe) -> Source:
    """Return the source of a job that is in memory: its outcome's `kept`, and its model's recipe."""
    events = kept.frame if kept.events is None else kept.events.collect()
    return describe_source(kept.reading.table(events), recipe)


def source_of_rules(job: StoredJob) -> Source:
    """Return the source of a stored job as far as its own rules need it, which spares reading all of it."""
    result = job.result
    if result.events is not None:  # a grouped rule also rests on the job's keys, time and filter
        return source_of_job(job)
    rules = [group.rule for group in [*result.clusters, *result.novelties, *result.recurring] if group.rule]
    tested = {name for rule in rules for name in condition_columns(rule.where)}
    return source_of_job(job, tested | set(map(source_of, tested)))


def source_of_job(job: StoredJob, wanted: Collection[str] | None = None) -> Source:
    """Return the source of a stored job. Of a column that is not `wanted`, it may read only the start."""
    # The whole model would load the kernels.
    recipe = Recipe.model_validate(json.loads(job.model_file.read_bytes()).get("recipe", {}))
    reading = job.layout.source.reading
    rows = _source_rows(job)
    first_rows = rows.head(_CELLS_AT_ONCE // len(rows.collect_schema()) + 1).collect()
    source = describe_source(reading.table(first_rows), recipe)
    height = rows.select(pl.len()).collect().item()
    if height == first_rows.height:
        return source
    for name, column in source.columns.items():
        if wanted is None or name in wanted:
            alone = describe_source(reading.table(_whole_column(rows, height, name, recipe)), recipe)
            # An obstacle may be another column of the same name.
            source.columns[name] = alone.columns[name].model_copy(update={"obstacle": column.obstacle})
            source.derived |= alone.derived
    return source


def _source_rows(job: StoredJob) -> pl.LazyFrame:
    """Return the job's sample. A grouped job's has no events, so those come from some of its shards."""
    events = job.layout.events
    if events is None:
        return job.sample().table
    shards = events.shards[:: -(-len(events.shards) // _SHARDS_READ)]
    rows = None if len(events.shards) == 1 else _ROWS_READ // len(shards)
    scans = [events.scan_with_derived(shard, job.fetch).slice(0, rows) for shard in shards]
    return pl.concat(scans, how="diagonal_relaxed")


def _whole_column(rows: pl.LazyFrame, height: int, name: str, recipe: Recipe) -> pl.DataFrame:
    """Return a column with those derived from it. Of many messages, it has a spread, with every template."""
    names = rows.collect_schema().names()
    derived = [other for other in recipe.of_text if source_of(other) == name]
    cells = rows.select(pl.nth(names.index(other)) for other in [name, *derived] if other in names)
    if not derived or height <= _ROWS_READ:
        return cells.collect()
    is_read = pl.int_range(pl.len()) % (height // _ROWS_READ + 1) == 0
    for template in recipe.templates.keys() & derived & set(names):
        is_read |= pl.nth(cells.collect_schema().names().index(template)).is_first_distinct()
    return cells.filter(is_read).collect()
