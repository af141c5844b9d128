"""SQL that runs unchanged in SQLite and PostgreSQL."""

from collections.abc import Iterable, Mapping

from shark_engine.exports.predicates import EVERY_ROW, NO_ROW, ColumnType, Predicate, plain_branches
from shark_engine.exports.rule import NamedRule
from shark_engine.exports.syntax import SIGNS, any_of_all, joined, number_in_64_bits, one_line
from shark_engine.messages import in_rules

_NAME_BYTES = 63  # PostgreSQL ignores the rest


def write(rule: NamedRule, types: Mapping[str, ColumnType]) -> str:
    """Return one expression in parentheses. It is never NULL, so NOT before it gives all the other rows."""
    branches = plain_branches(rule.where, types)
    if branches == EVERY_ROW:
        return "(1 = 1)"
    if branches == NO_ROW:
        return "(1 = 0)"
    terms = [_terms(branch, types) for branch in branches]
    return "(" + any_of_all(terms, "OR", "AND") + ")"


def comment(text: str) -> str:
    return f"-- {one_line(text)}"


def when(expression: str, key: str) -> str:
    return f"WHEN {expression} THEN {_text(one_line(key))}"


def case(body: str, has_when: bool) -> str:
    return f"CASE\n{body}END\n" if has_when else f"{body}NULL\n"


def _terms(branch: list[Predicate], names: Iterable[str]) -> list[str]:
    terms = []
    for predicate in branch:
        name = _quoted_name(predicate.column, names)
        if predicate.type == "list":
            raise in_rules.sql_list_column(column=predicate.column)
        if any("\0" in text for text in predicate.texts):
            raise in_rules.rule_text_with_nul(column=predicate.column, language="SQL")
        if predicate.op == "missing":
            terms.append(f"{name} IS NULL")
        elif predicate.op == "not_in":
            terms.append(f"({name} IS NULL OR {_among(name, predicate, negated=True)})")
        else:
            terms.append(f"{name} IS NOT NULL")
            if predicate.op == "in":
                terms.append(_among(name, predicate, negated=False))
            elif (
                predicate.op == "contains"
            ):  # LIKE ignores case in SQLite, and the two share no search function
                terms.append(f"replace({name}, {_text(predicate.values[0])}, '') <> {name}")
            elif predicate.op in SIGNS:
                terms.append(
                    f"{name} {SIGNS[predicate.op]} {_literal(predicate.column, predicate.values[0])}"
                )
    return list(dict.fromkeys(terms))


def _among(name: str, predicate: Predicate, negated: bool) -> str:
    if predicate.type == "boolean":  # SQLite would take TRUE for a column of that name
        parts = [f"NOT {name}" if value == negated else name for value in predicate.values]
        return joined("AND" if negated else "OR", parts)
    values = [_literal(predicate.column, value) for value in predicate.values]
    if not predicate.whole_numbers:
        return _listed(name, values, negated)
    # "443.00" without its last zeros is "443.", and it does end in a zero.
    stems = _listed(
        f"rtrim({name}, '0')", [_text(f"{whole}.") for whole in predicate.whole_numbers], negated=False
    )
    either = f"({_listed(name, values, negated=False)} OR ({stems} AND {name} LIKE '%0'))"
    return f"NOT {either}" if negated else either


def _listed(operand: str, values: list[str], negated: bool) -> str:
    if len(values) == 1:
        sign = "<>" if negated else "="
        return f"{operand} {sign} {values[0]}"
    keyword = "NOT IN" if negated else "IN"
    return f"{operand} {keyword} ({', '.join(values)})"


def _quoted_name(column: str, names: Iterable[str]) -> str:
    if not column or "\0" in column:
        raise in_rules.sql_name_invalid(column=column)
    for other in names:
        if other != column and _are_confusable(column.encode(), other.encode()):
            raise in_rules.sql_name_ambiguous(column=column, other=other)
    return '"' + column.replace('"', '""') + '"'


def _are_confusable(name: bytes, other: bytes) -> bool:
    """Return whether SQLite, which ignores ASCII case, or PostgreSQL takes two names for one."""
    return name.lower() == other.lower() or name[:_NAME_BYTES] == other[:_NAME_BYTES]


def _literal(column: str, value: str | float) -> str:
    return _text(value) if isinstance(value, str) else number_in_64_bits(column, value)


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
