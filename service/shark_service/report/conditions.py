"""A condition in words, for the report and the command."""

from typing import Any

from shark_engine.escapes import visible
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.operands import as_list
from shark_engine.wording import truncate
from shark_service.report.wording import cell

#: These keep a condition to a few lines. The job's result has all of it.
_BRANCHES_SHOWN = 4
_VALUES_SHOWN = 5
_LONGEST_TEXT = 160
#: Evidence on amounts goes by powers of ten, and this is the range that holds zero.
_AROUND_ZERO = {"gt": -1, "lt": 1}

#: By operator, the words before a single value.
_BEFORE_ONE = {
    "in": "is",
    "not_in": "is not",
    "gt": "is above",
    "gte": "is at least",
    "lt": "is below",
    "lte": "is at most",
    "network": "is in",
    "contains": "contains",
}
_BEFORE_SEVERAL = {"in": "is one of", "not_in": "is none of", "network": "is in one of"}


def in_words(condition: Condition) -> str:
    """Return a condition as a clause, such as `user is "root" and bytes is above 100`."""
    branches = branches_of(condition)
    if not branches:
        return "no row"
    clauses = [_branch(branch) for branch in branches[:_BRANCHES_SHOWN]]
    if len(branches) > _BRANCHES_SHOWN:
        clauses.append(f"{len(branches) - _BRANCHES_SHOWN:,} more")
    return "; or ".join(clauses)


def _branch(branch: dict[str, Any]) -> str:
    clauses = []
    for column, test in branch.items():
        name = truncate(column, _LONGEST_TEXT)
        operations = [_operation(operator, operand) for operator, operand in operations_of(test)]
        clauses += [f"{name} {words}" for words in (["is about 0"] if test == _AROUND_ZERO else operations)]
    return " and ".join(clauses) or "any row"


def _operation(operator: str, operand: Any) -> str:
    if operator == "missing":
        return "is missing" if operand else "is not missing"
    values = as_list(operand)
    if len(values) == 1:
        return f"{_BEFORE_ONE[operator]} {_value(values[0])}"
    listed = [_value(value) for value in values[:_VALUES_SHOWN]]
    if len(values) > _VALUES_SHOWN:
        listed.append(f"and {len(values) - _VALUES_SHOWN:,} more")
    return f"{_BEFORE_SEVERAL[operator]} ({', '.join(listed)})"


def _value(value: object) -> str:
    """Return a value unrounded, and text in quotes."""
    if isinstance(value, str):
        return f'"{visible(truncate(value, _LONGEST_TEXT))}"'
    return "null" if value is None else cell(value)
