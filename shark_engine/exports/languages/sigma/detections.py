"""A node as the `detection` of a Sigma rule: named selections, and a condition of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.sigma.values import alternatives, field_name, plain_field
from shark_engine.messages import in_sigma

_Map = dict[str, Any]


class _Selection(NamedTuple):
    """It holds if all the fields of any of its maps do, or if it is negated, unless they do."""

    maps: list[_Map]
    stem: str = "selection"
    is_negated: bool = False


class _Joined(NamedTuple):
    word: str
    terms: list["_Selection | _Joined"]


_Term = _Selection | _Joined


def detection_of(node: tree.Node, columns: Sequence[str]) -> _Map:
    if node in (tree.EVERY_ROW, tree.NO_ROW):  # Sigma has no true or false, but a field exists or does not
        names = [name for name in columns if name and "|" not in name]
        if not names:
            raise in_sigma.sigma_without_columns()
        word = "or" if node == tree.EVERY_ROW else "and"
        return {"present": {f"{names[0]}|exists": True}, "condition": f"present {word} not present"}
    selections: _Map = {}
    condition = _condition(_term(node, frozenset()), selections)
    return {**selections, "condition": condition}


def _term(node: tree.Node, present: frozenset[str]) -> _Term:
    """Return the term for a node, where the `present` fields are known not to be null."""
    match node:
        case tree.And(parts):
            present = present.union(*map(_required, parts))
            return _joined("and", [_term(part, present) for part in parts])
        case tree.Or(parts):
            return _joined("or", [_term(part, present) for part in parts])
        case tree.Not(part):
            return _negation(part, present)
        case tree.Either(_, _, by_patterns):
            return _term(by_patterns, present)
        case tree.Missing(tree.Amount(field, markers=markers)) if markers:
            return _term(tree.Missing(field, markers), present)
        case tree.Missing(tree.Amount() as operand):
            return _negation(_is_number(operand), present)
        case tree.Missing(operand, markers):
            marked = [_selection(tree.Equals(operand, markers))] if markers else []
            return _joined("or", [_exists(operand)._replace(is_negated=True), *marked])
    return _selection(node)


def _negation(node: tree.Node, present: frozenset[str]) -> _Term:
    """Return the opposite of a node. Only single selections are negated, which every backend gets right."""
    match node:
        case tree.And(parts):
            return _term(tree.Or(tuple(map(tree.negated, parts))), present)
        case tree.Or(parts):
            patterns = tree.patterns_of_one_field(node)
            maps = _merged([fields for pattern in patterns for fields in _selection(pattern).maps])
            if len(maps) == 1:
                return _unless(_Selection(maps, "filter", is_negated=True), patterns[0].operand, present)
            return _term(tree.And(tuple(map(tree.negated, parts))), present)
        case tree.Not(part):
            return _term(part, present)
        case tree.Either(_, _, by_patterns):
            return _negation(by_patterns, present)
        case tree.Missing(tree.Amount(field, markers=markers)) if markers:
            return _negation(tree.Missing(field, markers), present)
        case tree.Missing(tree.Amount() as operand):
            return _term(_is_number(operand), present)
        case tree.Missing(operand, markers):
            unmarked = [_selection(tree.Equals(operand, markers), is_negated=True)] if markers else []
            return _joined("and", [_exists(operand), *unmarked])
    return _unless(_selection(node, is_negated=True), node.operand, present)


def _unless(excluded: _Selection, operand: tree.Operand, present: frozenset[str]) -> _Term:
    """Return a negated selection so that it also holds where its field is null."""
    name = field_name(operand)
    if name in present:
        return excluded
    # In ES|QL and Kusto, the negation of a test of null is not true.
    return _joined("or", [_Selection([{name: None}], "absent"), excluded])


def _is_number(operand: tree.Amount) -> tree.Node:
    """Return the test that a marker such as `-` fails, though the field exists."""
    return tree.Or((tree.Compare(operand, "gte", 0), tree.Compare(operand, "lt", 0)))


def _required(node: tree.Node) -> set[str]:
    """Return some fields that are not null wherever the node holds."""
    if isinstance(node, tree.Or):
        return set.intersection(*map(_required, node.parts))
    if isinstance(node, tree.And | tree.Not | tree.Missing | tree.Either):
        return set()
    return {field_name(node.operand)}


def _exists(operand: tree.Operand) -> _Selection:
    """Return the test that a field has a value. Kusto's backend makes `null` a test that no text passes."""
    name = field_name(operand) if isinstance(operand, tree.Trimmed) else plain_field(operand)
    if tree.type_of(operand) == "list":
        raise in_sigma.sigma_list_test(column=name)
    return _Selection([{f"{name}|exists": True}])


def _selection(
    test: tree.Equals | tree.Compare | tree.Like | tree.InNetwork, *, is_negated: bool = False
) -> _Selection:
    maps = _merged([dict(items) for items in alternatives(test)])
    return _Selection(maps, "filter" if is_negated else "selection", is_negated)


def _merged(maps: list[_Map]) -> list[_Map]:
    """Return alternatives in which those of one field and modifier are one list, without repeats."""
    lists: dict[str, dict[str, Any]] = {}
    others = []
    for fields in maps:
        if len(fields) > 1:
            others.append(fields)
            continue
        ((key, held),) = fields.items()
        for value in held if isinstance(held, list) else [held]:
            values = lists.setdefault(key, {})
            first = values.setdefault(repr(value).lower(), value)
            if value in tree.TRUTHS and value != first:  # a field of booleans knows only lower case
                values[value] = value
    single = [{key: _one_or_list(list(values.values()))} for key, values in lists.items()]
    # See `_has_regex` for the order.
    return sorted(single + others, key=lambda fields: not _has_regex(_Selection([fields])))


def _one_or_list(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _joined(word: str, terms: Sequence[_Term]) -> _Term:
    """Return the terms joined by `and` or `or`, with as few selections as will do."""
    flat: list[_Term] = []
    for term in terms:
        flat += term.terms if isinstance(term, _Joined) and term.word == word else [term]
    maps: list[_Map] = []
    others: list[_Term] = []
    for term in flat:
        if not isinstance(term, _Selection) or term.stem != "selection" or term.is_negated:
            others.append(term)
        elif word == "or":
            maps = _merged(maps + term.maps)
        elif len(term.maps) > 1 or _has_regex(term) or (maps and maps[0].keys() & term.maps[0].keys()):
            others.append(term)
        else:
            maps = [(maps[0] if maps else {}) | term.maps[0]]
    joined = [_Selection(maps), *others] if maps else others
    joined.sort(key=lambda term: not _has_regex(term))
    return joined[0] if len(joined) == 1 else _Joined(word, joined)


def _has_regex(term: _Term) -> bool:
    """Return whether the term must come first. Splunk's backend tears a plain test from an OR after it."""
    if isinstance(term, _Joined):
        return any(map(_has_regex, term.terms))
    return any(key.endswith("|re") for fields in term.maps for key in fields)


def _condition(term: _Term, selections: _Map) -> str:
    """Return the text of a term, and add the selections that it names."""
    if isinstance(term, _Joined):
        texts = [
            f"({_condition(part, selections)})" if isinstance(part, _Joined) else _condition(part, selections)
            for part in term.terms
        ]
        return f" {term.word} ".join(texts)
    taken = sum(name.startswith(term.stem) for name in selections)
    name = f"{term.stem}_{taken + 1}" if taken else term.stem
    selections[name] = _one_or_list(term.maps)
    return f"not {name}" if term.is_negated else name
