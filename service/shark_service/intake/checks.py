"""Checks on the fields of any request."""

import json
from typing import Any

from shark_engine.messages import in_jobs
from shark_engine.spec import Limits
from shark_service import messages
from shark_service.intake.uploads import MAX_OPTIONS_BYTES

#: Less than other options may take, since every answer that shows a job or batch echoes it.
MAX_METADATA_BYTES = 64 * 2**10


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that are not null, since null asks for the default."""
    return {name: value for name, value in fields.items() if value is not None}


def check_one_source(**sources: bool) -> None:
    """Refuse a request unless it gives its rows in exactly one of these ways."""
    given = [name for name, present in sources.items() if present]
    if not given:
        raise messages.request_without_rows(choices=list(sources))
    if len(given) > 1:
        raise messages.request_with_several_tables(given=given)


def names_a_parent(fields: dict[str, Any]) -> bool:
    """Return whether the fields name a cluster to open. One of its two fields alone is refused."""
    has_job = fields.get("parent_job_id") is not None
    if has_job != (fields.get("parent_cluster") is not None):
        raise in_jobs.half_a_parent()
    return has_job


def check_storable(fields: dict[str, Any], limits: Limits, most_bytes: int = MAX_OPTIONS_BYTES) -> None:
    """Refuse options that are not strict JSON, or are not small, since they are stored and echoed."""
    for name, value in fields.items():
        short_name = messages.shortened(name)
        if _is_nested_deeper(value, limits.max_json_depth):
            raise messages.request_field_nested_too_deeply(name=short_name, max_depth=limits.max_json_depth)
        try:
            size = len(json.dumps({name: value}, allow_nan=False, ensure_ascii=False).encode())
        except ValueError:
            raise messages.request_field_not_strict_json(name=short_name) from None
        limit_bytes = MAX_METADATA_BYTES if name == "metadata" else most_bytes
        if size > limit_bytes:
            raise messages.request_field_too_large(name=short_name, limit_bytes=limit_bytes)


def _is_nested_deeper(value: Any, max_depth: int) -> bool:
    """Return whether a JSON value has more levels than that. Recursion could overflow the stack."""
    containers = [value] if isinstance(value, dict | list) else []
    depth = 0
    while containers and depth < max_depth:
        children: list[Any] = []
        for container in containers:
            children.extend(container.values() if isinstance(container, dict) else container)
        containers = [child for child in children if isinstance(child, dict | list)]
        depth += 1
    return bool(containers)
