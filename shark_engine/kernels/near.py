"""The nearest of some remembered rows, where no column can add more than its cap to a distance."""

import numpy as np

from shark_engine.kernels.arrays import F32, I32
from shark_engine.kernels.simd import inline, kernel

_BATCH = 64  # remembered rows that are measured together


@inline
def _measure(point: F32, known: F32, first: int, caps: F32, missing_share: float, costs: F32) -> None:
    """Fill `costs` with the point's distances to the known rows from `first` on.

    A column costs half its squared gap up to a gap of 1, and half its gap beyond that.
    """
    for j in range(len(costs)):
        costs[j] = 0
    for v in range(len(caps)):
        row = known[v, first : first + len(costs)]
        x = point[v]
        cap = caps[v]
        for j in range(len(costs)):
            gap = abs(row[j] - x)
            cost = np.float32(0.5) * gap * (gap if gap < 1 else np.float32(1))
            ceiling = cap if cost == cost else np.float32(missing_share) * cap  # only NaN is unequal
            costs[j] += cost if cost < cap else ceiling


@kernel("i8(f4[:,::1], f4[:,::1], i8, f4[::1], f4, f4, b1, f4[::1], i4[::1])")
def nearest(
    points: F32,
    known: F32,
    count: int,
    caps: F32,
    missing_share: float,
    radius: float,
    grow: bool,
    out: F32,
    indices: I32,
) -> int:
    """Find for each point a known row within `radius`, or else the nearest. Return the new `count`.

    `out` gets the distances and `indices` the rows. A row that `indices` names on entry is passed over.
    `known` is (width, room), and `count` of its rows are filled. A NaN in it costs `missing_share` times the
    cap. With `grow`, a point that has no row within `radius` becomes a known row while there is room.
    """
    costs = np.empty(_BATCH, np.float32)
    for i in range(len(points)):
        least = np.float32(np.inf)
        best = -1
        excluded = indices[i]
        for first in range(0, count, _BATCH):
            batch = costs[: min(_BATCH, count - first)]
            _measure(points[i], known, first, caps, missing_share, batch)
            for j in range(len(batch)):
                if batch[j] < least and first + j != excluded:
                    least = batch[j]
                    best = first + j
            if least < radius:
                break
        if grow and least >= radius and count < known.shape[1]:
            for v in range(len(caps)):
                known[v, count] = points[i, v]
            least = np.float32(0)
            best = count
            count += 1
        out[i] = least
        indices[i] = best
    return count


@kernel("void(f4[:,::1], f4[:,::1], f4[::1], f4[:,::1])")
def between(points: F32, known: F32, caps: F32, out: F32) -> None:
    """Set out[i, j] to the distance from point i to known row j."""
    for i in range(len(points)):
        _measure(points[i], known, 0, caps, 0.0, out[i])
