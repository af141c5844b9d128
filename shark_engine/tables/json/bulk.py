"""Bulk bodies for Elasticsearch and OpenSearch, in which a line of action precedes each document."""

from collections.abc import Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json.json_values import Pairs, member

_ACTIONS = ("index", "create", "update", "delete")
_SETTINGS = {
    "routing", "pipeline", "version", "version_type", "if_seq_no", "if_primary_term", "retry_on_conflict",
    "require_alias", "require_data_stream", "dynamic_templates", "list_executed_pipelines", "parent",
}  # fmt: skip


def action(value: Any) -> str | None:
    if type(value) is not Pairs or len(value) != 1:
        return None
    [(name, settings)] = value
    if name not in _ACTIONS or type(settings) is not Pairs:
        return None
    return name if all(key.startswith("_") or key in _SETTINGS for key, _ in settings) else None


def documents(values: Iterator[Any], warnings: list[Problem]) -> Iterator[Any]:
    skipped, last = 0, None
    for value in values:
        name = action(value)
        if name is None and last == "update":  # a script alone holds no document
            value = member(value, "doc") or member(value, "upsert")
        if name is None and value is not None:
            yield value
        else:
            skipped += 1
        last = name
    warnings.append(in_json.bulk_actions_skipped(count=skipped))
