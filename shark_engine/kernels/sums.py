"""Sums of floats that do not depend on the order of their terms."""

import math

import numpy as np
from numpy.typing import NDArray

from shark_engine.kernels.arrays import F64
from shark_engine.kernels.simd import kernel

#: A value is cut into three whole numbers of 30 bits, of which an int64 can add up billions exactly.
_PARTS = 3
_BASE = 2.0**30


@kernel("f8[::1](Array(f8, 1, 'C', readonly=True), Array(u4, 1, 'C', readonly=True), i8)")
def group_sums(values: F64, members: NDArray[np.uint32], count: int) -> F64:
    """Return the sum of the finite `values` in each of `count` groups.

    They are added as whole numbers, to 90 bits below the largest of their group.
    """
    units = np.empty(count)
    units[:] = 0
    for i, group in enumerate(members):
        units[group] = max(units[group], abs(values[i]))
    for group in range(count):
        units[group] = math.ldexp(0.5, math.frexp(units[group])[1])
    parts = np.empty((count, _PARTS), np.int64)
    parts[:] = 0
    for i, group in enumerate(members):
        rest = values[i] / units[group]
        for part in range(_PARTS):
            whole = np.int64(rest * _BASE)
            parts[group, part] += whole
            rest = rest * _BASE - whole
    sums = np.empty(count)
    for group in range(count):
        total = 0.0
        for part in range(_PARTS - 1, -1, -1):
            total = (total + parts[group, part]) / _BASE
        sums[group] = total * units[group]
    return sums
