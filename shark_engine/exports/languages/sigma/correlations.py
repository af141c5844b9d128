"""An aggregation as Sigma's correlations, each of which has one bound on one count."""

import math
from dataclasses import replace
from typing import Any

from shark_engine.exports import tree
from shark_engine.exports.languages.sigma.values import plain_field
from shark_engine.messages import in_sigma

#: A correlation needs a period, and the table of a job without a window most often covers a day.
_DEFAULT_SECONDS = 86_400
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_EVENTS = tree.Measure("events", "count")


def correlations_of(
    where: tree.Node, aggregation: tree.Aggregation
) -> list[tuple[tree.Node, dict[str, Any]]]:
    """Return the events to count and their correlation, for each alternative of the aggregation."""
    for measure in aggregation.measures:
        if measure.function not in ("count", "distinct"):
            column = tree.field_of(measure.operand).name if measure.operand else measure.name
            raise in_sigma.sigma_measure_unknown(column=column, function=measure.function)
    having = aggregation.having
    branches = having.parts if isinstance(having, tree.Or) and having.parts else [having]
    return [_correlation(where, aggregation, branch) for branch in branches]


def _correlation(
    where: tree.Node, aggregation: tree.Aggregation, branch: tree.Node
) -> tuple[tree.Node, dict[str, Any]]:
    measures = {measure.name: measure for measure in aggregation.measures}
    events = [where]
    bounds = []
    counted = None
    for part in branch.parts if isinstance(branch, tree.And) else [branch]:
        test = part.part if isinstance(part, tree.Not) else part
        name = None if isinstance(test, tree.And | tree.Or | tree.Not) else tree.field_of(test.operand).name
        if name not in measures:
            events.append(_of_events(part, aggregation))
        elif counted in (None, measures[name]):
            counted = measures[name]
            bounds.append(part)
        else:
            raise in_sigma.sigma_bounds_several(column=name)
    counted = counted or _EVENTS
    condition: dict[str, Any] = _bound(bounds, counted)
    if counted.operand:
        condition = {"field": plain_field(counted.operand), **condition}
    correlation: dict[str, Any] = {"type": "value_count" if counted.operand else "event_count"}
    keys = [plain_field(key.operand) for key in aggregation.keys if not _is_constant(key.operand)]
    if keys:
        correlation["group-by"] = keys
    correlation["timespan"] = _timespan(
        aggregation.window.seconds if aggregation.window else _DEFAULT_SECONDS
    )
    return tree.all_of([*events, counted.only]), correlation | {"condition": condition}


def _is_constant(operand: tree.Operand) -> bool:
    return isinstance(operand, tree.Choice) and operand.cases[0][0] == tree.EVERY_ROW


def _of_events(node: tree.Node, aggregation: tree.Aggregation) -> tree.Node:
    """Return a test of a group's keys as the same test of its events."""
    if isinstance(node, tree.And | tree.Or):
        return replace(node, parts=tuple(_of_events(part, aggregation) for part in node.parts))
    if isinstance(node, tree.Not):
        return tree.Not(_of_events(node.part, aggregation))
    if isinstance(node, tree.Either):
        return _of_events(node.by_patterns, aggregation)
    name = tree.field_of(node.operand).name
    for key in aggregation.keys:
        if key.name == name:
            return node if isinstance(key.operand, tree.Field) else replace(node, operand=key.operand)
    if aggregation.window and aggregation.window.name == name:
        raise in_sigma.sigma_operand_computed(column=name, operand="Time")
    raise in_sigma.sigma_bounds_several(column=name)


def _bound(tests: list[tree.Node], measure: tree.Measure) -> dict[str, int]:
    """Return the one comparison with a whole number that says what all the tests do. pySigma has no range."""
    least = 1 if measure.function == "count" else 0
    low = least
    high = math.inf
    for test in tests:
        match test:
            case tree.Compare(_, "gt" | "gte" as order, bound):
                low = max(low, math.floor(bound) + 1 if order == "gt" else math.ceil(bound))
            case tree.Compare(_, order, bound):
                high = min(high, math.ceil(bound) - 1 if order == "lt" else math.floor(bound))
            case tree.Equals(_, (int() as count,)):
                low = max(low, count)
                high = min(high, count)
            case tree.Not(tree.Equals(_, (count,))) if count == least:
                low = max(low, least + 1)
            case _:
                raise in_sigma.sigma_bounds_several(column=measure.name)
    if low == 0 and measure.only != tree.EVERY_ROW:
        raise in_sigma.sigma_count_of_nothing(column=measure.name)
    if high == math.inf:
        return {"gte": low}
    if low == high:
        return {"eq": low}
    if low == least:
        return {"lte": int(high)}
    raise in_sigma.sigma_bounds_several(column=measure.name)


def _timespan(seconds: int) -> str:
    return next(f"{seconds // length}{unit}" for unit, length in _UNITS.items() if seconds % length == 0)
