"""The geometry of the page's drawings, in SVG units."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import F64
from shark_engine.result import Group, KTried, Result, SeriesPlace

#: Steps of this angle around a circle stay far from all earlier ones.
_GOLDEN_ANGLE_RADIANS = 2.4

# The map has a view box of 640 × 440. A range runs from the lowest value to the highest; y points down.
_MAP_X = (30, 610)
_MAP_Y = (410, 30)
#: The clusters share this many dots equally, which keeps the page small.
_MAX_DOTS = 12_000
#: The room that a badge with a cluster's number needs, and the corners between which it is wholly in view.
_BADGE_WIDTH = 23
_BADGE_TOP_LEFT = (13, 13)
_BADGE_BOTTOM_RIGHT = (627, 427)
#: The places tried for a badge. Step n is 9 √n from the cluster's middle, so the first leaves that visible.
_SPIRAL_STEPS = np.arange(4, 300)
_SPIRAL_SPACING = 9

# A curve has a view box of 360 × 170.
_CURVE_X = (62, 345)
_CURVE_Y = (140, 14)

_STRIP_HEIGHT = 20
#: A count of one stays visible beside a count of millions.
_MIN_BAR_HEIGHT = 1.5


@dataclass(frozen=True)
class MapCluster:
    cluster: int
    dots: str  # an SVG path
    middle: tuple[int, int]
    badge: tuple[int, int]


class CurvePoint(NamedTuple):
    k: int
    value: float
    x: int
    y: int


@dataclass(frozen=True)
class Curve:
    title: str
    points: list[CurvePoint]
    low: float
    high: float


def scatter(points: pl.DataFrame) -> list[MapCluster]:
    """Return each cluster's dots and badge on the map."""
    cluster_count = max(1, points["cluster"].n_unique())
    dots_per_cluster = max(1, _MAX_DOTS // cluster_count)
    points = points.filter(pl.int_range(pl.len()).over("cluster") < dots_per_cluster)
    xs = _scaled(points["x"].to_numpy(), *_MAP_X)
    ys = _scaled(points["y"].to_numpy(), *_MAP_Y)
    positions = np.column_stack([xs, ys])
    labels = points["cluster"].to_numpy()
    drawn: list[MapCluster] = []
    for cluster in np.unique(labels):
        members = positions[labels == cluster]
        dots = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in members)
        middle_x, middle_y = np.median(members, axis=0).astype(int).tolist()
        badge = _badge_position(middle_x, middle_y, [earlier.badge for earlier in drawn])
        drawn.append(MapCluster(int(cluster), dots, (middle_x, middle_y), badge))
    return drawn


def sweep(tried: list[KTried]) -> list[Curve]:
    """Return a curve over k for each measure that has any values."""
    if not tried:
        return []
    tried = sorted(tried, key=lambda trial: trial.k)
    ks = [trial.k for trial in tried]
    curves = [
        _curve("Score (the highest is chosen)", ks, [trial.score for trial in tried]),
        _curve("Objective", ks, [trial.objective for trial in tried]),
        _curve(
            "Weight stability between restarts", ks, [trial.weight_stability for trial in tried], (0.0, 1.0)
        ),
    ]
    return [curve for curve in curves if curve]


def _curve(
    title: str, ks: list[int], values: list[float | None], axis: tuple[float, float] | None = None
) -> Curve | None:
    """Return the curve, or None without values. Unless it is given, the axis spans the values."""
    xs = _scaled(np.array(ks, np.float64), *_CURVE_X)
    known = [(k, value, x) for k, value, x in zip(ks, values, xs, strict=True) if value is not None]
    if not known:
        return None
    heights = [value for _, value, _ in known]
    low, high = axis if axis else (min(heights), max(heights))
    ys = _scaled(np.array([*heights, low, high]), *_CURVE_Y)[: len(heights)]
    points = [CurvePoint(k, value, round(x), round(y)) for (k, value, x), y in zip(known, ys, strict=True)]
    return Curve(title, points, low, high)


def strip(counts: list[int]) -> str:
    """Return a timeline or a history as a path of bars, for a view box that is one unit wide for each."""
    highest = max(counts, default=0)
    bars = []
    for step, count in enumerate(counts):
        if count:
            height = max(_MIN_BAR_HEIGHT, _STRIP_HEIGHT * count / highest)
            bars.append(f"M{step}.5 {_STRIP_HEIGHT}v-{height:.1f}")
    return "".join(bars)


def sizes_by_job(group: Group, series: SeriesPlace) -> list[int]:
    """Return the group's size in each job that the series remembers, with 0 where it was absent."""
    sizes = {sighting.job_id: sighting.size for sighting in group.history}
    return [sizes.get(job_id, 0) for job_id in series.job_ids]


def ticks(result: Result) -> list[datetime]:
    """Return the start, middle and end of the timeline."""
    if result.timeline is None:
        return []
    start = result.timeline.start
    steps = max(len(cluster.timeline) for cluster in result.clusters)
    seconds = result.timeline.step_seconds * steps
    longest = datetime.max.replace(tzinfo=UTC) - start  # the last step may end after the year 9999
    return [start + min(timedelta(seconds=seconds * share), longest) for share in (0, 0.5, 1)]


def _scaled(values: F64, start: float, end: float) -> F64:
    """Return the values mapped linearly, the lowest to `start` and the highest to `end`."""
    span = np.ptp(values)
    if not span:
        return np.full(len(values), (start + end) / 2)
    scaled: F64 = start + (values - values.min()) / span * (end - start)
    return scaled


def _badge_position(x: int, y: int, taken: list[tuple[int, int]]) -> tuple[int, int]:
    """Return the first place on a spiral about (x, y) that is in view and covers no other badge."""
    angles = _GOLDEN_ANGLE_RADIANS * _SPIRAL_STEPS
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = directions * _SPIRAL_SPACING * np.sqrt(_SPIRAL_STEPS)[:, None]
    candidates = np.clip(np.add(offsets, (x, y)), _BADGE_TOP_LEFT, _BADGE_BOTTOM_RIGHT)
    taken_x, taken_y = np.reshape(taken, (-1, 2)).T
    squared_distances = (candidates[:, :1] - taken_x) ** 2 + (candidates[:, 1:] - taken_y) ** 2
    # Capped at a badge's width, all free places tie, and the first of them wins.
    clearances = squared_distances.min(axis=1, initial=_BADGE_WIDTH**2)
    best = candidates[clearances.argmax()]
    return round(best[0]), round(best[1])
