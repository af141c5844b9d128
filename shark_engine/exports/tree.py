"""A rule as a query on the source table. Every language is written from this.

Logic has two values. A test of a null operand is false, but for `Missing`, and `Not` of it is then true.
Text is compared exactly: letter case and trailing spaces count. A test of a list holds if it does for any
item, except that `Missing` asks whether the list itself is null.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

FieldType = Literal["text", "number", "boolean", "list", "time"]
#: `typed` is the engine's own type, in UTC. `iso` is text such as 2024-01-02T03:04:05.678+01:00, in which a
#: space may stand for the T, and the fraction and the zone (Z, +01:00 or +0100; else UTC) may be absent. The
#: next four count from 1970, in a field of numbers or of text. `other` occurs only in a window or a measure,
#: and is for a language that has the event's time anyway.
TimeSpelling = Literal["typed", "iso", "seconds", "milliseconds", "microseconds", "nanoseconds", "other"]
Order = Literal["gt", "gte", "lt", "lte"]
Value = str | int | float | bool

#: What is left of an `Amount` must be this.
NUMBER = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
#: The words that a loader may make booleans, in any letter case.
TRUTHS = ("true", "false")
PER_SECOND = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}


@dataclass(frozen=True)
class Field:
    """A column of the source table. In `Aggregation.having`, it is a key or a measure."""

    name: str
    type: FieldType


@dataclass(frozen=True)
class Trimmed:
    """Text without the spaces at its ends, with which some files line up their columns."""

    field: Field


@dataclass(frozen=True)
class Amount:
    """Text read as a number, or null if it is none.

    Trim its spaces. Make the `replacements` in order, each wherever it fits. Cut off the first of the
    `suffixes` that it ends in, if any. What is left must be a `NUMBER`: take it as a 64-bit float, and
    multiply by the suffix's factor, also a float. That is SHARK's own arithmetic, so it rounds alike.

    If the field's type is `number`, there are no replacements or suffixes, and the table may hold either
    numbers and nulls, or text with `markers` such as `-`. A language without casts can test the field itself.
    """

    field: Field
    replacements: tuple[tuple[str, str], ...] = ()
    suffixes: tuple[tuple[str, float], ...] = ()
    markers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Time:
    """A time as a number: its seconds since 1970 with their fraction, or its hour or weekday in UTC."""

    field: Field
    spelling: TimeSpelling
    part: Literal["seconds", "hour", "weekday"] = "seconds"  # Monday is 1, and Sunday 7


@dataclass(frozen=True)
class Extract:
    """The one capturing group of a regular expression's first match, or null. RE2, PCRE and Java agree."""

    field: Field
    regex: str


@dataclass(frozen=True)
class Choice:
    """The text of the first case that holds, or null. It occurs only as a key or under a measure."""

    field: Field  # the one that the cases test
    cases: tuple[tuple["Node", str], ...]


Operand = Field | Trimmed | Amount | Time | Extract | Choice


@dataclass(frozen=True)
class Missing:
    """The operand is null, or is text that is one of the markers."""

    operand: Operand
    markers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Equals:
    """The operand is one of the values. There is at least one, and each has the operand's type."""

    operand: Operand
    values: tuple[Value, ...]
    #: Whether a value such as "443" also stands for "443.0" and "443.00". Few columns have such cells.
    zeros: bool = False


@dataclass(frozen=True)
class Compare:
    operand: Operand
    order: Order
    bound: int | float


@dataclass(frozen=True)
class Like:
    """The whole text is these fixed parts, with any text or none between them, line breaks included.

    There are at least two parts. Only the first and the last can be empty: ("", "a", "") is "contains a".
    """

    operand: Operand
    parts: tuple[str, ...]


@dataclass(frozen=True)
class InNetwork:
    """The text is an address in one of these networks, such as 10.0.0.0/8 or 2001:db8::/32.

    An IPv4 network holds dotted addresses, and an IPv6 network those with colons. Other text is in none.
    """

    operand: Operand
    networks: tuple[str, ...]


@dataclass(frozen=True)
class And:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Not:
    part: "Node"


@dataclass(frozen=True)
class Either:
    """One test of a text in two forms, which agree on the rows that SHARK has.

    `by_regex` tests an `Extract`, and is right for more of the rows to come. `by_patterns` has none.
    """

    operand: Operand
    by_regex: "Node"
    by_patterns: "Node"


Test = Missing | Equals | Compare | Like | InNetwork
Node = Test | Either | And | Or | Not

#: These two are never inside another node. Any other `And` or `Or` has at least two parts.
EVERY_ROW = And(())
NO_ROW = Or(())


