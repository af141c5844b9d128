"""One spelling for each IPv6 address, so that one host is not taken for several."""

import socket
from ipaddress import IPv6Address

import polars as pl

from shark_engine.tables.typing.cellwise import contains
from shark_engine.tables.typing.shortcuts import unique

_MAY_BE_IPV6 = r"^[0-9A-Fa-f]{0,4}:[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]{0,40}(%[\w.]{1,20})?$"


def in_short_form(column: pl.Series) -> pl.Series:
    """Return the column with each IPv6 address as RFC 5952 writes it, and a mapped one as IPv4."""
    if column.dtype != pl.String or not contains(column, ":").any():
        return column
    spellings = unique(column.filter(contains(column, _MAY_BE_IPV6)))
    if spellings.is_empty():
        return column
    return column.replace(spellings, [_short_form(spelling) for spelling in spellings])


def ipv6_number(spelling: str) -> int | None:
    """Return an IPv6 address as a number, without any zone such as `%eth0`, or None if it is no address."""
    try:
        # The C library's parser is much faster than that of `ipaddress`.
        return int.from_bytes(socket.inet_pton(socket.AF_INET6, spelling.partition("%")[0]))
    except (OSError, ValueError):
        return None


def _short_form(spelling: str) -> str:
    number = ipv6_number(spelling)
    if number is None:  # such as a time of day, or a MAC address
        return spelling
    address = IPv6Address(number)
    if address.ipv4_mapped:
        return str(address.ipv4_mapped)
    _, percent, zone = spelling.partition("%")
    return f"{address}{percent}{zone}"
