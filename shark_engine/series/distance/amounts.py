"""Amounts as coordinates of a series' space.

A series keeps each column's scale from job to job, since its known rows were chosen to be apart on it.
"""

import math
from typing import Self

import numpy as np
from pydantic import BaseModel

from shark_engine.kernels.arrays import F32, F64, I32

#: A column's range lies between these quantiles, so that a few outliers do not set its scale.
_RANGE_QUANTILES = [0.01, 0.99]
#: A unit is so many standard deviations within clusters, so that a cluster's own spread is no difference.
_DEVIATIONS_IN_UNIT = 3
#: However wide or tight the clusters are, the range has between so many units.
_LEAST_UNITS = 6
_MOST_UNITS = 50
#: A column is skewed if its largest value is over so many times the lower quartile of its positive ones.
_SKEWED_RATIO = 20
#: The unit of a skewed column is this factor, so that one difference is a factor of 25.
_LOG_BASE = 5
#: Whole numbers that differ by 1 are at most two units apart, which is one difference.
_LEAST_WHOLE_UNIT = 0.5
#: A column that has not varied has no spread to go by, so its unit is this share of its value.
_CONSTANT_UNIT_SHARE = 0.02
#: These keep a unit above zero, a value's square within float64, and a coordinate within float32.
_LEAST_CONSTANT_UNIT = 1e-12
_LEAST_UNIT = 1e-300
_LARGEST_VALUE = 1e150
_LARGEST_COORDINATE = 1e30
#: A missing cell lies so many units below the least value, which is one difference.
_MISSING_OFFSET = 2


class AmountScale(BaseModel):
    """One unit is `size`; or if `logged`, a factor of five among values above that size.

    Its fields are keys of `memory.json`.
    """

    size: float
    origin: float = 0
    logged: bool = False
    settled: bool = True  # false while the column has hardly varied, so that the next job chooses again

    @classmethod
    def of(cls, values: F64, labels: I32) -> Self:
        """Return the scale for a sample of one job's values, which have these clusters."""
        is_present = ~np.isnan(values)
        values = np.clip(values[is_present], -_LARGEST_VALUE, _LARGEST_VALUE)
        labels = labels[is_present]
        low, high = np.quantile(values, _RANGE_QUANTILES) if len(values) else (0, 0)
        if high > low >= 0:
            lower_quartile = np.quantile(values[values > 0], 0.25)
            if values.max() > _SKEWED_RATIO * lower_quartile:
                return cls(size=lower_quartile, logged=True)

        are_whole = (values == np.rint(values)).all()
        least_size = _LEAST_WHOLE_UNIT if are_whole else 0.0
        if high == low:
            size = max(least_size, _CONSTANT_UNIT_SHARE * abs(low), _LEAST_CONSTANT_UNIT)
            return cls(size=size, origin=low, settled=False)

        means = np.bincount(labels, values) / np.maximum(np.bincount(labels), 1)
        deviation = (values - means[labels]).std()
        span = high - low
        size = np.clip(_DEVIATIONS_IN_UNIT * deviation, span / _MOST_UNITS, span / _LEAST_UNITS)
        return cls(size=max(size, least_size, _LEAST_UNIT), origin=low)

    def in_units(self, values: F64) -> F32:
        """Return the coordinate of each value, and of each missing one."""
        with np.errstate(over="ignore"):
            scaled = (values - self.origin) / self.size
        units = np.clip(scaled, -_LARGEST_COORDINATE, _LARGEST_COORDINATE, out=scaled).astype(np.float32)
        if self.logged:
            np.copysign(np.log1p(np.abs(units)) / math.log(_LOG_BASE), units, out=units)
        is_missing = np.isnan(units)
        if is_missing.any():
            units[is_missing] = units[~is_missing].min(initial=0) - _MISSING_OFFSET
        return units
