"""One pass of weighted k-means: assign the rows, then derive the centres and dispersions."""

from typing import Any

import numpy as np

from shark_engine.kernels import simd
from shark_engine.kernels.arrays import BLOCK, EMPTY_SIZE, F32, F64, I32
from shark_engine.kernels.simd import LANES, fma, inline, kernel, load, splat, spread
from shark_engine.kernels.transpose import ADD_COLUMNS, add_across

#: The number of centres whose scores stay in registers together.
TILE = 5
#: Costs this close are a tie, whatever order their terms were added in.
TIE = 1e-13
#: The relative rounding error of float32.
_EPSILON = 2.0**-24
#: A margin this small is always in doubt, since float32 underflows near it.
_LEAST_MARGIN = 1e-35
#: The number of a block's columns that stay in the nearest cache together.
_STRIP = 128
#: How many values before their use they are fetched.
_AHEAD = _STRIP * BLOCK
#: A dispersion below this share of Σ x² has lost its digits in the subtraction, and is added up anew.
_CANCELLED = 1e-9


@inline
def _rank(score: Any, index: int, best: Any, second: Any, nearest: Any) -> tuple[Any, Any, Any]:
    """Return the lowest score, the second lowest and the nearest centre, after one more centre's score."""
    return (
        simd.minimum(score, best),
        simd.minimum(second, simd.maximum(score, best)),
        simd.where_less(score, best, splat(index), nearest),
    )


