"""Splunk's `where` command, whose comparisons keep letter case and have no wildcards."""

import re
from collections.abc import Mapping
from decimal import Decimal
from urllib.parse import quote

from shark_engine.exports.predicates import EVERY_ROW, NO_ROW, ColumnType, Predicate, plain_branches
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.syntax import SIGNS, any_of_all, joined, one_line
from shark_engine.messages import in_rules
from shark_engine.transform.operators import EXACT_IN_FLOAT

# Dashboards and alerts expand $tokens$, and backticks open macros and comments, before a search is parsed.
_UNSAFE = r"$`\x00-\x1f\x7f-\x9f\u2028\u2029"
_IN_COMMENTS = str.maketrans({"`": "'", '"': "'", "$": "＄"})
# A field keeps the log's own spelling.
_BOOLEAN_SPELLINGS = {True: ("true", "t", "yes", "y", "1"), False: ("false", "f", "no", "n", "0")}


def write(rule: NamedRule, types: Mapping[str, ColumnType]) -> str:
    branches = plain_branches(rule.where, types)
    if branches == EVERY_ROW:
        return "| where true()"
    if branches == NO_ROW:
        return "| where false()"
    terms = [list(map(_term, branch)) for branch in branches]
    return "| where " + any_of_all(terms, "OR", "AND")


def comment(text: str) -> str:
    return f"``` {one_line(text).translate(_IN_COMMENTS)} ```"


def _term(predicate: Predicate) -> str:
    if not predicate.column or re.search(rf"""[{_UNSAFE}'"\\|\[\]]""", predicate.column):
        raise in_rules.spl_name_invalid(column=predicate.column)
    name = f"'{predicate.column}'"
    if predicate.op in ("missing", "present"):
        if predicate.type == "list":
            raise in_rules.spl_missing_list(column=predicate.column)
        return f"isnull({name})" if predicate.op == "missing" else f"isnotnull({name})"
    if any("\0" in text for text in predicate.texts):
        raise in_rules.rule_text_with_nul(column=predicate.column, language="SPL")
    if predicate.op == "contains":
        holds = f"match({name}, {_quoted(_literal_pattern(predicate.values[0]))})"
    elif predicate.op in SIGNS:
        holds = f"{name}{SIGNS[predicate.op]}{_number(predicate.column, predicate.values[0])}"
    else:
        holds = _among(name, predicate)
    if predicate.type == "list":
        items = f"mvfilter({holds})"
        return f"isnull({items})" if predicate.op == "not_in" else f"isnotnull({items})"
    return f"(isnull({name}) OR NOT ({holds}))" if predicate.op == "not_in" else holds


def _literal_pattern(text: str) -> str:
    """Return a regular expression that matches the text, and has no unsafe character."""
    escaped = re.sub(r"[\\^.|?*+()\[\]{}]", r"\\\g<0>", text)
    return re.sub(f"[{_UNSAFE}]", lambda match: rf"\x{{{ord(match[0]):02x}}}", escaped)


def _among(name: str, predicate: Predicate) -> str:
    if predicate.type == "boolean":
        spellings: list[str] = []
        for value in predicate.values:
            spellings += map(_quoted, _BOOLEAN_SPELLINGS[value])
        return f"in(lower({name}), {', '.join(spellings)})"
    parts = [
        f"{name}={_number(predicate.column, value)}"
        for value in predicate.values
        if not isinstance(value, str)
    ]
    texts = [_text(text) for text in predicate.texts]
    if len(texts) == 1:
        parts.append(f"{name}={texts[0]}")
    elif texts:
        parts.append(f"in({name}, {', '.join(texts)})")
    if predicate.whole_numbers:
        pattern = rf"^{predicate.zeros_pattern}\z"
        parts.append(f"match({name}, {_quoted(pattern)})")
    return joined("OR", parts)


def _number(column: str, value: float) -> str:
    if abs(value) >= EXACT_IN_FLOAT:
        raise in_rules.spl_number_inexact(column=column, value=value)
    return format(Decimal(repr(value)), "f")


def _text(value: str) -> str:
    """Return an expression for the text. Unsafe characters are sent percent-encoded."""
    if not re.search(f"[{_UNSAFE}]", value):
        return _quoted(value)
    encoded = re.sub(f"[{_UNSAFE}%+]", lambda match: quote(match[0]), value)
    return f"urldecode({_quoted(encoded)})"


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
