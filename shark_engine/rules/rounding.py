"""Round numbers for the thresholds of rules."""

import math

from shark_engine.transform.operators import EXACT_IN_FLOAT

#: The significant digits that tell any two floats apart.
_FLOAT_DIGITS = 17


def roundest(low: float, high: float) -> int | float:
    """Return the number with the fewest digits above `low` and at most `high`; of several, a middle one."""
    if low < 0 <= high:
        return 0
    if high - low <= 1 and _is_exact_integer(high):
        return int(high)
    number = _fewest_digits(low, high)
    return int(number) if _is_exact_integer(number) else number


def _fewest_digits(low: float, high: float) -> float:
    # The middle of positive numbers is geometric. Neither form can overflow.
    middle = math.sqrt(low) * math.sqrt(high) if low > 0 else low / 2 + high / 2
    magnitude = math.floor(math.log10(max(abs(low), abs(high))))
    for decimals in range(-magnitude, _FLOAT_DIGITS - magnitude):
        step = 10.0**-decimals
        for offset in (0, 1, -1):
            number = round(middle + offset * step, decimals)
            if low < number <= high:
                return number
    return high


def _is_exact_integer(number: float) -> bool:
    return number.is_integer() and abs(number) < EXACT_IN_FLOAT
