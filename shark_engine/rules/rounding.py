"""Round numbers for the thresholds of rules."""

import math

from shark_engine.kernels.arrays import F64
from shark_engine.transform.operators import EXACT_IN_FLOAT, ORDERS

#: The significant digits that tell any two floats apart.
_FLOAT_DIGITS = 17
#: A bound that is moved may pass the most extreme amount by this share of it.
_MARGIN = 0.5


def roundest(low: float, high: float) -> int | float:
    """Return the number with the fewest digits above `low` and at most `high`; of several, a middle one."""
    if low < 0 <= high:
        return 0
    if high - low <= 1 and _is_exact_integer(high):
        return int(high)
    number = _fewest_digits(low, high)
    return int(number) if _is_exact_integer(number) else number


def wider_bound(op: str, bound: object, amounts: F64) -> dict[str, float] | None:
    """Return a round bound that all the amounts pass, or None if there is no need of one."""
    if op not in ORDERS or not isinstance(bound, int | float) or ORDERS[op](amounts, bound).all():
        return None
    if op in ("gt", "gte"):
        least = float(amounts.min())
        return {"gte": roundest(least - _MARGIN * abs(least), least) if least else 0}
    most = float(amounts.max())
    return {"lt": roundest(most, most + _MARGIN * abs(most))} if most else {"lte": 0}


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
