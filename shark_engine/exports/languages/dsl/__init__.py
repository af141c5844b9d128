"""The query DSL of OpenSearch and Elasticsearch: a body for `_search`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from shark_engine.exports.languages.dsl.aggregations import groups_of
from shark_engine.exports.languages.dsl.queries import query_for
from shark_engine.exports.languages.dsl.scripts import Json
from shark_engine.exports.languages.syntax import one_line
from shark_engine.exports.languages.writing import Dialect, Entry
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.tree import And, Query

#: An object that is no longer than this stays on one line.
_LINE_WIDTH = 110


def write(rule: NamedRule, query: Query, dialect: Dialect) -> str:
    body: Json = {"query": _named(rule, query)}
    if query.aggregation:
        body = {"size": 0, **body, "aggs": groups_of(query.aggregation, query.columns)}
    return _laid_out(body, "") + "\n"


def write_all(entries: Sequence[Entry], dialect: Dialect) -> str:
    """Return one search. A hit's `matched_queries` are its rules' keys, and groups are under their key."""
    clauses = []
    aggregations = {}
    for rule, query, _, refusal in entries:
        if query is None:
            clauses += _notes(rule, f"Not exported. {refusal}")
        elif query.aggregation is None:
            clauses.append(_named(rule, query))
        else:
            events = {"filter": _named(rule, query), "aggs": groups_of(query.aggregation, query.columns)}
            # It counts all events, and not only those that the other rules hit.
            aggregations[re.sub(r"[\[\]>]", "_", one_line(rule.key))] = {
                "global": {},
                "aggs": {"events": events},
            }
    body: Json = {"query": {"bool": {"should": clauses}} if clauses else {"match_none": {}}}
    if aggregations:
        body["aggs"] = aggregations
    return _laid_out(body, "") + "\n"


def comment(text: str) -> str:
    """Return nothing, as JSON has no comments."""
    return ""


def _named(rule: NamedRule, query: Query) -> Json:
    where = query.where
    parts = where.parts if isinstance(where, And) and where.parts else [where]
    filters = [query_for(part, query.columns) for part in parts]
    return {"bool": {"_name": one_line(rule.key), "must_not": _notes(rule), "filter": filters}}


def _notes(rule: NamedRule, refusal: str = "") -> list[Json]:
    """Return what stands for comments: the names of queries that match nothing, so that no hit has them."""
    heading = f"{rule.key}: {rule.title}" if rule.title else f"{rule.key}:"
    texts = (heading, rule.description, rule.facts(), rule.caution, refusal)
    return [{"match_none": {"_name": one_line(text)}} for text in texts if one_line(text)]


def _laid_out(value: Any, indent: str) -> str:
    """Return JSON in which what is short, or has no parts to spread, is on one line."""
    line = json.dumps(value, ensure_ascii=False)
    if len(indent + line) <= _LINE_WIDTH or not isinstance(value, dict | list) or not value:
        return line
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    deeper = indent if len(value) == 1 else inner
    pairs = [
        f"{json.dumps(key, ensure_ascii=False)}: {_laid_out(item, deeper)}" for key, item in value.items()
    ]
    if len(pairs) == 1:
        return "{" + pairs[0] + "}"
    return "{\n" + ",\n".join(inner + pair for pair in pairs) + f"\n{indent}}}"
