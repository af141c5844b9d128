"""Finds the groups of a job's rows that are unlike anything that its series knows.

1. A row is unknown if it is far from every known row.
2. Unknown rows that are nearer to one another than to the known rows form a group.
3. A group is a novelty if chance would seldom give one like it. `scoring.py` decides that.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from shark_engine.explain.profiles import rows_by_label
from shark_engine.kernels.arrays import F32, F64, I32, I64
from shark_engine.series.radius import unknown_distance
from shark_engine.series.scoring import Scorer
from shark_engine.series.space import Space, is_comparable

#: Two rows are of one group if they are nearer than this share of their distance from the known rows.
LINK_SHARE = 0.85
#: Every pair of representatives is measured, so their number bounds the time and the memory.
_MOST_REPRESENTATIVES = 1500
#: A result lists no more new groups than a person can go through.
_MOST_NOVELTIES = 20


class NovelGroup(NamedTuple):
    rows: I64  # indices of the space's new rows, the most typical first
    score: float
    nearest_known: I32  # for each, the known row that is most like it


def novel_groups(
    space: Space, totals: F64, earlier_rows: int, candidates: I64, radius: float
) -> list[NovelGroup]:
    """Return the novelties among the `candidates` of the space's new rows, the most surprising first.

    The known rows are the space's first old rows. `totals` says how many rows each has stood for, and
    `earlier_rows` how many rows the remembered jobs had.
    """
    known = space.old[: len(totals)]
    comparable = np.flatnonzero(is_comparable(known)).astype(np.int32)
    if not len(comparable):
        return []
    threshold = unknown_distance(radius)
    distances, nearest = space.nearest(space.new, known[comparable], near_enough=threshold)
    distances += space.new_penalties
    unknown = candidates[distances[candidates] >= threshold]
    if not len(unknown):
        return []

    groups = _linked_groups(space, unknown, distances, radius)
    scorer = Scorer.of(space, totals, earlier_rows, threshold, len(groups))
    novelties = []
    for rows in groups:
        score = scorer.score(len(rows), float(np.median(distances[rows])))
        if score >= scorer.least_score(len(rows)):
            novelties.append(NovelGroup(rows, score, comparable[nearest[rows]]))
    novelties.sort(key=lambda group: -group.score)
    return novelties[:_MOST_NOVELTIES]


def _linked_groups(space: Space, unknown: I64, distances: F32, radius: float) -> list[I64]:
    """Return the `unknown` rows in groups, by single linkage of their representatives.

    `distances` are those of all the new rows from the known ones. Each group begins with its most typical
    rows: those whose representative stands for the most.
    """
    # The farthest rows go first, so that they have representatives even if there is no room for all.
    rows = unknown[np.argsort(-distances[unknown], kind="stable")]
    assigned, chosen = space.representatives(space.new[rows], radius, _MOST_REPRESENTATIVES)
    representatives = rows[chosen]

    from_known = distances[representatives]
    between = space.pairwise_distances(space.new[representatives])
    is_linked = between <= LINK_SHARE * np.minimum.outer(from_known, from_known)
    count, components = connected_components(is_linked, directed=False)

    density = np.bincount(assigned)[assigned]
    groups = []
    for indices in rows_by_label(components[assigned], count):
        densest_first = np.argsort(-density[indices], kind="stable")
        groups.append(rows[indices[densest_first]])
    return groups
