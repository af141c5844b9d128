"""A test of `NAME.ip`: of the address that a regular expression extracts, or as patterns on the text."""

from typing import Any

import polars as pl

from shark_engine.errors import InputError
from shark_engine.exports import tree
from shark_engine.exports.source import Column, Derived
from shark_engine.exports.translation.address_patterns import by_patterns
from shark_engine.exports.translation.cells import Cells
from shark_engine.exports.tree import Node, Operand
from shark_engine.messages import in_rules
from shark_engine.tables import ReadOptions
from shark_engine.transform.operators import ComparedColumn

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = f"(?:{_OCTET}[.]){{3}}{_OCTET}"
_IPV6 = "(?:[23f][0-9a-f]{3}(?:(?::[0-9a-f]{1,4}){7}|(?::[0-9a-f]{1,4})*::(?:[0-9a-f:]*[0-9a-f])?)|::1)"
_AFTER = "(?:$|[^0-9A-Za-z_.]|[.]$|[.][^0-9A-Za-z_])"
#: The simplest first. After a slash, four numbers may be a product's version.
REGEXES = [
    f"(?:^|[^0-9A-Za-z_.{also}])({address}){_AFTER}"
    for address in (_IPV4, f"{_IPV4}|{_IPV6}")
    for also in ("", "/", "/-")
]


def address_test(name: str, text: Operand, derived: Derived, op: str, operand: Any) -> Node:
    """Return the test in each form that is exact on the examples."""
    examples = derived.examples
    is_wanted = _meets(examples["value"], op, operand)
    extracted = _by_regex(name, text, examples, is_wanted, op, operand)
    try:
        patterns = by_patterns(name, text, examples, is_wanted, op, operand)
    except InputError:  # they are too many
        if extracted is None:
            raise
        patterns = None
    if patterns is None:
        if extracted is None:
            raise in_rules.rule_addresses_irregular(column=name)
        return extracted
    if extracted is None or patterns in (tree.EVERY_ROW, tree.NO_ROW):
        return patterns
    return tree.Either(text, extracted, patterns)


def extraction(name: str, text: Operand, derived: Derived) -> tree.Extract:
    """Return the operand that gives every example its address."""
    for regex in REGEXES:
        if derived.examples["text"].str.extract(regex).equals(derived.examples["value"]):
            return tree.Extract(tree.field_of(text), regex)
    raise in_rules.rule_addresses_irregular(column=name)


def _by_regex(
    name: str, text: Operand, examples: pl.DataFrame, is_wanted: pl.Series, op: str, operand: Any
) -> Node | None:
    """Return the test with the regular expression that misreads the fewest examples, and none that matter."""
    is_of_ipv6 = ":" in str(operand)
    errors = {}
    for regex in REGEXES:
        if is_of_ipv6 and _IPV6 not in regex:
            continue
        found = examples["text"].str.extract(regex)
        if _meets(found, op, operand).equals(is_wanted):
            errors[regex] = found.ne_missing(examples["value"]).sum()
            if not errors[regex]:
                break
    if not errors:
        return None
    address = tree.Extract(tree.field_of(text), min(errors, key=errors.__getitem__))
    return Cells(name, Column(type="text"), ReadOptions(), address).test(op, operand)


def _meets(addresses: pl.Series, op: str, operand: Any) -> pl.Series:
    return ComparedColumn("", addresses, ReadOptions(), "where").meets(op, operand)
