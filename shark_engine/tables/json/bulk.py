"""Bulk bodies for Elasticsearch and OpenSearch, in which a line of action precedes each document."""

from collections.abc import Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json.values import Pairs, member

_ACTIONS = ("index", "create", "update", "delete")
_SETTINGS = {
    "routing", "pipeline", "version", "version_type", "if_seq_no", "if_primary_term", "retry_on_conflict",
    "require_alias", "require_data_stream", "dynamic_templates", "list_executed_pipelines", "parent",
}  # fmt: skip


def action(value: Any) -> str | None:
    """Return the name of the action, if this line is one."""
    if type(value) is not Pairs or len(value) != 1:
        return None
    [(name, settings)] = value
    if name not in _ACTIONS or type(settings) is not Pairs:
        return None
    are_settings = all(key.startswith("_") or key in _SETTINGS for key, _ in settings)
    return name if are_settings else None


def documents(values: Iterator[Any], warnings: list[Problem]) -> Iterator[Any]:
    """Yield the documents of a bulk body, without its actions."""
    skipped = 0
    previous_action = None
    for value in values:
        this_action = action(value)
        if this_action is not None:
            document = None
        elif previous_action == "update":  # a script alone holds no document
            document = member(value, "doc") or member(value, "upsert")
        else:
            document = value
        if document is None:
            skipped += 1
        else:
            yield document
        previous_action = this_action
    warnings.append(in_json.bulk_actions_skipped(count=skipped))
