"""The items that a series knows, with how many rows each has had."""

import polars as pl

from shark_engine.series.counting.counted import ITEMS_SCHEMA
from shark_engine.series.counting.tally import MOST_ITEMS_OF_FIELD, Tally

#: With the bound on each field, this bounds a series' memory however many values its columns have.
MOST_ITEMS = 500_000
#: A field whose items are mostly new in a job, as ids are, adds only so many of those with a single row.
_MOST_PASSING_ITEMS = 2000


def with_job(known: pl.DataFrame, seen: Tally, withheld: Tally, job: int, jobs_kept: int) -> pl.DataFrame:
    """Return the known items after a job. Of the rows that it has `seen`, the `withheld` teach nothing."""
    of_findings = withheld.items.select("key", withheld="count")
    now = seen.items.join(of_findings, "key", "left").select(
        "field", "key", "count", new_text="text", learnt=pl.col("count") - pl.col("withheld").fill_null(0)
    )
    both = known.join(now, ["field", "key"], "full", coalesce=True)
    both = both.with_columns(pl.col("count", "learnt", "peak", "usual", "streak").fill_null(0))
    is_new = pl.col("first_job").is_null()
    both = _without_passing_items(both.filter(~is_new | (pl.col("learnt") > 0)), known)

    was_counted = pl.col("field").is_in(seen.items["field"].unique().implode())
    is_here = pl.col("count") > 0
    peak_is_stale = pl.col("peak_job") <= job - jobs_kept
    is_peak = (pl.col("learnt") > 0) & (is_new | peak_is_stale | (pl.col("learnt") >= pl.col("peak")))
    age = (job + 1 - pl.col("first_job").fill_null(job)).clip(1, jobs_kept)
    usual = pl.col("usual") + (pl.col("learnt") - pl.col("usual")) / age
    updated = both.with_columns(
        peak=pl.when(is_peak).then("learnt").otherwise("peak"),
        peak_job=pl.when(is_peak).then(job).otherwise("peak_job"),
        usual=pl.when(was_counted).then(usual).otherwise("usual"),
        first_job=pl.col("first_job").fill_null(job),
        last_job=pl.when(is_here).then(job).otherwise("last_job"),
        streak=pl.when(is_here).then(pl.col("streak") + 1).when(was_counted).then(0).otherwise("streak"),
        least=pl.when(pl.col("streak") == 0)
        .then("count")
        .when(is_here)
        .then(pl.min_horizontal("least", "count"))
        .otherwise("least"),
        text=pl.when(was_counted).then("new_text").otherwise("text"),
    )
    recent = updated.filter(pl.col("last_job") > job - jobs_kept)
    return _within_bounds(recent.select(list(ITEMS_SCHEMA)).cast(pl.Schema(ITEMS_SCHEMA)))


def _without_passing_items(both: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    is_lone_and_new = pl.col("first_job").is_null() & (pl.col("count") == 1)
    by_field = both.group_by("field").agg(new=is_lone_and_new.sum(), here=(pl.col("count") > 0).sum())
    restless = by_field.filter(pl.col("new") > _MOST_PASSING_ITEMS, pl.col("new") > 0.9 * pl.col("here"))
    fields = restless["field"].filter(restless["field"].is_in(known["field"].unique().implode()))
    # Keys are hashes, so this keeps the same few items whenever they come.
    share = _MOST_PASSING_ITEMS / MOST_ITEMS_OF_FIELD
    is_sampled = pl.col("key") % 1000 < 1000 * share
    return both.filter(~(pl.col("field").is_in(fields.implode()) & is_lone_and_new) | is_sampled)


def _within_bounds(known: pl.DataFrame) -> pl.DataFrame:
    """Return the items most worth keeping: those of several jobs, then the latest, then the commonest."""
    if known.height <= MOST_ITEMS_OF_FIELD:
        return known
    has_returned = pl.col("last_job") > pl.col("first_job")
    ranked = known.sort(has_returned, "last_job", "peak", "key", descending=True)
    rank = pl.int_range(pl.len()).over("field")
    # The fields share the room evenly, so that one with millions of values cannot displace another's.
    ranked = ranked.with_columns(rank=rank).filter(pl.col("rank") < MOST_ITEMS_OF_FIELD)
    return ranked.bottom_k(MOST_ITEMS, by=["rank", "key"]).drop("rank")
