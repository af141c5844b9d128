"""Values as a reader wants to see them."""

import json
import math
import re
from datetime import UTC, datetime

from shark_engine.wording import POOLED, number_text, truncate

#: Text wraps, so only what would fill a screen is cut.
_MAX_CHARACTERS = 400
_NO_VALUE = "–"
#: Nothing would show where these end, and they can make a value new.
_OUTER_SPACES = re.compile(r"^ +|(?<! ) +\Z")
_TIME_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def shortened(text: str, longest: int = _MAX_CHARACTERS) -> str:
    return truncate(text, longest)


def shown(value: object) -> str:
    """Return a name, a cell or a figure for a table. A number is rounded."""
    if value is None:
        return _NO_VALUE
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _rounded(value)
    return shortened(str(value))


def _rounded(number: float) -> str:
    if not math.isfinite(number):
        return _NO_VALUE
    if abs(number) >= 1000:
        return number_text(round(number))
    return number_text(number, 4 if abs(number) >= 100 else 3, commas=False)


def typical(value: object) -> str:
    """Return the value that stands for a cluster, which may be no single one."""
    if value is None:
        return "missing"
    if isinstance(value, str):
        return "other values" if value == POOLED else shortened(cell(value))
    return shown(value)


def percent(share: float) -> str:
    """Return a share as a percentage, which is never rounded to none or to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    if 0 < share < 0.1 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def rounded_down(anomaly: float | None) -> str:
    """Return an anomaly score so that no row seems to be more unusual than every row."""
    return _NO_VALUE if anomaly is None else f"{math.floor(anomaly * 10_000) / 10_000:.4f}"


def cell(value: object) -> str:
    """Return a source cell as it was sent: a port or an epoch is not rounded."""
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if value is None or isinstance(value, bool):
        return shown(value)
    if isinstance(value, float):
        return _in_full(value)
    return _OUTER_SPACES.sub(lambda spaces: r"\x20" * len(spaces[0]), str(value))


def _in_full(number: float) -> str:
    """Return every digit of the number. Python would write a small one with an exponent."""
    written = repr(number)
    digits, _, exponent = written.partition("e")
    return number_text(number, len(digits.strip("-").replace(".", "")), commas=False) if exponent else written


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def moment(time: datetime | float) -> str:
    """Return a time in UTC, to the second. The store's times are numbers."""
    if not isinstance(time, datetime):
        time = datetime.fromtimestamp(time, UTC)
    return time.isoformat(" ", "seconds").removesuffix("+00:00")


def period(first: datetime, last: datetime) -> str:
    """Return a span of time, with its day only once if it lies within one."""
    start = moment(first)
    end = moment(last)
    if start == end:
        return f"{start} UTC"
    if first.date() == last.date():
        end = end.partition(" ")[2]
    return f"{start} to {end} UTC"


def lasting(seconds: int) -> str:
    """Return a duration in the largest unit that divides it, such as "hour" or "15 minutes"."""
    unit_seconds, unit = next((length, name) for length, name in _TIME_UNITS if seconds % length == 0)
    count = seconds // unit_seconds
    return unit if count == 1 else f"{count:,} {unit}s"
