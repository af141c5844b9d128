"""What SPL and KQL share: regular expressions, networks, and names for the steps of an aggregation."""

import re
from collections.abc import Callable, Mapping, Sequence
from ipaddress import IPv6Network, ip_network

from shark_engine.exports import tree

#: Control characters and line separators, as the inside of a character class.
CONTROL = r"\x00-\x1f\x7f-\x9f\u2028\u2029"
DAY = 86_400
#: Times differ by whole microseconds.
TIME_DECIMALS = 6
#: An engine may read an IPv4 address as one of these.
_IPV4_AS_IPV6 = IPv6Network("::/80")


def condition(
    node: tree.Node, term: Callable[[tree.Node], str], words: Mapping[type, tuple[str, str]]
) -> str:
    """Return a node without outer parentheses. `words` has what joins an And or an Or, and its empty form."""
    if isinstance(node, tree.Either):
        return condition(node.by_regex, term, words)
    if isinstance(node, tree.And | tree.Or):
        word, empty = words[type(node)]
        return f" {word} ".join(map(term, node.parts)) or empty
    return term(node)


def literal_pattern(text: str) -> str:
    """Return a regular expression for the text. It has no control character, dollar sign or backtick."""
    escaped = re.sub(r"[\\^.|?*+()\[\]{}]", r"\\\g<0>", text)
    return re.sub(f"[{CONTROL}$`]", lambda match: rf"\x{{{ord(match[0]):02x}}}", escaped)


def like_pattern(parts: Sequence[str], end: str) -> str:
    """Return the regular expression to search for a `Like`, given the anchor for the text's very end."""
    fixed = [literal_pattern(part) for part in parts if part]
    flags = "(?s)" if len(fixed) > 1 else ""
    return flags + ("^" if parts[0] else "") + ".*".join(fixed) + (end if parts[-1] else "")


def zeros_pattern(test: tree.Equals) -> str:
    """Return a regular expression, without anchors, for the whole numbers' spellings with decimal zeros."""
    alternatives = "|".join(whole.replace("+", "[+]") for whole in tree.whole_numbers(test))
    return f"({alternatives})[.]0+"


def suffix_pattern(amount: tree.Amount) -> str:
    """Return a group that matches any of the units."""
    return "(" + "|".join(literal_pattern(suffix) for suffix, _ in amount.suffixes) + ")"


def may_hold_ipv4(network: str) -> bool:
    """Return whether this is an IPv6 network in which an engine could find a dotted address."""
    parsed = ip_network(network)
    return isinstance(parsed, IPv6Network) and parsed.overlaps(_IPV4_AS_IPV6)


def plain_network(network: str) -> str:
    """Return an IPv6 network without dots, after which Kusto would count the prefix as IPv4's."""
    if ":" not in network or "." not in network:
        return network
    parsed = ip_network(network)
    return f"{parsed.network_address.packed.hex(':', 2)}/{parsed.prefixlen}"


def free_name(wanted: str, query: tree.Query, aggregation: tree.Aggregation) -> str:
    """Return a name for a step's result that no column, key or measure has."""
    taken = {*query.columns, *(key.name for key in aggregation.keys)}
    taken.update(measure.name for measure in aggregation.measures)
    while wanted in taken:
        wanted += "_"
    return wanted
