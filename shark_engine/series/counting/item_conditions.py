"""The condition that finds the rows of some items."""

from itertools import product
from typing import Any

import polars as pl

from shark_engine.kernels.arrays import I64
from shark_engine.series.counting.fields import Field
from shark_engine.series.counting.items import LONGEST_VALUE, NO_MAGNITUDE, Items, domains, magnitudes
from shark_engine.spec import Condition
from shark_engine.transform.conditions import Matcher, any_of

#: A condition lists at most so many values of a column, and has at most so many other tests of it.
MOST_VALUES = 1000
_MOST_TESTS = 5
_LARGEST_POWER = 307


def condition_of(items: Items, rows: I64, table: Matcher) -> Condition:
    """Return the condition for the items that these rows have, in every spelling that they have."""
    columns = [field.column for field in items.fields]
    tests = [_tests(field, rows, table) for field in items.fields]
    return any_of([dict(zip(columns, chosen, strict=True)) for chosen in product(*tests)])


def _tests(field: Field, rows: I64, table: Matcher) -> list[Any]:
    """Return tests of the field's column, of which each row passes one."""
    cells = table.cells(field.column)
    if field.reading == "magnitude":
        found = set(magnitudes(cells.numbers.floats.gather(rows).to_numpy()).tolist())
        return _ranges(found)
    spellings = cells.column.gather(rows).unique(maintain_order=True)
    if field.reading == "domain":
        return _domain_tests(spellings)
    tests: list[Any] = [{"missing": True}] if spellings.has_nulls() else []
    values = []
    for value in spellings.drop_nulls().head(MOST_VALUES):
        if isinstance(value, str) and len(value) > LONGEST_VALUE:
            test = {"contains": value[:LONGEST_VALUE]}
            if test not in tests and len(tests) < _MOST_TESTS:
                tests.append(test)
        else:
            values.append(value)
    if values:
        tests.insert(0, values if len(values) > 1 else values[0])
    return tests


def _ranges(found: set[int]) -> list[dict[str, Any]]:
    """Return a test for each run of magnitudes. The known ones lie between the runs."""
    tests = []
    for first in sorted(digits for digits in found if digits - 1 not in found):
        last = first
        while last + 1 in found:
            last += 1
        lower = {op: bound for op, bound in _range_of(first).items() if op in ("gt", "gte", "missing")}
        upper = {op: bound for op, bound in _range_of(last).items() if op in ("lt", "lte")}
        tests.append(lower | upper)
    return tests


def _range_of(digits: int) -> dict[str, Any]:
    if digits == NO_MAGNITUDE:
        return {"missing": True}
    if digits == 0:
        return {"gt": -1, "lt": 1}
    least = 10 ** min(abs(digits) - 1, _LARGEST_POWER - 1)
    if digits > 0:
        return {"gte": least, "lt": 10 * least}
    return {"gt": -10 * least, "lte": -least}


def _domain_tests(names: pl.Series) -> list[Any]:
    """Return tests for the names within these names' domains, and for any that are a domain themselves."""
    endings = []
    whole = []
    for name, domain in zip(names.cast(pl.String), domains(names), strict=True):
        if domain is None:
            continue
        ending = name.rstrip(".")[-len(domain) - 1 :]
        if ending.startswith("."):
            endings.append(ending)
        else:
            whole.append(name)
    tests: list[Any] = [{"contains": ending} for ending in list(dict.fromkeys(endings))[:_MOST_TESTS]]
    if whole:
        tests.append(whole[:MOST_VALUES] if len(whole) > 1 else whole[0])
    return tests
