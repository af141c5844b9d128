"""What a search response says about its own failure or incompleteness."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from shark_engine.errors import InputError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json.json_values import Pairs, member

_FLAG = re.compile(
    r"(is|has)?(timedout|partial(results?)?|terminatedearly|errors|cancell?ed|truncated|running)"
)
_FINISHED = re.compile(r"(is|job)(complete|done)")
_FAULTS = re.compile(r"(oneapi|shard|partial)?(errors?|exceptions?|failures?|warnings?)")
_ROWS = {"hits", "result", "results", "rows", "data", "values", "aggregations"}
_TEXT = ("@message", "reason", "message", "text", "msg", "detail")
_SHOWN = 3


def causes(response: Any, depth: int = 0) -> Iterator[str]:
    for key, value in response if type(response) is Pairs and depth < 5 else ():
        name = key.lower().replace("_", "")
        if type(value) is bool:
            if (_FLAG if value else _FINISHED).fullmatch(name):
                yield f"`{key}` is {str(value).lower()}"
        elif name == "messages" and type(value) is list:
            for message in value:
                if (level := str(member(message, "type")).upper()) in ("FATAL", "ERROR", "WARN", "WARNING"):
                    yield from (f"{level} {text}" for text in _texts(message))
        elif _FAULTS.fullmatch(name):
            yield from _texts(value)
        elif name not in _ROWS:
            if name == "shards" and (failed := member(value, "failed")) not in (None, "0"):
                yield f"{str(failed)[:20]} of {str(member(value, 'total'))[:20]} shards failed"
            yield from causes(value, depth + 1)


def _texts(fault: Any, depth: int = 0) -> Iterator[str]:
    if type(fault) is str and fault and not fault.isdigit():
        yield repr(fault[:300])
    elif depth < 8 and type(fault) is Pairs:
        fields = {key.lower(): value for key, value in fault}
        said = next((fields[key] for key in _TEXT if fields.get(key)), None)
        for part in (said, *map(fields.get, ("error", "details", "innererror"))):
            yield from _texts(part, depth + 1)
    elif depth < 8 and type(fault) is list:
        for item in fault[:_SHOWN]:
            yield from _texts(item, depth + 1)


def notices(found: Iterable[str]) -> list[Problem]:
    if not (quoted := _quoted(found)):
        return []
    return [in_json.search_incomplete(causes=quoted)]


def no_rows(message: str, found: Iterable[str]) -> InputError:
    quoted = _quoted(found)
    return InputError("no_rows", f"{message} It reports: {quoted}." if quoted else message)


def _quoted(found: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(found))
    more = [f"and {len(distinct) - _SHOWN - 1} more"] if len(distinct) > _SHOWN + 1 else []
    return "; ".join(distinct[: _SHOWN + 1] + more)
