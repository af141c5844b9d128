"""Fewer branches for the same rows."""

from typing import Any

from shark_engine.transform.branches import operations_of
from shark_engine.transform.operands import as_list
from shark_engine.transform.operators import ORDERS

Branch = dict[str, Any]


def merged_branches(branches: list[Branch]) -> list[Branch]:
    """Return the branches without any that a later one includes, and with lists of values joined."""
    merged: list[Branch] = []
    for branch in branches:
        merged = [earlier for earlier in merged if not _includes(branch, earlier)]
        for place, earlier in enumerate(merged):
            joined = _joined(earlier, branch)
            if joined:
                merged[place] = joined
                break
        else:
            merged.append(branch)
    return merged


def _includes(wide: Branch, narrow: Branch) -> bool:
    """Return whether each comparison of one branch is plainly implied by a comparison of the other."""
    return all(
        column in narrow and any(_implies(*other, op, operand) for other in operations_of(narrow[column]))
        for column, test in wide.items()
        for op, operand in operations_of(test)
    )


def _implies(op: str, operand: Any, wide_op: str, wide_operand: Any) -> bool:
    if op == wide_op == "in":
        return all(value in as_list(wide_operand) for value in as_list(operand))
    are_bounds = op in ORDERS and wide_op in ORDERS and op[0] == wide_op[0]  # on the same side
    if are_bounds and not isinstance(operand, str) and not isinstance(wide_operand, str):
        return bool(ORDERS[wide_op](operand, wide_operand) or (op, operand) == (wide_op, wide_operand))
    return (op, operand) == (wide_op, wide_operand)


def _joined(first: Branch, second: Branch) -> Branch | None:
    """Return one branch for two that differ only in the values that they list for a column."""
    if first.keys() != second.keys():
        return None
    differing = [column for column in first if first[column] != second[column]]
    if len(differing) != 1:
        return None
    (column,) = differing
    if isinstance(first[column], dict) or isinstance(second[column], dict):
        return None
    values = [*as_list(first[column]), *as_list(second[column])]
    return first | {column: list(dict.fromkeys(values))}
