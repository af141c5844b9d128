"""The condition language of filters and rules: its syntax, and the rows that meet a condition.

A condition is a list of branches, of which any may hold. A branch gives a test for each of some columns, and
all must hold. A test gives an operand for each of some operators.
"""

import re
from typing import Any

import polars as pl

from shark_engine.errors import suggestion
from shark_engine.messages import in_conditions
from shark_engine.spec import Condition
from shark_engine.tables import ReadOptions
from shark_engine.tables.typing.cellwise import pooled_by
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.operands import Scalar, address_ranges, as_list, as_number, is_time, show_operand
from shark_engine.transform.operators import OPERATORS, ORDERS, ComparedColumn

#: These bound the work that one request can ask for.
MAX_COMPARISONS = 200
MAX_VALUES = 10_000
#: About the largest float.
_MAX_NUMBER = 1e308
_SURROGATE = re.compile("[\ud800-\udfff]")
#: What other query languages call our operators, for the hint in an error.
_FOREIGN_OPERATORS = {
    **dict.fromkeys(("=", "==", "eq", "equals"), "in"),
    **dict.fromkeys(("!=", "ne", "not"), "not_in"),
    **dict.fromkeys((">=", "ge"), "gte"),
    **dict.fromkeys(("<=", "le"), "lte"),
    **dict.fromkeys(("like", "regex"), "contains"),
    **dict.fromkeys(("exists", "null"), "missing"),
    ">": "gt",
    "<": "lt",
    "cidr": "network",
}


def any_of(branches: list[dict[str, Any]]) -> Condition:
    """Return the shortest condition with these branches."""
    return branches[0] if len(branches) == 1 else branches


def condition_columns(condition: Condition) -> list[str]:
    """Return the columns that a condition names, each once, in order."""
    names: list[str] = []
    for branch in branches_of(condition):
        names.extend(branch)
    return list(dict.fromkeys(names))


def matches(frame: pl.DataFrame, condition: Condition, options: ReadOptions, field: str) -> pl.Series:
    """Return for each row whether it meets the condition. A column that the frame lacks is all missing."""
    check_condition(condition, field)
    return Matcher(frame, options, field).rows(condition)


class Matcher:
    """Tests many conditions on one frame, and reads each of its columns once."""

    def __init__(self, frame: pl.DataFrame, options: ReadOptions, field: str = "where") -> None:
        self.frame = frame
        self.options = options
        self.field = field
        self._columns: dict[str, ComparedColumn] = {}

    def cells(self, name: str) -> ComparedColumn:
        if name not in self._columns:
            if name in self.frame:
                column = self.frame[name]
            else:
                column = pl.repeat(None, self.frame.height, eager=True)
            self._columns[name] = ComparedColumn(name, column, self.options, self.field)
        return self._columns[name]

    def rows(self, condition: Condition) -> pl.Series:
        """Return for each row whether it meets a condition that has been checked."""
        any_branch = pl.repeat(False, self.frame.height, eager=True)
        for branch in branches_of(condition):
            holds = pl.repeat(True, self.frame.height, eager=True)
            for name in pooled_by(branch, lambda name: [self.cells(name).column]):
                for op, operand in operations_of(branch[name]):
                    holds &= self.cells(name).meets(op, operand)
            any_branch |= holds
        return any_branch.alias(self.field)


def check_condition(condition: object, field: str) -> None:
    """Refuse what is no condition, whatever the table. `field` names it in the message."""
    comparisons = 0
    values = 0
    for branch in as_list(condition):
        if not isinstance(branch, dict) or not all(isinstance(name, str) for name in branch):
            raise in_conditions.condition_not_an_object(field=field, shown=show_operand(branch))
        if not branch:  # it compares nothing, but still costs a pass over the rows
            comparisons += 1
            _check_size(comparisons, values, field)
        for column, test in branch.items():
            if test == {}:
                raise in_conditions.operator_absent(field=field, column=column, operators=list(OPERATORS))
            for op, operand in operations_of(test):
                comparisons += 1
                values += len(as_list(operand))
                _check_size(comparisons, values, field)
                _check_operation(op, operand, field, column)


def _check_size(comparisons: int, values: int, field: str) -> None:
    if comparisons > MAX_COMPARISONS or values > MAX_VALUES:
        raise in_conditions.condition_too_large(
            field=field, max_comparisons=MAX_COMPARISONS, max_values=MAX_VALUES
        )


def _check_operation(op: str, operand: Any, field: str, column: str) -> None:
    if op not in OPERATORS:
        word = str(op)[:60]
        meant = _FOREIGN_OPERATORS.get(word.lstrip("$").lower(), word)
        raise in_conditions.operator_unknown(
            field=field,
            column=column,
            operator=word,
            hint=suggestion(meant, OPERATORS),
            operators=list(OPERATORS),
        )
    if op == "missing":
        if not isinstance(operand, bool):
            raise in_conditions.operand_not_boolean(field=field, column=column, shown=show_operand(operand))
    elif op in ("in", "not_in", "network"):
        for value in as_list(operand):
            _check_value(op, value, field, column)
    else:
        _check_value(op, operand, field, column)


def _check_value(op: str, value: object, field: str, column: str) -> None:
    if value is None:
        raise in_conditions.operand_null(field=field, column=column)
    if isinstance(value, int | float) and not abs(value) < _MAX_NUMBER:  # NaN is not less either
        raise in_conditions.operand_not_finite(field=field, column=column)
    if isinstance(value, str) and _SURROGATE.search(value):
        raise in_conditions.operand_not_unicode(field=field, column=column, shown=show_operand(value))
    if op in ORDERS and as_number(value) is None and not is_time(value):
        raise in_conditions.operand_not_ordered(
            field=field, column=column, operator=op, shown=show_operand(value)
        )
    if op == "contains" and not isinstance(value, str):
        raise in_conditions.operand_not_text(field=field, column=column, shown=show_operand(value))
    if op == "network" and not address_ranges(value):
        raise in_conditions.operand_not_network(field=field, column=column, shown=show_operand(value))
    if not isinstance(value, Scalar):
        raise in_conditions.operand_not_scalar(field=field, column=column, shown=show_operand(value))
