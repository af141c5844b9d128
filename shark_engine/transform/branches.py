"""The parts of a condition. Putting one into words needs these, and no Polars."""

from collections.abc import Iterable
from typing import Any

from shark_engine.spec import Condition


def branches_of(condition: Condition) -> list[dict[str, Any]]:
    return condition if isinstance(condition, list) else [condition]


def operations_of(test: Any) -> Iterable[tuple[str, Any]]:
    """Return a test's operators with their operands. A bare value or list stands for `in`."""
    return test.items() if isinstance(test, dict) else [("in", test)]
