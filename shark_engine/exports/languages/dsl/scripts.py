"""Painless scripts that read a cell from `_source`, which is the same under every mapping.

Names and values are only ever in `params`, so a few sources serve all rules and are compiled once.
"""

from ipaddress import ip_network
from typing import Any

from shark_engine.exports import tree
from shark_engine.exports.languages.dsl import painless
from shark_engine.exports.languages.syntax import SIGNS
from shark_engine.messages import in_dsl, in_rules

Json = dict[str, Any]


def script_for(test: tree.Test) -> Json:
    """Return the script that gives 1 where a test holds, and else 0. For `Missing`, 1 is for any value."""
    operand = test.operand
    is_of_numbers = isinstance(test, tree.Compare) or (
        isinstance(test, tree.Equals) and not isinstance(test.values[0], str | bool)
    )
    if is_of_numbers and isinstance(operand, tree.Field) and operand.type == "list":
        operand = tree.Amount(operand)
    return _script(operand, *_testing(test), "return 0;")


def like_script(operand: tree.Operand, patterns: list[tuple[str, ...]]) -> Json:
    return _script(operand, painless.LIKE, {"patterns": [list(parts) for parts in patterns]}, "return 0;")


def value_script(operand: tree.Operand, otherwise: str | int | None, *, window: int | None = None) -> Json:
    """Return the script that gives an operand's value, or the start of the window that it lies in."""
    params: Json = {"otherwise": otherwise} | ({"window": window} if window else {})
    value = "(long) Math.floor(value / params.window) * params.window" if window else "value"
    return _script(operand, f"if (value != null) {{ return {value}; }}", params, "return params.otherwise;")


def metric_for(function: str, operand: tree.Operand, test: tree.Test) -> Json:
    """Return the aggregation that gives what `script_for` does, for a figure of a group's values."""
    body, params = _testing(test)
    # JSON may have both 1 and 1.5 in a column, and Java sorts only numbers of one type.
    value = "(double) value" if tree.type_of(operand) == "number" else "value"
    gathering = _script(operand, f"state.all.add({value});", params, "")
    once = f"for (int once = 0; once < 1 && value != null; once++) {{ {body} }} return 0;"
    metric = {
        "params": gathering["params"],
        "init_script": "state.all = [];",
        "map_script": gathering["source"],
        "combine_script": "return state.all;",
        "reduce_script": _on_one_line(painless.ALL_VALUES + painless.FIGURES[function] + once),
    }
    return {"scripted_metric": metric}


def _testing(test: tree.Test) -> tuple[str, Json]:
    """Return the statements that return 1 if `value` passes the test, and their parameters."""
    match test:
        case tree.Equals(_, values) if tree.whole_numbers(test):
            return painless.EQUALS + painless.ZEROS, {
                "wanted": list(values),
                "wholes": tree.whole_numbers(test),
            }
        case tree.Equals(_, values):
            return painless.EQUALS, {"wanted": list(values)}
        case tree.Compare(_, order, bound):
            return f"if (value {SIGNS[order]} params.bound) {{ return 1; }}", {"bound": bound}
        case tree.Like(_, parts):
            return painless.LIKE, {"patterns": [list(parts)]}
        case tree.InNetwork(_, networks):
            return painless.NETWORK, {"networks": {network: _ends(network) for network in networks}}
    return "if (value != null) { return 1; }", {}


def _script(operand: tree.Operand, body: str, params: Json, ending: str) -> Json:
    reading, of_reading = _reading(operand)
    loop = f"{painless.EACH_CELL} {{ def value = cell; {reading} {body} }}"
    return {
        "params": {"field": tree.field_of(operand).name, **of_reading, **params},
        "source": _on_one_line(f"{painless.CELLS} {loop} {ending}"),
    }


def _on_one_line(source: str) -> str:
    return " ".join(source.split())


def _reading(operand: tree.Operand) -> tuple[str, Json]:
    """Return the statements that make a cell the operand's `value`, or skip it, and their parameters."""
    match operand:
        case tree.Field(_, held):
            return ("" if held in ("number", "boolean") else painless.TEXT), {}
        case tree.Trimmed():
            return painless.TEXT + painless.TRIM, {}
        case tree.Amount(_, (), ()):
            return painless.TEXT + painless.TRIM + painless.NUMBER, {}
        case tree.Amount(_, replacements, suffixes):
            params = {"replacements": list(map(list, replacements)), "suffixes": list(map(list, suffixes))}
            return (
                painless.TEXT + painless.TRIM + painless.UNITS + painless.NUMBER + "value *= factor;",
                params,
            )
        case tree.Time(_, "iso" | "typed", part):
            return painless.TEXT + painless.ISO + painless.TIME_PARTS[part], {}
        case tree.Time(_, spelling, part) if spelling in tree.PER_SECOND:
            seconds = painless.TEXT + painless.NUMBER + "value /= params.per_second;"
            return seconds + painless.TIME_PARTS[part], {"per_second": tree.PER_SECOND[spelling]}
        case tree.Time():
            raise in_rules.rule_time_irregular(column=operand.field.name)
    raise in_dsl.dsl_operand_derived(column=tree.field_of(operand).name)


def _ends(network: str) -> list[list[int]]:
    parsed = ip_network(network)
    ends = (parsed[0].packed, parsed[-1].packed)
    return [[int.from_bytes(end[at : at + 2]) for at in range(0, len(end), 2)] for end in ends]
