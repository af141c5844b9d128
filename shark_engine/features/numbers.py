"""A number or a boolean as one scaled column."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.features.encoder import Contrast, Encoder, Fitting, level_shares
from shark_engine.features.scaling import Scale, fit_scales, write_scaled
from shark_engine.kernels.arrays import F32, F64, Floats
from shark_engine.matrix import probe_rows
from shark_engine.result import Cell, Defining
from shark_engine.spec import Missing


class Number(Encoder):
    kind: Literal["number", "boolean"]
    fill: float = Field(description="What a missing cell becomes.")
    scale: Scale
    low: float
    high: float
    integer: bool

    @classmethod
    def fit(cls, column: pl.Series, how: Fitting) -> Self:
        values = numbers(column, np.nan)
        gaps = np.isnan(values)
        fill = 0.0
        if gaps.any():
            if how.missing != "zero" and not gaps.all():
                fill = float(np.quantile(values[~gaps], 0.5, method="lower"))
            values = np.where(gaps, np.float64(fill), values)
        (scale,) = fit_scales(values[:, None], [column.name], how.method, how.may_log)
        if how.missing != "zero" and not gaps.any():
            probe = np.sort(values[probe_rows(len(values))])
            fill = float(probe[len(probe) // 2])
        head = values[:64]
        return cls(
            kind="boolean" if column.dtype == pl.Boolean else "number",
            name=column.name,
            fill=fill,
            scale=scale,
            low=float(values.min()),
            high=float(values.max()),
            integer=bool((head == np.rint(head)).all() and (values == np.rint(values)).all()),
        )

    @classmethod
    def filling(cls, missing: Missing) -> str:
        return "0" if missing == "zero" else "the column's median"

    @property
    def width(self) -> int:
        return 1

    @property
    def transform(self) -> str:
        return self.scale.name

    @property
    def is_flag(self) -> bool:
        return self.kind == "boolean" or (self.integer and (self.low, self.high) == (0, 1))

    @property
    def logged(self) -> bool:
        return self.scale.knee is not None

    @property
    def extent(self) -> float:
        return float(np.ptp(self._ends)) or 1.0

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        write_scaled(numbers(column, self.fill)[:, None], [self.scale], blocks, first)

    def original(self, point: F64) -> float:
        return min(max(self.scale.original(float(point[0])), self.low), self.high)

    def defining(self, contrast: Contrast) -> Defining:
        if self.is_flag:
            flag = bool if self.kind == "boolean" else int
            here, there = self.original(contrast.centre), self.original(contrast.outside)
            shares = (here, there) if here > there else (1 - here, 1 - there)
            return level_shares(self.name, flag(here > there), flag(there > 0.5), shares, contrast.score)
        values, inside = numbers(contrast.values, self.fill), contrast.inside
        sides = [(values[side].astype(np.float64), contrast.mass[side]) for side in (inside, ~inside)]
        means = [float(np.average(side, weights=mass)) for side, mass in sides]
        medians = [float(np.quantile(side, 0.5, weights=mass, method="inverted_cdf")) for side, mass in sides]
        typical = medians if medians[0] != medians[1] else means
        return Defining(name=self.name, inside=typical[0], outside=typical[1], score=contrast.score)

    def candidates(self, centre: F64, steps: int) -> list[Cell]:
        if self.kind == "boolean":
            return [False, True]
        low, high = self._ends
        return list(
            dict.fromkeys(self._plain(np.append(centre, np.linspace(low, high, steps * (steps > 1)))))
        )

    def on_the_way(self, point: F64, value: Cell) -> list[Cell]:
        if self.kind == "boolean":
            return [value]
        return [*self._plain(np.linspace(point[0], self.encoded([value])[0, 0], 200)), value]

    def encoded(self, values: list[Cell]) -> F64:
        return self.scale.scaled(np.array(values, np.float64))[:, None]

    @property
    def _ends(self) -> F64:
        return self.scale.scaled(np.array([self.low, self.high]))

    def _plain(self, scaled: F64) -> list[Cell]:
        """Scaled values as short numbers in the column's units and range, whole if the column's are."""
        values = self.scale.unscaled(scaled)
        if self.integer:
            return [int(value) for value in np.clip(np.rint(values), self.low, self.high)]
        spacing = np.abs(self.scale.unscaled(scaled + 1e-4 * np.ptp(self._ends)) - values)
        digits = -np.floor(np.log10(np.maximum(spacing, 1e-300)))
        rounded = (round(value, int(places)) for value, places in zip(values.tolist(), digits, strict=True))
        return [min(max(value, self.low), self.high) for value in rounded]


def numbers(column: pl.Series, fill: float) -> Floats:
    values: Floats = (column if column.dtype == pl.Float32 else column.cast(pl.Float64)).to_numpy()
    finite = np.isfinite(values)
    return values if finite.all() else np.where(finite, values, np.float64(fill))
