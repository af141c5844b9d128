"""A group's scope: the items that its rows have had. A benign verdict clears no row outside it."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import I32, I64, Flags
from shark_engine.series.counting.counted import SCOPES_SCHEMA
from shark_engine.series.counting.fields import Field, field_id
from shark_engine.series.counting.items import Items, blank_key, numbered

#: A group that has more values of a field than this has `ANY` value of it, beside its commonest.
_MOST_VALUES = 500
ANY = 0
#: For all the groups of a series together.
MOST_SCOPE_ITEMS = 300_000


def scopes_of(all_items: Sequence[Items], places: I32, keys: Sequence[str]) -> pl.DataFrame:
    """Return the items of each group's rows, with their counts. Each row has a place in `keys`, or −1."""
    rows = np.flatnonzero(places >= 0)
    groups = places[rows].astype(np.int64)
    if not len(rows) or not all_items:
        return pl.DataFrame(schema=SCOPES_SCHEMA).drop("job")
    parts = []
    for items in all_items:
        codes = items.codes[rows]
        of_group, firsts = numbered(groups * len(items.keys) + codes)
        field = np.full(len(firsts), items.id)
        parts.append(np.vstack([groups[firsts], field, items.keys[codes[firsts]], np.bincount(of_group)]))
    scopes = _bounded(
        pl.DataFrame(dict(zip(("group", "field", "key", "count"), np.hstack(parts), strict=True)))
    )
    return scopes.with_columns(group=pl.Series(keys, dtype=pl.String).gather(scopes["group"]))


def merged(scopes: pl.DataFrame, of_later_shard: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([scopes, of_later_shard])
    return _bounded(both.group_by("group", "field", "key").agg(pl.sum("count")))


def with_job(earlier: pl.DataFrame, scopes: pl.DataFrame, job: int, groups: Sequence[str]) -> pl.DataFrame:
    """Return the remembered scopes after a job. Only the `groups` keep theirs, the first ones most surely."""
    both = pl.concat([earlier, scopes.with_columns(job=pl.lit(job, pl.Int64))])
    both = both.filter(pl.col("group").is_in(groups))
    joined = _bounded(both.group_by("group", "field", "key").agg(pl.max("count"), pl.min("job")))
    if joined.height <= MOST_SCOPE_ITEMS:
        return joined
    sizes = dict(joined["group"].value_counts().iter_rows())
    totals = np.cumsum([sizes.get(group, 0) for group in groups])
    fitting = int(np.searchsorted(totals, MOST_SCOPE_ITEMS, "right"))
    return joined.filter(pl.col("group").is_in(groups[:fitting]))


def _bounded(scopes: pl.DataFrame) -> pl.DataFrame:
    is_long = pl.len().over("group", "field") > _MOST_VALUES
    long = scopes.filter(is_long)
    if long.is_empty():
        return scopes
    ranked = long.sort(pl.col("key") == ANY, "count", "key", descending=True)
    rank = pl.int_range(pl.len()).over("group", "field")
    has_any = (pl.col("key") == ANY).any().over("group", "field")
    key = pl.when((rank == _MOST_VALUES - 1) & ~has_any).then(ANY).otherwise("key")
    return pl.concat([scopes.filter(~is_long), ranked.with_columns(key=key).filter(rank < _MOST_VALUES)])


def within(scope: pl.DataFrame, binding: Collection[Field], singles: Sequence[Items], rows: I64) -> Flags:
    """Return whether each of the `rows` has only items of the scope, in the fields that are `binding`."""
    by_name = {items.name: items for items in singles}
    fields = scope["field"].to_numpy()
    keys = scope["key"].to_numpy()
    fits = np.ones(len(rows), np.bool_)
    for field in binding:
        allowed = keys[fields == field_id(field.name)]
        if not len(allowed) or ANY in allowed:
            continue
        if field.reading == "magnitude":
            allowed = np.concatenate([allowed - 1, allowed, allowed + 1])
        if field.name in by_name:
            items = by_name[field.name]
            fits &= np.isin(items.keys, allowed)[items.codes[rows]]
        else:  # the job lacks the column, so all its cells are blank
            fits &= blank_key(field) in allowed
    return fits
