"""Sigma rules, as YAML documents."""

import re
import uuid
from collections.abc import Mapping
from typing import Any

import yaml

from shark_engine.exports.predicates import EVERY_ROW, NO_ROW, ColumnType, Predicate, plain_branches
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.syntax import SIGNS, any_of_all, joined, one_line
from shark_engine.messages import in_rules

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "urn:shark:rule")
_LEVELS = {"benign": "informational", "suspicious": "medium", "malicious": "high"}
# The limits of Sigma's specification.
_MAX_TITLE = 256
_MAX_DESCRIPTION = 65_535
#: YAML would fold a longer line.
_LINE_WIDTH = 2**30

_Selection = dict[str, Any]
#: By name. A list of selections holds if any of them does.
_Selections = dict[str, _Selection | list[_Selection]]


def write(rule: NamedRule, types: Mapping[str, ColumnType]) -> str:
    facts = one_line(rule.facts)
    room = _MAX_DESCRIPTION - len(f". {facts}")
    description = one_line(rule.description).removesuffix(".")[:room]
    document = {
        "title": (one_line(rule.title) or one_line(rule.key))[:_MAX_TITLE],
        "id": str(uuid.uuid5(_NAMESPACE, rule.key)),
        "status": "experimental",
        "description": f"{description}. {facts}" if description else facts,
        "logsource": {"product": "shark", "definition": "Replace with the source of the clustered log."},
        "detection": _detection(plain_branches(rule.where, types), types),
        "level": _LEVELS.get(rule.verdict or "", "low"),
    }
    return yaml.dump(
        document, Dumper=_Dumper, explicit_start=True, sort_keys=False, allow_unicode=True, width=_LINE_WIDTH
    )


def comment(text: str) -> str:
    return f"# {one_line(text)}"


def _detection(branches: list[list[Predicate]], types: Mapping[str, ColumnType]) -> dict[str, Any]:
    if branches in (EVERY_ROW, NO_ROW):  # Sigma has no true or false, but any field is either null or not
        fields = [name for name, column_type in types.items() if column_type != "derived" and _is_field(name)]
        if not fields:
            raise in_rules.sigma_without_columns()
        word = "or" if branches == EVERY_ROW else "and"
        return {"null_1": {fields[0]: None}, "condition": f"null_1 {word} not null_1"}
    selections: _Selections = {}
    terms = [_terms(branch, selections) for branch in branches]
    return {**selections, "condition": any_of_all(terms, "or", "and")}


def _add(selections: _Selections, stem: str, selection: _Selection | list[_Selection]) -> str:
    """Add a selection under the next free name with this stem, and return that name."""
    taken = [name for name in selections if name.startswith(stem)]
    name = f"{stem}_{len(taken) + 1}"
    selections[name] = selection
    return name


def _terms(branch: list[Predicate], selections: _Selections) -> list[str]:
    """Return the operands of one AND, and add the selections that they name."""
    required: _Selection = {}
    terms = []
    for predicate in branch:
        if not _is_field(predicate.column):
            raise in_rules.sigma_name_invalid(column=predicate.column)
        if predicate.type == "list":
            raise in_rules.sigma_list_column(column=predicate.column)
        if predicate.op in ("missing", "present"):
            null = _add(selections, "null", {predicate.column: None})
            terms.append(null if predicate.op == "missing" else f"not {null}")
            continue
        selection = _selection(predicate)
        if predicate.op == "not_in":  # in some backends the negation of a test of null is not true
            null = _add(selections, "null", {predicate.column: None})
            excluded = _add(selections, "filter", selection)
            terms.append(joined("or", [null, f"not {excluded}"]))
        elif isinstance(selection, list):
            terms.append(_add(selections, "selection", selection))
        else:
            required |= selection
    if required:
        terms.insert(0, _add(selections, "selection", required))
    return terms


def _selection(predicate: Predicate) -> _Selection | list[_Selection]:
    """Return the selection that holds where the predicate, or the `in` that it negates, does."""
    values = [_value(predicate.column, value) for value in predicate.values]
    modifiers = [predicate.op] if predicate.op in ("contains", *SIGNS) else []
    if predicate.type == "text":
        modifiers.append("cased")
    field = "|".join([predicate.column, *modifiers])
    selection = {field: values[0] if len(values) == 1 else values}
    if predicate.whole_numbers and predicate.op != "contains":
        return [selection, {f"{predicate.column}|re": f"^{predicate.zeros_pattern}$"}]
    return selection


def _is_field(name: str) -> bool:
    return bool(name) and "|" not in name


def _value(column: str, value: str | float) -> str | float:
    if isinstance(value, str):
        return re.sub(r"[\\*?]", r"\\\g<0>", value)
    if float(value) != value:
        raise in_rules.sigma_number_inexact(column=column, value=value)
    return value


class _Dumper(yaml.SafeDumper):
    """Quotes what YAML 1.2 would read as a number, such as 1e3, and escapes every kind of line break."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if not text.isprintable():
            style = '"'
        elif re.match("[A-Za-z_].", text):
            style = None
        else:
            style = "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
