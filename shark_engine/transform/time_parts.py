"""The columns that are derived from a time: `NAME.age_days`, `NAME.hour` and `NAME.weekday`."""

from datetime import datetime
from typing import Literal, Self, cast, get_args

import polars as pl
from pydantic import BaseModel, Field

from shark_engine.columns.actors import is_time_of_day
from shark_engine.columns.kinds import Kind
from shark_engine.messages import in_transforms
from shark_engine.problem import Problem
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.times import Times, read_times

Part = Literal["age_days", "hour", "weekday"]
PARTS: tuple[Part, ...] = get_args(Part)
_KINDS: dict[Part, Kind] = {
    "age_days": Kind("age_days", "number", "Days before the latest time of its column."),
    "hour": Kind("hour", "hour", "The hour of a time, from 0 to 23."),
    "weekday": Kind("weekday", "weekday", "The weekday of a time, from 1 for Monday to 7."),
}
#: Numbers that are all before this as seconds since 1970 are amounts, or count from some other start.
_EARLIEST = datetime(1971, 1, 1)
_MICROSECONDS_PER_DAY = 86_400e6


class TimePart(BaseModel):
    source: str
    part: Part
    latest: datetime = Field(description="The source's latest time in the fitted table, in UTC.")
    day_first: bool | None = Field(description="How the fitted table's dates were read.")

    @classmethod
    def fit(cls, name: str, frame: pl.DataFrame, options: ReadOptions) -> tuple[Self, list[Problem]]:
        """Return the part that `name` asks for, and what had to be assumed of its times."""
        source, _, suffix = name.rpartition(".")
        part = cast(Part, suffix)
        times = _read_times_for(frame[source], part, options)
        latest = times.values.max()
        if not isinstance(latest, datetime) or (frame[source].dtype.is_numeric() and latest < _EARLIEST):
            cells = frame[source].drop_nulls()
            first_cell = str(cells[0])[:60] if len(cells) else None
            raise in_transforms.time_part_without_dates(name=name, column=source, first_cell=first_cell)
        return cls(source=source, part=part, latest=latest, day_first=times.day_first), times.warnings

    @property
    def name(self) -> str:
        return f"{self.source}.{self.part}"

    def kind(self, *, is_feature: bool) -> Kind:
        return _KINDS[self.part] if is_feature else _KINDS[self.part]._replace(use=None)

    def apply(self, frame: pl.DataFrame, options: ReadOptions) -> pl.Series:
        """Return the part of each row's time, or null where it has none."""
        if options.day_first is None:
            options = options.model_copy(update={"day_first": self.day_first})
        times = _read_times_for(frame[self.source], self.part, options).values.alias("time")
        if self.part == "age_days":
            days = (self.latest - times).dt.total_microseconds() / _MICROSECONDS_PER_DAY
            return days.alias(self.name)
        local = times.dt.replace_time_zone("UTC").dt.convert_time_zone(options.time_zone or "UTC")
        values = local.dt.hour() if self.part == "hour" else local.dt.weekday()
        return values.cast(pl.Int64).alias(self.name)


def _read_times_for(column: pl.Series, part: Part, options: ReadOptions) -> Times:
    if part == "hour" and column.count() and is_time_of_day(column):
        # Any day will do on which no clocks change.
        column = ("2000-01-05 " + column.cast(pl.String)).alias(column.name)
    return read_times(column, options)
