"""An aggregation as the operators around Kusto's `summarize`.

`dcount` and `percentile` are estimates, and `make_list` cuts a long list short, so none is used. A median, a
gap and a commonest value come from sorting the events.
"""

from dataclasses import replace

from shark_engine.exports import tree
from shark_engine.exports.languages.kql.expressions import condition, value
from shark_engine.exports.languages.kql.literals import field, moment
from shark_engine.exports.languages.kql.numbers import as_datetime
from shark_engine.exports.languages.piped import DAY, TIME_DECIMALS, free_name

_SORTED = ("median", "gap", "top")
_TIME_UNITS = (("d", DAY), ("h", 3600), ("m", 60), ("s", 1))


def grouping_operators(query: tree.Query, aggregation: tree.Aggregation) -> list[str]:
    """Return the operators that make the groups of the events, and pick some."""
    inputs = {key.name: value(key.operand) for key in aggregation.keys}
    having = aggregation.having
    if aggregation.window:
        inputs[aggregation.window.name] = _window_start(aggregation.window)
        having = _with_datetime(having, aggregation.window.name)
    keys = ", ".join(map(field, inputs))
    group = free_name("group_key", query, aggregation)
    sorting = []
    functions = []
    for measure in aggregation.measures:
        rank = free_name(f"{measure.name}_rank", query, aggregation)
        if measure.function in (*_SORTED, "span"):
            inputs[measure.name] = _input(measure)
        if measure.function in _SORTED:
            sorting += _sorting(measure, group, rank)
        functions.append(f"{measure.name} = {_function(measure, rank)}")
    computed = [f"{name} = {formula}" for name, formula in inputs.items() if formula != field(name)]
    operators = [f"extend {', '.join(computed)}"] if computed else []
    if sorting:  # as one text, null keys are equal
        operators += [f"extend {group} = tostring(pack_array({keys}))", *sorting]
    return [*operators, f"summarize {', '.join(functions)} by {keys}", f"where {condition(having)}"]


def _window_start(window: tree.Window) -> str:
    unit, seconds = next(pair for pair in _TIME_UNITS if window.seconds % pair[1] == 0)
    arguments = f"{as_datetime(window.time)}, {window.seconds // seconds}{unit}"
    # `bin` does not count from 1970, which matters unless each day starts a window.
    return f"bin({arguments})" if DAY % window.seconds == 0 else f"bin_at({arguments}, {moment(0)})"


def _with_datetime(node: tree.Node, window: str) -> tree.Node:
    """Return the node for a window's start that is a datetime, in place of seconds."""
    if isinstance(node, tree.And | tree.Or):
        return replace(node, parts=tuple(_with_datetime(part, window) for part in node.parts))
    if isinstance(node, tree.Not):
        return tree.Not(_with_datetime(node.part, window))
    if isinstance(node.operand, tree.Time) and node.operand.field.name == window:
        return replace(node, operand=replace(node.operand, spelling="typed"))
    return node


def _input(measure: tree.Measure) -> str:
    """Return what an event adds to the measure: else null, or empty text."""
    assert measure.operand
    cell = value(measure.operand)
    if tree.type_of(measure.operand) == "text":
        return cell if measure.only == tree.EVERY_ROW else f'iff({condition(measure.only)}, {cell}, "")'
    if measure.only != tree.EVERY_ROW:
        return f"iff({condition(measure.only)}, toreal({cell}), real(null))"
    return cell if measure.function == "top" else f"toreal({cell})"


def _sorting(measure: tree.Measure, group: str, rank: str) -> list[str]:
    """Return the operators after which `_function` finds the measure."""
    name = measure.name
    is_first = f"{group} != prev({group})"
    ascending = f"sort by {group} asc, {name} asc nulls last"
    if measure.function == "top":
        return [
            ascending,
            f"extend {rank} = row_number(1, {is_first} or {name} != prev({name}))",
            f"sort by {group} asc, iff(isempty({name}), 0, {rank}) desc, tostring({name}) asc",
            f"extend {rank} = row_number(1, {is_first})",
        ]
    step = f"round({name} - prev({name}), {TIME_DECIMALS})"
    gaps = [ascending, f"extend {name} = iff({is_first}, real(null), {step})"]
    # In the middle, the ranks from both ends differ by one at most.
    middle = [
        ascending,
        f"extend {rank} = row_number(1, {is_first})",
        f"sort by {group} asc, {name} desc nulls last, {rank} desc",
        f"extend {rank} = abs({rank} - row_number(1, {is_first}))",
    ]
    return gaps + middle if measure.function == "gap" else middle


def _function(measure: tree.Measure, rank: str) -> str:
    name = measure.name
    if measure.function == "top":
        return f"take_anyif({name}, {rank} == 1)"
    if measure.function in _SORTED:  # `avg` of nothing would be NaN
        return f"(minif({name}, {rank} <= 1) + maxif({name}, {rank} <= 1)) / 2"
    if measure.function == "span":
        return f"round(max({name}) - min({name}), {TIME_DECIMALS})"
    operand = measure.operand
    only = measure.only
    skips_missing = isinstance(only, tree.Not) and isinstance(only.part, tree.Missing)
    if operand and tree.type_of(operand) == "text" and not skips_missing:
        only = tree.all_of([only, tree.Not(tree.Missing(operand))])
    function = "count_distinct" if measure.function == "distinct" else measure.function
    arguments = [value(operand)] if operand else []
    if only == tree.EVERY_ROW:
        return f"{function}({', '.join(arguments)})"
    return f"{function}if({', '.join([*arguments, condition(only)])})"
