"""A number or a boolean as one scaled column."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from shark_engine.features.encoder import Contrast, Encoder, FitOptions, level_shares
from shark_engine.features.scaling import Scale, fit_scales, write_scaled
from shark_engine.kernels.arrays import F32, F64, Flags, Floats
from shark_engine.matrix import probe_rows
from shark_engine.result import Cell, Defining
from shark_engine.spec import Missing

#: So many cells are looked at first, since they show at little cost that most columns are not whole numbers.
_GLANCE = 64
#: A counterfactual tries so many values between a row's own and a candidate.
_STEPS_TOWARD = 200
#: A counterfactual's value is rounded to about this share of the column's scaled range.
_PRECISION = 1e-4


class Number(Encoder):
    kind: Literal["number", "boolean"]
    fill: float = Field(description="What a missing cell becomes.")
    scale: Scale
    low: float
    high: float
    integer: bool

    @classmethod
    def fit(cls, column: pl.Series, how: FitOptions) -> Self:
        values = numbers(column, np.nan)
        gaps = np.isnan(values)
        fill = 0.0 if how.missing == "zero" else _median(values, gaps)
        if gaps.any():
            values = np.where(gaps, np.float64(fill), values)
        logged = how.logged.get(column.name) if how.may_log else False
        (scale,) = fit_scales(
            values[:, None], [column.name], how.method, may_log=logged is not False, must_log=logged is True
        )
        return cls(
            kind="boolean" if column.dtype == pl.Boolean else "number",
            name=column.name,
            fill=fill,
            scale=scale,
            low=float(values.min()),
            high=float(values.max()),
            integer=_are_whole(values[:_GLANCE]) and _are_whole(values),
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
        is_zero_or_one = self.integer and (self.low, self.high) == (0, 1)
        return self.kind == "boolean" or (is_zero_or_one and not self.logged)

    @property
    def logged(self) -> bool:
        return self.scale.knee is not None

    @property
    def extent(self) -> float:
        extent = float(np.ptp(self._ends))
        return extent if extent else 1.0

    def write(self, column: pl.Series, blocks: F32, first: int) -> None:
        write_scaled(numbers(column, self.fill)[:, None], [self.scale], blocks, first)

    def original(self, point: F64) -> float:
        return min(max(self.scale.original(float(point[0])), self.low), self.high)

    def defining(self, contrast: Contrast) -> Defining:
        """Return the medians inside and outside, or the means if those are equal."""
        if self.is_flag:
            return self._defining_flag(contrast)
        values = numbers(contrast.values, self.fill).astype(np.float64)
        sides = (contrast.inside, ~contrast.inside)
        typical = [weighted_quantile(values[side], contrast.mass[side], 0.5) for side in sides]
        if typical[0] == typical[1]:
            typical = [float(np.average(values[side], weights=contrast.mass[side])) for side in sides]
        return Defining(name=self.name, inside=typical[0], outside=typical[1], score=contrast.score)

    def candidates(self, centre: F64, steps: int) -> list[Cell]:
        if self.kind == "boolean":
            return [False, True]
        low, high = self._ends
        grid = np.linspace(low, high, steps if steps > 1 else 0)
        values = self._rounded(np.append(centre, grid))
        return list(dict.fromkeys(values))

    def steps_toward(self, point: F64, value: Cell) -> list[Cell]:
        if self.kind == "boolean":
            return [value]
        end = self.encoded([value])[0, 0]
        return [*self._rounded(np.linspace(point[0], end, _STEPS_TOWARD)), value]

    def encoded(self, values: list[Cell]) -> F64:
        return self.scale.scaled(np.array(values, np.float64))[:, None]

    @property
    def _ends(self) -> F64:
        return self.scale.scaled(np.array([self.low, self.high]))

    def _defining_flag(self, contrast: Contrast) -> Defining:
        """Return the shares of the value, set or unset, that the cluster has in excess."""
        as_cell = bool if self.kind == "boolean" else int
        set_inside = self.original(contrast.centre)
        set_outside = self.original(contrast.outside)
        is_set = set_inside > set_outside
        shares = (set_inside, set_outside) if is_set else (1 - set_inside, 1 - set_outside)
        return level_shares(self.name, as_cell(is_set), as_cell(set_outside > 0.5), shares, contrast.score)

    def _rounded(self, scaled: F64) -> list[Cell]:
        """Return scaled values as short numbers in the column's units and range, whole if its own are."""
        values = self.scale.unscaled(scaled)
        if self.integer:
            return [int(value) for value in np.clip(np.rint(values), self.low, self.high)]
        spacing = np.abs(self.scale.unscaled(scaled + _PRECISION * np.ptp(self._ends)) - values)
        digits = -np.floor(np.log10(np.maximum(spacing, 1e-300)))
        rounded = (round(value, int(places)) for value, places in zip(values.tolist(), digits, strict=True))
        return [min(max(value, self.low), self.high) for value in rounded]


def numbers(column: pl.Series, fill: float) -> Floats:
    """Return the cells as floats, with `fill` for those that are missing or infinite."""
    if column.dtype != pl.Float32:
        column = column.cast(pl.Float64)
    values: Floats = column.to_numpy()
    finite = np.isfinite(values)
    return values if finite.all() else np.where(finite, values, np.float64(fill))


def weighted_quantile(values: F64, mass: F64, share: float) -> float:
    return float(np.quantile(values, share, weights=mass, method="inverted_cdf"))


def _median(values: Floats, gaps: Flags) -> float:
    """Return the median of the values, or 0 if all are missing.

    If none is missing, only new rows will need it, and so it is taken from a probe.
    """
    if not gaps.any():
        probe = np.sort(values[probe_rows(len(values))])
        return float(probe[len(probe) // 2])
    if gaps.all():
        return 0.0
    return float(np.quantile(values[~gaps], 0.5, method="lower"))


def _are_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())
