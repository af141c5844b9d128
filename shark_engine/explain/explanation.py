"""Why one row is in its cluster, and what would move it."""

from collections.abc import Collection

import numpy as np
import polars as pl

from shark_engine.explain.cells import plain_cell
from shark_engine.explain.counterfactual import least_change
from shark_engine.features.encoding import decode
from shark_engine.kernels.arrays import F64
from shark_engine.messages import in_fitting
from shark_engine.model import Model
from shark_engine.model.measuring import Placed, shares_of
from shark_engine.result import Cell, Contribution, Counterfactual, Explanation, ValueChange


def explain(
    model: Model, row: pl.DataFrame, target_cluster: int | None = None, immutable: Collection[str] = ()
) -> Explanation:
    """Return the explanation of one row of the model's columns, as `Model.columns_of` gives them."""
    ids = [cluster.id for cluster in model.clusters]
    if target_cluster is not None and target_cluster not in ids:
        raise in_fitting.unknown_target_cluster(cluster=target_cluster, k=len(ids))
    columns = set(model.columns)
    for name in immutable:
        if name not in columns:
            raise in_fitting.unknown_immutable_column(column=name, features=list(model.uses))
    if not row.height:
        raise in_fitting.row_to_explain_was_dropped()

    placed = next(model.place(row))
    cluster = placed.cluster
    totals = model.geometry.totals(placed.costs)
    runner_up = _runner_up(totals, cluster)
    offsets = model.geometry.offsets
    values = _shown_values(model, row)
    explanation = Explanation(
        cluster=ids[cluster],
        runner_up=None if runner_up == cluster else ids[runner_up],
        distance=placed.distance,
        anomaly=placed.anomaly,
        margin=totals[runner_up] - totals[cluster],
        base_margin=0 if offsets is None else offsets[runner_up] - offsets[cluster],
        contributions=_contributions(model, placed, runner_up, values),
    )
    if target_cluster is not None:
        changes = least_change(model, row, ids.index(target_cluster), set(immutable))
        explanation.counterfactual = _counterfactual(changes, values, target_cluster)
    return explanation


def _runner_up(totals: F64, cluster: int) -> int:
    """Return the cheapest of the other clusters, or the row's own if there is no other."""
    for other in np.argsort(totals, kind="stable"):
        if other != cluster:
            return int(other)
    return cluster


def _shown_values(model: Model, row: pl.DataFrame) -> dict[str, Cell]:
    """Return the row's cells as plain JSON. A category's level is never cut."""
    uses = model.uses
    values: dict[str, Cell] = {}
    for name, value in row.row(0, named=True).items():
        is_level = isinstance(value, str) and uses[name] == "category"
        values[name] = value if is_level else plain_cell(value)
    return values


def _contributions(
    model: Model, placed: Placed, runner_up: int, values: dict[str, Cell]
) -> list[Contribution]:
    """Return each feature's part. Those that speak most for the row's cluster come first."""
    costs = placed.costs[placed.cluster]
    margins = placed.costs[runner_up] - costs
    distance_shares = shares_of(costs)
    usual = decode(model.features, placed.usual)
    contributions = []
    for player in np.argsort(-margins, kind="stable"):
        name = model.features[player].name
        contribution = Contribution(
            name=name,
            value=values[name],
            distance_share=distance_shares[player],
            margin=margins[player],
            anomaly_share=placed.anomaly_shares[player],
            usual=usual[name],
        )
        contributions.append(contribution)
    return contributions


def _counterfactual(changes: dict[str, Cell] | None, before: dict[str, Cell], target: int) -> Counterfactual:
    if changes is None:
        reason = (
            "No change to the mutable features, within their observed values, was found that reaches "
            f"cluster {target}."
        )
        return Counterfactual(feasible=False, changes=[], reason=reason)
    listed = [ValueChange(name=name, before=before[name], after=value) for name, value in changes.items()]
    return Counterfactual(feasible=True, changes=listed, reason=None)
