"""The contract of a summary, and the rows that it is taken from."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl
from pydantic import BaseModel

from shark_engine.progress import Progress
from shark_engine.result import Group, Result
from shark_engine.tables import ReadOptions, Table


@dataclass(frozen=True)
class EventTimes:
    column: str  # where they were read
    times: pl.Series
    rows: pl.Series | None = None  # in a grouped job: each event's group, as a row of the shard, or null


@dataclass(frozen=True)
class LabelledRows:
    """One shard's rows, each of which is in one of some groups or in none."""

    frame: pl.DataFrame
    options: ReadOptions
    groups: Sequence[Group]  # the job's clusters, or its novelties
    places: pl.Series  # each row's index in `groups`, or null
    actors: Sequence[str]  # the columns that say who and what
    classes: pl.Series | None  # each row's known class, if there is a label column
    events: EventTimes | None
    is_whole_table: bool
    progress: Progress
    #: The rows that pass the filter. They are given only where the job's sample does not have them all.
    unsampled: Table | None = None


class Summary(BaseModel):
    """Figures that are counted in each shard and then added up. For a single shard, they are exact.

    A summary travels between workers as JSON, and must stay small however many rows it stands for.
    """

    @classmethod
    @abstractmethod
    def of(cls, shard: LabelledRows) -> Self:
        """Return the summary of one shard."""

    @abstractmethod
    def merge(self, later: Self) -> Self:
        """Return the summary of these rows and of the `later` ones that follow them."""

    @abstractmethod
    def finish(self, groups: Sequence[Group], result: Result) -> None:
        """Write the figures into the groups that the shards were labelled with, or into the result.

        A job in a series is summarised twice: by its clusters, and then by its novelties. So write into the
        result only when the groups are clusters, as `timeline.py` does.
        """
