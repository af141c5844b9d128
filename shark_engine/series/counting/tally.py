"""How many rows have each item. A large job adds up the tallies of its shards."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from shark_engine.kernels.arrays import I64, Flags
from shark_engine.series.counting.items import Items
from shark_engine.tables.frame_field import Frame
from shark_engine.transform.conditions import Matcher

#: A field's commonest items are counted, up to this many.
MOST_ITEMS_OF_FIELD = 50_000
#: So that its silence can be worded, a value is kept if it is among a field's commonest, and is short.
_MOST_TEXTS_OF_FIELD = 5000
_LONGEST_TEXT = 400
_SCHEMA = {"field": pl.Int64, "key": pl.Int64, "count": pl.Int64, "text": pl.String}


class Lookup:
    """Finds items by their keys, in a frame that has each key once."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame.sort("key")
        self._keys = self.frame["key"].to_numpy()

    def values(self, column: str, keys: I64) -> np.ndarray:
        """Return the column's value for each key, or 0 if the frame lacks it."""
        if not len(self._keys):
            return np.zeros(len(keys), np.int64)
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self.frame[column].to_numpy()[places], 0)

    def keys_of_field(self, field: int) -> I64:
        return np.asarray(self._keys[self.frame["field"].to_numpy() == field])


class Tally(BaseModel):
    items: Frame  # each one's `field`, `key`, `count` and perhaps `text`

    @classmethod
    def of(cls, all_items: Sequence[Items], table: Matcher, among: Flags | None = None) -> Self:
        """Count the items of all the rows, or without their texts those `among` them."""
        if not all_items:
            return cls(items=pl.DataFrame(schema=_SCHEMA))
        keys = []
        counts = []
        texts = []
        for items in all_items:
            its_counts = items.counts if among is None else np.bincount(items.codes[among])
            most = min(MOST_ITEMS_OF_FIELD, np.count_nonzero(its_counts))
            kept = np.argsort(-its_counts, kind="stable")[:most]
            keys.append(items.keys[kept])
            counts.append(its_counts[kept])
            has_texts = among is None and not items.parts and items.fields[0].reading == "value"
            rows = items.firsts[kept[:_MOST_TEXTS_OF_FIELD]] if has_texts else kept[:0]
            texts.append(table.cells(items.fields[0].column).column.gather(rows).cast(pl.String))
        lengths = [len(its_keys) for its_keys in keys]
        frame = pl.DataFrame(
            {
                "field": np.repeat([items.id for items in all_items], lengths),
                "key": np.concatenate(keys),
                "count": np.concatenate(counts),
            }
        )
        return cls(items=frame.with_columns(text=_spread(texts, lengths)))

    def merge(self, later: Self) -> Self:
        both = pl.concat([self.items, later.items]).group_by("field", "key")
        added = both.agg(pl.sum("count"), pl.col("text").drop_nulls().first())
        ranked = added.sort("count", "key", descending=True)
        return type(self)(items=ranked.filter(pl.int_range(pl.len()).over("field") < MOST_ITEMS_OF_FIELD))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.items.select("key", "count"))

    def counts_of(self, keys: I64) -> I64:
        return self._lookup.values("count", keys)


def _spread(texts: Sequence[pl.Series], lengths: Sequence[int]) -> pl.Series:
    """Return each field's short texts, followed by as many nulls as make up its length."""
    joined = pl.concat(texts, rechunk=True)
    joined = joined.set(joined.str.len_bytes().gt(_LONGEST_TEXT).fill_null(False), None)
    has_text = np.concatenate(
        [np.arange(length) < len(its) for its, length in zip(texts, lengths, strict=True)]
    )
    return joined.gather(pl.Series(np.cumsum(has_text) - 1).set(pl.Series(~has_text), None))
