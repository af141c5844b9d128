"""When each group's events came: the first, the last, the median gap, and how much like clockwork.

Regularity is 1 − cost / luck. A gap's cost is its squared distance, in periods, from the nearest multiple
of the median gap, and luck is a mean cost that few Poisson series of that length get below. The events are
scored as they are and for each way to merge them into bursts. The best score counts, after `ease`.
"""

import numpy as np

from shark_engine.kernels.arrays import F64, I64
from shark_engine.kernels.ordering import count_up_to, median, sort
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
#: A burst ends where the sorted gaps grow by this factor across a few, so that strays do not hide it.
_JUMP = 1.4
#: What times are cut to, in microseconds. Each divides the one before.
_TICKS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 100_000, 10_000, 1000, 1)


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
    period = median(gaps[:count])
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
    merged = count_up_to(gaps, burst_gap)
    while len(gaps) - merged >= _FEWEST_GAPS:
        best = max(best, _score(times, burst_gap, tick))
        merged += 1 + (len(gaps) - merged) // 128  # merging fewer would change little
        while merged < len(gaps):
            look_ahead = min(merged, len(gaps) - merged) // 20
            below = gaps[merged - 1]
            above = gaps[merged + look_ahead]
            if above > _JUMP * below:
                between = max(below, np.int64(np.sqrt(np.float64(below) * above)))
                merged = count_up_to(gaps, between)
                burst_gap = gaps[merged - 1]
                break
            merged += 1
    return best


@inline
def _fill_gaps(times: I64, gaps: I64) -> bool:
    """Write the gaps between the times, and return whether those are in order."""
    least = 0
    for index in range(len(gaps)):
        gaps[index] = times[index + 1] - times[index]
        least = min(least, gaps[index])
    return least == 0


@kernel("void(i8[::1], i8[::1], i8[::1], i8[::1], f8[::1], f8[::1])")
def describe(times: I64, members: I64, first: I64, last: I64, gap: F64, regularity: F64) -> None:
    """Fill `first`, `last`, `gap` and `regularity` for each group that has enough events.

    `members` holds each event's group. Times and gaps are in microseconds.
    """
    ends = np.empty(len(first) + 1, np.int64)
    ends[:] = 0
    for group in members:
        ends[group + 1] += 1
    for group in range(len(first)):
        ends[group + 1] += ends[group]
    grouped = np.empty(len(times), np.int64)
    for index, group in enumerate(members):
        grouped[ends[group]] = times[index]
        ends[group] += 1
    for group in range(len(first)):
        start = ends[group - 1] if group else 0
        events = grouped[start : ends[group]]
        if len(events) > 1:
            gaps = np.empty(len(events) - 1, np.int64)
            if not _fill_gaps(events, gaps):
                sort(events)
                _fill_gaps(events, gaps)
            sort(gaps)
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
