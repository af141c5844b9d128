"""When each group's events came: the first, the last, the median gap, and how much like clockwork.

Regularity is 1 − cost / luck. A gap's cost is its squared distance, in periods, from the nearest multiple
of the median gap, and luck is a mean cost that few Poisson series of that length get below. The events are
scored as they are and for each way to merge them into bursts. The best score counts, after `ease`.
"""

import numpy as np

from shark_engine.kernels.arrays import F64, I64
from shark_engine.kernels.simd import inline, kernel

#: A group with fewer gaps than this has no regularity.
_FEWEST_GAPS = 5
#: The cost of each event that is missing from a gap.
_MISS_COST = 0.15
#: The most that a long gap costs, so that one outage does not hide a beacon.
_OUTAGE_COST = 0.6
#: Fitted to simulated Poisson series: the cost of a long one, and how far below it short ones stray, as
#: they are and when merged into bursts.
_CHANCE_COST = 0.32
_STRAY = 2.2
_MERGED_STRAY = 3.5
#: A clock is coarse if a period has fewer ticks than this.
_FEWEST_TICKS = 3
#: Radix sorting does not repay its tables on fewer values.
_FEWEST_FOR_RADIX = 128
#: A burst ends where the sorted gaps grow by this factor across a few, so that strays do not hide it.
_JUMP = 1.4
#: What times are cut to, in microseconds. Each divides the one before.
_TICKS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 100_000, 10_000, 1000, 1)


@kernel("void(i8[::1])")
def _sort(values: I64) -> None:
    """Sort in place by radix, which is several times as fast as Numba's quicksort and has no bad case."""
    if len(values) < _FEWEST_FOR_RADIX:
        values.sort()
        return
    least = values.min()
    source = values
    target = np.empty_like(values)
    shift = 0
    span = values.max() - least
    while span >> shift > 0 and shift < 64:
        starts = np.zeros(257, np.uint64)
        for value in source:
            starts[np.uint64(((value - least) >> shift & 255) + 1)] += np.uint64(1)
        starts = np.cumsum(starts)
        for value in source:
            digit = np.uint64((value - least) >> shift & 255)
            target[starts[digit]] = value
            starts[digit] += np.uint64(1)
        spare = source
        source = target
        target = spare
        shift += 8
    if shift // 8 % 2:  # an odd number of passes leaves the result in the other array
        for index, value in enumerate(source):
            values[index] = value


@inline
def _clock_tick(times: I64) -> int:
    """Return the longest of `_TICKS` that divides all the times."""
    level = 0
    for time in times:
        while time % _TICKS[level]:
            level += 1
        if _TICKS[level] == 1:
            break
    return _TICKS[level]


@kernel("f8(i8[::1], i8, i8)")
def _score(times: I64, burst_gap: int, tick: int) -> float:
    """Return the regularity, where events up to `burst_gap` apart count as one burst."""
    gaps = np.empty(len(times), np.int64)
    sizes = np.empty(len(times), np.int64)
    count = 0
    start = 0
    for index in range(1, len(times)):
        if times[index] - times[index - 1] > burst_gap:
            gaps[count] = times[index] - times[start]
            sizes[count] = index - start
            count += 1
            start = index
    sizes[count] = len(times) - start
    period = np.median(gaps[:count])
    # Any busy traffic fills every tick of a coarse clock, but only a beacon fills them equally.
    coarse = period < _FEWEST_TICKS * tick
    cost = 0.0
    for index in range(count):
        periods = gaps[index] / period
        calls = max(1.0, np.rint(periods))
        if coarse and sizes[index] != sizes[index + 1]:
            cost += _OUTAGE_COST
        elif calls == 1:
            cost += (periods - 1) ** 2
        else:
            cost += min((periods - calls) ** 2 + _MISS_COST * (calls - 1), _OUTAGE_COST)
    # Merging, like a coarse clock, removes short gaps and so makes chance look more even.
    hidden = min(max(burst_gap, tick / 2) / period, 0.5)
    stray = _MERGED_STRAY if burst_gap else _STRAY
    luck = _CHANCE_COST * (1 - hidden) ** 2 * np.exp(-stray / np.sqrt(count))
    return float(1 - cost / count / luck)


@inline
def _regularity(times: I64, gaps: I64) -> float:
    """Return the best score over the ways to merge events into bursts. Both arrays must be sorted."""
    tick = _clock_tick(times)
    best = 0.0
    burst_gap = 0
    merged = int(np.searchsorted(gaps, burst_gap, side="right"))
    while len(gaps) - merged >= _FEWEST_GAPS:
        best = max(best, _score(times, burst_gap, tick))
        merged += 1 + (len(gaps) - merged) // 128  # merging fewer would change little
        while merged < len(gaps):
            look_ahead = min(merged, len(gaps) - merged) // 20
            below = gaps[merged - 1]
            above = gaps[merged + look_ahead]
            if above > _JUMP * below:
                between = max(below, np.int64(np.sqrt(np.float64(below) * above)))
                merged = int(np.searchsorted(gaps, between, side="right"))
                burst_gap = gaps[merged - 1]
                break
            merged += 1
    return best


@kernel("void(i8[::1], i8[::1], i8[::1], i8[::1], f8[::1], f8[::1])")
def describe(times: I64, members: I64, first: I64, last: I64, gap: F64, regularity: F64) -> None:
    """Fill `first`, `last`, `gap` and `regularity` for each group that has enough events.

    `members` holds each event's group. Times and gaps are in microseconds.
    """
    ends = np.zeros(len(first) + 1, np.int64)
    for group in members:
        ends[group + 1] += 1
    ends = np.cumsum(ends)
    grouped = np.empty_like(times)
    for index, group in enumerate(members):
        grouped[ends[group]] = times[index]
        ends[group] += 1
    for group in range(len(first)):
        start = ends[group - 1] if group else 0
        events = grouped[start : ends[group]]
        if len(events) > 1:
            gaps = events[1:] - events[:-1]
            if gaps.min() < 0:
                _sort(events)
                gaps = events[1:] - events[:-1]
            _sort(gaps)
            gap[group] = (gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) / 2
            if len(gaps) >= _FEWEST_GAPS:
                regularity[group] = _regularity(events, gaps)
        if len(events):
            first[group] = events[0]
            last[group] = events[-1]


def ease(regularity: F64) -> F64:
    """Return the scores in the same order, with those above 0.5 lifted along the smoothstep curve.

    A sleep that is jittered by half its length either way costs a third of what luck does. That is far
    from chance, and this lifts it from about 0.7 to about 0.8.
    """
    return np.maximum(regularity, regularity**2 * (3 - 2 * regularity))
