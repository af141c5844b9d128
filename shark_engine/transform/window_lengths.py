"""Reads the length of a window, such as `5m`."""

import re
from difflib import get_close_matches

from shark_engine.messages import in_transforms

_DAY = 86_400
_LONGEST_DAYS = 366
#: The seconds in each unit, by its first letter.
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY}
_WORDS = ("sec", "second", "min", "minute", "hr", "hour", "day", "wk", "week")
_UNITS = {unit: _SECONDS[unit[0]] for unit in (*_SECONDS, *_WORDS, *(f"{word}s" for word in _WORDS))}
#: Units that are refused, but still show what length was meant.
_REFUSED_UNITS = {
    "ms": 0,
    "milliseconds": 0,
    "mo": 30 * _DAY,
    "months": 30 * _DAY,
    "y": 365 * _DAY,
    "years": 365 * _DAY,
}
_SHOWN_CHARACTERS = 40


def window_seconds(text: str) -> int:
    """Return the length of a window such as '5m' or '2 hours'."""
    window = text.strip().lower()
    match = re.fullmatch(r"([0-9]{1,12}) *([a-z]+)", window)
    if match and match[2] in _UNITS:
        seconds = int(match[1]) * _UNITS[match[2]]
        if 1 <= seconds <= _LONGEST_DAYS * _DAY:
            return seconds
    raise in_transforms.window_unreadable(
        window=text[:_SHOWN_CHARACTERS],
        longest_days=_LONGEST_DAYS,
        nearest=_nearest_window(window[:_SHOWN_CHARACTERS]),
    )


def _nearest_window(window: str) -> str:
    """Return the valid window that is nearest to what an invalid one seems to mean."""
    number = re.search(r"[0-9]*\.?[0-9]+", window)
    word = re.search(r"[a-z]+", window)
    units = _UNITS | _REFUSED_UNITS
    similar_units = get_close_matches(word[0] if word else "s", units, n=1)
    unit = similar_units[0] if similar_units else "h"
    amount = float(number[0]) if number else 1.0
    seconds = min(max(round(amount * units[unit]), 1), _LONGEST_DAYS * _DAY)
    largest_unit = next(letter for letter in reversed(_SECONDS) if seconds % _SECONDS[letter] == 0)
    return f"{seconds // _SECONDS[largest_unit]}{largest_unit}"
