"""Names and values as KQL spells them."""

import re
from datetime import datetime, timedelta

from shark_engine.exports.languages.piped import CONTROL
from shark_engine.exports.languages.syntax import number_in_64_bits
from shark_engine.exports.tree import Value
from shark_engine.messages import in_kql

#: What a table's column may be called, and `@timestamp`, which a query can make of one.
_NAME = re.compile(r"@?[\w .-]{1,1024}")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\t": "\\t", "\n": "\\n", "\r": "\\r"})
_CONTROL = re.compile(f"[{CONTROL}]")


def field(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise in_kql.kql_name_invalid(column=name)
    return f"['{name}']"


def literal(column: str, value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return number_in_64_bits(column, value)
    escaped = value.translate(_ESCAPES)
    control = _CONTROL.search(escaped)
    if control:
        raise in_kql.kql_control_character(column=column, character=control[0])
    return f'"{escaped}"'


def moment(seconds: float) -> str:
    """Return the literal for a time, which is given in seconds since 1970."""
    time = datetime.fromisoformat("1970-01-01") + timedelta(seconds=seconds)
    return f"datetime({time.isoformat().removesuffix('T00:00:00')})"
