"""The rows of a part that pass a selection's tests, found without reading much further than is needed."""

from collections.abc import Iterator, Sequence

import polars as pl

from shark_engine.results.gather import batch_rows
from shark_engine.results.joined import JoinedPart
from shark_engine.spec import Condition
from shark_engine.tables import ReadOptions
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.conditions import condition_columns, matches

#: To test fewer rows at first would save less than a second read costs.
_FIRST_FOR_CONDITION = 2**12
#: Filters read a few narrow fields. This many rows take about ten megabytes, and less time than two reads.
_ROWS_FOR_FILTERS = 2**20
_GROWTH = 4


def passing_rows(
    table: JoinedPart,
    filters: Sequence[pl.Expr],
    condition: Condition | None,
    options: ReadOptions,
    enough: int,
) -> pl.Series:
    """Return the rows that pass the filters and the condition, in order. It stops once it has `enough`."""
    if not filters and condition is None:
        return pl.int_range(min(table.height, enough), dtype=pl.UInt32, eager=True)
    tested = {name: table.column(name, "where", table.fields) for name in condition_columns(condition or [])}
    fields = [name for test in filters for name in test.meta.root_names()]
    names = list(dict.fromkeys([*fields, *tested.values()])) or ["row"]
    passing = pl.Series(dtype=pl.UInt32)
    for start, end in _stretches(table.height, condition, len(names), enough):
        batch = table.stretch(names, start, end)
        tests: list[pl.Expr | pl.Series] = [*filters]
        if condition is not None:
            cells = pl.DataFrame({name: batch[column] for name, column in tested.items()})
            tests.append(matches(cells if tested else batch, condition, options, "where"))
        passes = batch.select(pl.all_horizontal(tests)).to_series()
        rows = pl.int_range(start, end, dtype=pl.UInt32, eager=True)
        passing.append(rows.filter(passes))  # ten times as fast as `arg_true`
        if len(passing) >= enough:
            break
    return passing


def _stretches(
    height: int, condition: Condition | None, width: int, enough: int
) -> Iterator[tuple[int, int]]:
    """Yield the start and end of ever longer stretches, so that an early page reads little."""
    if condition is None:
        size = most = _ROWS_FOR_FILTERS
    else:
        most = batch_rows(width)
        size = most if _asks_for_missing(condition) else max(_FIRST_FOR_CONDITION, _GROWTH * enough)
    start = 0
    while start < height:
        size = min(size, most)
        yield start, min(height, start + size)
        start += size
        size *= _GROWTH


def _asks_for_missing(condition: Condition) -> bool:
    """Return whether it does. Other cells tell if `N/A` is missing, so every page must see the same ones."""
    tests = [test for branch in branches_of(condition) for test in branch.values()]
    return any(op == "missing" for test in tests for op, _ in operations_of(test))
