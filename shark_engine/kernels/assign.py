"""One pass of weighted k-means: assign the rows, then derive the centres and dispersions."""

from typing import Any

import numpy as np

from shark_engine.kernels import simd, tile
from shark_engine.kernels.arrays import BLOCK, EMPTY_SIZE, F32, F64, I32
from shark_engine.kernels.coarse import integer_scores
from shark_engine.kernels.simd import LANES, fma, inline, kernel, load, splat, spread
from shark_engine.kernels.tile import TILE
from shark_engine.kernels.transpose import MOVED_COLUMNS, SIDE, add_square, move_across

#: Costs this close are a tie, whatever order their terms were added in.
_TIE = 1e-13
#: The relative rounding error of float32.
_EPSILON = 2.0**-24
#: A margin this small is always in doubt, since float32 underflows near it.
_LEAST_MARGIN = 1e-35
#: The number of a block's columns that stay in the nearest cache together.
_STRIP = 128
#: How many values before their use they are fetched.
_AHEAD = _STRIP * BLOCK
#: Screening is given up when more than this share of the comparisons is left to float64.
_MOST_EXACT = 1 / 16
#: A dispersion below this share of Σ x² has lost its digits in the subtraction, and is added up anew.
_CANCELLED = 1e-9


@inline
def _rounding(m: int) -> float:
    """Return how far float32 may set two scores apart, as a share of what their terms add up to."""
    return float(2.0 * (2.0 + np.sqrt(m)) * _EPSILON)


@inline
def _float_scores(centres: F64, weights: F64, reach: F64, slopes: F32, biases: F32) -> float:
    """Fill `slopes` (tiles, m, TILE) and `biases`, and return how far rounding may set two scores apart.

    Σ w (x − z)² ranks the centres as bias + Σ x · slope does, with slope = −2wz and bias = Σ wz².
    """
    k, m = centres.shape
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
    return float(_rounding(m) * largest + _LEAST_MARGIN)


@inline
def _score(blocks: F32, pairs: F32, block: int, slopes: F32, biases: F32, scores: F32) -> None:
    """Write a block's `scores` (centres, BLOCK), a strip at a time, from `pairs` if there are any."""
    tiles, width, _ = slopes.shape
    # Fetching ahead is spread over all the tiles, so that memory is never idle.
    pace = (LANES + tiles - 1) // tiles
    for left in range(0, width, _STRIP):
        columns = min(_STRIP, width - left)
        strip = (block * width + left) * BLOCK
        floats = (block * blocks.shape[1] + 2 * left) * BLOCK
        for lane in range(0, BLOCK, LANES):
            for number in range(tiles):
                first_slope = (number * width + left) * TILE
                fetched = (lane + number * pace) * columns
                sums = tile.zeros()
                if len(pairs):
                    for v in range(columns):
                        simd.prefetch(pairs, strip + _AHEAD + fetched + v * pace)
                        # Rows that move are read as floats, which is cheaper in order than on demand.
                        simd.prefetch(blocks, floats + 2 * (fetched + v * pace))
                        x = load(pairs, strip + v * BLOCK + lane)
                        sums = tile.add_pair_products(slopes, first_slope + v * TILE, x, sums)
                    sums = tile.from_integers(sums)
                else:
                    for v in range(columns):
                        simd.prefetch(blocks, strip + _AHEAD + fetched + v * pace)
                        x = load(blocks, strip + v * BLOCK + lane)
                        sums = tile.add_products(slopes, first_slope + v * TILE, x, sums)
                for place in range(TILE):
                    centre = number * TILE + place
                    before = load(scores, centre * BLOCK + lane) if left else spread(biases, centre)
                    simd.store(scores, centre * BLOCK + lane, simd.add(before, sums[place]))


@inline
def _two_lowest(scores: F32, clusters: F32, lane: int) -> tuple[Any, Any, Any]:
    """Return the two lowest scores of LANES rows, and which of `clusters` has the lowest."""
    best = splat(np.inf)
    second = splat(np.inf)
    nearest = splat(0)
    for centre in range(len(clusters)):
        score = load(scores, centre * BLOCK + lane)
        second = simd.minimum(second, simd.maximum(score, best))
        nearest = simd.where_less(score, best, spread(clusters, centre), nearest)
        best = simd.minimum(score, best)
    return best, second, nearest


@inline
def _own_doubt(blocks: F32, offset: int, weights: F64, score: Any) -> Any:
    """Return how far float32 may set apart two scores near `score`, for the LANES rows at `offset`.

    The centre of such a score has ‖z‖ ≤ ‖x‖ + √(‖x‖² + score), which bounds its terms.
    """
    total = simd.maximum(score, simd.subtract(splat(0), score))
    for v in range(len(weights)):
        x = load(blocks, offset + v * BLOCK)
        total = fma(simd.multiply(x, splat(weights[v])), x, total)
    return fma(total, splat(8 * _rounding(len(weights))), splat(_LEAST_MARGIN))


@inline
def _exact_cost(row: F32, centres: F64, cluster: int, weights: F64) -> float:
    """Return a row's weighted squared distance to a centre, in float64."""
    cost = 0.0
    for v in range(len(weights)):
        gap = row[v] - centres[cluster, v]
        cost += weights[v] * gap * gap
    return cost


