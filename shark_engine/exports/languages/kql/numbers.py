"""Amounts and times in KQL. The casts take a column of text as well as one that is already typed."""

from shark_engine.exports import tree
from shark_engine.exports.languages.kql.literals import field, literal, moment
from shark_engine.exports.languages.piped import suffix_pattern
from shark_engine.messages import in_rules


def amount(operand: tree.Amount) -> str:
    """Return the number, which is null for words such as NaN that `toreal` would take."""
    column = operand.field.name
    if operand.field.type == "number":
        cast = f"toreal({field(column)})"
        return f"iff(isfinite({cast}), {cast}, real(null))"
    cell = f'trim(" +", tostring({field(column)}))'
    for old, new in operand.replacements:
        cell = f"replace_string({cell}, {literal(column, old)}, {literal(column, new)})"
    units = f"{suffix_pattern(operand)}?" if operand.suffixes else ""
    number = f"toreal(extract({literal(column, f'^({tree.NUMBER}){units}$')}, 1, {cell}))"
    if not operand.suffixes:
        return number
    factors = [f"{cell} endswith_cs {literal(column, unit)}, {factor!r}" for unit, factor in operand.suffixes]
    return f"({number} * case({', '.join(factors)}, 1.0))"


def time(operand: tree.Time) -> str:
    """Return the time's part as a number."""
    if operand.part == "hour":
        return f"hourofday({as_datetime(operand)})"
    if operand.part == "weekday":  # Kusto counts the days since Sunday
        return f"((toint(dayofweek({as_datetime(operand)}) / 1d) + 6) % 7 + 1)"
    if operand.spelling not in tree.PER_SECOND:
        return f"(({as_datetime(operand)} - {moment(0)}) / 1s)"
    per_second = tree.PER_SECOND[operand.spelling]
    return _count(operand) if per_second == 1 else f"({_count(operand)} / {per_second}.0)"


def as_datetime(operand: tree.Time) -> str:
    if operand.spelling == "other":
        raise in_rules.rule_time_irregular(column=operand.field.name)
    if operand.spelling in tree.PER_SECOND:
        return f"unixtime_{operand.spelling}_todatetime({_count(operand)})"
    return f"todatetime({field(operand.field.name)})"


def _count(operand: tree.Time) -> str:
    name = field(operand.field.name)
    return name if operand.field.type == "number" else f"toreal({name})"
