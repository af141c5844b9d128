"""A job's labels as a query takes them: in parts, of which only one need be in memory at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import polars as pl

from shark_engine.results.rows import KeptRows, ReaderFacts


class Part(NamedTuple):
    """One shard. Its files are fetched only when `labels` or `kept` is called.

    In a part of events, both give all the job's groups, and `kept` has this shard's events beside them.
    """

    first: int  # its first row's place in the whole
    height: int
    labels: Callable[[], pl.LazyFrame]
    kept: Callable[[], KeptRows]
    #: For the labels' fields that were counted, how many rows have each value.
    sizes: Mapping[str, Mapping[Any, int]] = {}

    def rows_with(self, values: Mapping[str, int | str]) -> int | None:
        """Return how many labels have all these values of their fields, or None if they must be read."""
        if not values:
            return self.height
        (field, value), *others = values.items()
        if others or field not in self.sizes:
            return None
        return self.sizes[field].get(value, 0)


@dataclass(frozen=True)
class JobLabels:
    parts: Sequence[Part]
    event_parts: Sequence[Part]  # of the source rows. The same as `parts`, unless the job is grouped
    reading: ReaderFacts
    cluster_keys: Sequence[str]  # by id
    novelty_keys: Sequence[str] | None  # None if the labels have no `novelty` and `verdict`

    @classmethod
    def in_memory(cls, labels: pl.DataFrame, kept: KeptRows, cluster_keys: Sequence[str] = ()) -> Self:
        part = Part(0, labels.height, labels.lazy, lambda: kept)
        event_part = part
        if kept.members is not None:
            event_part = part._replace(height=kept.members.collect().height)
        novelty_keys = None
        if "novelty" in labels:
            novelty_keys = labels["novelty"].drop_nulls().unique().to_list()
        return cls([part], [event_part], kept.reading, cluster_keys, novelty_keys)

    def stretch(self, start: int, size: int) -> pl.DataFrame:
        """Return up to `size` labels, from the place `start` in the whole."""
        pieces = []
        for part in self.parts:
            first = max(start, part.first)
            end = min(start + size, part.first + part.height)
            if first < end:
                pieces.append(part.labels().slice(first - part.first, end - first).collect())
        if not pieces:
            return self.parts[-1].labels().clear().collect()
        return pl.concat(pieces)
