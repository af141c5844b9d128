"""The numbers, times and networks that a condition's operands spell."""

import math
import re
from datetime import datetime
from ipaddress import ip_network
from typing import Any

Scalar = str | int | float | bool

#: A whole number that is written with decimal zeros, such as 443.0. The group is the number without them.
WHOLE_WITH_ZEROS = r"^([-+]?[0-9]+)\.0+$"
#: Where IPv6 keeps the IPv4 addresses.
FIRST_MAPPED_ADDRESS = 0xFFFF << 32

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:?\d\d)?)?", re.I | re.A)
#: A longer whole number might not fit in a float.
_MAX_NUMBER_LENGTH = 300
_SHOWN_CHARACTERS = 60


def as_list(value: Any) -> list[Any]:
    """Return a list as it is, and anything else as a list of one."""
    return value if isinstance(value, list) else [value]


def as_number(value: object) -> int | float | None:
    """Return the finite number that an operand is or spells, or None. Whole ones stay exact."""
    if isinstance(value, str) and len(value) < _MAX_NUMBER_LENGTH and _NUMBER.fullmatch(value):
        digits = re.sub(WHOLE_WITH_ZEROS, r"\1", value)
        value = int(digits) if digits.lstrip("+-").isdigit() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if math.isfinite(value) else None


def is_time(value: object) -> bool:
    """Return whether an operand is a date or a time as RFC 3339 writes them."""
    if not isinstance(value, str) or not _TIME.fullmatch(value):
        return False
    try:
        datetime.fromisoformat(value.upper())
    except ValueError:
        return False
    return True


def in_full(time: str) -> str:
    """Return an operand that `is_time` with its clock down to the second, which is the quickest to read."""
    return datetime.fromisoformat(time.upper()).isoformat()


def address_ranges(value: object) -> list[tuple[int, int]]:
    """Return a network's first and last addresses as IPv6 numbers, or no range if it is no network."""
    if not isinstance(value, str):
        return []
    try:
        network = ip_network(value.strip(), strict=False)
    except ValueError:
        return []
    first = int(network.network_address)
    last = int(network.broadcast_address)
    if network.version == 4:
        return [(FIRST_MAPPED_ADDRESS + first, FIRST_MAPPED_ADDRESS + last)]
    if first < FIRST_MAPPED_ADDRESS <= last:  # ::/0 holds no IPv4 address
        return [(first, FIRST_MAPPED_ADDRESS - 1), (FIRST_MAPPED_ADDRESS + 2**32, last)]
    return [(first, last)]


def show_operand(value: object) -> str:
    """Return a short form of any JSON value, for a message."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return "a list"
    if value is None:
        return "null"
    if isinstance(value, str):
        value = value[:_SHOWN_CHARACTERS]
    return repr(value)[: _SHOWN_CHARACTERS + 2]  # with its quotes
