"""The condition that describes a distant group: all its rows meet it, and hardly any known row does."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from shark_engine.columns.kinds import Use
from shark_engine.kernels.arrays import I64
from shark_engine.rules.learning import learn_conditions
from shark_engine.rules.remembered import rows_meeting
from shark_engine.series.cells import plain_name, to_features
from shark_engine.series.comparison import RowComparison
from shark_engine.series.distant.wording import column_costs
from shark_engine.spec import Condition
from shark_engine.transform.conditions import Matcher

#: A condition tests the few columns in which the group differs most, and then more while they help.
_FIRST_TESTS = 4
_MOST_TESTS = 8
_MOST_COLUMNS = 50
_MOST_LEVELS = 5
#: A bound lies beyond the group's extreme by this share of the way from its median to the known rows'.
_MARGIN = 0.2
_DIGITS = 3
#: A condition describes a group if it finds this share of its rows, and not many times as many.
_LEAST_RECALL = 0.5
_MOST_WIDENING = 3


class _Test(NamedTuple):
    column: str
    op: str
    operand: Any


class Described(NamedTuple):
    where: Condition  # one that no row meets, if none describes the group
    rows: I64
    usual: float  # the rows that met it in an earlier job, as the known rows that stand for them tell


def described(rows: I64, compared: RowComparison) -> Described:
    all_uses = compared.rows.columns.uses
    differing = [name for name in map(plain_name, column_costs(rows, compared)) if name in all_uses]
    memory = compared.memory
    known = Matcher(to_features(memory.known, all_uses), compared.rows.table.options)
    uses = {name: all_uses[name] for name in [*differing, *all_uses] if name in known.frame}
    uses = dict(list(uses.items())[:_MOST_COLUMNS])
    where: Condition = []
    if differing and all_uses[differing[0]] in ("text", "list"):
        where = _by_words(rows, uses, compared)
    elif differing and all_uses[differing[0]] != "vector":
        where = _box(rows, uses, differing, compared.rows.table, known)
    is_met = compared.meets(where)
    widening = np.count_nonzero(is_met & ~compared.is_distant) / len(rows)
    if is_met[rows].mean() < _LEAST_RECALL or widening > _MOST_WIDENING:
        return Described([], rows, 0)
    usual = float(memory.known["total"].gather(rows_meeting(where, known)).sum()) / memory.info.jobs
    return Described(where, np.flatnonzero(is_met), usual)


def _by_words(rows: I64, uses: dict[str, Use], compared: RowComparison) -> Condition:
    """Return a rule for the rows. Other distant rows, which may be of their kind, do not count against it."""
    labels = np.ones(compared.height, np.int32)
    labels[rows] = 0
    usable = np.flatnonzero((labels == 0) | ~compared.is_distant)
    table = compared.rows.table
    (where,) = learn_conditions(
        Matcher(table.frame[list(uses)][usable], table.options), uses, labels[usable], 1
    )
    return where or []


def _box(rows: I64, uses: dict[str, Use], differing: list[str], table: Matcher, known: Matcher) -> Condition:
    """Return bounds and levels that the rows have, chosen to turn away the known rows."""
    tests = [test for name, use in uses.items() for test in _tests(name, use, rows, table, known)]
    passing = [known.rows({test.column: {test.op: test.operand}}).to_numpy() for test in tests]
    telling = [
        index for index, test in enumerate(tests) if test.column in differing and not passing[index].all()
    ]
    chosen = telling[:_FIRST_TESTS]
    remaining = np.logical_and.reduce(
        [np.ones(known.frame.height, np.bool_), *(passing[index] for index in chosen)]
    )
    while chosen and remaining.any() and len(chosen) < _MOST_TESTS:
        left = [np.count_nonzero(remaining & passes) for passes in passing]
        best = int(np.argmin(left))
        if left[best] == remaining.sum():
            break
        chosen.append(best)
        remaining &= passing[best]
    box: dict[str, Any] = {}
    for index in chosen:
        column, op, operand = tests[index]
        box[column] = operand if op == "in" else {op: operand}
    return box or []


def _tests(name: str, use: Use, rows: I64, table: Matcher, known: Matcher) -> Iterator[_Test]:
    """Yield a test of the column that all the rows pass, if there is one."""
    cells = table.cells(name).column.gather(rows)
    if cells.null_count() == len(cells):
        yield _Test(name, "missing", True)
    elif use in ("category", "boolean"):
        levels = cells.unique(maintain_order=True)
        if not levels.has_nulls() and len(levels) <= _MOST_LEVELS and not levels.dtype.is_temporal():
            yield _Test(name, "in", levels.to_list() if len(levels) > 1 else levels[0])
    elif use in ("number", "hour", "weekday") and (cells.dtype.is_numeric() or cells.dtype == pl.String):
        amounts = table.cells(name).numbers.floats.gather(rows).to_numpy()
        usual = known.cells(name).numbers.floats.median()
        if isinstance(usual, float) and not np.isnan(amounts).any():
            yield _bound(name, amounts, usual)


def _bound(name: str, amounts: np.ndarray, usual: float) -> _Test:
    """Return the bound of the amounts on the side of the `usual` one."""
    median = float(np.median(amounts))
    is_above = median >= usual
    extreme = float(amounts.min() if is_above else amounts.max())
    # In a skewed column the median may be far beyond the extreme, so the margin is measured from both.
    margin = _MARGIN * min(abs(median - usual), 2 * abs(extreme - usual))
    rounding = Context(prec=_DIGITS, rounding=ROUND_FLOOR if is_above else ROUND_CEILING)
    exact = extreme - margin if is_above else extreme + margin
    bound = float(rounding.create_decimal_from_float(exact))
    if abs(bound - exact) > margin:  # the amounts differ only in their later digits
        bound = exact
    return _Test(name, "gte" if is_above else "lte", int(bound) if bound.is_integer() else bound)
