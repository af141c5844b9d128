"""Tests a condition that was made for another table."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np

from shark_engine.errors import InputError
from shark_engine.kernels.arrays import I64, Flags
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of
from shark_engine.transform.conditions import Matcher


def testable_branches(where: Condition, columns: Container[str]) -> list[dict[str, Any]]:
    """Return the branches that test no other columns than these."""
    return [branch for branch in branches_of(where) if all(name in columns for name in branch)]


def flags_meeting(where: Condition, table: Matcher) -> Flags:
    """Return whether each row meets it. None meets a branch whose column is gone, or holds another type."""
    meets = np.zeros(table.frame.height, np.bool_)
    for branch in testable_branches(where, table.frame.columns):
        with suppress(InputError):
            meets |= table.rows(branch).to_numpy()
    return meets


def rows_meeting(where: Condition, table: Matcher) -> I64:
    """Return the places of those rows."""
    return np.flatnonzero(flags_meeting(where, table))
