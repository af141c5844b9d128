"""Values as a reader wants to see them."""

import json
import math
from datetime import datetime

#: Longer text would stretch a table's column.
_MAX_CHARACTERS = 60
#: From here on a float no longer holds every digit, so it is shown with an exponent.
_MAX_PLAIN_NUMBER = 1e15
_NO_VALUE = "–"
_TIME_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def shown(value: object) -> str:
    """Return a cell or figure as text that is short enough for a table."""
    if value is None:
        return _NO_VALUE
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _rounded(value)
    text = str(value)
    return text if len(text) <= _MAX_CHARACTERS else f"{text[: _MAX_CHARACTERS - 1]}…"


def _rounded(number: float) -> str:
    if 1000 <= abs(number) < _MAX_PLAIN_NUMBER:
        return f"{number:,.0f}"
    if not math.isfinite(number):
        return _NO_VALUE
    digits = 4 if abs(number) >= 100 else 3
    return f"{number + 0.0:.{digits}g}"  # adding zero turns -0.0 into 0.0


def percent(share: float) -> str:
    """Return a share as a percentage, which is never rounded to none or to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def cell(value: object) -> str:
    """Return a source cell as it was sent: a port or an epoch is not rounded."""
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if value is None or isinstance(value, bool):
        return shown(value)
    return str(value)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def moment(time: datetime) -> str:
    return time.isoformat(" ", "seconds").removesuffix("+00:00")


def lasting(seconds: int) -> str:
    """Return a duration in the largest unit that divides it, such as "hour" or "15 minutes"."""
    unit_seconds, unit = next((length, name) for length, name in _TIME_UNITS if seconds % length == 0)
    count = seconds // unit_seconds
    return unit if count == 1 else f"{count:,} {unit}s"
