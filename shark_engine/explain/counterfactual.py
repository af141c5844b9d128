"""The least change that moves a row into another cluster.

A row's cost in a cluster is a sum over features, so with a few candidate values for each feature the
question is a small integer programme, with one constraint for every other cluster.
"""

from collections.abc import Collection

import numpy as np
import polars as pl
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from shark_engine.features.encoder import Encoder
from shark_engine.features.encoding import spans
from shark_engine.kernels.arrays import F64
from shark_engine.model import Model
from shark_engine.result import Cell

_CANDIDATES = 1500  # over all features
_MARGIN = 1e-5  # of the costs involved, to stay clear of rounding
_SECONDS = 3


def least_change(
    model: Model, row: pl.DataFrame, target: int, immutable: Collection[str]
) -> dict[str, Cell] | None:
    """New values for as few features as will do, each moved as little as will do; None if there are none.

    `target` is a place in `model.clusters`. The answer has been checked by predicting it.
    """
    geometry, point = model.geometry, model.encode(row).dense[0].astype(np.float64)
    if _lands(model, row, {}, target):
        return {}
    fixed = {
        *immutable,
        *(name for name, part in model.recipe.time_parts.items() if part.source in immutable),
    }
    free = [p for p, feature in enumerate(model.features) if feature.name not in fixed]
    places, now = spans(model.features), model.costs(point)
    totals = geometry.totals(now)
    others = np.arange(len(totals)) != target
    scale = now.sum(axis=1)[others] + now[target].sum() + 1e-30
    behind = (totals[target] - totals[others]) / scale + _MARGIN  # to be made up against each other cluster

    def gains(player: int, values: list[Cell]) -> F64:
        """(values, other clusters) how much each value makes up."""
        gaps = model.features[player].encoded(values)[:, None] - geometry.centres[:, places[player]]
        added = (gaps**2).sum(axis=2) * geometry.metric[..., player] - now[:, player]
        return np.asarray((added[:, others] - added[:, [target]]) / scale)

    steps = min(257, _CANDIDATES // max(len(free), 1))
    options = {p: model.features[p].candidates(geometry.centres[target, places[p]], steps) for p in free}
    options = {p: options[p] for p in free if options[p]}
    free = list(options)
    efforts = [_effort(model.features[p], values, point[places[p]]) for p, values in options.items()]
    offers = [gains(p, values) for p, values in options.items()]
    picks = _cheapest(offers, efforts, behind)
    if picks is None:
        return None
    chosen = {free[index]: options[free[index]][pick] for index, pick in picks.items()}
    made = {free[index]: offers[index][pick] for index, pick in picks.items()}
    eased, total = dict(chosen), sum(made.values(), np.zeros(len(behind)))
    for player, value in chosen.items():
        if len(closer := model.features[player].on_the_way(point[places[player]], value)) > 1:
            reached = gains(player, closer) + (total - made[player])
            enough = (reached >= behind).all(axis=1)
            step = int(enough.argmax()) if enough.any() else -1
            eased[player], total = closer[step], reached[step]
    for answer in (eased, chosen):
        changes = {model.features[player].name: value for player, value in answer.items()}
        if _lands(model, row, changes, target):
            return {name: value for name, value in changes.items() if value != row[name][0]}
    return None


def _cheapest(gains: list[F64], efforts: list[F64], behind: F64) -> dict[int, int] | None:
    """Options that make up `behind`, one at most for each feature: the fewest, then the least effort."""
    if not gains:
        return None
    owners = np.repeat(np.arange(len(gains)), [len(options) for options in gains])
    firsts = np.searchsorted(owners, owners)
    one_each = csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
    solved = milp(
        1 + np.concatenate(efforts) / (1 + min(len(gains), 10)),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(np.concatenate(gains).T, lb=behind), LinearConstraint(one_each, ub=1)],
        options={"time_limit": _SECONDS, "mip_rel_gap": 0.01, "presolve": False},
    )
    if solved.x is None:
        return None
    return {int(owners[at]): int(at - firsts[at]) for at in np.flatnonzero(solved.x > 0.5)}


def _effort(feature: Encoder, values: list[Cell], point: F64) -> F64:
    """How far each value is from the row's, as a share of the observed range."""
    lengths: F64 = np.linalg.norm(feature.encoded(values) - point, axis=1)
    return np.minimum(lengths / feature.extent, 1.0)


def _lands(model: Model, row: pl.DataFrame, changes: dict[str, Cell], target: int) -> bool:
    kinds = {name: pl.String if row[name].dtype == pl.String else pl.Float64 for name in changes}
    changed = row.with_columns(
        pl.Series(name, [value], strict=False).cast(kinds[name]) for name, value in changes.items()
    )
    return bool(model.geometry.nearest(model.encode(changed))[0] == target)
