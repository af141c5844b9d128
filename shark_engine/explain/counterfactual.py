"""The least change that moves a row into another cluster.

A row's cost in a cluster is a sum over features, so with a few candidate values for each feature the
question is a small integer programme, with one constraint for every other cluster.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from shark_engine.features.encoding import spans
from shark_engine.kernels.arrays import F64
from shark_engine.model import Model
from shark_engine.result import Cell

#: The programme stays small with about so many candidates over all features, and so many for any one.
_CANDIDATES = 1500
_CANDIDATES_PER_FEATURE = 257
#: Each candidate has a gain against every other cluster. With more gains, the solver overruns its time.
_MOST_GAINS = 150_000
#: The target must win by this share of the costs involved, to stay clear of rounding.
_MARGIN = 1e-5
#: Among up to so many features, no saving of effort is worth changing one more.
_FEWEST_FIRST_UP_TO = 10
#: A caller is waiting, so the solver stops after so many seconds, or within this share of the optimum.
_SECONDS = 3
_OPTIMALITY_GAP = 0.01


class _Candidates(NamedTuple):
    """What one feature may be changed to."""

    player: int
    values: list[Cell]
    gains: F64  # (values, other clusters)
    efforts: F64  # (values)


class _Change(NamedTuple):
    player: int
    value: Cell
    gain: F64  # (other clusters)


class _Move:
    """One encoded row and its target. Costs are measured against each other cluster, as shares of both."""

    def __init__(self, model: Model, point: F64, target: int) -> None:
        self.model = model
        self.point = point
        self.target = target
        self.spans = spans(model.features)
        self.costs = model.costs(point)
        totals = model.geometry.totals(self.costs)
        self.others = np.arange(len(totals)) != target
        self.scale = self.costs.sum(axis=1)[self.others] + self.costs[target].sum() + 1e-30
        #: What the changes must gain against each other cluster.
        self.deficit: F64 = (totals[target] - totals[self.others]) / self.scale + _MARGIN

    def gains(self, player: int, values: list[Cell]) -> F64:
        """Return how much each value of a feature gains against each other cluster."""
        geometry = self.model.geometry
        points = self.model.features[player].encoded(values)
        offsets = points[:, None] - geometry.centres[:, self.spans[player]]
        added = (offsets**2).sum(axis=2) * geometry.metric[..., player] - self.costs[:, player]
        return np.asarray((added[:, self.others] - added[:, [self.target]]) / self.scale)

    def efforts(self, player: int, values: list[Cell]) -> F64:
        """Return how far each value is from the row's, as a share of the observed range."""
        feature = self.model.features[player]
        distances: F64 = np.linalg.norm(feature.encoded(values) - self.point[self.spans[player]], axis=1)
        return np.minimum(distances / feature.extent, 1.0)


def least_change(
    model: Model, row: pl.DataFrame, target: int, immutable: Collection[str]
) -> dict[str, Cell] | None:
    """Return new values for as few features as will do, each moved as little as will do, or else None.

    `target` is a position in `model.clusters`. The answer has been checked by predicting it.
    """
    if _reaches(model, row, {}, target):
        return {}
    move = _Move(model, model.encode(row).dense[0].astype(np.float64), target)
    chosen = _cheapest(_candidates(move, _mutable_players(model, immutable)), move.deficit)
    if chosen is None:
        return None
    as_chosen = {model.features[change.player].name: change.value for change in chosen}
    for changes in (_shortened(move, chosen), as_chosen):
        if _reaches(model, row, changes, target):
            return {name: value for name, value in changes.items() if value != row[name][0]}
    return None


def _mutable_players(model: Model, immutable: Collection[str]) -> list[int]:
    """Return the features that may change. The parts of an immutable time may not."""
    fixed = set(immutable)
    fixed.update(name for name, part in model.recipe.time_parts.items() if part.source in immutable)
    return [player for player, feature in enumerate(model.features) if feature.name not in fixed]


def _candidates(move: _Move, players: list[int]) -> list[_Candidates]:
    count = min(_CANDIDATES, _MOST_GAINS // max(len(move.deficit), 1))
    steps = min(_CANDIDATES_PER_FEATURE, count // max(len(players), 1))
    centre = move.model.geometry.centres[move.target]
    candidates = []
    for player in players:
        values = move.model.features[player].candidates(centre[move.spans[player]], steps)
        if values:
            gains = move.gains(player, values)
            candidates.append(_Candidates(player, values, gains, move.efforts(player, values)))
    return candidates


def _cheapest(candidates: list[_Candidates], deficit: F64) -> list[_Change] | None:
    """Return changes that make up the deficit, at most one to a feature: the fewest, then the smallest."""
    if not candidates:
        return None
    # There is one binary variable for each value of each feature.
    owners = np.repeat(np.arange(len(candidates)), [len(feature.values) for feature in candidates])
    gains = np.concatenate([feature.gains for feature in candidates])
    efforts = np.concatenate([feature.efforts for feature in candidates])
    by_feature = csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))))
    solved = milp(
        1 + efforts / (1 + min(len(candidates), _FEWEST_FIRST_UP_TO)),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(gains.T, lb=deficit), LinearConstraint(by_feature, ub=1)],
        options={"time_limit": _SECONDS, "mip_rel_gap": _OPTIMALITY_GAP, "presolve": False},
    )
    if solved.x is None:
        return None
    values = [value for feature in candidates for value in feature.values]
    return [
        _Change(candidates[owners[variable]].player, values[variable], gains[variable])
        for variable in np.flatnonzero(solved.x > 0.5)
    ]


def _shortened(move: _Move, changes: list[_Change]) -> dict[str, Cell]:
    """Return the changes by feature, each in turn taken only as far as the deficit needs."""
    total = sum((change.gain for change in changes), np.zeros(len(move.deficit)))
    shortened = {}
    for player, value, gain in changes:
        feature = move.model.features[player]
        shortened[feature.name] = value
        steps = feature.steps_toward(move.point[move.spans[player]], value)
        if len(steps) > 1:
            totals = move.gains(player, steps) + (total - gain)
            enough = (totals >= move.deficit).all(axis=1)
            step = int(enough.argmax()) if enough.any() else -1
            shortened[feature.name] = steps[step]
            total = totals[step]
    return shortened


def _reaches(model: Model, row: pl.DataFrame, changes: dict[str, Cell], target: int) -> bool:
    """Return whether the changed row is predicted to be in the target."""
    columns = []
    for name, value in changes.items():
        dtype = pl.String if row[name].dtype == pl.String else pl.Float64
        columns.append(pl.Series(name, [value], strict=False).cast(dtype))
    labels = model.geometry.nearest(model.encode(row.with_columns(columns)))
    return bool(labels[0] == target)
