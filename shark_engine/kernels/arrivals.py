"""When each group's events came: the first, the last, the median gap, and how much like clockwork.

Regularity is 1 − cost / luck. A gap's cost is its squared distance, in periods, from the nearest multiple
of the median gap, and luck is a mean cost that few Poisson series of that length get below. The best
score counts, of the events as they are and of each way to merge them into bursts. It is then eased.
"""

import numpy as np

from shark_engine.kernels.arrays import F64, I64
from shark_engine.kernels.simd import inline, kernel

_FEWEST_GAPS = 5
_MISS = 0.15  # the cost of each missed call
_OUTAGE = 0.6  # the most that a long gap costs
#: Fitted to simulated Poisson series: the cost of a long one, and how far below it short ones stray.
_CHANCE, _STRAY, _MERGED_STRAY = 0.32, 2.2, 3.5
#: A burst ends where the sorted gaps grow by this factor across a few, so that strays do not hide it.
_JUMP = 1.4
#: What times are cut to, in microseconds. Each divides the one before.
_TICKS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 100_000, 10_000, 1000, 1)


@kernel("void(i8[::1])")
def _sort(values: I64) -> None:
    """By radix, which is several times as fast as Numba's quicksort and has no bad case."""
    if len(values) < 128:
        values.sort()
        return
    least = values.min()
    source, target, shift, span = values, np.empty_like(values), 0, values.max() - least
    while span >> shift > 0 and shift < 64:
        starts = np.zeros(257, np.uint64)
        for value in source:
            starts[np.uint64(((value - least) >> shift & 255) + 1)] += np.uint64(1)
        starts = np.cumsum(starts)
        for value in source:
            digit = np.uint64((value - least) >> shift & 255)
            target[starts[digit]] = value
            starts[digit] += np.uint64(1)
        source, target, shift = target, source, shift + 8
    if shift // 8 % 2:
        for at, value in enumerate(source):
            values[at] = value


@inline
def _tick(times: I64) -> int:
    level = 0
    for time in times:
        while time % _TICKS[level]:
            level += 1
        if _TICKS[level] == 1:
            break
    return _TICKS[level]


@kernel("f8(i8[::1], i8, i8)")
def _score(times: I64, within: int, tick: int) -> float:
    """Regularity, if events up to `within` apart are one burst."""
    gaps, sizes = np.empty(len(times), np.int64), np.empty(len(times), np.int64)
    count = start = 0
    for at in range(1, len(times)):
        if times[at] - times[at - 1] > within:
            gaps[count], sizes[count] = times[at] - times[start], at - start
            count, start = count + 1, at
    sizes[count] = len(times) - start
    period = np.median(gaps[:count])
    # Any busy traffic fills every tick of a coarse clock, but only a beacon fills them equally.
    coarse, cost = period < 3 * tick, 0.0
    for at in range(count):
        periods = gaps[at] / period
        calls = max(1.0, np.rint(periods))
        if coarse and sizes[at] != sizes[at + 1]:
            cost += _OUTAGE
        elif calls == 1:
            cost += (periods - 1) ** 2
        else:
            cost += min((periods - calls) ** 2 + _MISS * (calls - 1), _OUTAGE)
    # Merging, like a coarse clock, removes short gaps and so makes chance look more even.
    hidden = min(max(within, tick / 2) / period, 0.5)
    luck = _CHANCE * (1 - hidden) ** 2 * np.exp(-(_MERGED_STRAY if within else _STRAY) / np.sqrt(count))
    return float(1 - cost / count / luck)


@inline
def _regularity(times: I64, gaps: I64) -> float:
    """Both are sorted."""
    tick, best = _tick(times), 0.0
    within = 0
    merged = int(np.searchsorted(gaps, within, side="right"))
    while len(gaps) - merged >= _FEWEST_GAPS:
        best = max(best, _score(times, within, tick))
        merged += 1 + (len(gaps) - merged) // 128  # merging fewer would change little
        while merged < len(gaps):
            below, above = gaps[merged - 1], gaps[merged + min(merged, len(gaps) - merged) // 20]
            if above > _JUMP * below:
                between = max(below, np.int64(np.sqrt(np.float64(below) * above)))
                merged = int(np.searchsorted(gaps, between, side="right"))
                within = gaps[merged - 1]
                break
            merged += 1
    return best


@kernel("void(i8[::1], i8[::1], i8[::1], i8[::1], f8[::1], f8[::1])")
def describe(times: I64, members: I64, first: I64, last: I64, gap: F64, regularity: F64) -> None:
    """Fill the last four for each group, in microseconds, where it has events enough."""
    ends = np.zeros(len(first) + 1, np.int64)
    for group in members:
        ends[group + 1] += 1
    ends = np.cumsum(ends)
    grouped = np.empty_like(times)
    for at, group in enumerate(members):
        grouped[ends[group]] = times[at]
        ends[group] += 1
    for group in range(len(first)):
        own = grouped[ends[group - 1] if group else 0 : ends[group]]
        if len(own) > 1:
            gaps = own[1:] - own[:-1]
            if gaps.min() < 0:
                _sort(own)
                gaps = own[1:] - own[:-1]
            _sort(gaps)
            gap[group] = (gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) / 2
            if len(gaps) >= _FEWEST_GAPS:
                regularity[group] = _regularity(own, gaps)
        if len(own):
            first[group], last[group] = own[0], own[-1]


def ease(regularity: F64) -> F64:
    """Return the scores in the same order, with those above 0.5 lifted along the smoothstep curve.

    A sleep that is jittered by half its length either way costs a third of what luck does. That is far
    from chance, and this lifts it from about 0.7 to about 0.8.
    """
    return np.maximum(regularity, regularity**2 * (3 - 2 * regularity))
