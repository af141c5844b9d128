"""Which of a job's rows belong to a watched group, judged by the samples that the series keeps of it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from shark_engine.kernels.arrays import F32, I32, Flags
from shark_engine.series.distance.radius import LINK_SHARE, unknown_distance
from shark_engine.series.distance.space import Space, is_comparable

#: Which rows a group's sample finds:
#: - `near rows`: only those near it. What merely resembles a harmless group must still be reported.
#: - `similar rows`, `bad cluster`: also those that are farther, but more like it than like any known row.
#: - `unknown rows`: the same, by those of its rows that are unlike the known ones. Conditions find the rest.
Likeness = Literal["near rows", "similar rows", "bad cluster", "unknown rows"]

#: A row's place among the watched groups, if it is in none of them.
UNMATCHED = -1
#: A bad group takes rows up to so many times the distance at which a row is unknown, since attacks vary.
_FARTHEST_MATCH = 3
#: A search ends at a row within the radius over this. It must be nearly exact, as two results are compared.
_SEARCH_PRECISION = 10


class _Matches(NamedTuple):
    """For each new row."""

    sample: I32  # the sampled row that is nearest to it
    is_near: Flags  # whether it would count as known beside that row
    belongs: Flags  # whether it is more like that row than like any other known row


def recognised(space: Space, owners: I32, likenesses: Sequence[Likeness | None], radius: float) -> I32:
    """Return each new row's place among some groups, or `UNMATCHED`.

    The space's old rows are the known rows, and then samples. `owners` gives each sample's place, if any.
    """
    known = space.old[: len(space.old) - len(owners)]
    samples = space.old[len(known) :]
    # The last entry is that of the samples without a place.
    likeness = np.array([*likenesses, None])[owners]
    is_usable = is_comparable(samples) & (owners != UNMATCHED)
    is_partial = is_usable & (likeness == "unknown rows")
    from_known = space.nearest(np.nan_to_num(samples[is_partial]), known, unknown_distance(radius)).distances
    # Without known rows, nothing tells which of them are ordinary.
    is_usable[is_partial] = (from_known >= unknown_distance(radius)) & (len(known) > 0)
    of_cluster = likeness == "bad cluster"

    places = np.full(len(space.new), UNMATCHED, np.int32)
    # Novelties come last and so overrule clusters, whose samples may hold a novelty's rows too.
    for of_kind in (of_cluster, ~of_cluster):
        chosen = np.flatnonzero(of_kind & is_usable)
        if not len(chosen):
            continue
        matches = _matches(space, known, samples[chosen], radius)
        nearest = chosen[matches.sample]
        may_be_distant = (likeness[nearest] != "near rows") & (places == UNMATCHED)
        taken = matches.belongs & (matches.is_near | may_be_distant)
        places[taken] = owners[nearest[taken]]
    return places


def _matches(space: Space, known: F32, samples: F32, radius: float) -> _Matches:
    threshold = unknown_distance(radius)
    nearly_exact = radius / _SEARCH_PRECISION
    to_sample, sample = space.nearest(space.new, samples, near_enough=nearly_exact)
    is_near = to_sample < threshold
    if not len(known):  # no ordinary row competes, so a sampled row takes only those that it could stand for
        return _Matches(sample, is_near, belongs=to_sample < radius)

    # A group's own rows may be among the known ones, and must not compete with its samples.
    is_other = space.nearest(known, samples, near_enough=radius).distances >= radius
    others = known[is_other]
    to_other = np.empty_like(to_sample)
    to_other[is_near] = space.nearest(space.new[is_near], others, near_enough=nearly_exact).distances
    to_other[~is_near] = space.nearest(space.new[~is_near], others, near_enough=threshold).distances

    # A distant row belongs only if it would be linked to the sample as to a row of its own novelty.
    distant_limit = np.minimum(LINK_SHARE * to_other, _FARTHEST_MATCH * threshold)
    limit = np.where(is_near, to_other, distant_limit)
    return _Matches(sample, is_near, belongs=to_sample <= limit)
