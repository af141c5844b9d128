"""Events as lines: by themselves, for OpenSearch's and Elasticsearch's `_bulk`, or for Splunk's collector."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from shark_service.events.ocsf import Event

FormatName = Literal["ocsf", "bulk", "hec"]

#: What an index may take for a date: 2026-01, 2026-01-05T10:00:00Z, 2026T10, or 2026/01/05 10:00:00.
_LIKE_A_DATE = re.compile(r"[+-]?\d{4,}(([-/]\d+){1,2}([T ][\d+-].*|[TZ]|[+-][\d:]+)?|T([\d+-].*)?)")
#: JSON allows these in a string, but some readers end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def lines_of(events: Iterable[Event], format: FormatName, index: str | None) -> Iterator[bytes]:
    """Return the lines of the body, each with its line break."""
    for event in events:
        for record in _FORMATS[format](event, index):
            text = json.dumps(record, ensure_ascii=False, separators=(",", ":")).translate(_LINE_BREAKS)
            yield text.encode(errors="replace") + b"\n"


def _ocsf(event: Event, index: str | None) -> list[Event]:
    return [event]


def _bulk(event: Event, index: str | None) -> list[Event]:
    """Return an action that replaces any earlier copy, and the event."""
    action = {"_id": event["metadata"]["uid"]}
    if index:  # never by default, since it would override the index in the path
        action["_index"] = index
    document = _with_dates_quoted(event)
    document["unmapped"]["timestamp"] = event["unmapped"]["timestamp"]
    return [{"index": action}, document]


def _with_dates_quoted(value: Any) -> Any:
    """Return the value with quotes around any text that looks like a date.

    If a field's first value did, the index would make it a field of dates, and refuse every other text.
    """
    if isinstance(value, dict):
        return {name: _with_dates_quoted(field) for name, field in value.items()}
    if isinstance(value, list):
        return [_with_dates_quoted(item) for item in value]
    if isinstance(value, str) and _LIKE_A_DATE.fullmatch(value):
        return f'"{value}"'
    return value


def _hec(event: Event, index: str | None) -> list[Event]:
    envelope: Event = {"source": "shark", "sourcetype": "shark:finding"}
    if event["time"] >= 0:  # Splunk has no times before 1970, and then takes the time of arrival
        envelope["time"] = event["time"] / 1000
    if index:
        envelope["index"] = index
    return [envelope | {"event": event}]


_FORMATS: dict[FormatName, Callable[[Event, str | None], list[Event]]] = {
    "ocsf": _ocsf,
    "bulk": _bulk,
    "hec": _hec,
}
