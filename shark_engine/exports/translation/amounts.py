"""The steps by which another engine gets from a column's text the numbers that the reader got."""

import re
from collections.abc import Sequence

import polars as pl

from shark_engine.exports.tree import NUMBER, Amount, Field
from shark_engine.messages import in_rules
from shark_engine.tables.readings import Notation
from shark_engine.tables.typing.apply_reading import numbers_by_reading

_PARTS = re.compile(r"(?P<before>[^0-9]*?)(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?)(?P<after>[^0-9]*)")
_SIGNS = "()+-−"
#: A column that has one of a family's units, in any letter case, may have any that it offers tomorrow.
_FAMILIES = {
    "b kb mb gb tb kib mib gib tib byte bytes": "B kB KB MB GB TB KiB MiB GiB TiB b kb mb gb tb",
    "k g t": "k K M G T",
    "bps kbps mbps gbps": "bps kbps Kbps Mbps Gbps",
    "ns us µs μs ms s sec secs min mins h hr hrs d": "ns us ms s sec m min h d",
    "second seconds minute minutes hour hours day days": "second seconds minute minutes hour hours day days",
}


def amount_of(column: str, name: str, notation: Notation, strays: Sequence[str]) -> Amount:
    """Return the operand for the field of this name. It is tried on the examples and the stray cells."""
    removed: set[str] = set()
    marks: set[str] = set()
    probes = {}  # by unit, a cell that has one of it
    for cell in notation.examples:
        parts = _PARTS.fullmatch(cell.strip(" "))
        if parts is None:
            continue  # it is refused below, unless it has an exponent
        marks.update(re.findall(r"[^0-9]", parts["digits"]), re.findall(r"[\s()−]", cell.strip(" ")))
        removed.add(_bare(parts["before"]))
        unit = _bare(parts["after"])
        probes[unit] = f"1 {unit}" if re.match(r"\s", parts["after"]) else f"1{unit}"
    if notation.reading.kind == "amounts":
        seen = {unit.lower() for unit in probes}
        for known, offered in _FAMILIES.items():
            if not seen.isdisjoint(known.split()):
                probes |= {unit: f"1{unit}" for unit in offered.split() if unit not in probes}
        marks.add(" ")  # which may stand before a unit
    factors = dict(zip(probes, _numbers(list(probes.values()), notation), strict=True))
    suffixes = [(unit, float(factors[unit] or 1)) for unit in _longest_first(set(factors))]
    if all(factor == 1 for _, factor in suffixes):
        removed.update(factors)
        suffixes = []
    replacements = [(text, "") for text in _longest_first(removed)] + _of_marks(marks, notation)
    amount = Amount(Field(name, "text"), tuple(replacements), tuple(suffixes))
    tried = [*notation.examples, *strays]
    for cell, number in zip(tried, _numbers(tried, notation), strict=True):
        if _value(amount, cell) != number:
            raise in_rules.rule_amount_irregular(column=column, cell=cell)
    return amount


def left_as_text(cells: list[str], notation: Notation | None) -> list[str]:
    """Return the cells that the reader leaves as they are. No condition sees the text of the others."""
    if notation is None or not cells:
        return cells
    return [cell for cell, number in zip(cells, _numbers(cells, notation), strict=True) if number is None]


def _bare(text: str) -> str:
    return "".join(text.split()).strip(_SIGNS)


def _longest_first(texts: set[str]) -> list[str]:
    return sorted(texts - {""}, key=lambda text: (-len(text), text))


def _of_marks(marks: set[str], notation: Notation) -> list[tuple[str, str]]:
    """Return the replacements that leave a sign, digits and a decimal point."""
    reading = notation.reading
    has_comma = "," in (reading.decimal, reading.unit_decimal)
    decimal = "," if has_comma else "."
    if reading.kind == "numbers":  # a larger number than any so far would have its digits grouped
        marks = marks | {"." if has_comma else ","}
    minus = [mark for mark in "(−" if mark in marks]
    replacements = [(mark, "") for mark in sorted(marks - {decimal, *minus})]
    replacements += [(mark, "-") for mark in minus]
    return [*replacements, (",", ".")] if has_comma else replacements


def _numbers(cells: list[str], notation: Notation) -> list[float | None]:
    return numbers_by_reading(pl.Series("cell", cells, pl.String), notation.reading, []).to_list()


def _value(amount: Amount, cell: str) -> float | None:
    text = cell.strip(" ")
    for old, new in amount.replacements:
        text = text.replace(old, new)
    suffix, factor = next((pair for pair in amount.suffixes if text.endswith(pair[0])), ("", 1.0))
    text = text.removesuffix(suffix)
    return float(text) * factor if re.fullmatch(NUMBER, text) else None
