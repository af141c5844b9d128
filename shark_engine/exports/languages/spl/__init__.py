"""Splunk's `where` command, whose comparisons keep letter case and have no wildcards, and `stats`."""

from collections.abc import Sequence

from shark_engine.exports.languages.spl.expressions import condition
from shark_engine.exports.languages.spl.groups import grouping_commands
from shark_engine.exports.languages.syntax import one_line
from shark_engine.exports.languages.writing import Dialect, Entry, block
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.tree import EVERY_ROW, Query

_IN_COMMENTS = str.maketrans({"`": "'", '"': "'", "$": "＄"})


def write(rule: NamedRule, query: Query, dialect: Dialect) -> str:
    commands = []
    if query.where != EVERY_ROW or not query.aggregation:
        commands.append(f"where {condition(query.where)}")
    if query.aggregation:
        commands += grouping_commands(query, query.aggregation)
    return "\n".join(f"| {command}" for command in commands)


def write_all(entries: Sequence[Entry], dialect: Dialect) -> str:
    return "\n".join(block(entry, comment) for entry in entries)


def comment(text: str) -> str:
    return f"``` {one_line(text).translate(_IN_COMMENTS)} ```"
