"""Several rules of one source as one aggregation, with a test of its groups for each rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.sql.clauses import free_name
from shark_engine.exports.languages.writing import Entry
from shark_engine.messages import in_sql


class Plan(NamedTuple):
    where: tree.Node
    aggregation: tree.Aggregation  # it holds where any rule does
    havings: list[tree.Node]


def with_own_keys(entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries, with a refusal for each whose groups the others' keys may not name."""
    partial = [key for key in _keys([entry.query for entry in entries if entry.query]) if _is_partial(key)]
    if not partial:
        return list(entries)
    refusal = in_sql.sql_keys_of_other_rules(column=tree.field_of(partial[0].operand).name).detail
    return [
        Entry(entry.rule, refusal=refusal) if entry.query and not entry.query.aggregation else entry
        for entry in entries
    ]


def merged(queries: Sequence[tree.Query]) -> Plan:
    """Return the plan for some queries, of which at least one has an aggregation."""
    first = next(query.aggregation for query in queries if query.aggregation)
    keys = _keys(queries)
    plain = {key.name for key in keys if isinstance(key.operand, tree.Field)}
    shared = [part for part in _parts(queries[0].where) if all(part in _parts(q.where) for q in queries)]
    shared = [part for part in shared if not _fields(part) <= plain]
    taken = [*queries[0].columns, *(key.name for key in keys), first.window.name if first.window else ""]
    measures: dict[tree.Measure, str] = {}

    def named(measure: tree.Measure) -> str:
        nameless = replace(measure, name="")
        if nameless not in measures:
            measures[nameless] = free_name(f"{measure.name.lower()}_{len(measures) + 1}", taken)
        return measures[nameless]

    havings = []
    for query in queries:
        own = [part for part in _parts(query.where) if part not in shared]
        tests = [part for part in own if _fields(part) <= plain]
        only = tree.all_of(part for part in own if part not in tests)
        if only != tree.EVERY_ROW:
            events = tree.Field(named(tree.Measure("events", "count", only=only)), "number")
            tests.append(tree.Compare(events, "gt", 0))
        if query.aggregation:
            names = {
                measure.name: named(replace(measure, only=tree.all_of([only, measure.only])))
                for measure in query.aggregation.measures
            }
            tests.append(_renamed(query.aggregation.having, names))
        havings.append(tree.all_of(tests))
    if any(map(_is_partial, keys)):  # no other events have a key
        shared = [tree.any_of(query.where for query in queries)]
    figures = tuple(replace(measure, name=name) for measure, name in measures.items())
    aggregation = tree.Aggregation(keys, first.window, figures, tree.Or(tuple(havings)))
    return Plan(tree.all_of(shared), aggregation, havings)


def _keys(queries: Sequence[tree.Query]) -> tuple[tree.Key, ...]:
    """Return keys that name the groups of all the aggregations."""
    keyed = [(query.where, query.aggregation.keys) for query in queries if query.aggregation]
    keys = []
    for position, first in enumerate(keyed[0][1]):
        whole = [own[position] for _, own in keyed if not _is_partial(own[position])]
        cases: list[tuple[tree.Node, str]] = []
        for where, own in keyed:
            operand = own[position].operand
            if isinstance(operand, tree.Choice):
                cases += [(tree.all_of([where, node]), text) for node, text in operand.cases]
        # The last case is never reached. It marks the key as partial.
        operand = tree.Choice(tree.field_of(first.operand), (*dict.fromkeys(cases), (tree.EVERY_ROW, "")))
        keys.append(whole[0] if whole else replace(first, operand=operand))
    return tuple(keys)


def _is_partial(key: tree.Key) -> bool:
    """Return whether the key is right only for the events that its own rule lets through."""
    return isinstance(key.operand, tree.Choice) and any(
        node == tree.EVERY_ROW for node, _ in key.operand.cases
    )


def _parts(node: tree.Node) -> Sequence[tree.Node]:
    return node.parts if isinstance(node, tree.And) else [node]


def _fields(node: tree.Node) -> set[str]:
    return {tree.field_of(test.operand).name for test in tree.tests_in(node)}


def _renamed(node: tree.Node, names: dict[str, str]) -> tree.Node:
    if isinstance(node, tree.And | tree.Or):
        return replace(node, parts=tuple(_renamed(part, names) for part in node.parts))
    if isinstance(node, tree.Not):
        return tree.Not(_renamed(node.part, names))
    if isinstance(node, tree.Either):  # it tests events, and never a measure
        return node
    field = tree.field_of(node.operand)
    field = replace(field, name=names.get(field.name, field.name))
    operand = field if isinstance(node.operand, tree.Field) else replace(node.operand, field=field)
    return replace(node, operand=operand)
