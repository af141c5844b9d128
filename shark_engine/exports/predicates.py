"""A rule's condition in the plain form that every language is written from: an OR of ANDs of predicates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from shark_engine.errors import InputError
from shark_engine.exports.syntax import BEYOND_64_BITS, SIGNS
from shark_engine.messages import in_rules
from shark_engine.spec import Condition
from shark_engine.transform.conditions import branches_of, check_condition, operations_of
from shark_engine.transform.operands import as_list

ColumnType = Literal["number", "boolean", "text", "list", "derived"]

_WHOLE = re.compile(r"([-+]?[0-9]+)(\.0+)?")


class Predicate(NamedTuple):
    """One operator on one column. `in` and `not_in` have at least one value, and `contains` some text."""

    column: str
    type: ColumnType
    op: str  # in, not_in, gt, gte, lt, lte, contains, missing or present
    values: Sequence[Any] = ()

    @property
    def texts(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    @property
    def whole_numbers(self) -> list[str]:
        """The texts that spell whole numbers. A cell equals "443" also if it is "443.0" or "443.00"."""
        return [text for text in self.texts if _WHOLE.fullmatch(text)]

    @property
    def zeros_pattern(self) -> str:
        """A regular expression, without anchors, for those other spellings."""
        alternatives = "|".join(whole.replace("+", "[+]") for whole in self.whole_numbers)
        return f"({alternatives})[.]0+"


#: The branches of a condition that every row meets, and of one that none does.
EVERY_ROW: list[list[Predicate]] = [[]]
NO_ROW: list[list[Predicate]] = []


def plain_branches(where: Condition, types: Mapping[str, ColumnType]) -> list[list[Predicate]]:
    """Return `EVERY_ROW`, `NO_ROW`, or branches of which none is empty."""
    try:
        check_condition(where, "where")
    except InputError as error:
        raise in_rules.rule_condition_invalid(cause=error.detail, column=error.column) from None
    branches = []
    for branch in branches_of(where):
        predicates = []
        for column, test in branch.items():
            column_type = _type_of(column, types)
            predicates += [
                _predicate(column, column_type, op, operand) for op, operand in operations_of(test)
            ]
        # With no values, `in` never holds and `not_in` always does.
        if not any(predicate.op == "in" and not predicate.values for predicate in predicates):
            branches.append(
                [predicate for predicate in predicates if predicate.op != "not_in" or predicate.values]
            )
    return branches if all(branches) else EVERY_ROW


def _type_of(column: str, types: Mapping[str, ColumnType]) -> ColumnType:
    if column not in types:
        raise in_rules.rule_column_unknown(column=column)
    if types[column] == "derived":
        raise in_rules.rule_column_derived(column=column)
    return types[column]


def _predicate(column: str, column_type: ColumnType, op: str, operand: Any) -> Predicate:
    if op == "missing":
        return Predicate(column, column_type, "missing" if operand else "present")
    if op == "contains" and operand == "" and column_type == "text":
        return Predicate(column, column_type, "present")
    if op not in ("in", "not_in", "contains", *SIGNS):
        raise in_rules.rule_operator_without_export(column=column, operator=op)
    values = as_list(operand)
    for value in values:
        if not _fits(op, value, column_type):
            raise in_rules.rule_operand_without_export(
                column=column, column_type=column_type, operator=op, shown=repr(value)[:60]
            )
    if op != "contains":
        values = [_without_zeros(value) for value in values]
    return Predicate(column, column_type, op, list(dict.fromkeys(values)))


def _fits(op: str, value: object, column_type: ColumnType) -> bool:
    """Return whether a value has its column's type. Other engines do not convert types as conditions do."""
    if isinstance(value, bool):
        return column_type == "boolean"
    if not isinstance(value, str):
        return column_type in ("number", "list")
    if op in SIGNS or (op == "contains" and value == ""):
        return False
    return column_type in ("text", "list")


def _without_zeros(value: Any) -> Any:
    """Return 443.0 as 443, and "443.0" as "443"."""
    if isinstance(value, str):
        whole = _WHOLE.fullmatch(value)
        return whole[1] if whole else value
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < BEYOND_64_BITS else float(value)
    return value
