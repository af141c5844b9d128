"""Tests of networks for the engines that have no functions of addresses."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from shark_engine.exports.languages.sql.dialects.base import TRUE, Sql
from shark_engine.exports.languages.syntax import joined

_BEFORE_DOTTED = 96  # an IPv6 address may write its other bits as IPv4 does
_ZERO_GROUPS = ":" + "0:" * 7


def ipv4_start(network: IPv4Network) -> str:
    """Return the first octets, up to three, that all of a network's addresses have, each with its dot."""
    return "".join(f"{octet}." for octet in network[0].packed[: min(network.prefixlen // 8, 3)])


def has_ipv4_prefix(cell: str, octets: Sequence[str], network: IPv4Network) -> str:
    """Return whether a valid address with these octets is in the network."""
    start = ipv4_start(network)
    tests = [f"{cell} LIKE '{start}%'"] if start else []
    position = start.count(".")
    if network.prefixlen > 8 * position:
        tests.append(
            f"{octets[position]} BETWEEN {network[0].packed[position]} AND {network[-1].packed[position]}"
        )
    return joined("AND", tests or [TRUE])


def with_all_groups(name: str) -> str:
    """Return an IPv6 address with its `::` spelt out. Other text does not get eight valid groups."""
    colons = f"length({name}) - length(replace({name}, ':', ''))"
    first = f"CASE WHEN {name} LIKE '::%' THEN '0' ELSE '' END"
    last = f"CASE WHEN {name} LIKE '%::' THEN '0' ELSE '' END"
    spelt = f"replace({name}, '::', substr('{_ZERO_GROUPS}', 1, abs(17 - 2 * ({colons}))))"
    has_room = f"({colons} < 8 OR {name} LIKE '::%' OR {name} LIKE '%::')"
    return f"CASE WHEN {name} NOT LIKE '%::%::%' AND {has_room} THEN {first} || {spelt} || {last} END"


def has_ipv6_prefix(digits: str, last: str, networks: Sequence[IPv6Network], sql: Sql) -> str:
    """Return whether an address is in a network, given its 32 digits and the text after its last colon.

    If that text is dotted, the last eight digits are zeros.
    """
    tests = []
    for network in networks:
        if network.prefixlen <= _BEFORE_DOTTED:
            tests.append(_starts_as(digits, network))
            continue
        rest = IPv4Network((network[0].packed[-4:], network.prefixlen - _BEFORE_DOTTED))
        start = _starts_as(digits, network.supernet(new_prefix=_BEFORE_DOTTED))
        dotted = f"{start} AND {sql.in_ipv4(last, [rest])}"
        tests.append(f"CASE WHEN {last} LIKE '%.%' THEN {dotted} ELSE {_starts_as(digits, network)} END")
    return joined("OR", tests)


def _starts_as(digits: str, network: IPv6Network) -> str:
    length = -(-network.prefixlen // 4)
    starts = [f"'{subnet[0].packed.hex()[:length]}'" for subnet in network.subnets(new_prefix=4 * length)]
    return f"substr({digits}, 1, {length}) IN ({', '.join(starts)})"
