"""Finds the groups of a job's rows that are far from all that its series knows.

1. A row is distant if it is far from every known row.
2. Distant rows that are nearer to one another than to the known rows form a group.
3. A group is kept if chance would seldom give one like it. `scoring.py` decides that.
"""

import numpy as np

from shark_engine.explain.profiles import rows_by_label
from shark_engine.kernels.arrays import F32, I64, Flags
from shark_engine.series.comparison import RowComparison
from shark_engine.series.distance.radius import LINK_SHARE, unknown_distance
from shark_engine.series.distance.space import Space
from shark_engine.series.distant.scoring import Scorer

#: The name under which a series keeps the sizes of its distant groups, as it does those of a field's values.
DISTANCE = "distance"
#: Every pair of representatives is measured, so their number bounds the time and the memory.
_MOST_REPRESENTATIVES = 1500


def distant_groups(compared: RowComparison, candidates: Flags) -> list[I64]:
    """Return the groups among the `candidates` of the rows. Each begins with its most typical rows."""
    distant = np.flatnonzero(candidates & compared.is_distant)
    if not len(distant):
        return []
    memory = compared.memory
    distances = compared.nearest_known.distances
    groups = _linked_groups(compared.space, distant, distances, compared.radius)
    totals = memory.known["total"].to_numpy()
    earlier_rows = max(1, sum(memory.info.rows))
    scorer = Scorer.of(compared.space, totals, earlier_rows, unknown_distance(compared.radius), len(groups))
    return [
        rows
        for rows in groups
        if scorer.score(len(rows), float(np.median(distances[rows]))) >= scorer.least_score(len(rows))
    ]


def _linked_groups(space: Space, unknown: I64, distances: F32, radius: float) -> list[I64]:
    """Return the `unknown` rows in groups, by single linkage of their representatives.

    `distances` are those of all the new rows from the known ones. Each group begins with its most typical
    rows: those whose representative stands for the most.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import, and only a series needs it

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
