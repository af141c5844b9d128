"""The three tables that a series keeps of its counts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

#: Every item that the series knows.
ITEMS_SCHEMA = {
    "field": pl.Int64,
    "key": pl.Int64,
    "peak": pl.Int64,  # its most rows in one job
    "peak_job": pl.Int64,  # the number of that job
    "usual": pl.Float64,  # its mean rows in the jobs since its first
    "first_job": pl.Int64,
    "last_job": pl.Int64,
    "streak": pl.Int64,  # the jobs on end that have had it
    "least": pl.Int64,  # its fewest rows in any of those
    "text": pl.String,
}
#: The new items and surges of each remembered job.
EVENTS_SCHEMA = {
    "field": pl.Int64,
    "is_surge": pl.Boolean,
    "size": pl.Float64,
    "events": pl.Float64,  # how many there were of about that size
    "finding": pl.String,  # the key of the finding that they were part of
    "job": pl.Int64,
}
#: The items that the rows of each group have had.
SCOPES_SCHEMA = {
    "group": pl.String,
    "field": pl.Int64,
    "key": pl.Int64,
    "count": pl.Int64,  # its most rows in one job
    "job": pl.Int64,  # the first in which the group had it
}


@dataclass(frozen=True)
class Counted:
    items: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=ITEMS_SCHEMA))
    events: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=EVENTS_SCHEMA))
    scopes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=SCOPES_SCHEMA))

    def save(self, folder: Path) -> None:
        for name, frame in vars(self).items():
            frame.write_parquet(folder / f"{name}.parquet", compression="lz4")

    @classmethod
    def load(cls, fetch: Callable[[str], Path]) -> Self:
        return cls(*(pl.read_parquet(fetch(f"{name}.parquet"), glob=False) for name in cls.__annotations__))
