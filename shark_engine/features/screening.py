"""Categories, flags and patterns of blanks count only as far as they tell something about other features.

A split on any one of them fits that feature perfectly, so by itself it is no sign of structure. Numbers
with many values are not screened: real clusters may lie in a single one.
"""

from typing import NamedTuple

import numpy as np

from shark_engine.features.evidence import PLAIN, Evidence
from shark_engine.features.probe import Probe
from shark_engine.kernels.arrays import F64, I64, Flags

#: On fewer rows, no dependence can be told from chance.
_FEWEST_ROWS = 20
#: What is left of a vote that tells nothing. It still decides between rows that are alike in all else.
_LEAST_SHARE = 0.25
#: Bands keep less, since the number that they were cut from has a whole vote already.
_LEAST_SHARE_OF_BAND = 0.02
#: A flag of less entropy is set in under 2% of the rows. It may mark a small group, but no large one.
_LEAST_ENTROPY = 0.1
#: Columns are blank together if the r² between their patterns of blanks is above this.
_BLANK_TOGETHER = 0.5
#: A pattern of blanks counts if at least this share of the rows is blank, and this share is not.
_FEWEST_BLANKS = 0.02
#: With more than this share of blanks, the value that fills them acts like a level.
_MANY_BLANKS = 0.25


class Screening(NamedTuple):
    """Each is (players), from 0 to 1."""

    for_values: F64  # the share of its vote that a player keeps for what its values tell
    for_blanks: F64  # and for what its blanks tell
    of_copies: F64  # how far a near copy tells about features that are not its copies


def screen(probe: Probe, near_copies: F64) -> Screening:
    """Return what each player keeps of its vote. `near_copies` is as `find_copies` gives it."""
    players = len(probe.widths)
    kept = Screening(*np.ones((3, players)))
    blocks = _blank_blocks(probe)
    filled = _often_filled(probe, blocks)
    discrete = np.flatnonzero((probe.levels > 1) & ~probe.traits.trusted)
    has_any_to_screen = len(discrete) > 0 or bool(blocks) or bool(filled) or near_copies.any()
    if len(probe.values) < _FEWEST_ROWS or not has_any_to_screen:
        return kept
    evidence = Evidence(probe, _codes_apart_from_blanks(probe, blocks), near_copies > 0)
    kept.of_copies[:] = [evidence.support(player, ~evidence.family[player]) for player in range(players)]
    for player in discrete.tolist():
        if evidence.entropies[player] > _LEAST_ENTROPY or player in evidence.indicators:
            kept.for_values[player] = _share_for_values(evidence, player, probe.is_uneven(player))
    for pattern, block in enumerate(blocks, players):  # the variable that says where the block is blank
        outside = evidence.all_but([pattern, *block]) & ~evidence.equivalent[pattern]
        told_by_blanks = evidence.support(pattern, outside) if outside.any() else 1.0
        kept.for_values[block] = np.maximum(kept.for_values[block], told_by_blanks)
        one_vote = 1 / probe.traits.votes[block].sum()
        kept.for_blanks[block] = max(told_by_blanks, _inner_structure(evidence, block, outside), one_vote)
    for player in filled:
        told = evidence.support(player, ~evidence.family[player])
        kept.for_values[player] = max(told, (1 - probe.traits.blanks[player].mean()) ** 2)
    kept.for_blanks[probe.traits.trusted] = 1
    # Shares are relative: if every feature tells only a little, the most telling one keeps its vote.
    most = kept.for_values[probe.matrix.totals > 0].max(initial=0)
    if most > 2 * _LEAST_SHARE:
        np.minimum(kept.for_values / most, 1, out=kept.for_values)
    return kept


def _share_for_values(evidence: Evidence, player: int, is_amount: bool) -> float:
    """Return the share of its vote that a discrete player keeps.

    What it tells about amounts and text counts in full. What it tells about other categories counts for
    half if unrelated amounts have a structure. What it tells about its family counts for nothing if any
    unrelated features have one.
    The few values of an amount are clusters in themselves, unless unrelated features have a structure.
    """
    family = evidence.family[player]
    others = evidence.varies & ~family
    if not others.any():
        return 1.0
    unrelated = others & evidence.unrelated_to(player)
    by_amounts = evidence.support(player, others & evidence.is_measure)
    rival_amounts = evidence.structure_among(unrelated & evidence.is_measure)
    by_others = evidence.support(player, others) * (1 - rival_amounts / 2)
    support = max(by_amounts, by_others)
    if (family & evidence.is_measure).any():  # it is a number's bands
        return max(support, _LEAST_SHARE_OF_BAND)
    if player not in evidence.indicators:
        by_itself = 1.0 if is_amount else evidence.support(player, family & ~evidence.equivalent[player])
        support = max(support, by_itself * (1 - evidence.structure_among(unrelated)))
    return max(support, _LEAST_SHARE / family.sum())


def _inner_structure(evidence: Evidence, block: I64, outside: Flags) -> float:
    """Return how far columns that are blank together have values with a structure that no other shows."""
    inside = ~evidence.all_but(block.tolist())
    among_them = np.mean([evidence.support(player, inside) for player in block.tolist()])
    with_others = np.mean([evidence.support(player, outside) for player in block.tolist()])
    return float(among_them * max(0, 1 - with_others / PLAIN))


def _blank_blocks(probe: Probe) -> list[I64]:
    """Return each set of two or more players that are blank in about the same rows, or in just the others."""
    blanks = probe.traits.blanks
    gappy = np.array(
        [player for player, blank in blanks.items() if _FEWEST_BLANKS < blank.mean() < 1 - _FEWEST_BLANKS]
    )
    if len(gappy) < 2:
        return []
    from scipy.sparse.csgraph import connected_components  # slow to import, and few tables get this far

    correlations = np.corrcoef([blanks[player] for player in gappy], dtype=np.float32)
    count, block_of = connected_components(correlations**2 > _BLANK_TOGETHER, directed=False)
    blocks = [gappy[block_of == block] for block in range(count)]
    return [block for block in blocks if len(block) > 1]


def _often_filled(probe: Probe, blocks: list[I64]) -> list[int]:
    """Return the other amounts with many blanks."""
    in_blocks = {player for block in blocks for player in block.tolist()}
    filled = []
    for player, blank in probe.traits.blanks.items():
        is_amount = probe.is_number[player] and not probe.levels[player]
        if is_amount and player not in in_blocks and blank.mean() > _MANY_BLANKS:
            filled.append(player)
    return filled


def _codes_apart_from_blanks(probe: Probe, blocks: list[I64]) -> I64:
    """Return the players' codes, then one variable for each block that says whether it is blank.

    A block's blank cells are filled at random from their columns, so that they tell nothing a second time.
    """
    codes = probe.codes.copy()
    rng = np.random.default_rng(0)
    patterns = []
    for block in blocks:
        blanks = [probe.traits.blanks[player] for player in block.tolist()]
        aligned = [blank if np.corrcoef(blank, blanks[0])[0, 1] > 0 else ~blank for blank in blanks]
        patterns.append(np.mean(aligned, axis=0) > 0.5)
        for player, blank in zip(block, blanks, strict=True):
            codes[player, blank] = rng.choice(codes[player, ~blank], blank.sum())
    return np.vstack([codes, *patterns])
