"""Which cluster each row is in, with the running sums that make a pass cheap."""

import copy

import numpy as np

from shark_engine.kernels.arrays import BLOCK, EMPTY_SIZE, F32, F64, I32
from shark_engine.kernels.assign import assign, summarise
from shark_engine.kernels.simd import FAST_PAIRS
from shark_engine.matrix import Matrix
from shark_engine.matrix.threads import map_in_threads, spans
from shark_engine.progress import SILENT, Progress

#: Multiplications between two progress reports: a tenth of a second or so.
_STRIDE = 2**31
#: A matrix of up to this many cells fits in a cache, as samples do.
_CACHED_CELLS = 2**21
#: With fewer clusters than this, a pass over a larger matrix waits for memory, and screening gains nothing.
_FEWEST_CLUSTERS = 16
#: Screening needs a copy of two bytes a cell, and so of 256 MB at most.
_MOST_SCREENED = 2**27
#: Screening is not worth its set-up below this many columns × clusters.
_FEWEST_SCREENED = 256
#: A squared distance below this share of the largest possible is only rounding.
_ROUNDING = 1e-24
_NO_PAIRS = np.empty((0, 0, BLOCK), np.float32)


class Partition:
    """The state of a run between passes. With `labels_only`, it keeps no sums and can only assign."""

    def __init__(
        self, matrix: Matrix, centres: F64, *, repairs: bool = True, labels_only: bool = False
    ) -> None:
        k = len(centres)
        self.matrix = matrix
        self.repairs = repairs  # whether an empty cluster is refilled, or ends the run
        self.centres: F64 = np.array(centres, np.float64, order="C")  # (k, m)
        self.sizes: F64 = np.zeros(k)
        self.sums: F64 = np.zeros((k, 0 if labels_only else matrix.width))
        self.dispersions: F64 = np.zeros(len(matrix.entropies))  # φ, per player
        self._labels: I32 = np.full(len(matrix.blocks) * BLOCK, -1, np.int32)
        self._stride = BLOCK * max(1, _STRIDE // (BLOCK * matrix.width * max(k, 16)))
        # Whether rows are first screened in 16 bits. The labels are the same either way.
        self.screens = _is_worth_screening(matrix, k, labels_only)

    @property
    def labels(self) -> I32:
        return self._labels[: self.matrix.rows]

    def with_centres(self, centres: F64) -> "Partition":
        """Return a copy with other centres, whose next pass pays only for the rows that move."""
        other = copy.copy(self)
        other.centres = centres
        other.sizes = self.sizes.copy()
        other.sums = self.sums.copy()
        other.dispersions = self.dispersions.copy()
        other._labels = self._labels.copy()
        return other

    def assign(self, weights: F64, progress: Progress = SILENT) -> int:
        """Move each row to its nearest centre under the player weights, and return how many moved."""
        matrix = self.matrix
        if len(weights) != matrix.width:
            weights = weights[matrix.players]
        pairs = matrix.coarse if self.screens else _NO_PAIRS
        parts = spans(matrix.rows, matrix.width)
        if len(parts) > 1:
            progress()
            return self._assign_in_threads(parts, pairs, weights)
        moved = 0
        for start in range(0, matrix.rows, self._stride):
            progress()
            span = slice(start, min(start + self._stride, matrix.rows))
            moved += self._assign_span(span, pairs, weights, self.sums, self.sizes)
        return moved

    def _assign_span(self, span: slice, pairs: F32, weights: F64, sums: F64, sizes: F64) -> int:
        """Return how many of a span's rows moved, and add their moves to `sums` and `sizes`."""
        matrix = self.matrix
        rows = (matrix.blocks, pairs, matrix.mass, matrix.reach, span.start, span.stop)
        moved, done = assign(*rows, self.centres, weights, self._labels, sums, sizes)
        if done < span.stop:
            self.screens = False
            moved += self._assign_span(slice(done, span.stop), _NO_PAIRS, weights, sums, sizes)
        return int(moved)

    def _assign_in_threads(self, parts: list[slice], pairs: F32, weights: F64) -> int:
        """Return how many rows moved. Each span finds its own change to the sums, so all can run at once."""

        def changes(span: slice) -> tuple[int, F64, F64]:
            sums = np.zeros(self.sums.shape)
            sizes = np.zeros(len(self.sizes))
            count = self._assign_span(span, pairs, weights, sums, sizes)
            return count, sums, sizes

        moved = 0
        for count, sums, sizes in map_in_threads(changes, parts):
            moved += count
            self.sums += sums
            self.sizes += sizes
        return moved

    def update(self) -> int:
        """Move the centres to the means, measure the dispersions, and return how many clusters are empty."""
        matrix = self.matrix
        rows = (matrix.blocks, matrix.mass, matrix.rows, matrix.players, matrix.squares)
        return int(summarise(*rows, self._labels, self.sums, self.sizes, self.centres, self.dispersions))

    def repair(self, weights: F64) -> None:
        """Give each empty cluster the row that is farthest from its centre. No dispersion can rise by it."""
        matrix = self.matrix
        rounding = _ROUNDING * float(weights[matrix.players] @ matrix.reach**2)
        for cluster in np.flatnonzero(self.sizes < EMPTY_SIZE):
            distances = matrix.distances_to_assigned(self._labels, self.centres, weights)
            row = int(distances.argmax())
            if distances[row] <= rounding:
                return  # fewer distinct rows than clusters, as a sample may have
            count = matrix.mass[row] if len(matrix.mass) else 1.0
            values = count * matrix.take(np.array([row]))[0].astype(np.float64)
            self.sums[self._labels[row]] -= values
            self.sizes[self._labels[row]] -= count
            self.sums[cluster] = values
            self.sizes[cluster] = count
            self._labels[row] = cluster
            self.update()


def _is_worth_screening(matrix: Matrix, k: int, labels_only: bool) -> bool:
    cells = matrix.blocks.size
    if not FAST_PAIRS or cells > _MOST_SCREENED or k * matrix.width < _FEWEST_SCREENED:
        return False
    if cells > _CACHED_CELLS:
        # Only an estimator cuts its rows into spans. A job's memory limit leaves no room for a large copy.
        in_estimator = len(spans(matrix.rows, matrix.width)) > 1
        if k < _FEWEST_CLUSTERS or not in_estimator:
            return False
    # One pass does not repay the copy, unless that has been made already.
    has_copy = "coarse" in vars(matrix)
    return has_copy or not labels_only
