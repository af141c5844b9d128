"""One spelling for each IPv6 address, so that one host is not taken for several."""

from ipaddress import IPv6Address

import polars as pl

_MAY_BE_IPV6 = r"^[0-9A-Fa-f]{0,4}:[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]{0,40}(%[\w.]{1,20})?$"


def in_short_form(column: pl.Series) -> pl.Series:
    """Return the column with each IPv6 address as RFC 5952 writes it, and a mapped one as IPv4."""
    if column.dtype != pl.String or not column.str.contains(":", literal=True).any():
        return column
    spellings = column.filter(column.str.contains(_MAY_BE_IPV6)).unique()
    if spellings.is_empty():
        return column
    return column.replace(spellings, [_short_form(one) for one in spellings])


def _short_form(spelling: str) -> str:
    try:
        address = IPv6Address(spelling)
    except ValueError:  # such as a time of day, or a MAC address
        return spelling
    return str(address.ipv4_mapped or address)