@inline
def _linear_scores(centres: F64, weights: F64, reach: F64) -> tuple[F32, F32, float]:
    """Return the centres' slopes and biases, and the most that the terms of a score can add up to.

    Σ w (x − z)² ranks the centres as bias + Σ x · slope does, with slope = −2wz and bias = Σ wz².
    """
    k, m = centres.shape
    tiles = (k + TILE - 1) // TILE
    slopes = np.zeros((tiles, m, TILE), np.float32)  # in the order in which they are read
    biases = np.empty(tiles * TILE, np.float32)
    biases[:] = np.inf
    largest = 0.0
    for cluster in range(k):
        bias = 0.0
        magnitude = 0.0
        for v in range(m):
            weighted = weights[v] * centres[cluster, v]
            slopes[cluster // TILE, v, cluster % TILE] = -2.0 * weighted
            bias += weighted * centres[cluster, v]
            magnitude += 2.0 * abs(weighted) * reach[v]
        biases[cluster] = bias
        largest = max(largest, bias + magnitude)
    return slopes, biases, largest


@inline
def _two_lowest(blocks: F32, offset: int, slopes: F32, biases: F32, partial: F32) -> tuple[Any, Any, Any]:
    """Return the two lowest scores of the LANES rows at `offset`, and the centre with the lowest.

    Wide rows are read a strip at a time, with their scores so far in `partial` (centres, LANES).
    """
    tiles, m = slopes.shape[:2]
    best = splat(np.inf)
    second = splat(np.inf)
    nearest = splat(0)
    # Fetching ahead is spread over all the tiles, so that memory is never idle.
    narrow = m <= _STRIP
    fetched_per_column = LANES if narrow else BLOCK
    pace = (fetched_per_column + tiles - 1) // tiles
    for left in range(0, m, _STRIP):
        right = min(left + _STRIP, m)
        skipped = offset % BLOCK * (m - 1) if narrow else left * BLOCK
        ahead = offset + skipped + _AHEAD
        for centre in range(0, len(biases), TILE):
            # The tile's five scores have a variable each, so that they stay in registers.
            if left:
                score0 = load(partial, centre * LANES)
                score1 = load(partial, (centre + 1) * LANES)
                score2 = load(partial, (centre + 2) * LANES)
                score3 = load(partial, (centre + 3) * LANES)
                score4 = load(partial, (centre + 4) * LANES)
            else:
                score0 = splat(biases[centre])
                score1 = splat(biases[centre + 1])
                score2 = splat(biases[centre + 2])
                score3 = splat(biases[centre + 3])
                score4 = splat(biases[centre + 4])
            for v in range(left, right):
                x = load(blocks, offset + v * BLOCK)
                slope_offset = centre * m + v * TILE
                simd.prefetch(blocks, ahead)
                ahead += pace
                score0 = fma(x, spread(slopes, slope_offset), score0)
                score1 = fma(x, spread(slopes, slope_offset + 1), score1)
                score2 = fma(x, spread(slopes, slope_offset + 2), score2)
                score3 = fma(x, spread(slopes, slope_offset + 3), score3)
                score4 = fma(x, spread(slopes, slope_offset + 4), score4)
            if right < m:
                simd.store(partial, centre * LANES, score0)
                simd.store(partial, (centre + 1) * LANES, score1)
                simd.store(partial, (centre + 2) * LANES, score2)
                simd.store(partial, (centre + 3) * LANES, score3)
                simd.store(partial, (centre + 4) * LANES, score4)
                continue
            best, second, nearest = _rank(score0, centre, best, second, nearest)
            best, second, nearest = _rank(score1, centre + 1, best, second, nearest)
            best, second, nearest = _rank(score2, centre + 2, best, second, nearest)
            best, second, nearest = _rank(score3, centre + 3, best, second, nearest)
            best, second, nearest = _rank(score4, centre + 4, best, second, nearest)
    return best, second, nearest


@inline
def _magnitude(blocks: F32, offset: int, weights: F64, score: Any) -> Any:
    """Return a bound on the terms of any score near `score`.

    The centre of such a score has ‖z‖ ≤ ‖x‖ + √(‖x‖² + score).
    """
    total = simd.maximum(score, simd.subtract(splat(0), score))
    for v in range(len(weights)):
        x = load(blocks, offset + v * BLOCK)
        total = fma(simd.multiply(x, splat(weights[v])), x, total)
    return simd.multiply(total, splat(8))


@inline
def exact_cost(rows: F32, i: int, centres: F64, cluster: int, weights: F64) -> float:
    """Return row i's weighted squared distance to a centre, in float64."""
    cost = 0.0
    for v in range(len(weights)):
        cost += weights[v] * (rows[np.uint64(i), v] - centres[np.uint64(cluster), v]) ** 2
    return cost


@inline
def move_row(rows: F32, i: int, count: float, old_label: int, new_label: int, sums: F64, sizes: F64) -> None:
    """Add `count` times row i to its new cluster, and take it from its old one unless that is −1."""
    sizes[new_label] += count
    for v in range(sums.shape[1]):
        sums[np.uint64(new_label), v] += count * rows[np.uint64(i), v]
    if old_label >= 0:
        sizes[old_label] -= count
        for v in range(sums.shape[1]):
            sums[np.uint64(old_label), v] -= count * rows[np.uint64(i), v]


@inline
def _add_row(blocks: F32, i: int, left: int, right: int, count: float, cluster: int, sums: F64) -> None:
    """Add `count` of row i's columns `left` to `right` to a cluster's sums."""
    m = sums.shape[1]
    block = np.uint64(i) // np.uint64(BLOCK)
    lane = np.uint64(i) % np.uint64(BLOCK)
    offset = np.int64(block) * m * BLOCK + np.int64(lane)
    left_over = (right - left) & (ADD_COLUMNS - 1)
    rest = right - left_over
    for v in range(left, rest, ADD_COLUMNS):
        add_across(sums, cluster * m + v, blocks, offset + v * BLOCK, count)
    for v in range(rest, right):
        sums[np.uint64(cluster), np.uint64(v)] += count * blocks[block, np.uint64(v), lane]


@kernel(
    "i8(f4[:,:,::1], f8[::1], f8[::1], i8, i8, f8[:,::1], f8[::1], i4[::1], f8[:,::1], f8[::1])",
    reorder=True,
)
def assign(
    blocks: F32,
    mass: F64,
    reach: F64,
    start: int,
    stop: int,
    centres: F64,
    weights: F64,
    labels: I32,
    sums: F64,
    sizes: F64,
) -> int:
    """Give rows `start` to `stop` their nearest centre, ties to the lowest, and return how many moved.

    `reach` (m) is each column's largest magnitude; `mass` (n) is empty when every row counts once.
    `labels` is −1 before the first pass. `sums` (k, m) and `sizes` (k) follow the rows that move; with
    `sums` of shape (k, 0), only the labels are found.
    Scores are float32; where rounding could have picked the winner, the plain definition decides in float64.
    """
    m = len(weights)
    slopes, biases, largest = _linear_scores(centres, weights, reach)
    rounding = 2.0 * (2.0 + np.sqrt(m)) * _EPSILON
    nearest_by_lane = np.empty(LANES, np.float32)
    row = np.empty((1, m), np.float32)
    partial = np.empty((len(biases), LANES), np.float32)
    old_labels = np.empty(LANES, np.int32)
    moved = 0
    for first in range(start, stop, LANES):
        block = first // BLOCK
        first_lane = first % BLOCK
        offset = block * m * BLOCK + first_lane
        best, second, nearest = _two_lowest(blocks, offset, slopes, biases, partial)

        # `unsure`, `changed`, `pending` and `movers` have a bit for each lane.
        margin = simd.subtract(second, best)
        unsure = simd.lanes_not_above(margin, splat(rounding * largest + _LEAST_MARGIN))
        if unsure:
            doubt = fma(_magnitude(blocks, offset, weights, second), splat(rounding), splat(_LEAST_MARGIN))
            unsure &= simd.lanes_not_above(margin, doubt)
        changed = simd.lanes_unlike(labels, first, nearest)
        real_rows = (1 << min(LANES, stop - first)) - 1
        pending = (unsure | changed) & real_rows

        # Label the rows that moved or are in doubt.
        simd.store(nearest_by_lane, 0, nearest)
        movers = 0
        while pending:
            lane = simd.lowest_bit(pending)
            pending &= pending - 1
            i = np.uint64(first + lane)
            new_label = int(nearest_by_lane[lane])
            if unsure >> lane & 1:
                for v in range(m):
                    row[0, v] = blocks[np.uint64(block), v, np.uint64(first_lane + lane)]
                lowest = np.inf
                for cluster in range(len(centres)):
                    cost = exact_cost(row, 0, centres, cluster, weights)
                    if cost < lowest * (1.0 - TIE):
                        new_label = cluster
                        lowest = cost
            if new_label != labels[i]:
                moved += 1
                movers |= 1 << lane
                old_labels[lane] = labels[i]
                labels[i] = new_label
                count = mass[i] if len(mass) else 1.0
                sizes[new_label] += count
                if old_labels[lane] >= 0:
                    sizes[old_labels[lane]] -= count

        # Carry the rows that moved to their new sums, a strip at a time.
        summed_columns = sums.shape[1] if movers else 0
        for left in range(0, summed_columns, _STRIP):
            pending = movers
            right = min(left + _STRIP, m)
            while pending:
                lane = simd.lowest_bit(pending)
                pending &= pending - 1
                count = mass[first + lane] if len(mass) else 1.0
                _add_row(blocks, first + lane, left, right, count, labels[first + lane], sums)
                if old_labels[lane] >= 0:
                    _add_row(blocks, first + lane, left, right, -count, old_labels[lane], sums)
    return moved


@kernel("i8(f4[:,:,::1], f8[::1], i8, i4[::1], f8[::1], i4[::1], f8[:,::1], f8[::1], f8[:,::1], f8[::1])")
def summarise(
    blocks: F32,
    mass: F64,
    rows: int,
    players: I32,
    squares: F64,
    labels: I32,
    sums: F64,
    sizes: F64,
    centres: F64,
    dispersions: F64,
) -> int:
    """Fill `centres` (k, m) with the means and `dispersions` with φ. Return the number of empty clusters.

    φ_v = Σ x² − Σ_l n_l z_lv² needs no pass over the rows, except where the subtraction cancels.
    An empty cluster keeps the centre it had.
    """
    k, m = sums.shape
    within = np.empty(m)
    for v in range(m):
        within[v] = squares[v]
    empty = 0
    for cluster in range(k):
        if sizes[cluster] < EMPTY_SIZE:
            empty += 1
            continue
        size = sizes[cluster]
        for v in range(m):
            centres[cluster, v] = sums[cluster, v] / size
        for v in range(m):
            within[v] -= centres[cluster, v] * sums[cluster, v]
    dispersions[:] = 0.0
    for v in range(m):
        if within[v] < _CANCELLED * squares[v]:
            within[v] = 0.0
            for i in range(rows):
                gap = blocks[i // BLOCK, v, i % BLOCK] - centres[labels[i], v]
                count = mass[i] if len(mass) else 1.0
                within[v] += gap * gap * count
        dispersions[players[v]] += within[v]
    return empty


@kernel("f8[::1](f8[::1], f8[::1], f8[::1])")
def inverse_shares(votes: F64, dispersions: F64, floors: F64) -> F64:
    """Return votes / (dispersions + floors), scaled to sum to 1, or equal shares if all are zero.

    On a small table, NumPy's four calls for this would be a fifth of a pass.
    """
    weights = np.empty(len(votes))
    total = 0.0
    for v in range(len(votes)):
        weights[v] = votes[v] / (dispersions[v] + floors[v])
        total += weights[v]
    for v in range(len(votes)):
        weights[v] = weights[v] / total if total > 0 else 1 / len(votes)
    return weights
