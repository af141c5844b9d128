"""How a numeric column is brought to a common scale."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from shark_engine.kernels.arrays import F32, F64, Floats
from shark_engine.kernels.columns import LARGEST, pack, widen
from shark_engine.matrix import probe_rows
from shark_engine.matrix.threads import blocks_of, for_each, map_in_threads, spans
from shark_engine.messages import in_fitting
from shark_engine.spec import Method

#: A column is heavy-tailed above this skewness, which is that of the exponential distribution.
_HEAVY = 2.0
#: So many rows are enough for a median, though not for a tail.
_CENTRE_ROWS = 255
#: A wide table's medians would cost as much as two passes, so its probe is cut to these cells or rows.
_CENTRE_CELLS = 2**18
_FEWEST_CENTRE_ROWS = 31
#: So many columns are probed at once, within the cache.
_STRIP = 256
#: Magnitudes between these, and exponents up to this, stay clear of the limits of float64.
_HUGE = 1e300
_TINY = 1e-300
_LARGEST_EXPONENT = 700
#: The relative error of float32.
_ROUNDING = 1e-7
#: Rows of up to so many columns are laid side by side, so many at a time, to fill whole vector registers.
_SHORT_ROW = 512
_ROWS_SIDE_BY_SIDE = 32


class Scale(BaseModel):
    """x becomes (t(x) − center) / spread, where t is x itself, or sign(x) ln(1 + |x| / knee)."""

    method: Method
    knee: float | None
    center: float
    spread: float

    @property
    def name(self) -> str:
        return self.method if self.knee is None else f"log+{self.method}"

    def scaled(self, values: F64) -> F64:
        return (_compress(values, self.knee) - self.center) / self.spread

    def unscaled(self, scaled: F64) -> F64:
        values = scaled * self.spread + self.center
        if self.knee is None:
            return values
        return np.copysign(self.knee * np.expm1(np.minimum(np.abs(values), _LARGEST_EXPONENT)), values)

    def original(self, scaled: float) -> float:
        """Return one value in the column's own units, without the digits that float32 rounding made up."""
        value = scaled * self.spread + self.center
        error = _ROUNDING * (abs(scaled) * self.spread + 1e-6 * abs(value))
        if self.knee is not None:
            value = float(self.unscaled(np.array(scaled)))
            error *= abs(value) + self.knee
        if not 0 < error < math.inf:
            return value
        digits = -math.ceil(math.log10(error))
        return round(value, digits) + 0.0  # adding 0.0 takes the sign off -0.0


@dataclass(frozen=True)
class Scales:
    """The scales of c columns, as arrays: thousands of `Scale` would cost as much as several passes."""

    method: Method
    knees: dict[int, float]  # of the columns that have one
    centres: F64
    spreads: F64

    @classmethod
    def of(cls, scales: "Scales | Sequence[Scale]") -> "Scales":
        if isinstance(scales, Scales):
            return scales
        knees = {index: scale.knee for index, scale in enumerate(scales) if scale.knee is not None}
        centres = np.array([scale.center for scale in scales])
        spreads = np.array([scale.spread for scale in scales])
        return cls(scales[0].method, knees, centres, spreads)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, index: int) -> Scale:
        return Scale(
            method=self.method,
            knee=self.knees.get(index),
            center=float(self.centres[index]),
            spread=float(self.spreads[index]),
        )

    def __iter__(self) -> Iterator[Scale]:
        return (self[index] for index in range(len(self)))


def fit_scales(
    values: Floats,
    names: Sequence[object],
    method: Method,
    may_log: bool,
    ends: F64 | None = None,
    *,
    must_log: bool = False,
) -> Scales:
    """Return a scale for each column of `values`, (n, c) and finite. `ends` are their `extremes`, if known.

    The centre is the median, so that float32 keeps its precision where most rows are.
    """
    lows, highs = extremes(values) if ends is None else ends
    spreads = _ranges(lows, highs, names, method)
    knees: dict[int, float] = {}
    if may_log:
        centres, knees = _medians_and_knees(values, lows, highs)
    else:
        centres = _medians(values)
    if must_log:
        knees = {index: knees.get(index) or _any_knee(values[:, index]) for index in range(len(centres))}
    for index, knee in knees.items():
        low, centre, high = _compress(np.array([lows[index], centres[index], highs[index]]), knee)
        centres[index] = centre
        spreads[index] = high - low
    spreads[(spreads <= _TINY) | (method == "none")] = 1.0

    def standardise(index: int) -> None:
        # The values are divided by their range first, so that no square overflows.
        scaled = (_compress(values[:, index], knees.get(index)) - centres[index]) / spreads[index]
        deviation = float(scaled.std())
        if deviation:
            spreads[index] *= deviation

    if method == "zscore":
        for_each(standardise, range(len(centres)))
    return Scales(method, knees, centres, spreads)


def write_scaled(values: Floats, scales: Scales | Sequence[Scale], blocks: F32, column: int) -> None:
    """Scale `values`, (n, c), into `blocks` from `column` on."""
    scales = Scales.of(scales)
    knees = scales.knees
    centres = np.array(scales.centres)
    factors = 1 / scales.spreads

    def write(span: slice) -> None:
        part = values[span]
        out = blocks[blocks_of(span)]
        # All columns are written in one pass as if none were logged. The logged ones are then overwritten.
        if len(knees) < len(centres):
            pack(np.ascontiguousarray(part), centres, factors, out, column)
        for index, knee in knees.items():
            logs = _compress(part[:, index], knee)[:, None]
            pack(logs, centres[index : index + 1], factors[index : index + 1], out, column + index)

    for_each(write, spans(*values.shape))


