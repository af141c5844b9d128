"""How often each value of a column occurs in each group: exactly, or as a sketch of bounded size."""

from typing import NamedTuple, Self

import polars as pl
from pydantic import BaseModel

from shark_engine.explain.cells import plain_cell
from shark_engine.result import Tally
from shark_engine.tables.frame_field import Frame
from shark_engine.tables.typing.addresses import in_short_form

#: For each group, a shard's sketch has this many of the commonest values, and of the least hashes. The
#: hashes then give the number of distinct values within about 3%.
_SKETCH_SIZE = 1024
#: A merged sketch keeps more values, so that one which is common only over all shards is not lost early.
_MERGED_VALUES = 4 * _SKETCH_SIZE
_HASHES = 2**64


class Commonest(NamedTuple):
    distinct: int
    top: list[Tally]


class ValueCounts(BaseModel):
    counts: Frame  # `group`, `value` and `count`
    least_hashes: Frame | None = None  # `group` and `hash`, in a sketch

    @classmethod
    def of(cls, column: pl.Series, places: pl.Series, *, exact: bool) -> Self:
        """Count the column by each row's group. Counts that are to be merged must not be `exact`."""
        if places.has_nulls():
            column = column.filter(places.is_not_null())
            places = places.drop_nulls()
        cells = pl.LazyFrame({"group": places, "value": in_short_form(column)}).drop_nulls().drop_nans()
        counts = cells.group_by("group", "value").agg(count=pl.len().cast(pl.Int64)).collect()
        if exact:
            return cls(counts=counts)
        hashes = counts.select("group", hash=pl.col("value").hash())
        return cls(counts=_commonest(counts, _SKETCH_SIZE), least_hashes=_least(hashes))

    def merge(self, later: Self) -> Self:
        assert self.least_hashes is not None and later.least_hashes is not None
        counts = pl.concat([self.counts, later.counts]).group_by("group", "value").agg(pl.sum("count"))
        hashes = pl.concat([self.least_hashes, later.least_hashes])
        return type(self)(counts=_commonest(counts, _MERGED_VALUES), least_hashes=_least(hashes))

    def commonest(self, most: int) -> dict[int, Commonest]:
        """Return, for each group with any value, up to `most` of them. Of equals, the smallest is first."""
        top = pl.struct("value", "count").top_k_by(["count", "value"], most, reverse=[False, True])
        estimates = self._estimated_distinct()
        by_group = {}
        for group, distinct, pairs in (
            self.counts.group_by("group").agg(distinct=pl.len(), top=top).iter_rows()
        ):
            pairs.sort(key=lambda pair: (-pair["count"], pair["value"]))
            tallies = [Tally(value=plain_cell(pair["value"]), count=pair["count"]) for pair in pairs]
            by_group[group] = Commonest(estimates.get(group, distinct), tallies)
        return by_group

    def _estimated_distinct(self) -> dict[int, int]:
        """Return a sketch's number of values by group: the smaller its least hashes, the more there were."""
        if self.least_hashes is None:
            return {}
        estimates = {}
        for group, kept, greatest in (
            self.least_hashes.group_by("group").agg(pl.len(), pl.max("hash")).iter_rows()
        ):
            if kept < _SKETCH_SIZE:
                estimates[group] = kept
            else:
                estimates[group] = max(kept, round((kept - 1) * _HASHES / greatest))
        return estimates


def _commonest(counts: pl.DataFrame, most: int) -> pl.DataFrame:
    top = pl.col("value", "count").top_k_by(["count", "value"], most, reverse=[False, True])
    return counts.group_by("group").agg(top).explode("value", "count", empty_as_null=False)


def _least(hashes: pl.DataFrame) -> pl.DataFrame:
    least = pl.col("hash").unique().bottom_k(_SKETCH_SIZE)
    return hashes.group_by("group").agg(least).explode("hash", empty_as_null=False)
