"""The two distances by which a job's rows are judged. Both grow in a table where no two rows are near."""

import numpy as np

from shark_engine.matrix import probe_rows
from shark_engine.series.distance.column_points import ONE_DIFFERENCE
from shark_engine.series.distance.space import Space

#: Two rows are of one group if they are nearer than this share of their distance from the known rows.
LINK_SHARE = 0.85
#: Well under one difference, so that a row never stands for one that differs from it in a way worth telling.
_LEAST_RADIUS = 0.35
#: The radius is somewhat more than the median distance to a neighbour, so that most rows have one within it.
_MARGIN = 1.25
#: That median is estimated from about so many rows, each compared with so many, whatever the job's size.
_MEASURED_ROWS = 128
_COMPARED_ROWS = 1024


def radius_of(space: Space) -> float:
    """Return the distance within which one row stands for another."""
    points = space.new[probe_rows(len(space.new), _COMPARED_ROWS)]
    measured = np.arange(0, len(points), 1 + len(points) // _MEASURED_ROWS)
    neighbours = space.nearest(points[measured], points, near_enough=_LEAST_RADIUS / 2, skipped=measured)
    median = float(np.median(neighbours.distances))
    if not np.isfinite(median):  # a single row has no neighbour
        return _LEAST_RADIUS
    return max(_LEAST_RADIUS, _MARGIN * median)


def unknown_distance(radius: float) -> float:
    """Return how far a row must be from every known row to be unknown."""
    return max(ONE_DIFFERENCE, radius)
