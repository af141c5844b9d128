"""Sigma rules, as YAML documents that pySigma's stock backends convert and its validators pass."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any

import yaml

from shark_engine.exports import tree
from shark_engine.exports.languages.sigma.correlations import correlations_of
from shark_engine.exports.languages.sigma.detections import detection_of
from shark_engine.exports.languages.syntax import one_line
from shark_engine.exports.languages.writing import Dialect, Entry, block
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.tree import Aggregation, Query

_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "urn:shark:rule")
_LEVELS = {"benign": "informational", "suspicious": "medium", "malicious": "high"}
_ABOUT_SOURCE = "Replace with the source of the clustered log."
_ABOUT_NUMBERS = "These fields must be held as numbers, with null for a marker such as -, and not as text:"
_WITHOUT_WINDOW = "It was measured on a whole table: set `timespan` to the period that the table covers."
# The limits of Sigma's specification.
_MAX_TITLE = 256
_MAX_DESCRIPTION = 65_535
#: YAML would fold a longer line.
_LINE_WIDTH = 2**30

_Document = dict[str, Any]


def write(rule: NamedRule, query: Query, dialect: Dialect) -> str:
    return _yaml(rule, query, "")


def write_all(entries: Sequence[Entry], dialect: Dialect) -> str:
    """Return the rules. Titles must differ, so one that several have gains its rule's key."""
    titles = Counter(_title(entry.rule, "") for entry in entries if entry.query)
    blocks = []
    for entry in entries:
        if entry.query and titles[_title(entry.rule, "")] > 1:
            entry = entry._replace(text=_yaml(entry.rule, entry.query, f" ({one_line(entry.rule.key)})"))
        blocks.append(block(entry, comment, ignoring_case=True))
    return "\n".join(blocks)


def comment(text: str) -> str:
    return f"# {one_line(text)}"


def _yaml(rule: NamedRule, query: Query, suffix: str) -> str:
    if query.aggregation:
        documents = _grouped(rule, query, query.aggregation, suffix)
    else:
        body = {"logsource": _logsource(query.where), "detection": detection_of(query.where, query.columns)}
        documents = [_alert(rule, rule.key, suffix, body)]
    return yaml.dump_all(
        documents, Dumper=_Dumper, explicit_start=True, sort_keys=False, allow_unicode=True, width=_LINE_WIDTH
    )


def _grouped(rule: NamedRule, query: Query, aggregation: Aggregation, suffix: str) -> list[_Document]:
    """Return a rule for the events and a correlation of them, for each of the rule's alternatives."""
    documents = []
    note = "" if aggregation.window else _WITHOUT_WINDOW
    for number, (events, correlation) in enumerate(correlations_of(query.where, aggregation), start=1):
        part = "" if number == 1 else f", part {number}"
        events_id = uuid.uuid5(_NAMESPACE, f"{rule.key}{part}, events")
        name = f"events_{events_id.hex}"
        base = {
            "title": _title(rule, f"{suffix}{part}, events"),
            "id": str(events_id),
            "name": name,
            "status": "experimental",
            "description": "The events that the correlation counts.",
            "logsource": _logsource(events),
            "detection": detection_of(events, query.columns),
            "level": "informational",
        }
        body = {"correlation": {"type": correlation["type"], "rules": [name], **correlation}}
        documents += [base, _alert(rule, rule.key + part, suffix + part, body, note)]
    return documents


def _logsource(events: tree.Node) -> _Document:
    """Return the source, which names the fields that a backend would compare as text if they kept markers."""
    names = dict.fromkeys(
        test.operand.field.name
        for test in tree.tests_in(events)
        if isinstance(test, tree.Compare) and isinstance(test.operand, tree.Amount)
    )
    definition = f"{_ABOUT_SOURCE} {_ABOUT_NUMBERS} {', '.join(names)}" if names else _ABOUT_SOURCE
    return {"product": "shark", "definition": one_line(definition)}


def _alert(rule: NamedRule, key: str, suffix: str, body: _Document, note: str = "") -> _Document:
    # A comment is lost in conversion, so the description has the caution too.
    sentences = [rule.facts(ignoring_case=True), note, rule.caution]
    facts = one_line(" ".join(filter(None, sentences)))[:_MAX_DESCRIPTION]
    room = max(0, _MAX_DESCRIPTION - len(f". {facts}"))
    description = one_line(rule.description).removesuffix(".")[:room]
    return {
        "title": _title(rule, suffix),
        "id": str(uuid.uuid5(_NAMESPACE, key)),
        "status": "experimental",
        "description": f"{description}. {facts}" if description else facts,
        **body,
        "level": _LEVELS.get(rule.verdict or "", "low"),
    }


def _title(rule: NamedRule, suffix: str) -> str:
    return (one_line(rule.title) or one_line(rule.key))[: _MAX_TITLE - len(suffix)] + suffix


class _Dumper(yaml.SafeDumper):
    """Quotes what YAML 1.2 would read as a number, such as 1e3, and escapes every kind of line break."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if not text.isprintable():
            style = '"'
        elif re.match("[A-Za-z_].", text):
            style = None
        else:
            style = "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)