@inline
def _move_strip(
    blocks: F32, block: int, lane: int, left: int, count: float, new: int, old: int, sums: F64
) -> None:
    """Add `count` times a strip of a row to cluster `new`, and take it from `old` unless that is −1."""
    m = sums.shape[1]
    right = min(left + _STRIP, m)
    offset = block * m * BLOCK + lane
    rest = right - ((right - left) & (MOVED_COLUMNS - 1))
    for v in range(left, rest, MOVED_COLUMNS):
        move_across(blocks, offset + v * BLOCK, count, sums, new * m + v, old * m + v)
    for v in range(rest, right):
        x = blocks[np.uint64(block), np.uint64(v), lane]
        sums[np.uint64(new), np.uint64(v)] += count * x
        if old >= 0:
            sums[np.uint64(old), np.uint64(v)] -= count * x


@kernel(
    "UniTuple(i8, 2)(f4[:,:,::1], f4[:,:,::1], f8[::1], f8[::1], i8, i8,"
    " f8[:,::1], f8[::1], i4[::1], f8[:,::1], f8[::1])",
    reorder=True,
)
def assign(
    blocks: F32,
    pairs: F32,
    mass: F64,
    reach: F64,
    start: int,
    stop: int,
    centres: F64,
    weights: F64,
    labels: I32,
    sums: F64,
    sizes: F64,
) -> tuple[int, int]:
    """Give rows `start` to `stop` their nearest centre, ties to the lowest.

    Return how many moved, and the first row that was not done. `start` must begin a block.
    `reach` (m) is each column's largest magnitude; `mass` (n) is empty when every row counts once.
    `labels` are all −1 before the first pass. `sums` (k, m) and `sizes` (k) follow the rows that move; with
    `sums` of shape (k, 0), only the labels are found.

    Scores come from `pairs`, the output of `quantise`, or from the floats if that is empty. Where rounding
    could have picked the winner, the plain definition decides in float64. With `pairs`, the pass stops
    early if 16 bits tell too little, as when outliers stretch the columns.
    """
    k, m = centres.shape
    screens = len(pairs) > 0
    tiles = (k + TILE - 1) // TILE
    slopes = np.empty((tiles, pairs.shape[1] if screens else m, TILE), np.float32)  # in the order of use
    slopes[:] = 0
    biases = np.empty(tiles * TILE, np.float32)
    biases[:] = 0
    if screens:
        doubt = integer_scores(centres, weights, reach, slopes, biases)
    else:
        doubt = _float_scores(centres, weights, reach, slopes, biases)
    clusters = np.empty(k, np.float32)  # their numbers, which are cheaper to load than to count in a vector
    for cluster in range(k):
        clusters[cluster] = cluster
    scores = np.empty((tiles * TILE, BLOCK), np.float32)
    nearest_by_lane = np.empty(BLOCK, np.float32)
    row = np.empty(m, np.float32)
    old_labels = np.empty(BLOCK, np.int32)
    new_labels = np.empty(BLOCK, np.int32)
    counts = np.empty(BLOCK)
    moved = 0
    compared = 0
    for first in range(start, stop, BLOCK):
        if screens and compared > _MOST_EXACT * k * (first - start + 4 * BLOCK):
            return moved, first
        block = first // BLOCK
        _score(blocks, pairs, block, slopes, biases, scores)

        # `unsure`, `changed`, `pending` and `movers` have a bit for each row of the block.
        unsure = 0
        changed = 0
        for lane in range(0, BLOCK, LANES):
            best, second, nearest = _two_lowest(scores, clusters, lane)
            margin = simd.subtract(second, best)
            close = simd.lanes_not_above(margin, splat(doubt))
            if close and not screens:
                own_doubt = _own_doubt(blocks, block * m * BLOCK + lane, weights, second)
                close &= simd.lanes_not_above(margin, own_doubt)
            unsure |= close << lane
            changed |= simd.lanes_unlike(labels, first + lane, nearest) << lane
            simd.store(nearest_by_lane, lane, nearest)
        real_rows = (1 << min(BLOCK, stop - first)) - 1
        pending = (unsure | changed) & real_rows

        # Label the rows that moved or are in doubt.
        movers = 0
        while pending:
            lane = simd.lowest_bit(pending)
            pending &= pending - 1
            i = np.uint64(first + lane)
            new_label = int(nearest_by_lane[lane])
            if unsure >> lane & 1:
                for v in range(m):
                    row[v] = blocks[np.uint64(block), v, lane]
                best_score = scores[new_label, lane]
                lowest = np.inf
                for cluster in range(k):
                    if scores[cluster, lane] - best_score > doubt:
                        continue
                    compared += 1
                    cost = _exact_cost(row, centres, cluster, weights)
                    if cost < lowest * (1.0 - _TIE):
                        new_label = cluster
                        lowest = cost
            old_label = labels[i]
            if new_label != old_label:
                moved += 1
                movers |= 1 << lane
                old_labels[lane] = old_label
                new_labels[lane] = new_label
                labels[i] = new_label
                count = mass[i] if len(mass) else 1.0
                counts[lane] = count
                sizes[np.uint64(new_label)] += count
                if old_label >= 0:
                    sizes[old_label] -= count

        # Carry the rows that moved to their new sums. In a first pass that is all, so squares are cheapest.
        summed_columns = sums.shape[1] if movers else 0
        done = 0
        if movers == (1 << BLOCK) - 1 and old_labels[0] < 0:
            done = summed_columns // SIDE * SIDE
            for v in range(0, done, SIDE):
                for lane in range(0, BLOCK, SIDE):
                    add_square(blocks, (block * m + v) * BLOCK + lane, counts, new_labels, lane, sums, v)
        for left in range(done, summed_columns, _STRIP):
            pending = movers
            while pending:
                lane = simd.lowest_bit(pending)
                pending &= pending - 1
                _move_strip(blocks, block, lane, left, counts[lane], new_labels[lane], old_labels[lane], sums)
    return moved, stop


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
