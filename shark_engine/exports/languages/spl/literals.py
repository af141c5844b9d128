"""Names, text and numbers as SPL spells them."""

import re
from decimal import Decimal
from urllib.parse import quote

from shark_engine.exports.languages.piped import CONTROL
from shark_engine.messages import in_rules, in_spl
from shark_engine.transform.operators import EXACT_IN_FLOAT

# Dashboards and alerts expand $tokens$, and backticks open macros and comments, before a search is parsed.
_UNSAFE = f"$`{CONTROL}"
PLAIN_NAME = re.compile("[A-Za-z][A-Za-z0-9_]*")
_KEYWORDS = ("and", "as", "by", "or", "not")


def field(name: str) -> str:
    """Return a field's name as an expression has it."""
    if not name or re.search(rf"""[{_UNSAFE}'"\\|\[\]]""", name):
        raise in_spl.spl_name_invalid(column=name)
    return f"'{name}'"


def argument(name: str) -> str:
    """Return a field's name as a command has it, where a star is a wildcard and braces stand for a value."""
    if re.search("[*{}]", field(name)):
        raise in_spl.spl_name_invalid(column=name)
    return name if PLAIN_NAME.fullmatch(name) and name.lower() not in _KEYWORDS else quoted(name)


def number(column: str, value: float) -> str:
    if abs(value) >= EXACT_IN_FLOAT:
        raise in_spl.spl_number_inexact(column=column, value=value)
    return format(Decimal(repr(value)), "f")


def text(column: str, value: str) -> str:
    """Return an expression for the text. Unsafe characters are sent percent-encoded."""
    refuse_nul(column, value)
    if not re.search(f"[{_UNSAFE}]", value):
        return quoted(value)
    encoded = re.sub(f"[{_UNSAFE}%+]", lambda match: quote(match[0]), value)
    return f"urldecode({quoted(encoded)})"


def refuse_nul(column: str, value: str) -> None:
    if "\0" in value:
        raise in_rules.rule_text_with_nul(column=column, language="SPL")


def quoted(value: str) -> str:
    """Return a literal for text that has no unsafe character."""
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
