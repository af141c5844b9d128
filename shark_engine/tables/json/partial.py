"""What a search response says about its own failure or incompleteness."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json.values import Pairs, member

# Keys, in lower case and without underscores.
_BAD_IF_TRUE = re.compile(
    r"(is|has)?(timedout|partial(results?)?|terminatedearly|errors|cancell?ed|truncated|running)"
)
_BAD_IF_FALSE = re.compile(r"(is|job)(complete|done)")
_FAULT_KEY = re.compile(r"(oneapi|shard|partial)?(errors?|exceptions?|failures?|warnings?)")
_ROW_KEYS = {"hits", "result", "results", "rows", "data", "values", "aggregations"}  # the user's own data
_TEXT_KEYS = ("@message", "reason", "message", "text", "msg", "detail")
_INNER_FAULT_KEYS = ("error", "details", "innererror")
_FAULT_LEVELS = ("FATAL", "ERROR", "WARN", "WARNING")
# How deep a response, and a fault in it, are searched.
_MAX_RESPONSE_DEPTH = 5
_MAX_FAULT_DEPTH = 8
# These keep a message short enough to read.
MAX_TEXT_LENGTH = 300
_MAX_NUMBER_LENGTH = 20
_MAX_FAULTS_OF_LIST = 3
_MAX_CAUSES = 4


def causes(response: Any, depth: int = 0) -> Iterator[str]:
    """Yield each sign in a response that it failed or is incomplete, as a message quotes it."""
    if type(response) is not Pairs or depth >= _MAX_RESPONSE_DEPTH:
        return
    for key, value in response:
        name = key.lower().replace("_", "")
        if type(value) is bool:
            bad_keys = _BAD_IF_TRUE if value else _BAD_IF_FALSE
            if bad_keys.fullmatch(name):
                yield f"`{key}` is {str(value).lower()}"
        elif name == "messages" and type(value) is list:
            yield from _splunk_messages(value)
        elif _FAULT_KEY.fullmatch(name):
            yield from _fault_texts(value)
        elif name not in _ROW_KEYS:
            if name == "shards":
                yield from _failed_shards(value)
            yield from causes(value, depth + 1)


def _splunk_messages(messages: list[Any]) -> Iterator[str]:
    for message in messages:
        level = str(member(message, "type")).upper()
        if level in _FAULT_LEVELS:
            for text in _fault_texts(message):
                yield f"{level} {text}"


def _failed_shards(shards: Any) -> Iterator[str]:
    failed = member(shards, "failed")
    total = member(shards, "total")
    if failed not in (None, "0"):
        yield f"{str(failed)[:_MAX_NUMBER_LENGTH]} of {str(total)[:_MAX_NUMBER_LENGTH]} shards failed"


def _fault_texts(fault: Any, depth: int = 0) -> Iterator[str]:
    """Yield in quotes what a fault says, whether it is a text, an object or a list."""
    if type(fault) is str and fault and not fault.isdigit():
        yield repr(fault[:MAX_TEXT_LENGTH])
    elif depth < _MAX_FAULT_DEPTH:
        for part in _fault_parts(fault):
            yield from _fault_texts(part, depth + 1)


def _fault_parts(fault: Any) -> list[Any]:
    if type(fault) is list:
        return fault[:_MAX_FAULTS_OF_LIST]
    if type(fault) is not Pairs:
        return []
    fields = {key.lower(): value for key, value in fault}
    texts = [fields[key] for key in _TEXT_KEYS if fields.get(key)]
    return texts[:1] + [fields.get(key) for key in _INNER_FAULT_KEYS]


def incomplete_warnings(faults: Iterable[str]) -> list[Problem]:
    """Return one warning that quotes the faults, or none if there are no faults."""
    summary = summarise(faults)
    return [in_json.search_incomplete(causes=summary)] if summary else []


def summarise(faults: Iterable[str]) -> str:
    """Return the first few distinct faults as one text, which is empty if there are none."""
    distinct = list(dict.fromkeys(faults))
    shown = distinct[:_MAX_CAUSES]
    if len(distinct) > _MAX_CAUSES:
        shown.append(f"and {len(distinct) - _MAX_CAUSES} more")
    return "; ".join(shown)
