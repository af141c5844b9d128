"""How surprising a group of unknown rows is, in nats, and how surprising it must be to be listed.

Suppose that nothing has changed, so that the job's n rows and the series' E earlier rows are exchangeable.
A group has m rows, at a median distance d from the known rows.

Its first row. A singleton is a known row that has stood for no other. It was as new to the rest as a row of
this job is now, so the singletons show how often a row lies far out (Good and Turing). If s(d) of them are
at least d from every other known row, the chance that a row is so far out is about

    p = (1 + s(d)) / E.

Each further row. A row's neighbour belongs to this job, and not to an earlier one, with the chance

    q = n / (n + E).

The score is the surprise at all m rows:

    score = −ln(p · q^(m − 1)) + excess = ln(E / (1 + s(d))) + excess + (m − 1) · ln(1 + E / n).

Past the farthest singleton p stays at 1 / E, so `excess` adds the distance by which the group is past it.

The threshold. Any of the n rows could begin a group, so chance gives about n · exp(−score) like it in a
job. A group is listed if that is at most 1 / e, or about one job in three:

    score ≥ ln(n) + 1.

A single row must pass that by as much as a second row would have added.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shark_engine.kernels.arrays import F32, F64
from shark_engine.matrix import probe_rows
from shark_engine.series.distance.space import Space, is_comparable

#: In nats, so that no single row outranks a group by its distance alone.
_MOST_EXCESS = 3.0
#: In nats: chance may give a listed group in one job of exp(1).
_LISTING_MARGIN = 1
#: Each is compared with all the known rows, so only a sample of the singletons is measured.
_MEASURED_SINGLETONS = 512


@dataclass(frozen=True)
class Scorer:
    job_rows: int  # n
    earlier_rows: int  # E
    singleton_distances: F32  # of the measured singletons that are far enough out to be unknown
    singleton_weight: float  # how many each of those counts for in s(d)

    @classmethod
    def of(cls, space: Space, totals: F64, earlier_rows: int, threshold: float, groups: int) -> Self:
        """Return the scorer of a job whose rows beyond the `threshold` distance form so many `groups`."""
        job_rows = len(space.new)
        distances, weight = _far_singletons(space, totals, threshold)
        # Where the job has fewer groups than the singletons predict, its own count is the better guide.
        predicted = weight * len(distances) * job_rows / earlier_rows
        weight *= min(1, (groups + 1) / (predicted + 1))
        return cls(job_rows, earlier_rows, distances, weight)

    def score(self, size: int, distance: float) -> float:
        """Return the surprise at a group of this size, at this median distance from the known rows."""
        as_far = self.singleton_weight * (self.singleton_distances >= distance).sum()
        first_row = np.log(self.earlier_rows / (1 + as_far)) + self._excess(distance)
        return float(first_row + (size - 1) * self._further_row())

    def least_score(self, size: int) -> float:
        """Return the score at which a group of this size is listed."""
        least = np.log(self.job_rows) + _LISTING_MARGIN
        if size == 1:
            least += self._further_row()
        return float(least)

    def _excess(self, distance: float) -> float:
        # A singleton that counts for less than one row hides only that share of its distance.
        farthest = self.singleton_distances.max(initial=0) * min(1, self.singleton_weight)
        return float(min(_MOST_EXCESS, max(0, distance - farthest)))

    def _further_row(self) -> float:
        """Return −ln(q)."""
        return float(np.log1p(self.earlier_rows / self.job_rows))


def _far_singletons(space: Space, totals: F64, threshold: float) -> tuple[F32, float]:
    """Return the sampled singletons' distances that reach the threshold, and how many each stands for."""
    known = space.old[: len(totals)]
    singletons = np.flatnonzero((totals == 1) & is_comparable(known))
    measured = singletons[probe_rows(len(singletons), _MEASURED_SINGLETONS)]
    points = np.nan_to_num(known[measured])
    neighbours = space.nearest(points, known, near_enough=threshold, skipped=measured)
    distances = neighbours.distances + space.old_penalties[measured]
    is_far = np.isfinite(distances) & (distances >= threshold)
    weight = max(1.0, len(singletons) / max(len(measured), 1))
    return distances[is_far], weight
