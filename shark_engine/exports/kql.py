"""Kusto's `where` operator. A string is never null there: a missing one is empty."""

import re
from collections.abc import Mapping

from shark_engine.exports.predicates import EVERY_ROW, NO_ROW, ColumnType, Predicate, plain_branches
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.syntax import SIGNS, any_of_all, joined, number_in_64_bits, one_line
from shark_engine.messages import in_rules

_NAME = re.compile(r"[\w .-]{1,1024}")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def write(rule: NamedRule, types: Mapping[str, ColumnType]) -> str:
    branches = plain_branches(rule.where, types)
    if branches == EVERY_ROW:
        return "| where true"
    if branches == NO_ROW:
        return "| where false"
    terms = [list(map(_term, branch)) for branch in branches]
    return "| where " + any_of_all(terms, "or", "and")


def comment(text: str) -> str:
    return f"// {one_line(text)}"


def _term(predicate: Predicate) -> str:
    if not _NAME.fullmatch(predicate.column):
        raise in_rules.kql_name_invalid(column=predicate.column)
    name = f"['{predicate.column}']"
    absent = "empty" if predicate.type == "text" else "null"
    if predicate.op == "missing":
        return f"is{absent}({name})"
    if predicate.op == "present":
        return f"isnot{absent}({name})"
    if predicate.type == "text" and "" in predicate.values:
        raise in_rules.kql_empty_text(column=predicate.column)
    values = [_literal(predicate.column, value) for value in predicate.values]
    holds = (
        _any_item_term(name, predicate, values)
        if predicate.type == "list"
        else _cell_term(name, predicate, values)
    )
    if predicate.op != "not_in":
        return holds
    # A test of null can be null, and so is its negation, which `where` drops.
    return f"not({holds})" if predicate.type == "text" else f"(isnull({name}) or not({holds}))"


def _cell_term(name: str, predicate: Predicate, values: list[str]) -> str:
    if predicate.op == "contains":
        return f"{name} contains_cs {values[0]}"
    if predicate.op in SIGNS:
        return f"{name} {SIGNS[predicate.op]} {values[0]}"
    # In one list with a float, large integers could be rounded.
    has_one_type = len({type(value) for value in predicate.values}) == 1
    if len(values) > 1 and has_one_type and predicate.type != "boolean":
        parts = [f"{name} in ({', '.join(values)})"]
    else:
        parts = [f"{name} == {value}" for value in values]
    if predicate.whole_numbers:
        parts.append(f'{name} matches regex "^{predicate.zeros_pattern}$"')
    return joined("or", parts)


def _any_item_term(name: str, predicate: Predicate, values: list[str]) -> str:
    if predicate.op in SIGNS:
        raise in_rules.kql_order_in_list(column=predicate.column, operator=predicate.op)
    if predicate.op == "contains":
        if "\n" in predicate.values[0]:
            raise in_rules.kql_line_break_in_list(column=predicate.column)
        return f'strcat_array({name}, "\\n") contains_cs {values[0]}'
    parts = [f"set_has_element({name}, {value})" for value in values]
    if predicate.whole_numbers:  # in the list's JSON, where a quote within an item follows a backslash
        parts.append(f"""tostring({name}) matches regex @'[\\[,]"{predicate.zeros_pattern}"'""")
    return joined("or", parts)


def _literal(column: str, value: str | float) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return number_in_64_bits(column, value)
    escaped = value.translate(_ESCAPES)
    control = _CONTROL.search(escaped)
    if control:
        raise in_rules.kql_control_character(column=column, character=control[0])
    return f'"{escaped}"'
