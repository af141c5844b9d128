"""The best way to cut each cluster in two."""

import numpy as np

from shark_engine.kernels.arrays import F32, F64, I32, I64
from shark_engine.kernels.simd import kernel


@kernel("void(f4[:,::1], f8[::1], i4[::1], f4[:,::1], f4[::1], i4[::1], f8[:,::1], f8[::1])", reorder=True)
def cut(
    rows: F32, mass: F64, labels: I32, normals: F32, thresholds: F32, beyond: I32, sums: F64, sizes: F64
) -> None:
    """Keep `sums` (k, m) and `sizes` (k) of the rows that lie beyond their own cluster's hyperplane.

    `rows` is (n, m). `beyond` (n) holds 1 for the rows already counted, and is updated.
    """
    n, m = rows.shape
    for i in range(n):
        cluster = labels[i]
        along = np.float32(0)
        for v in range(m):
            along += rows[i, v] * normals[cluster, v]
        side = 1 if along > thresholds[cluster] else 0
        if side != beyond[i]:
            direction = side - beyond[i]  # 1 if the row has crossed outwards, and −1 if inwards
            row_mass = mass[i] if len(mass) else 1.0
            count = direction * row_mass
            beyond[i] = side
            sizes[cluster] += count
            for v in range(m):
                sums[cluster, v] += count * rows[i, v]


@kernel("void(i4[::1], f8[::1], i8[::1])")
def highest_of_each(labels: I32, scores: F64, out: I64) -> None:
    """Set out[l] to the row of cluster l with the highest score. It stays −1 for an empty cluster."""
    for i in range(len(scores)):
        cluster = labels[i]
        if out[cluster] < 0 or scores[i] > scores[out[cluster]]:
            out[cluster] = i
