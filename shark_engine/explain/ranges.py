"""An amount as the range that a cluster covers, where one typical value would not set it apart."""

import math

import numpy as np

from shark_engine.features.encoder import Contrast, level_shares
from shark_engine.features.numbers import Number, numbers, weighted_quantile
from shark_engine.kernels.arrays import F64
from shark_engine.result import Defining
from shark_engine.wording import number_text

#: A range leaves out this share of the rows at each end, so that a stray value does not stretch it.
_TAIL = 0.05
#: A whole number below this, such as a port, stays exact.
_EXACT_BELOW = 2**16
#: A range's ends have the same decimals, unless that gives one of them over two more than it needs.
_MOST_EXCESS_DETAIL = 0.01


def between(encoder: Number, contrast: Contrast) -> Defining:
    """Return the cluster's range, and the medians of the other rows below it and above it."""
    missing = _mostly_missing(encoder, contrast)
    if missing is not None:
        return missing
    plain = encoder.defining(contrast)
    values = numbers(contrast.values, encoder.fill).astype(np.float64)
    low, high = _ends(values[contrast.inside], contrast.mass[contrast.inside])
    below = ~contrast.inside & (values < low)
    above = ~contrast.inside & (values > high)
    if not (below.any() and above.any()):
        return plain
    lower = weighted_quantile(values[below], contrast.mass[below], 0.5)
    upper = weighted_quantile(values[above], contrast.mass[above], 0.5)
    sides = f"{_written(lower, low - lower)} and {_written(upper, upper - high)}"
    covered = _range(low, high, low - lower, upper - high)
    return plain.model_copy(update={"description": f"mostly {covered}, between others at about {sides}"})


def by_spread(encoder: Number, contrast: Contrast) -> Defining:
    """Return the cluster's range against that of the other rows."""
    values = numbers(contrast.values, encoder.fill).astype(np.float64)
    inside = _range(*_ends(values[contrast.inside], contrast.mass[contrast.inside]))
    outside = _range(*_ends(values[~contrast.inside], contrast.mass[~contrast.inside]))
    description = f"mostly {inside} against {outside}"
    return encoder.defining(contrast).model_copy(update={"description": description})


def _mostly_missing(encoder: Number, contrast: Contrast) -> Defining | None:
    """Return the shares of missing cells, if most of the cluster's are.

    Missing cells become the median, and so seem to lie between the others.
    """
    gaps = np.isnan(numbers(contrast.values, np.nan))
    inside = float(gaps[contrast.inside].mean())
    if inside <= 0.5:
        return None
    outside = float(np.average(gaps[~contrast.inside], weights=contrast.mass[~contrast.inside]))
    usual = encoder.defining(contrast).outside
    return level_shares(encoder.name, None, usual, (inside, outside), contrast.score)


def _ends(values: F64, mass: F64) -> tuple[float, float]:
    return weighted_quantile(values, mass, _TAIL), weighted_quantile(values, mass, 1 - _TAIL)


def _range(low: float, high: float, room_below: float = math.inf, room_above: float = math.inf) -> str:
    """Return the range as text. Each room is the distance to the other value that is shown there."""
    if low == high:
        return number_text(low)
    low_detail = min(high - low, room_below)
    high_detail = min(high - low, room_above)
    finest = min(low_detail, high_detail)
    start = _written(low, max(finest, low_detail * _MOST_EXCESS_DETAIL))
    end = _written(high, max(finest, high_detail * _MOST_EXCESS_DETAIL))
    return f"{start} to {end}"


def _written(value: float, detail: float) -> str:
    """Return the value as text, to a tenth of `detail` or finer."""
    if not (value.is_integer() and abs(value) < _EXACT_BELOW):
        value = round(value, 1 - math.floor(math.log10(detail)))
    return number_text(value)
