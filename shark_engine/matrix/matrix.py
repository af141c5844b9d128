"""The encoded rows as the kernels read them, with the statistics that every algorithm needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from shark_engine.kernels import coarse, distances
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32, I64, Flags, Floats
from shark_engine.matrix.blocks import empty_blocks, take_rows, to_blocks, to_rows
from shark_engine.matrix.statistics import column_moments, player_entropies
from shark_engine.matrix.threads import blocks_of, for_each, map_in_threads, spans

#: A sum of squares about the mean that is below this share of Σ x² is only rounding.
_ROUNDING = 1e-12
#: A cell that is read out of order costs a cache line, which holds this many.
_CELLS_PER_LINE = 16
#: The most cells in a piece and its distances together, which bounds the memory of a pass.
_PIECE_CELLS = 2**20
#: The most cells that are hashed at once in the search for distinct rows.
_HASHED_CELLS = 2**22
#: Weights are capped so that they stay finite in float32.
_LARGEST_WEIGHT = 1e30


@dataclass(frozen=True)
class Matrix:
    """A table of n rows and m columns.

    A player, as in the paper's game, is one feature: a number's column, or all of a category's indicators.
    """

    blocks: F32  # (blocks, m, BLOCK), zero in the padding rows
    rows: int
    players: I32  # (m) the player that each column belongs to
    mass: F64  # (n) how many rows each one stands for; empty when each stands for itself
    mean: F64  # (m)
    squares: F64  # (m) Σ mass · x²
    reach: F64  # (m) max |x|
    entropies: F64  # (players) of the distinct values, in nats
    resolutions: F64  # (players) a variance per row that is added to the floor
    votes: F64  # (players) how much each counts in SHARK's criterion

    @property
    def width(self) -> int:
        return len(self.players)

    @cached_property
    def total_mass(self) -> float:
        return float(self.mass.sum()) if len(self.mass) else float(self.rows)

    @cached_property
    def totals(self) -> F64:
        """Return T_v, each player's sum of squares about the grand mean."""
        about_mean = self.squares - self.total_mass * self.mean**2
        return self.by_player(np.where(about_mean > _ROUNDING * self.squares, about_mean, 0.0))

    @cached_property
    def varies(self) -> Flags:
        """Return whether each player has more than one value."""
        return self.totals > 0

    @property
    def active_votes(self) -> F64:
        """Return the votes, with none for a constant player."""
        return np.where(self.varies, self.votes, 0.0)

    @cached_property
    def floors(self) -> F64:
        """Return r_v = T_v / (e^(2 H_v) − 1), so that no partition gains more from v than its entropy."""
        discrete: F64 = self.totals / np.expm1(2 * np.maximum(self.entropies, 1e-12))
        return discrete + self.total_mass * self.resolutions

    @cached_property
    def dense(self) -> F32:
        """Return a row-major copy, (n, m)."""
        return to_rows(self.blocks, self.rows)

    @cached_property
    def coarse(self) -> F32:
        """Return a copy in 16-bit integers, with which `assign` screens."""
        pairs = empty_blocks(self.rows, (self.width + 1) // 2, zeroed=False)

        def quantise(span: slice) -> None:
            blocks = blocks_of(span)
            coarse.quantise(self.blocks[blocks], self.reach, pairs[blocks].view(np.int32))

        for_each(quantise, spans(self.rows, self.width))
        return pairs

    def row_masses(self) -> F64:
        """Return how many rows each one stands for, also where `mass` is empty."""
        return self.mass if len(self.mass) else np.ones(self.rows)

    def masses_of(self, rows: I64) -> F64:
        """Return how many rows each of these stands for."""
        return self.mass[rows] if len(self.mass) else np.ones(len(rows))

    def by_player(self, values: F64) -> F64:
        """Return the values with their last axis, of m columns, added up into players."""
        if self.width == len(self.entropies):
            return values
        first_columns = np.flatnonzero(np.diff(self.players, prepend=-1))
        return np.add.reduceat(values, first_columns, axis=-1)

    def take(self, rows: I64) -> F32:
        """Return the rows at these indices as a row-major array."""

        def take_span(span: slice) -> F32:
            return take_rows(self.blocks, rows[span])

        parts = list(map_in_threads(take_span, spans(len(rows), _CELLS_PER_LINE * self.width)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def subset(self, rows: I64, mass: F64 | None = None) -> "Matrix":
        """Return a matrix of some of the rows, which keeps the floors and votes of the whole."""
        part = from_blocks(to_blocks(self.take(rows)), len(rows), self.players, mass, self.entropies)
        return replace(part, resolutions=self.resolutions, votes=self.votes)

    def pieces(self, k: int) -> Iterator[tuple[slice, "Matrix"]]:
        """Yield ranges of rows that are short enough for a (k, rows) array, each with a view of its rows.

        The views keep the statistics of the whole.
        """
        step = BLOCK * max(1, _PIECE_CELLS // (BLOCK * (k + self.width)))
        for first in range(0, self.rows, step):
            rows = slice(first, min(first + step, self.rows))
            if step >= self.rows:
                yield rows, self  # which keeps its cached copies
            else:
                blocks = self.blocks[blocks_of(rows)]
                yield rows, replace(self, blocks=blocks, rows=rows.stop - first, mass=self.mass[rows])

    def distances(self, centres: F64, weights: F64) -> F32:
        """Return the (k, n) squared distances, under player weights that are shared or (k, players)."""
        return self.padded_distances(centres, weights)[:, : self.rows]

    def padded_distances(self, centres: F64, weights: F64) -> F32:
        """Return the `distances` of the rows and of the padding after them."""
        out = np.empty((len(centres), len(self.blocks) * BLOCK), np.float32)
        column_weights = self._column_weights(weights, len(centres))
        capped_weights = np.minimum(column_weights, _LARGEST_WEIGHT).astype(np.float32)
        points = centres.astype(np.float32, order="C")

        def measure(span: slice) -> None:
            blocks = self.blocks[blocks_of(span)]
            part = out[:, span.start : span.start + len(blocks) * BLOCK]
            if part.flags.c_contiguous:
                distances.to_centres(blocks, points, capped_weights, part)
            else:
                contiguous = np.empty(part.shape, np.float32)
                distances.to_centres(blocks, points, capped_weights, contiguous)
                part[:] = contiguous

        for_each(measure, spans(self.rows, self.width))
        return out

    def distances_to_assigned(self, labels: I32, centres: F64, weights: F64) -> F64:
        """Return each row's squared distance to the centre that `labels` gives it."""
        out = np.empty(self.rows)
        column_weights = self._column_weights(weights, len(centres))

        def measure(span: slice) -> None:
            blocks = self.blocks[blocks_of(span)]
            distances.to_own_centre(blocks, labels[span], centres, column_weights, out[span])

        for_each(measure, spans(self.rows, self.width))
        return out

    def distinct_rows(self, wanted: int, order: I64 | None = None) -> I64:
        """Return the first `wanted` rows that differ from one another, or as many as there are."""
        distinct = np.empty(0, np.int64)
        distinct_hashes = np.empty(0, np.uint64)
        largest_step = max(wanted, _HASHED_CELLS // self.width)
        start = 0
        step = 2 * wanted  # most tables need only this first small batch
        while start < self.rows and len(distinct) < wanted:
            stop = min(start + step, self.rows)
            batch = np.arange(start, stop) if order is None else order[start:stop]
            rows = np.concatenate([distinct, batch])
            hashes = np.concatenate([distinct_hashes, self._hashes(batch)])
            _, first_seen = np.unique(hashes, return_index=True)
            first_seen.sort()
            distinct = rows[first_seen]
            distinct_hashes = hashes[first_seen]
            start = stop
            step = min(4 * step, largest_step)
        return distinct[:wanted]

    def _hashes(self, rows: I64) -> NDArray[np.uint64]:
        values = self.take(rows) + np.float32(0)  # gives −0.0 the bits of 0.0
        return np.asarray(values.view(np.uint32) @ _hash_multipliers(self.width))

    def _column_weights(self, weights: F64, k: int) -> F64:
        """Return player weights, shared or for each cluster, as a (k, m) array."""
        return np.broadcast_to(weights[..., self.players], (k, self.width)).copy()


def from_values(values: Floats) -> Matrix:
    """Return a matrix of (n, m) numbers as they are."""
    return from_blocks(to_blocks(values), len(values))


def from_blocks(
    blocks: F32,
    rows: int,
    players: I32 | None = None,
    mass: F64 | None = None,
    entropies: F64 | None = None,
    dense: Flags | None = None,
) -> Matrix:
    """Return the matrix of these blocks, with its statistics. By default each column is a player.

    A player of several columns is a category's indicators, unless `dense` marks it. A dense player has the
    entropy of its first column.
    """
    if players is None:
        players = np.arange(blocks.shape[1], dtype=np.int32)
    if mass is None:
        mass = np.empty(0)
    sums, squares, reach = column_moments(blocks, mass)
    total_mass = mass.sum() if len(mass) else max(rows, 1)
    mean = sums / total_mass
    if entropies is None:
        entropies = player_entropies(blocks, rows, players, mean, reach, dense)
    resolutions = np.zeros(len(entropies))
    votes = np.ones(len(entropies))
    return Matrix(blocks, rows, players, mass, mean, squares, reach, entropies, resolutions, votes)


@lru_cache(maxsize=16)
def _hash_multipliers(width: int) -> NDArray[np.uint64]:
    """Return a fixed random odd number for each column."""
    halves = np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64)
    return halves * np.uint64(2) + np.uint64(1)
