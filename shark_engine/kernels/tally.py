"""Weighted counts of binned columns, from which a rule's next comparison is chosen."""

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
