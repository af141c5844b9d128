"""Weighted counts of rows, from which a rule's comparisons and their bounds are chosen."""

import numpy as np
from numpy.typing import NDArray

from shark_engine.kernels.arrays import F64, I64, Flags
from shark_engine.kernels.simd import kernel


@kernel("void(u1[:,::1], i8[::1], b1[::1], f8[::1], f8[:,:,::1])")
def tally(bins: NDArray[np.uint8], rows: I64, inside: Flags, mass: F64, out: F64) -> None:
    """Add the mass of each of the `rows` to out[inside, column, bin], for every column."""
    for row in rows:
        side = int(inside[row])
        weight = mass[row]
        for column in range(bins.shape[1]):
            out[side, column, bins[row, column]] += weight


@kernel("UniTuple(f8, 2)(b1[::1], f8[::1], f8[::1])", reorder=True)
def weigh(chosen: Flags, inside_mass: F64, mass: F64) -> tuple[float, float]:
    """Return the sums of both masses over the `chosen` rows."""
    inside = 0.0
    total = 0.0
    for row in range(len(chosen)):
        inside += inside_mass[row] * chosen[row]
        total += mass[row] * chosen[row]
    return inside, total


@kernel("i8(i8[::1], f8[::1], b1[::1], b1[::1], f8[::1], f8[::1], f8[:,::1])")
def weigh_by_value(
    order: I64, values: F64, chosen: Flags, covered: Flags, inside_mass: F64, mass: F64, out: F64
) -> int:
    """Return how many distinct values the `chosen` rows have, and give each a column of `out`, (3, rows).

    `order` lists rows by value, and `values` are theirs. A column holds a value, and the sums of both masses
    over the chosen rows up to that value that are not `covered`.
    """
    count = 0
    inside = 0.0
    total = 0.0
    for place in range(len(order)):
        row = np.uint64(order[place])
        if not chosen[row]:
            continue
        if not covered[row]:
            inside += inside_mass[row]
            total += mass[row]
        if count == 0 or values[place] != out[0, count - 1]:
            count += 1
        out[0, count - 1] = values[place]
        out[1, count - 1] = inside
        out[2, count - 1] = total
    return count
