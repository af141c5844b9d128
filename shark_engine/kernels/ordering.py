"""Sorting, searching and medians of whole numbers. Numba's own take seconds to compile."""

import numpy as np

from shark_engine.kernels.arrays import I64
from shark_engine.kernels.simd import inline, kernel

#: Radix sorting does not repay its tables on fewer values.
_FEWEST_FOR_RADIX = 96
_DIGITS = 256
_LOWEST = -(2**63)


@inline
def _sort_by_insertion(values: I64) -> None:
    one = np.uint64(1)
    for index in range(1, len(values)):
        place = np.uint64(index)
        value = values[place]
        while place and values[place - one] > value:
            values[place] = values[place - one]
            place -= one
        values[place] = value


@kernel("void(i8[::1])")
def sort(values: I64) -> None:
    """Sort in place by radix, which is several times as fast as Numba's quicksort and has no bad case."""
    if len(values) < _FEWEST_FOR_RADIX:
        _sort_by_insertion(values)
        return
    least = values[0]
    most = values[0]
    for index in range(len(values)):
        least = min(least, values[index])
        most = max(most, values[index])
    source = values
    target = np.empty(len(values), np.int64)
    starts = np.empty(_DIGITS + 1, np.int64)
    shift = 0
    while (most - least) >> shift > 0 and shift < 64:
        starts[:] = 0
        for value in source:
            starts[np.uint64(((value - least) >> shift & 255) + 1)] += 1
        for index in range(_DIGITS):
            starts[index + 1] += starts[index]
        for value in source:
            digit = np.uint64((value - least) >> shift & 255)
            target[np.uint64(starts[digit])] = value
            starts[digit] += 1
        spare = source
        source = target
        target = spare
        shift += 8
    if shift // 8 % 2:  # an odd number of passes leaves the result in the other array
        for index in range(len(values)):
            values[index] = source[index]


@inline
def count_up_to(ordered: I64, limit: int) -> int:
    """Return how many of the sorted values are at most `limit`."""
    low = 0
    high = len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] <= limit:
            low = middle + 1
        else:
            high = middle
    return low


@kernel("f8(i8[::1])")
def median(values: I64) -> float:
    """Return the median of at least one value. Each round keeps the side of a pivot on which it lies."""
    kept = np.empty(len(values), np.int64)
    left = values
    rank = len(values) // 2  # among those that are left
    before = _LOWEST  # the highest value that was dropped for being too low
    while True:
        pivot = left[3 * len(left) // 8]  # not the middle one, which is the peak of a rise and fall
        lower = 0
        not_higher = 0
        for index in range(len(left)):
            lower += left[index] < pivot
            not_higher += left[index] <= pivot
        if lower <= rank < not_higher:
            break
        keeps_lower = rank < lower
        count = np.uint64(0)
        for index in range(len(left)):
            value = left[index]
            kept[count] = value  # overwritten unless it is counted, which spares the loop a branch
            count += np.uint64(value < pivot if keeps_lower else value > pivot)
        left = kept[:count]
        if not keeps_lower:
            rank -= not_higher
            before = pivot
    if len(values) % 2 or rank > lower:
        return float(pivot)
    for value in left:
        if value < pivot:
            before = max(before, value)
    return float((before + pivot) / 2)
