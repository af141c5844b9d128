"""The encoded rows as the kernels read them, with the statistics that every algorithm needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shark_engine.arrays import BLOCK, F32, F64, I32, I64, Floats
from shark_engine.kernels import columns, distances

_PROBE_ROWS = 2048
#: Above this entropy the floor is under 0.04% of the total, and a probe measures it well enough.
_CONTINUOUS = 4.0


@dataclass(frozen=True)
class Matrix:
    """n rows of m columns. A player is one feature: a number's column, or all of a category's indicators."""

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
        """T_v: each player's sum of squares about the grand mean."""
        spread = self.squares - self.total_mass * self.mean**2
        return self.by_player(np.where(spread > 1e-12 * self.squares, spread, 0.0))

    @cached_property
    def floors(self) -> F64:
        """r_v = T_v / (e^(2 H_v) − 1): a partition cannot gain more from a player than its entropy."""
        discrete: F64 = self.totals / np.expm1(2 * np.maximum(self.entropies, 1e-12))
        return discrete + self.total_mass * self.resolutions

    @cached_property
    def dense(self) -> F32:
        """A row-major copy, (n, m)."""
        return np.ascontiguousarray(self.blocks.transpose(0, 2, 1).reshape(-1, self.width)[: self.rows])

    def by_player(self, values: F64) -> F64:
        """Add up the last axis, of m columns, into players."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.players, prepend=-1)), axis=-1)

    def take(self, rows: I64) -> F32:
        return self.blocks[rows // BLOCK, :, rows % BLOCK]

    def subset(self, rows: I64, mass: F64 | None = None) -> "Matrix":
        """Some of the rows. They keep the floors and votes of the whole."""
        part = from_blocks(to_blocks(self.take(rows)), len(rows), self.players, mass, self.entropies)
        return replace(part, resolutions=self.resolutions, votes=self.votes)

    def pieces(self, k: int) -> Iterator[tuple[slice, "Matrix"]]:
        """Views of runs of rows, short enough for a (k, rows) array. They keep the whole's statistics."""
        step = BLOCK * max(1, 2**20 // (BLOCK * (k + self.width)))
        for first in range(0, self.rows, step):
            rows = slice(first, min(first + step, self.rows))
            blocks = self.blocks[first // BLOCK : (first + step) // BLOCK]
            piece = replace(self, blocks=blocks, rows=rows.stop - first, mass=self.mass[rows])
            yield rows, self if step >= self.rows else piece

    def distances(self, centres: F64, weights: F64) -> F32:
        """(k, n) squared distances, under player weights that are shared or (k, players)."""
        out = np.empty((len(centres), len(self.blocks) * BLOCK), np.float32)
        spread = self._spread(weights, len(centres)).astype(np.float32)
        distances.to_centres(self.blocks, centres.astype(np.float32, order="C"), spread, out)
        return out[:, : self.rows]

    def own_distances(self, labels: I32, centres: F64, weights: F64) -> F64:
        """(n) each row's squared distance to the centre that `labels` gives it."""
        out = np.empty(self.rows)
        distances.to_own_centre(self.blocks, labels, centres, self._spread(weights, len(centres)), out)
        return out

    def distinct_rows(self, wanted: int, order: I64 | None = None) -> I64:
        """The first `wanted` rows that differ from one another, or as many as there are."""
        mixer = np.random.default_rng(0).integers(2**63, size=self.width, dtype=np.uint64) * 2 + 1
        found, seen = np.empty(0, np.int64), np.empty(0, np.uint64)
        start, step = 0, 2 * wanted
        while start < self.rows and len(found) < wanted:
            stop = min(start + step, self.rows)
            rows = np.arange(start, stop) if order is None else order[start:stop]
            hashes = np.concatenate([seen, (self.take(rows) + np.float32(0)).view(np.uint32) @ mixer])
            firsts = np.sort(np.unique(hashes, return_index=True)[1])
            found, seen = np.concatenate([found, rows])[firsts], hashes[firsts]
            start, step = stop, min(4 * step, max(wanted, 2**22 // self.width))
        return found[:wanted]

    def _spread(self, weights: F64, k: int) -> F64:
        return np.broadcast_to(weights[..., self.players], (k, self.width)).copy()


def empty_blocks(rows: int, width: int) -> F32:
    """Zeroed blocks that start on a cache line."""
    shape = (-(-rows // BLOCK), width, BLOCK)
    size = shape[0] * width * BLOCK
    raw = np.zeros(size + 16, np.float32)
    skip = -raw.ctypes.data % 64 // 4
    return raw[skip : skip + size].reshape(shape)


def to_blocks(values: Floats) -> F32:
    rows, width = values.shape
    blocks = empty_blocks(rows, width)
    columns.pack(np.ascontiguousarray(values), np.zeros(width), np.ones(width), blocks, 0)
    return blocks


def from_values(values: Floats) -> Matrix:
    """A matrix of (n, m) numbers as they are."""
    return from_blocks(to_blocks(values), len(values))


def from_blocks(
    blocks: F32, rows: int, players: I32 | None = None, mass: F64 | None = None, entropies: F64 | None = None
) -> Matrix:
    width = blocks.shape[1]
    players = np.arange(width, dtype=np.int32) if players is None else players
    mass = np.empty(0) if mass is None else mass
    lanes = np.zeros((3, width, BLOCK))
    columns.moments(blocks, np.pad(mass, (0, -len(mass) % BLOCK)), lanes)
    mean = lanes[0].sum(axis=1) / (mass.sum() if len(mass) else max(rows, 1))
    reach = lanes[2].max(axis=1)
    if entropies is None:
        entropies = _entropies(blocks, rows, players, mean, reach)
    squares, ones = lanes[1].sum(axis=1), np.ones(len(entropies))
    return Matrix(blocks, rows, players, mass, mean, squares, reach, entropies, 0 * ones, ones)


def probe_rows(rows: int) -> I64:
    """A fixed random choice of rows, enough to judge the shape of a column by."""
    if rows <= _PROBE_ROWS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, _PROBE_ROWS, replace=False))


def _entropies(blocks: F32, rows: int, players: I32, mean: F64, reach: F64) -> F64:
    chosen = probe_rows(rows)
    probe = to_blocks(blocks[chosen // BLOCK, :, chosen % BLOCK]).view(np.uint32)
    starts = np.flatnonzero(np.diff(players, prepend=-1))
    entropies = np.empty(len(starts))
    for player, (first, stop) in enumerate(zip(starts, [*starts[1:], len(players)], strict=True)):
        if stop - first > 1:  # indicators: each one's mean over its height is a level's share
            shares = mean[first:stop][reach[first:stop] > 0] / reach[first:stop][reach[first:stop] > 0]
            entropies[player] = -(shares * np.log(shares)).sum()
            continue
        entropies[player] = columns.entropy(probe, len(chosen), first)
        if entropies[player] < _CONTINUOUS and len(chosen) < rows:
            entropies[player] = columns.entropy(blocks.view(np.uint32), rows, first)
    return entropies
