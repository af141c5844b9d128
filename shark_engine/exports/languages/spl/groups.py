"""An aggregation as the commands around Splunk's `stats`."""

from typing import NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.piped import TIME_DECIMALS, free_name
from shark_engine.exports.languages.spl.expressions import condition, value
from shark_engine.exports.languages.spl.literals import PLAIN_NAME, argument, field, quoted
from shark_engine.exports.languages.spl.numbers import event_time, periods

#: `stats` drops an event that lacks a key, so this stands in for it.
ABSENT = "(field is absent)"
_FUNCTIONS = {"count": "count", "sum": "sum", "distinct": "dc", "span": "range"}


class _Steps(NamedTuple):
    """How one measure is computed."""

    before: list[str]
    function: str
    after: list[str]


def grouping_commands(query: tree.Query, aggregation: tree.Aggregation) -> list[str]:
    """Return the commands that make the groups of the events, and pick some."""
    names = [key.name for key in aggregation.keys]
    inputs = {key.name: value(key.operand) for key in aggregation.keys}
    window = aggregation.window
    if window:
        # `bin` would start a day at the user's own midnight.
        names.append(window.name)
        inputs[window.name] = f"{periods(window.time, window.seconds)} * {window.seconds}"
    keys = " ".join(map(argument, names))
    spare = (free_name("group_rank", query, aggregation), free_name("group_size", query, aggregation))
    measures = []
    for measure in aggregation.measures:
        if _is_direct(measure):
            column = f"({tree.field_of(measure.operand).name})" if measure.operand else ""
            measures.append(_Steps([], _FUNCTIONS[measure.function] + column, _finish(measure)))
        else:
            inputs[measure.name] = _input(measure)
            measures.append(_steps(measure, keys, *spare))
    computed = [f"{name}={formula}" for name, formula in inputs.items() if formula != field(name)]
    commands = [f"eval {', '.join(computed)}"] if computed else []
    commands.append(f"fillnull value={quoted(ABSENT)} {keys}")
    commands += [command for steps in measures for command in steps.before]
    functions = [
        f"{steps.function} AS {measure.name}"
        for measure, steps in zip(aggregation.measures, measures, strict=True)
    ]
    commands.append(f"stats {', '.join(functions) or 'count'} BY {keys}")
    commands += [command for steps in measures for command in steps.after]
    tested = _tested(aggregation.having)
    restored = [
        f"{argument(name)}=nullif({field(name)}, {quoted(ABSENT)})" for name in names if name in tested
    ]
    if restored:
        commands.append(f"eval {', '.join(restored)}")
    return [*commands, f"where {condition(aggregation.having)}"]


def _is_direct(measure: tree.Measure) -> bool:
    """Return whether `stats` can take the events as they are."""
    operand = measure.operand
    is_plain = operand is None or (isinstance(operand, tree.Field) and PLAIN_NAME.fullmatch(operand.name))
    return bool(is_plain) and measure.only == tree.EVERY_ROW and measure.function in _FUNCTIONS


def _input(measure: tree.Measure) -> str:
    """Return what an event adds to the measure, or null."""
    operand = measure.operand
    if isinstance(operand, tree.Time) and measure.function in ("span", "gap"):
        cell = event_time(operand)
    else:
        cell = value(operand) if operand else "1"
    return cell if measure.only == tree.EVERY_ROW else f"if({condition(measure.only)}, {cell}, null())"


def _steps(measure: tree.Measure, keys: str, rank: str, size: str) -> _Steps:
    """Return the steps from the field of the measure's name. `rank` and `size` are spare fields."""
    name = measure.name
    if measure.function in _FUNCTIONS:
        return _Steps([], f"{_FUNCTIONS[measure.function]}({name})", _finish(measure))
    if measure.function == "top":
        # `mode` does not say which of several it takes, but `values` is in byte order.
        commonest = [
            f"eventstats count({name}) AS {rank} BY {keys} {name}",
            f"eventstats max({rank}) AS {size} BY {keys}",
            f"eval {name}=if({rank}={size}, {name}, null()), {rank}=null(), {size}=null()",
        ]
        return _Steps(commonest, f"values({name})", [f"eval {name}=mvindex({name}, 0)"])
    gaps = [
        f"sort 0 num({name})",
        f"streamstats current=f last({name}) AS {rank} BY {keys}",
        f"eval {name}=round(exact({name} - {rank}), {TIME_DECIMALS}), {rank}=null()",
    ]
    # `median` is an estimate, and `exactperc` takes one of the middle two.
    middle = [
        f"sort 0 num({name})",
        f"streamstats count({name}) AS {rank} BY {keys}",
        f"eventstats count({name}) AS {size} BY {keys}",
        f"eval {name}=if(abs(2 * {rank} - {size} - 1)<=1, {name}, null()), {rank}=null(), {size}=null()",
    ]
    return _Steps(gaps + middle if measure.function == "gap" else middle, f"avg({name})", [])


def _finish(measure: tree.Measure) -> list[str]:
    name = measure.name
    if measure.function == "sum":
        return [f"fillnull value=0 {name}"]
    return [f"eval {name}=round({name}, {TIME_DECIMALS})"] if measure.function == "span" else []


def _tested(node: tree.Node) -> set[str]:
    """Return the names of the fields that a node tests."""
    if isinstance(node, tree.And | tree.Or):
        return {name for part in node.parts for name in _tested(part)}
    return _tested(node.part) if isinstance(node, tree.Not) else {tree.field_of(node.operand).name}
