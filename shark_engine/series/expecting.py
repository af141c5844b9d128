"""What a series expects of a job: what it has learnt, and what its harmless groups have had."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I64
from shark_engine.series.counting.assessment import Expectation
from shark_engine.series.counting.fields import Field
from shark_engine.series.counting.items import keys_of
from shark_engine.series.counting.tally import Lookup
from shark_engine.series.counting.yardstick import Yardsticks
from shark_engine.series.past import Past
from shark_engine.series.records import MOST_LISTINGS
from shark_engine.series.samples import is_cluster_key
from shark_engine.transform.recipe import Recipe


def expectation_of(past: Past, fields: Sequence[Field], recipe: Recipe) -> Expectation:
    counted = past.memory.counted
    verdicts = {key: group.verdict for key, group in past.groups.items() if group.verdict}
    clusters = [key for key, verdict in verdicts.items() if verdict == "benign" and is_cluster_key(key)]
    of_clusters = counted.scopes.filter(pl.col("group").is_in(clusters))["key"].to_numpy()
    return Expectation(
        known=Lookup(_known_items(past)),
        yardsticks=Yardsticks.of(counted.events, verdicts),
        jobs={name: record.jobs for name, record in past.memory.records.fields.items()},
        excused=np.concatenate([of_clusters, *_widened_templates(fields, recipe)]),
    )


def _known_items(past: Past) -> pl.DataFrame:
    """Return the items that were learnt, and those of the findings that have been accepted since."""
    memory = past.memory
    jobs = (memory.info.jobs + 1 - pl.col("first_job")).clip(1, past.jobs_kept)
    learnt = memory.counted.items.select("field", "key", "peak", "usual", rows=pl.col("usual") * jobs)
    accepted = []
    for key, finding in memory.records.findings.items():
        group = past.groups.get(key)
        if group and not group.is_bad and (group.verdict or finding.listings >= MOST_LISTINGS):
            accepted.append(key)
    if not accepted:
        return learnt
    rows = pl.col("count").cast(pl.Float64)
    scopes = memory.counted.scopes.filter(pl.col("group").is_in(accepted))
    both = pl.concat([learnt, scopes.select("field", "key", peak="count", usual=rows, rows=rows)])
    return both.group_by("key").agg(pl.first("field"), pl.max("peak", "usual", "rows"))


def _widened_templates(fields: Sequence[Field], recipe: Recipe) -> list[I64]:
    """Return the keys of the templates that are only more general forms of known ones."""
    keys: list[I64] = []
    for field in fields:
        templates = recipe.templates.get(field.column.removesuffix(".top"))
        if templates and templates.widened:
            keys += keys_of({field: pl.Series(templates.widened)}).values()
    return keys
