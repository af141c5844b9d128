"""A test of `NAME.ip` as patterns on the text, for the languages that cannot extract the address."""

from collections.abc import Iterable
from ipaddress import IPv4Network, ip_address, ip_network
from string import digits
from typing import Any

import polars as pl

from shark_engine.exports.languages.syntax import ipv4_starts
from shark_engine.exports.translation.patterns import MAX_PATTERNS, Pattern, fits_any, like_any
from shark_engine.exports.translation.templates import exactly
from shark_engine.exports.tree import Node, Operand, all_of, any_of, negated
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.transform.operands import as_list

_COMMON_BORDERS = 8  # pairs of characters around other addresses that are allowed for too
_MAX_PREFIXES = 16  # a network that ends within an octet is spelt out up to this
_MAX_LONGER = 40  # texts to rule out. One address has at most 20
#: What most often stands before an address. Empty text is the message's start.
_USUAL_BEFORE = ("", " ", "=", ":", "[", "(", '"', ",", "/", "@")
_DOTTED: Pattern = ("", ".", ".", ".", "")


def by_patterns(
    name: str, text: Operand, examples: pl.DataFrame, is_wanted: pl.Series, op: str, operand: Any
) -> Node | None:
    """Return the test that takes just the wanted examples, or None if it has no such form."""
    if op == "missing":
        is_exact = fits_any([_DOTTED], examples["text"]).equals(~is_wanted)
        return negated(like_any(text, [_DOTTED])) if is_exact else None
    starts = _starts(op, as_list(operand))
    if starts is None:
        return None
    own = examples.filter(is_wanted)
    others = examples.filter(~is_wanted)
    patterns = [pattern for start in starts for pattern in _anywhere(start)]
    longer = [("", each, "") for start in starts for each in _longer(start)]
    if len(longer) > _MAX_LONGER or len(patterns) > MAX_PATTERNS:
        return _as_seen(name, text, starts, own, others, _borders(examples)[:_COMMON_BORDERS] or [(" ", " ")])

    def is_left(rows: pl.DataFrame) -> pl.Series:
        return ~fits_any(longer, rows["text"])

    is_taken = is_left(own) & fits_any(patterns, own["text"])
    general = exactly(name, text, patterns, own.filter(is_taken), others.filter(is_left(others)))
    # Such as a message that has a longer address too.
    rest = _as_seen(name, text, starts, own.filter(~is_taken), others, [])
    return None if rest is None else any_of([all_of([general, negated(like_any(text, longer))]), rest])


def surroundings(examples: pl.DataFrame) -> pl.DataFrame:
    """Return the character `before` and `after` each example's address: empty at an end, null if unknown."""
    pieces = pl.col("text").str.split(pl.col("value"))
    is_once = pieces.list.len() == 2
    return examples.select(
        before=pl.when(is_once).then(pieces.list.first().str.tail(1)),
        after=pl.when(is_once).then(pieces.list.last().str.head(1)),
    )


def _anywhere(start: str) -> list[Pattern]:
    """Return the patterns for a start. One or two octets are also found amid an address, or in a number."""
    dots = start.count(".")
    if ":" in start or dots == 3:
        return [("", start, "")]
    # A colon, one number and a dot are more often the seconds of a time.
    borders = [before for before in _USUAL_BEFORE if dots > 1 or before != ":"]
    return [(*_bordered(start, before, "")[:-1], *["."] * (3 - dots), "") for before in borders]


def _longer(start: str) -> list[str]:
    """Return the texts that have the start in them, and belong to another address."""
    if ":" in start:
        last = start.rpartition(":")[2]
        return [start + digit for digit in "0123456789abcdef"] if len(last) < 4 else []
    if start.count(".") < 3:
        return []
    first, *_, last = start.split(".")
    octets = [str(octet) for octet in range(256)]
    before = [digit for digit in digits if any(octet.endswith(digit + first) for octet in octets)]
    after = [digit for digit in digits if last and last + digit in octets]
    return [digit + start for digit in before] + [start + digit for digit in after]


def _as_seen(
    name: str,
    text: Operand,
    starts: list[str],
    own: pl.DataFrame,
    others: pl.DataFrame,
    further: list[tuple[str, str]],
) -> Node | None:
    """Return the test for the starts between the borders that its own examples have, or some further ones."""
    borders = [*_borders(own), *further]
    patterns = list(dict.fromkeys(_bordered(start, *pair) for start in starts for pair in borders))
    return exactly(name, text, patterns, own, others) if len(patterns) <= MAX_PATTERNS else None


def _borders(examples: pl.DataFrame) -> list[tuple[str, str]]:
    """Return the pairs of characters that stand around the addresses, the commonest first."""
    counts = surroundings(examples).drop_nulls().group_by("before", "after").len()
    return [
        (before, after) for before, after, _ in counts.sort("len", "before", "after", descending=True).rows()
    ]


def _starts(op: str, values: list[Any]) -> list[str] | None:
    """Return whole addresses, and first octets that end in a dot, or None if the operator has none."""
    if op == "in":
        return list(_addresses(values))
    if op != "network":
        return None
    starts = []
    for value in values:
        network = ip_network(value.strip(), strict=False)
        if not isinstance(network, IPv4Network) or not network.prefixlen:
            return None
        own = ipv4_starts(network)
        if len(own) > _MAX_PREFIXES:
            return None
        starts += own
    return starts


def _addresses(values: list[Any]) -> Iterable[str]:
    texts = pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String)
    for text in in_short_form(texts):
        try:
            ip_address(text)
        except ValueError:
            continue
        yield text


def _bordered(start: str, before: str, after: str) -> Pattern:
    is_whole = not start.endswith(".")
    opening = ("",) if before else ()
    closing = ("",) if after or not is_whole else ()
    return (*opening, before + start + (after if is_whole else ""), *closing)
