"""One test as Sigma's modifiers and values, in spellings that every stock backend reads alike."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, ip_network
from typing import NamedTuple

from shark_engine.exports import tree
from shark_engine.exports.languages.syntax import ipv4_starts
from shark_engine.exports.tree import Value
from shark_engine.messages import in_sigma

#: Validators object to an escaped wildcard or a control character, and Splunk cannot search for a `*`.
#: Lucene's backend leaves the wide space unescaped.
_AWKWARD = re.compile("[*?\x00-\x1f\u3000]")
#: Lucene's backend leaves these bare, and they are operators only in capitals.
_OPERATORS = ("AND", "OR", "NOT")
#: Lucene's regular expressions match whole cells and have no anchors, and the others need them. To Lucene
#: `+?` makes a character optional. To the others it asks for the anchor at least once.
_START = "(^)+?"
_END = "($)+?"
_ANY_TEXT = "([.]|[^.])*"  # a dot alone may stop at a line break
_MAPPED_BITS = 96  # of ::ffff:, after which an IPv4 address stands
_MODIFIERS = {(True, True): "contains", (False, True): "startswith", (True, False): "endswith"}


class Item(NamedTuple):
    """A field with its modifier, and one value."""

    key: str
    value: Value | None


def field_name(operand: tree.Operand) -> str:
    name = tree.field_of(operand).name
    if not name or "|" in name:
        raise in_sigma.sigma_name_invalid(column=name)
    return name


def plain_field(operand: tree.Operand) -> str:
    """Return the name of the field that has the operand's own values."""
    name = field_name(operand)
    is_number = isinstance(operand, tree.Amount) and operand.field.type == "number"
    if not (is_number or isinstance(operand, tree.Field)):
        raise in_sigma.sigma_operand_computed(column=name, operand=type(operand).__name__)
    return name


def alternatives(test: tree.Equals | tree.Compare | tree.Like | tree.InNetwork) -> list[list[Item]]:
    """Return lists of items. The test holds if all the items of any list do."""
    operand = test.operand
    if isinstance(test, tree.Like):
        return [[_pattern(operand, test.parts)]]
    if isinstance(test, tree.InNetwork):
        return [[item] for network in test.networks for item in _in_network(operand, network)]
    if isinstance(test, tree.Compare):
        name, bound = _number(operand, test.bound)
        return [[Item(f"{name}|{test.order}", bound)]]
    found = [_equal(operand, value) for value in test.values]
    for whole in tree.whole_numbers(test):
        found.append([_regex(operand, f"{_literal(whole)}[.]0+")])
    return found


def _in_network(operand: tree.Operand, network: str) -> list[Item]:
    """Return items of which one must hold. With `cidr`, Lucene's backend leaves a name's spaces bare."""
    name = plain_field(operand)
    if " " not in name:
        return [Item(f"{name}|cidr", network)]
    plain = Item(name, network)  # which a field of addresses reads as a network
    parsed = ip_network(network)
    prefix = ""
    if not isinstance(parsed, IPv4Network):
        if parsed[0].ipv4_mapped is None:
            return [plain, Item(f"{name}|cidr", network)]
        prefix = "::ffff:"
        parsed = IPv4Network((parsed[0].ipv4_mapped, parsed.prefixlen - _MAPPED_BITS))
    items = [plain]
    for start in ipv4_starts(parsed):
        is_whole = start[-1:].isdigit()
        rest = [] if is_whole else [*["."] * (3 - start.count(".")), ""]
        items.append(_pattern(operand, [prefix + start, *rest]))
    return items


def _equal(operand: tree.Operand, value: Value) -> list[Item]:
    if isinstance(value, str):
        return [_pattern(operand, [value])]
    if tree.type_of(operand) == "boolean":
        return [Item(field_name(operand), value)]
    name, number = _number(operand, value)
    if number < 0:  # Lucene's backend writes a bare minus, which does not parse
        return [Item(f"{name}|gte", number), Item(f"{name}|lte", number)]
    return [Item(name, number)]


def _number(operand: tree.Operand, number: float) -> tuple[str, float]:
    """Return the field's name, and the number in the field's own unit."""
    if tree.type_of(operand) == "list":
        raise in_sigma.sigma_list_test(column=field_name(operand))
    if isinstance(operand, tree.Time) and operand.part == "seconds" and operand.spelling in tree.PER_SECOND:
        number *= tree.PER_SECOND[operand.spelling]
        operand = operand.field
    name = plain_field(operand)
    if float(number) != number:
        raise in_sigma.sigma_number_inexact(column=name, value=number)
    return name, number


def _pattern(operand: tree.Operand, parts: Sequence[str]) -> Item:
    """Return the item for a whole text, which is one part, or for the parts of a `Like`."""
    is_whole = len(parts) == 1
    open_start = not is_whole and not parts[0]
    open_end = not is_whole and not parts[-1]
    fixed = [part for part in parts if part]
    text = "".join(fixed)
    if isinstance(operand, tree.Trimmed):
        if text != text.strip(" "):
            raise in_sigma.sigma_operand_computed(column=field_name(operand), operand="Trimmed")
        if open_start and open_end:
            operand = operand.field
    is_numeral = is_whole and _is_integer(text)
    if isinstance(operand, tree.Field) and is_numeral and re.fullmatch("0|[1-9][0-9]{0,14}", text):
        return Item(field_name(operand), int(text))  # validators want it so, and a float holds 15 digits
    is_range = is_whole and text.startswith(("<", ">"))  # to Lucene, even if it is escaped
    if is_numeral or is_range or _AWKWARD.search(text) or isinstance(operand, tree.Trimmed):
        return _regex(operand, _ANY_TEXT.join(map(_literal, fixed)), open_start, open_end)
    value = "*".join(part.replace("\\", "\\\\") for part in fixed)
    modifier = _MODIFIERS.get((open_start, open_end))
    name = plain_field(operand)
    return Item(f"{name}|{modifier}" if modifier else name, value.lower() if value in _OPERATORS else value)


def _is_integer(text: str) -> bool:
    """Return whether pySigma's validator takes the text for a number, as it does 007 and 1_000."""
    try:
        int(text)
    except ValueError:
        return False
    return " " not in text


def _regex(operand: tree.Operand, body: str, open_start: bool = False, open_end: bool = False) -> Item:
    spaces = " *" if isinstance(operand, tree.Trimmed) else ""
    name = field_name(operand) if spaces else plain_field(operand)
    start = ".*" if open_start else _START + spaces
    end = ".*" if open_end else spaces + _END
    return Item(f"{name}|re", start + body + end)


def _literal(text: str) -> str:
    """Return a regular expression for the text in any letter case. Lucene has no flag for that."""
    pieces = []
    for character in text:
        cases = [case for case in (character.lower(), character.upper(), character) if len(case) == 1]
        if character in "\\^[]":
            pieces.append(f"\\{character}")
        elif len(set(cases)) > 1 or character in '.?+*|{}()"#@&<>~$':
            pieces.append(f"[{''.join(dict.fromkeys(cases))}]")
        else:
            pieces.append(character)
    return "".join(pieces)