def unscaled(points: F64, scales: Scales) -> F64:
    """Return `points`, (n, c), in the columns' own units."""
    values = points * scales.spreads + scales.centres
    for index in scales.knees:
        values[:, index] = scales[index].unscaled(points[:, index])
    return values


def extremes(values: Floats) -> F64:
    """Return the minima and maxima, (2, c), in one reading. They are all finite only if the values are."""
    width = values.shape[1]
    if width == 1:
        return np.array([values.min(axis=0), values.max(axis=0)], np.float64)
    side_by_side = _ROWS_SIDE_BY_SIDE if width <= _SHORT_ROW else 1

    def candidates_of(span: slice) -> Floats:
        """Return a few rows among which the span's extremes are."""
        part = np.ascontiguousarray(values[span])
        ends = np.tile(part[0], (2, side_by_side))
        whole = len(part) - len(part) % side_by_side
        widen(part[:whole].reshape(-1, side_by_side * width), *ends)
        return np.concatenate([ends.reshape(-1, width), part[whole:]])

    candidates = np.concatenate(list(map_in_threads(candidates_of, spans(*values.shape))))
    return np.array([candidates.min(axis=0), candidates.max(axis=0)], np.float64)


def _ranges(lows: F64, highs: F64, names: Sequence[object], method: Method) -> F64:
    """Return each column's range, and refuse one that is too wide to compute with."""
    with np.errstate(over="ignore"):
        ranges = highs - lows
    too_wide = ranges > (LARGEST if method == "none" else _HUGE)
    if too_wide.any():
        index = int(too_wide.argmax())
        raise in_fitting.range_too_wide_to_scale(
            column=str(names[index]), low=float(lows[index]), high=float(highs[index]), method=method
        )
    return ranges


def _medians(values: Floats) -> F64:
    """Return each column's median in a small probe."""
    affordable = max(_CENTRE_CELLS // values.shape[1], _FEWEST_CENTRE_ROWS)
    rows = probe_rows(len(values), min(affordable, _CENTRE_ROWS))
    middle = len(rows) // 2
    medians = np.empty(values.shape[1])
    for left in range(0, len(medians), _STRIP):
        strip = values[rows, left : left + _STRIP].T.copy()
        strip.partition(middle, axis=1)
        medians[left : left + _STRIP] = strip[:, middle]
    return medians


def _medians_and_knees(values: Floats, lows: F64, highs: F64) -> tuple[F64, dict[int, float]]:
    """Return each column's median, and the knees of the heavy-tailed ones, from one sorted probe."""
    rows = probe_rows(len(values))
    medians = np.empty(values.shape[1])
    knees = {}
    for left in range(0, len(medians), _STRIP):
        strip = values[rows, left : left + _STRIP].T.copy()
        strip.sort(axis=1)
        medians[left : left + _STRIP] = strip[:, len(rows) // 2]
        for index, probe in enumerate(strip, left):
            knee = _knee(probe.astype(np.float64), float(lows[index]), float(highs[index]), len(values))
            if knee is not None:
                knees[index] = knee
    return medians, knees


def _compress(values: Floats, knee: float | None) -> F64:
    """Return t(x), as `Scale` defines it."""
    wide = values.astype(np.float64)
    if knee is None:
        return wide
    largest = _HUGE * min(knee, 1)  # that can be divided by the knee
    return np.copysign(np.log1p(np.minimum(np.abs(wide), largest) / knee), wide)


def _knee(probe: F64, low: float, high: float, rows: int) -> float | None:
    """Return where the logarithm takes over in a heavy-tailed column of amounts, or None for any other.

    That is the 5th percentile of the positive values. `probe` is sorted.
    """
    positive = probe[np.searchsorted(probe, 0, side="right") :]
    if not len(positive) or positive[0] == high:
        return None
    # An amount is never negative, but for a rare slip or a small marker such as −1.
    first_percentile = probe[len(probe) // 100]
    largest_marker = min(1, high / 1000)
    if first_percentile < -largest_marker or _is_light_tailed(probe, low, high, rows):
        return None
    return float(positive[len(positive) // 20])


def _any_knee(values: Floats) -> float:
    """Return the knee of a column that is logged whatever its tail: the 5th percentile of its magnitudes."""
    magnitudes = np.abs(values[values != 0])
    return float(np.quantile(magnitudes, 0.05, method="lower")) if len(magnitudes) else 1.0


def _is_light_tailed(probe: F64, low: float, high: float, rows: int) -> bool:
    # The probe may have missed the largest value, so that is added with the weight of one row.
    rows_at_high = 1 if rows > len(probe) else 0
    weights = np.append(np.full(len(probe), rows / len(probe)), rows_at_high) / rows
    centred = (np.append(probe, high) - low) / (high - low)
    centred -= weights @ centred / weights.sum()
    variance = weights @ (centred * centred)
    third_moment = weights @ (centred * centred * centred)
    return bool(third_moment <= _HEAVY * variance**1.5)
