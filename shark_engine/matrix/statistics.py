"""The statistics that a matrix keeps of its columns."""

import numpy as np

from shark_engine.kernels import columns
from shark_engine.kernels.arrays import BLOCK, F32, F64, I32, Flags
from shark_engine.matrix.blocks import probe_rows, take_rows, to_blocks
from shark_engine.matrix.threads import blocks_of, map_in_threads, spans

#: A column that repeats no value in this many random rows is taken to repeat none in the probe.
_REPEAT_TEST_ROWS = 96
#: Above this entropy the floor is under 0.04% of the total, and a probe measures it well enough.
_CONTINUOUS_ENTROPY = 4.0


def column_moments(blocks: F32, mass: F64) -> F64:
    """Return each column's Σ x, Σ x² and max |x|, as (3, m)."""
    width = blocks.shape[1]
    padded_mass = np.pad(mass, (0, -len(mass) % BLOCK)) if len(mass) else mass

    def moments_of(span: slice) -> F64:
        moments = np.zeros((3, width))
        columns.moments(blocks[blocks_of(span)], padded_mass[span], moments)
        return moments

    total, *parts = map_in_threads(moments_of, spans(len(blocks) * BLOCK, width))
    for part in parts:
        total[:2] += part[:2]
        total[2] = np.maximum(total[2], part[2])
    return total


def player_entropies(blocks: F32, rows: int, players: I32, mean: F64, reach: F64, dense: Flags | None) -> F64:
    """Return the entropy of each player's distinct values, in nats."""
    widths = np.bincount(players)
    first_columns = np.cumsum(widths) - widths
    is_category = widths > 1
    if dense is not None:
        is_category &= ~dense
    repeats = np.zeros(len(players), np.bool_)
    columns.find_repeats(blocks.view(np.uint32), probe_rows(rows, _REPEAT_TEST_ROWS), repeats)

    # A player that repeats no value keeps the highest entropy that the probe can show.
    probed = probe_rows(rows)
    entropies = np.full(len(widths), np.log(max(len(probed), 1)))
    discrete = np.flatnonzero(repeats[first_columns] | is_category)
    if not len(discrete):
        return entropies

    is_sampled = len(probed) < rows
    probe = to_blocks(take_rows(blocks, probed)) if is_sampled else blocks
    for player in discrete:
        first = first_columns[player]
        if is_category[player]:
            indicators = slice(first, first + widths[player])
            entropies[player] = _category_entropy(mean[indicators], reach[indicators])
            continue
        entropies[player] = columns.entropy(probe.view(np.uint32), len(probed), first)
        if is_sampled and entropies[player] < _CONTINUOUS_ENTROPY:
            entropies[player] = columns.entropy(blocks.view(np.uint32), rows, first)
    return entropies


def _category_entropy(means: F64, heights: F64) -> float:
    """Return the entropy of a category's levels. An indicator's mean over its height is its level's share."""
    occurs = heights > 0
    shares = means[occurs] / heights[occurs]
    return float(-(shares * np.log(shares)).sum())
