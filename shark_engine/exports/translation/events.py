"""A condition on the source's rows and their derived columns, as a node."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from shark_engine.exports import tree
from shark_engine.exports.source import Column, Source
from shark_engine.exports.translation.addresses import address_test, extraction
from shark_engine.exports.translation.cells import Cells
from shark_engine.exports.translation.templates import template_choice, template_test
from shark_engine.exports.translation.times import follows_utc
from shark_engine.exports.tree import Node, Operand, all_of, any_of, negated
from shark_engine.messages import in_rules
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.derived import SUFFIXES
from shark_engine.transform.filters import Filter
from shark_engine.transform.recipe import source_of


def node_of(condition: Condition, test: Callable[[str, str, Any], Node]) -> Node:
    """Return a condition as a node, given the node for a column, an operator and its operand."""
    branches = []
    for branch in branches_of(condition):
        tests = [test(name, op, operand) for name in branch for op, operand in operations_of(branch[name])]
        branches.append(all_of(tests))
    return any_of(branches)


def rows_node(condition: Condition, source: Source) -> Node:
    return node_of(condition, lambda name, op, operand: _test(name, op, operand, source))


def filter_node(events: Filter, source: Source) -> Node:
    """Return the node for the rows that a job's filter keeps."""
    parts = [filter_node(events.inherited, source)] if events.inherited else []
    if events.where is not None:
        parts.append(rows_node(events.where, source))
    if events.exclude is not None:
        parts.append(negated(rows_node(events.exclude, source)))
    return all_of(parts)


def is_of_rows(name: str, source: Source) -> bool:
    """Return whether it is a column of the source, or is derived from one row by row."""
    stem, _, suffix = name.rpartition(".")
    return name in source.columns or (suffix in SUFFIXES and stem in source.columns)


def cells_of(name: str, source: Source) -> Cells:
    """Return a column of the source, or a derived one as an operand."""
    if not is_of_rows(name, source):
        raise in_rules.rule_column_unknown(column=name)
    if name in source.columns:
        column = source.columns[name]
        if column.obstacle:
            raise in_rules.rule_column_unusable(column=name, obstacle=column.obstacle)
        return Cells(name, column, source.options)
    stem, _, suffix = name.rpartition(".")
    operand: Operand
    if suffix == "template":
        operand = template_choice(name, text_under(name, source), source.derived[name])
    elif suffix == "ip":
        operand = extraction(name, text_under(name, source), source.derived[name])
    elif suffix == "age_days":  # it counts from the latest time of one table
        raise in_rules.rule_measure_without_export(column=name)
    elif follows_utc(source.options.time_zone):
        operand = replace(cells_of(stem, source).time(), part="hour" if suffix == "hour" else "weekday")
    else:
        raise in_rules.rule_time_in_zone(column=name, zone=str(source.options.time_zone))
    return Cells(name, Column(type=tree.type_of(operand)), source.options, operand)


def text_under(name: str, source: Source) -> Operand:
    """Return the text that a column of templates or addresses is derived from."""
    cells = cells_of(source_of(name), source)
    if name not in source.derived or cells.column.type != "text":
        raise in_rules.rule_derived_without_text(column=name)
    return cells.text


def _test(name: str, op: str, operand: Any, source: Source) -> Node:
    if name in source.columns or name not in source.derived:
        return cells_of(name, source).test(op, operand)
    if op == "not_in":
        return negated(_test(name, "in", operand, source))
    if op == "missing" and not operand:
        return negated(_test(name, op, True, source))
    text = text_under(name, source)
    derived = source.derived[name]
    if name.endswith(".ip"):
        return address_test(name, text, derived, op, operand)
    markers = source.columns[source_of(name)].markers
    if op == "missing":
        without = derived.examples.filter(pl.col("value").is_null())["text"]
        return tree.Missing(text, tuple(dict.fromkeys([*markers, *without])))
    unread = pl.DataFrame({"text": markers, "value": [None] * len(markers)}, derived.examples.schema)
    derived = derived.model_copy(update={"examples": pl.concat([derived.examples, unread])})
    return template_test(name, text, derived, op, operand)
