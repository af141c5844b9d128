"""The tests of text that stand for a condition's values, in the spellings that a column has."""

import re
from collections.abc import Sequence
from ipaddress import IPv6Network, ip_network

import polars as pl

from shark_engine.exports.source import Column
from shark_engine.exports.tree import (
    NO_ROW,
    TRUTHS,
    InNetwork,
    Node,
    Operand,
    all_of,
    any_of,
    negated,
    one_of,
)
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.transform.operands import WHOLE_WITH_ZEROS
from shark_engine.transform.operators import ComparedColumn

_PAIRS = (TRUTHS, ("t", "f"), ("yes", "no"), ("y", "n"))
_MAPPED = IPv6Network("::ffff:0:0/96")
_DOTTED = re.compile(cells.IPV4)


def meeting(texts: Sequence[str], op: str, operand: object) -> list[str]:
    """Return those of the texts that meet an operator."""
    if not texts:
        return []
    column = pl.Series(texts, dtype=pl.String)
    return column.filter(ComparedColumn("", column, ReadOptions(), "where").meets(op, operand)).to_list()


def boolean_spellings(column: Column, booleans: Sequence[bool]) -> list[str]:
    """Return the cells that say these, its own first. A column that has only said No may say Yes or YES."""
    if not booleans:
        return []
    words = list(column.words) if meeting(column.words, "in", [True, False]) else list(TRUTHS)
    pairs = [(word, pair) for word in words for pair in _PAIRS if word.strip().lower() in pair]
    for word, pair in pairs:
        in_case = str.lower if word.islower() else str.upper if word.isupper() else str.title
        words += map(in_case, pair)
    words += [spelling for _, pair in pairs for word in pair for spelling in _in_usual_cases(word)]
    return meeting(list(dict.fromkeys(words)), "in", list(booleans))


def _in_usual_cases(word: str) -> list[str]:
    return [word.lower(), word.title(), word.upper()]


def _as_booleans_show(column: Column, texts: Sequence[str]) -> list[str]:
    """Return the other cases of a text such as True, in which a table of booleans may have it."""
    if column.meaning != "boolean":
        return []
    truths = [text for text in texts if text.lower() in TRUTHS and text in column.words]
    # If the column has two cases of a word, they are two values, and it can only be held as text.
    alone = [text for text in truths if sum(word.lower() == text.lower() for word in column.words) == 1]
    return [spelling for text in alone for spelling in _in_usual_cases(text)]


def text_spellings(column: Column, texts: Sequence[str]) -> list[str]:
    """Return the cells that equal these texts. "443.0" is "443", and an address is itself in any form."""
    spellings = [re.sub(WHOLE_WITH_ZEROS.replace("$", r"\Z"), r"\1", text) for text in texts]
    if not column.zeros:
        spellings += texts
    spellings += in_short_form(pl.Series(spellings, dtype=pl.String)).to_list()
    if _has_mapped(column):
        spellings += [f"::ffff:{text}" for text in spellings if _DOTTED.fullmatch(text)]
    return spellings + _as_booleans_show(column, texts) + meeting(column.addresses, "in", list(texts))


def network_test(operand: Operand, column: Column, networks: Sequence[str]) -> Node:
    """Return the test for some networks. An IPv4 address that is written as IPv6 is still IPv4."""
    parsed = list(dict.fromkeys(ip_network(network.strip(), strict=False) for network in networks))
    plain = []
    mapped = []
    holds_all_mapped = False
    for network in parsed:
        if isinstance(network, IPv6Network) and network.subnet_of(_MAPPED):
            network = ip_network(f"{network[0].ipv4_mapped}/{network.prefixlen - _MAPPED.prefixlen}")
        plain.append(str(network))
        if isinstance(network, IPv6Network):
            holds_all_mapped |= network.supernet_of(_MAPPED)
        elif _has_mapped(column):
            mapped.append(f"::ffff:{network[0]}/{network.prefixlen + _MAPPED.prefixlen}")
    if not plain:
        return NO_ROW
    test: Node = InNetwork(operand, (*plain, *mapped))
    if holds_all_mapped and _has_mapped(column):
        outside = all_of([InNetwork(operand, tuple(plain)), negated(InNetwork(operand, (str(_MAPPED),)))])
        test = any_of([outside, InNetwork(operand, tuple(mapped)) if mapped else NO_ROW])
    adorned = [cell for cell in column.addresses if "%" in cell or "]" in cell]
    return any_of([test, one_of(operand, meeting(adorned, "network", list(networks)))])


def _has_mapped(column: Column) -> bool:
    return any(cell.startswith("::ffff:") for cell in column.addresses)
