"""The pieces of syntax that the languages share."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network

from shark_engine.escapes import visible
from shark_engine.messages import in_rules

SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
#: The first whole number that a signed 64-bit integer cannot hold.
BEYOND_64_BITS = 2**63


def joined(word: str, parts: Sequence[str]) -> str:
    """Return the parts joined by a word such as OR, in parentheses if there are several."""
    if len(parts) == 1:
        return parts[0]
    return "(" + f" {word} ".join(parts) + ")"


def one_line(text: str) -> str:
    """Return the text with a space for each line break or tab, and an escape for any other invisible one."""
    return visible(re.sub(r"[\t-\r]", " ", text)).strip()


def ipv4_starts(network: IPv4Network) -> list[str]:
    """Return a network as first octets that end in a dot, or as whole addresses. Of /0 that is empty text."""
    octets = -(-network.prefixlen // 8)
    subnets = network.subnets(new_prefix=8 * octets)
    if network.prefixlen > 24:
        return [str(subnet[0]) for subnet in subnets]
    return ["".join(f"{octet}." for octet in subnet[0].packed[:octets]) for subnet in subnets]


def number_in_64_bits(column: str, value: float) -> str:
    """Return a literal for a language that has 64-bit integers and floats."""
    if isinstance(value, int) and abs(value) >= BEYOND_64_BITS:
        if float(value) != value:
            raise in_rules.rule_integer_too_large(column=column, value=value)
        return repr(float(value))
    return repr(value)
