"""An hour or a weekday as a point on a circle, so that 23 lies next to 0, and Sunday next to Monday."""

import math
from typing import ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.features.encoder import Contrast, Encoder, FitOptions
from shark_engine.features.numbers import numbers
from shark_engine.features.points import write_points
from shark_engine.kernels.arrays import F32, F64, I64, Flags, Floats
from shark_engine.result import Cell, Defining
from shark_engine.spec import Missing

#: Under `range`, opposite values are 1 apart. Under `zscore`, evenly spread values have a variance of 1.
_RADIUS = {"range": 0.5, "zscore": 1.0}
#: The circle is turned by this part of a step, so that its first coordinate tells all the values apart.
_TURN = 0.25
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class _Cycle(Encoder):
    dense = True
    first: ClassVar[int]
    period: ClassVar[int]

    radius: float
    fill: int = Field(description="What a missing cell becomes.")

    @classmethod
    def fit(cls, column: pl.Series, how: FitOptions) -> Self:
        values = numbers(column, np.nan)
        counts = np.bincount(cls._steps(values[~np.isnan(values)]), minlength=cls.period)
        commonest = cls.first + int(counts.argmax())
        return cls(name=column.name, radius=_RADIUS.get(how.method, 1.0), fill=commonest)

    @classmethod
    def filling(cls, missing: Missing) -> str:
        return "the column's commonest value"

    @property
    def width(self) -> int:
        return 2

    @property
    def transform(self) -> str:
        return "circle"

    @property
    def extent(self) -> float:
        return 2 * self.radius

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        if len(column):
            write_points(self._points(numbers(column, self.fill)), blocks, first)

    def original(self, point: F64) -> float:
        steps = math.atan2(point[1], point[0]) / math.tau * self.period - _TURN
        return self.first + round(steps, 2) % self.period

    def defining(self, contrast: Contrast) -> Defining:
        """Return the arc of the circle that the cluster has most in excess."""
        inside = self._shares(contrast, contrast.inside)
        outside = self._shares(contrast, ~contrast.inside)
        best = self._best_arc(inside - outside)
        ends = dict.fromkeys(self._spelt(self.first + int(step)) for step in (best[0], best[-1]))
        shares = f"in {inside[best].sum():.0%} against {outside[best].sum():.0%}"
        return Defining(
            name=self.name,
            inside=self.first + int(inside.argmax()),
            outside=self.first + int(outside.argmax()),
            score=contrast.score,
            description=f"is {' to '.join(ends)} {shares}",
        )

    def candidates(self, centre: F64, steps: int) -> list[Cell]:
        return list(range(self.first, self.first + self.period))

    def encoded(self, values: list[Cell]) -> F64:
        return self._points(np.array(values, np.float64))

    def _shares(self, contrast: Contrast, side: Flags) -> F64:
        """Return the share of one side's rows at each step."""
        steps = self._steps(numbers(contrast.values, self.fill))
        mass = contrast.mass[side]
        return np.asarray(np.bincount(steps[side], mass, self.period) / mass.sum())

    def _best_arc(self, excess: F64) -> I64:
        """Return the consecutive steps with the largest excess. Of equals but for rounding, the fewest."""
        arcs = []
        for length in range(1, self.period):
            for start in range(self.period):
                arcs.append(np.arange(start, start + length) % self.period)
        return max(arcs, key=lambda arc: round(excess[arc].sum(), 6))

    def _spelt(self, value: int) -> str:
        return str(value)

    def _points(self, values: Floats) -> F64:
        angles = (values.astype(np.float64) - self.first + _TURN) / self.period * math.tau
        return np.column_stack([self.radius * np.cos(angles), self.radius * np.sin(angles)])

    @classmethod
    def _steps(cls, values: Floats) -> I64:
        """Return how many steps each value lies after the first."""
        return (values.astype(np.int64) - cls.first) % cls.period


class Hour(_Cycle):
    first = 0
    period = 24

    kind: Literal["hour"] = "hour"


class Weekday(_Cycle):
    first = 1
    period = 7

    kind: Literal["weekday"] = "weekday"

    def _spelt(self, value: int) -> str:
        return _DAYS[value - 1]
