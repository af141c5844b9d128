"""The items of a job that are strong enough to report, as clues."""

import numpy as np

from shark_engine.kernels.arrays import I64
from shark_engine.result import EvidenceKind
from shark_engine.series.counting.assessment import (
    LEAST_SURGE_RATIO,
    LEAST_SURGE_ROWS,
    LISTED,
    PAIR_PENALTY,
    Assessment,
    Expectation,
)
from shark_engine.series.counting.clue import Clue
from shark_engine.series.counting.item_conditions import MOST_VALUES

#: A field gives its strongest clues, which bounds the work on a job in which all is new.
_MOST_CLUES = 250
_MOST_PAIR_CLUES = 50
#: More than so many new values that each have fewer than so many rows are one clue.
_FEW_VALUES = 5
_FEW_ROWS = 3
#: So are those past the strongest. They make so many clues, each as long as a condition's list may be.
_MOST_LISTS = 10


def clues_of(assessment: Assessment, expected: Expectation, least_strength: float) -> list[Clue]:
    """Return the field's items that a narrow log would list. To recur, one needs the `least_strength`."""
    items = assessment.items
    strengths = assessment.strengths
    codes = np.flatnonzero(strengths >= LISTED)
    if not len(codes):
        return []
    codes = codes[np.argsort(-strengths[codes], kind="stable")]
    is_scattered = assessment.is_new[codes]
    if not items.is_magnitude:
        is_scattered &= assessment.counts[codes] < _FEW_ROWS
        is_scattered &= (
            not items.parts and items.fields[0].reading == "value" and is_scattered.sum() > _FEW_VALUES
        )
    most = _MOST_PAIR_CLUES if items.parts else _MOST_CLUES
    if not items.parts and items.fields[0].reading == "value":
        is_scattered[most:] |= assessment.is_new[codes[most:]]
    scattered = codes[is_scattered][: _MOST_LISTS * MOST_VALUES]
    lists = [scattered[first : first + MOST_VALUES] for first in range(0, len(scattered), MOST_VALUES)]
    groups = [*codes[~is_scattered][:most, None], *lists]
    return [
        _clue(assessment, expected, least_strength, *both)
        for both in zip(groups, items.rows_by_item(groups), strict=True)
    ]


def _clue(
    assessment: Assessment, expected: Expectation, least_strength: float, codes: I64, rows: I64
) -> Clue:
    items = assessment.items
    keys = items.keys[codes]
    count = int(assessment.counts[codes].sum())
    strength = float(assessment.strengths[codes[0]])
    if assessment.is_new[codes[0]]:
        kind: EvidenceKind = "distant" if items.is_magnitude else "new"
        least_rows = expected.yardstick(items).least_size(
            least_strength + (PAIR_PENALTY if items.parts else 0), count
        )
        return Clue(kind, strength, rows, count, items, keys, 0, least_rows)
    usual = float(assessment.usual[codes[0]])
    least_rows = max(LEAST_SURGE_ROWS, LEAST_SURGE_RATIO * int(assessment.peaks[codes[0]]))
    return Clue("surge", strength, rows, count, items, keys, usual, least_rows)
