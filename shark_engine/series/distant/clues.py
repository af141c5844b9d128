"""The distant groups that are large by the series' own standard, as clues."""

from collections.abc import Sequence

import numpy as np

from shark_engine.kernels.arrays import I64
from shark_engine.series.cells import plain_name
from shark_engine.series.comparison import RowComparison
from shark_engine.series.counting.clue import Clue
from shark_engine.series.counting.yardstick import Yardstick
from shark_engine.series.distant.conditions import described
from shark_engine.series.distant.wording import column_costs

#: In nats. Counting judges levels and texts better than distance does, so a group that differs mostly in
#: those must be far larger. One that differs only in levels is left to counting.
_PENALTY = 3
_LEVELS = ("category", "boolean")
#: Where a job has more distant groups than this, each says less.
_FEW_GROUPS = 2
#: Only so many get a condition. One is dropped if earlier jobs had this share of its rows.
_MOST_GROUPS = 60
_MOST_USUAL_SHARE = 0.25
#: A group that no condition describes is hard to act on, and slow to find again. It needs so many rows.
_LEAST_UNDESCRIBED_ROWS = 5
#: A distant group occurs again with this share of the rows that it first had.
_RECURRING_SHARE = 0.25


def distant_clues(
    groups: Sequence[I64], yardstick: Yardstick, least_strength: float, compared: RowComparison
) -> list[Clue]:
    """Return the clues among a job's distant groups, which are given the largest first."""
    sizes = np.array([len(rows) for rows in groups[:_MOST_GROUPS]], np.int64)
    strengths = yardstick.strengths(sizes) - np.log(max(1, len(groups) / _FEW_GROUPS))
    clues = []
    for index in np.flatnonzero(strengths >= least_strength).tolist():
        strength = float(strengths[index]) - _penalty(groups[index], compared)
        if strength < least_strength:
            continue
        where, rows, usual = described(groups[index], compared)
        count = len(rows)
        if usual <= _MOST_USUAL_SHARE * count and (where or count >= _LEAST_UNDESCRIBED_ROWS):
            least_rows = max(yardstick.least_size(least_strength, count), int(_RECURRING_SHARE * count))
            clue = Clue("distant", strength, rows, count, usual=usual, least_rows=least_rows, where=where)
            clues.append(clue)
    return clues


def _penalty(rows: I64, compared: RowComparison) -> float:
    uses = compared.rows.columns.uses
    costs = column_costs(rows, compared)
    its_uses = [uses.get(plain_name(name), "category") for name in costs]
    if all(use in _LEVELS for use in its_uses):
        return np.inf
    is_counted = [use in (*_LEVELS, "text") for use in its_uses]
    return _PENALTY * float(np.average(is_counted, weights=list(costs.values())))
