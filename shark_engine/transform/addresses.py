"""The column `NAME.ip`: the first IP address in each cell of text."""

import polars as pl

from shark_engine.tables.typing.addresses import in_short_form

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}"
_FOUR_NUMBERS = r"[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+"
#: Only these letters join a word. In scripts without spaces, an address stands right beside the others.
_IN_WORD = "0-9A-Za-z_"

_HEX = "[0-9A-Fa-f]"
_GROUP = f"{_HEX}{{1,4}}"
#: The ranges that are in use begin so, and times, MAC addresses and names such as `feed::add` do not.
_FIRST_GROUP = f"(?:[23]{_HEX}{{3}}|[fF][cdfCDF]{_HEX}{{2}}|[fF][eE][89abcABC]{_HEX}|64:[fF]{{2}}9[bB])"
#: The groups after the first, of which `::` stands for one or more.
_OTHER_GROUPS = "|".join(
    [
        f"(?::{_GROUP}){{7}}",
        f"(?::{_GROUP}){{6}}::",
        *(f"(?::{_GROUP}){{{before}}}::(?:{_GROUP}(?::{_GROUP}){{0,{5 - before}}})?" for before in range(6)),
    ]
)
_LOOPBACK = "::1|(?:0{1,4}:){7}0{0,3}1"
_IPV6 = f"{_FIRST_GROUP}(?:{_OTHER_GROUPS})|{_LOOPBACK}|::[fF]{{4}}:{_GROUP}:{_GROUP}"

#: A full stop may follow an address, but no further part. A label such as `outside:` may precede one.
_ADDRESS = (
    rf"(?:^|[^{_IN_WORD}.%]|\.\.)({_IPV4})(?:$|[^{_IN_WORD}.]|\.$|\.[^{_IN_WORD}])"
    rf"|(?:^|[^{_IN_WORD}.:]|[G-Zg-z_][{_IN_WORD}]*:)({_IPV6})"
    rf"(?:$|[^{_IN_WORD}.:]|[.:]$|[.:][^{_IN_WORD}:]|:[0-9]{{5}})"
)
#: Every address has one of these, which are quick to look for.
_SIGN = rf"\.[0-9]+\.[0-9]+\.[0-9]|::|:{_GROUP}:{_GROUP}:{_GROUP}:{_GROUP}:"

#: Before a slash, these are no product: Squid's routes, protocols, and a host with its domain.
_NO_PRODUCT = rf"(?:DIRECT|_PARENT|_HIT|_DST|(?i-u:\b(?:tcp|udp|icmp|ip))|\.[a-z]+)/({_FOUR_NUMBERS})"
#: Nor is a name whose numbers have a port, as in `node1/10.0.0.1:5050`.
_WITH_PORT = rf"/({_FOUR_NUMBERS}:[0-9])"
#: What makes four numbers a version: a product, a word that says so, a package or a folder of Windows.
_BEFORE_A_VERSION = (
    rf"""(?:^|[\s("',;=\[])[A-Za-z][{_IN_WORD}.+-]*/"""
    r"""|(?:(?i-u:version|\b(?:ver|rv|build|release|firmware))["']?[ :=.]+["']?)"""
    r"|[A-Za-z]-"
    r"|[^\\\s]\\"
)
_VERSION = f"(?:{_BEFORE_A_VERSION}){_FOUR_NUMBERS}"


def first_addresses(text: pl.Series) -> pl.Series:
    """Return the first IPv4 or IPv6 address in each cell, in its short form, or null where there is none."""
    rows = text.str.contains(_SIGN).arg_true()
    addresses = text.clear(len(text))
    if rows.is_empty():
        return addresses
    found = _without_versions(text.gather(rows)).str.extract_groups(_ADDRESS).struct.unnest()
    ipv4, ipv6 = found
    return addresses.scatter(rows, ipv4.fill_null(in_short_form(ipv6)))


def _without_versions(text: pl.Series) -> pl.Series:
    """Return the cells with a space for each version that is spelt like an address."""
    if not text.str.contains(_VERSION).any():
        return text
    set_apart = text.str.replace_all(_NO_PRODUCT, " $1").str.replace_all(_WITH_PORT, " $1")
    return set_apart.str.replace_all(_VERSION, " ")
