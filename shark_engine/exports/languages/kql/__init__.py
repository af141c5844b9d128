"""Kusto's `where` and `summarize` operators. A string is never null there: a missing one is empty."""

from collections.abc import Sequence

from shark_engine.exports.languages.kql.expressions import condition
from shark_engine.exports.languages.kql.groups import grouping_operators
from shark_engine.exports.languages.syntax import one_line
from shark_engine.exports.languages.writing import Dialect, Entry, block
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.tree import EVERY_ROW, Query


def write(rule: NamedRule, query: Query, dialect: Dialect) -> str:
    operators = []
    if query.where != EVERY_ROW or not query.aggregation:
        operators.append(f"where {condition(query.where)}")
    if query.aggregation:
        operators += grouping_operators(query, query.aggregation)
    return "\n".join(f"| {operator}" for operator in operators)


def write_all(entries: Sequence[Entry], dialect: Dialect) -> str:
    return "\n".join(block(entry, comment) for entry in entries)


def comment(text: str) -> str:
    return f"// {one_line(text)}"