@dataclass(frozen=True)
class Key:
    """What the events of a group share. Null is a key like any other."""

    name: str  # a `Field` keeps its own; any other name is as a measure's
    operand: Operand


@dataclass(frozen=True)
class Window:
    """A further key: floor(time / seconds) * seconds, in seconds since 1970."""

    name: str
    time: Time
    seconds: int


@dataclass(frozen=True)
class Measure:
    """A figure of a group's events that meet `only` and whose operand is not null.

    `count` has no operand. `sum` and `distinct` of no events are 0, and the others null. `median` is exact:
    the mean of the middle two, if there are two. `top` is the commonest value; of several, the one whose
    text is first in byte order, even if they are numbers. `span` is the last time less the first. `gap` is
    the median step from one time to the next, and null for one event. Times differ by whole microseconds,
    so round each difference to six decimals.
    """

    name: str  # of ASCII letters, digits and `_`, and unlike the name of any column, in any letter case
    function: Literal["count", "sum", "median", "distinct", "top", "span", "gap"]
    operand: Operand | None = None
    only: Node = EVERY_ROW


@dataclass(frozen=True)
class Aggregation:
    """The groups that meet `having`, whose fields are the keys, the window and the measures, by name."""

    keys: tuple[Key, ...]
    window: Window | None
    measures: tuple[Measure, ...]
    having: Node


@dataclass(frozen=True)
class Query:
    """The rows that meet `where`, or with an aggregation some groups of those rows."""

    where: Node
    aggregation: Aggregation | None
    columns: tuple[str, ...]  # all that the source has


def all_of(parts: Iterable[Node]) -> Node:
    """Return the simplest node that holds where all the parts do."""
    flat: list[Node] = []
    for part in parts:
        flat += part.parts if isinstance(part, And) else [part]
    flat = list(dict.fromkeys(flat))
    if NO_ROW in flat:
        return NO_ROW
    return flat[0] if len(flat) == 1 else And(tuple(flat))


def any_of(parts: Iterable[Node]) -> Node:
    """Return the simplest node that holds where any of the parts does."""
    flat: list[Node] = []
    for part in parts:
        flat += part.parts if isinstance(part, Or) else [part]
    flat = list(dict.fromkeys(flat))
    if EVERY_ROW in flat:
        return EVERY_ROW
    return flat[0] if len(flat) == 1 else Or(tuple(flat))


def negated(node: Node) -> Node:
    if node in (EVERY_ROW, NO_ROW):
        return NO_ROW if node == EVERY_ROW else EVERY_ROW
    return node.part if isinstance(node, Not) else Not(node)


def one_of(operand: Operand, values: Iterable[Value], *, zeros: bool = False) -> Node:
    """Return the test for these values, of which there may be none."""
    distinct = tuple(dict.fromkeys(values))
    return Equals(operand, distinct, zeros) if distinct else NO_ROW


def tests_in(node: Node) -> Iterator[Test]:
    """Yield the tests that a node is made of. Those of an `Either` are its patterns."""
    if isinstance(node, And | Or):
        for part in node.parts:
            yield from tests_in(part)
    elif isinstance(node, Not):
        yield from tests_in(node.part)
    elif isinstance(node, Either):
        yield from tests_in(node.by_patterns)
    else:
        yield node


def patterns_of_one_field(node: Node) -> list[Like]:
    """Return the parts of an `Or`, if they all are patterns on one field of text, and else none."""
    parts = node.parts if isinstance(node, Or) else ()
    patterns = [part for part in parts if isinstance(part, Like)]
    operands = {pattern.operand for pattern in patterns}
    is_plain = all(isinstance(operand, Field) and operand.type == "text" for operand in operands)
    return patterns if len(patterns) == len(parts) and len(operands) == 1 and is_plain else []


def field_of(operand: Operand) -> Field:
    """Return the column that an operand is made from, which a refusal names."""
    return operand if isinstance(operand, Field) else operand.field


def type_of(operand: Operand) -> FieldType:
    if isinstance(operand, Field):
        return operand.type
    return "number" if isinstance(operand, Amount | Time) else "text"


def has_truth(test: Equals) -> bool:
    """Return whether a value is the text `true` or `false`, so that the table may hold booleans."""
    return any(isinstance(value, str) and value.lower() in TRUTHS for value in test.values)


def whole_numbers(test: Equals) -> list[str]:
    """Return the values that also stand for their spellings with decimal zeros."""
    texts = [value for value in test.values if isinstance(value, str)]
    return [text for text in texts if test.zeros and re.fullmatch("[-+]?[0-9]+", text)]
