"""A condition as it runs where letter case is ignored, as it is in Sigma."""

from typing import Any

import polars as pl

from shark_engine.kernels.arrays import Flags
from shark_engine.rules.remembered import flags_meeting
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.conditions import Matcher
from shark_engine.transform.operands import as_list
from shark_engine.transform.operators import ComparedColumn

_OF_TEXT = ("in", "not_in", "contains")


def tests_letters(where: Condition) -> bool:
    """Return whether a condition has an operand that could be spelt in another case."""
    tests = [test for branch in branches_of(where) for test in branch.values()]
    operands = [operand for test in tests for op, operand in operations_of(test) if op in _OF_TEXT]
    texts = [value for operand in operands for value in as_list(operand) if isinstance(value, str)]
    return any(text.lower() != text.upper() for text in texts)


class CaselessMatcher(Matcher):
    """A table's text in lower case. Each column is converted once, when a condition tests it."""

    def __init__(self, table: Matcher) -> None:
        super().__init__(table.frame, table.options)
        self._table = table

    def cells(self, name: str) -> ComparedColumn:
        if name not in self._columns:
            cells = self._table.cells(name)
            if cells.is_text or cells.column.dtype == pl.List(pl.String):
                cells = ComparedColumn(name, _lowered(cells.column), self.options, self.field)
            self._columns[name] = cells
        return self._columns[name]

    def flags(self, where: Condition) -> Flags:
        """Return for each row whether it meets the condition in some letter case."""
        branches = [
            {name: _lowered_test(test) for name, test in branch.items()} for branch in branches_of(where)
        ]
        return flags_meeting(branches, self)


def _lowered_test(test: Any) -> dict[str, Any]:
    return {
        op: _lowered_operand(operand) if op in _OF_TEXT else operand for op, operand in operations_of(test)
    }


def _lowered_operand(operand: Any) -> Any:
    if isinstance(operand, list):
        return [_lowered_operand(value) for value in operand]
    return operand.lower() if isinstance(operand, str) else operand


def _lowered(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.str.to_lowercase()
    return cells.list.eval(pl.element().str.to_lowercase())
