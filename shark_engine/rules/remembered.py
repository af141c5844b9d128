"""Tests a condition that was made for an earlier table."""

from contextlib import suppress

import numpy as np

from shark_engine.errors import InputError
from shark_engine.kernels.arrays import I64
from shark_engine.spec import Condition
from shark_engine.transform.conditions import Matcher, branches_of


def rows_meeting(where: Condition, table: Matcher) -> I64:
    """Return the rows that meet it. None meets a branch whose column is gone, or now holds another type."""
    rows = [np.empty(0, np.int64)]
    for branch in branches_of(where):
        if all(name in table.frame for name in branch):
            with suppress(InputError):
                rows.append(table.rows(branch).arg_true().to_numpy())
    return np.unique(np.concatenate(rows)) if len(rows) > 2 else rows[-1]
