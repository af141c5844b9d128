"""Amounts and times as numbers. Without `exact`, Splunk rounds a result to its inputs' significant digits."""

from shark_engine.exports import tree
from shark_engine.exports.languages.piped import DAY, literal_pattern, suffix_pattern
from shark_engine.exports.languages.spl.literals import field, number, quoted, text
from shark_engine.messages import in_spl

_HOUR = 3600
#: The date, the clock, and the hours and minutes of the first zone, in a time with +0000 after it.
_ISO_PARTS = quoted("^(.{10}).(.{8})[.0-9]*Z?([+-]..):?(..).*")
_ISO_REJOINED = quoted(r"\1 \2 \3\4")
_ISO_FRACTION = quoted("^.{19}([.0-9]*).*")
_FRACTION_ALONE = quoted(r"0\1")


def trimmed(name: str) -> str:
    return f'trim({field(name)}, " ")'


def matches(subject: str, pattern: str) -> str:
    return f"match({subject}, {quoted(pattern)})"


def amount(operand: tree.Amount) -> str:
    """Return the number. Its text is checked first, since `tonumber` may also take words such as NaN."""
    column = operand.field.name
    cell = trimmed(column)
    for old, new in operand.replacements:
        cell = f"replace({cell}, {quoted(literal_pattern(old))}, {text(column, new)})"
    if not operand.suffixes:
        is_number = matches(cell, rf"^{tree.NUMBER}\z")
        return f"if({is_number}, tonumber({cell}), null())"
    units = suffix_pattern(operand)
    is_number = matches(cell, rf"^{tree.NUMBER}{units}?\z")
    last_unit = quoted(units + r"\z")
    factors = [
        matches(cell, literal_pattern(suffix) + r"\z") + f", {number(column, factor)}"
        for suffix, factor in operand.suffixes
    ]
    product = f'tonumber(replace({cell}, {last_unit}, "")) * case({", ".join(factors)}, true(), 1)'
    return f"if({is_number}, exact({product}), null())"


def time(operand: tree.Time) -> str:
    """Return the part by arithmetic, since `strftime` follows the user's time zone."""
    if operand.spelling in ("typed", "other"):
        raise in_spl.spl_time_unknown(column=operand.field.name)
    if operand.part == "seconds":
        return _seconds(operand)
    if operand.part == "hour":
        return f"({periods(operand, _HOUR)} % 24)"
    return f"(({periods(operand, DAY)} + 3) % 7 + 1)"  # 1970 began on a Thursday


def event_time(operand: tree.Time) -> str:
    """Return the seconds of the job's own time column, which is `_time` if its spelling is unknown."""
    return "_time" if operand.spelling in ("typed", "other") else _seconds(operand)


def periods(operand: tree.Time, seconds: int) -> str:
    """Return how many whole periods of this length have passed since 1970."""
    moment = _whole_seconds(operand.field.name) if operand.spelling == "iso" else event_time(operand)
    return f"floor(exact({moment} / {seconds}))"


def _seconds(operand: tree.Time) -> str:
    name = field(operand.field.name)
    if operand.spelling == "iso":
        fraction = f"tonumber(replace({name}, {_ISO_FRACTION}, {_FRACTION_ALONE}))"
        return f"exact({_whole_seconds(operand.field.name)} + {fraction})"
    count = name if operand.field.type == "number" else f"tonumber({name})"
    per_second = tree.PER_SECOND[operand.spelling]
    return count if per_second == 1 else f"exact({count} / {per_second})"


def _whole_seconds(name: str) -> str:
    """Return an ISO time without its fraction. Without a zone, `strptime` would take the user's."""
    with_zone = f'replace({field(name)} . "+0000", {_ISO_PARTS}, {_ISO_REJOINED})'
    return f'strptime({with_zone}, "%Y-%m-%d %H:%M:%S %z")'
