"""A column of text as numbers, however they are written."""

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.decimals import mark_shown
from shark_engine.tables.typing.measures import Mixture, find_measures
from shark_engine.tables.typing.units import number_part, to_amounts

_STRAY_SHARE = 0.1  # of a numeric column's cells may be unreadable
_MANY_NUMBERS = 20  # with more distinct numbers than this, a majority is enough
_LONG_SAMPLE = 500


def read_numbers(text: pl.Series, options: ReadOptions) -> pl.Series:
    """Return the cells of a column that must hold numbers as Float64. A cell may have a currency or unit."""
    measures = find_measures(text, cells.some_present(text), is_numeric=True)
    if isinstance(measures, Mixture):
        raise InputError(in_cells.mixed_units(column=text.name, units=list(measures.units)))
    if measures is None:
        return read_with_units(text, options)
    return scaled(read_with_units(measures.text, options), measures.factors)


def read_with_units(text: pl.Series, options: ReadOptions) -> pl.Series:
    """Return sizes, durations and bare numbers under the column's own decimal mark, or else the table's."""
    numbers = cells.to_numbers(text, mark_shown(text) or options.decimal or ".")
    rows = (numbers.is_null() & text.is_not_null()).arg_true()
    if len(rows):
        rest = text.gather(rows)
        decimal = mark_shown(number_part(rest)) or options.decimal or "."
        numbers = numbers.scatter(rows, to_amounts(rest, decimal))
    return numbers


def scaled(numbers: pl.Series, factors: pl.Series | None) -> pl.Series:
    return numbers if factors is None else numbers * factors


def plain_numbers(text: list[pl.Series]) -> dict[str, pl.Series]:
    """Those columns in which every cell is null or an ordinary number."""
    found: dict[str, pl.Series] = {}
    for dtype in (pl.Int64, pl.Float64):
        left = [column for column in text if column.name not in found]
        if left and len(left[0]) > _LONG_SAMPLE:  # most that will fail do so in their first cells
            first = pl.DataFrame(left).head(64)
            same = first.cast(dtype, strict=False).null_count() == first.null_count()
            left = [column for column, may_be in zip(left, same.row(0), strict=True) if may_be]
        for before, after in zip(left, pl.DataFrame(left).cast(dtype, strict=False), strict=True):
            if after.null_count() == before.null_count():
                found[before.name] = after
    return found


def may_be_numbers(text: pl.Series, sample: pl.Series) -> bool:
    """Return whether numbers could be the majority of the cells that are not missing."""
    # A quick no for a long column of addresses or versions, whose cells only look like numbers.
    if len(sample) >= _LONG_SAMPLE:
        marks: tuple[Decimal, ...] = (".", ",")
        if all(4 * cells.to_numbers(sample, mark).count() <= len(sample) for mark in marks):
            return False
    numeric = text.str.strip_chars().str.contains(rf"{cells.NUMBER_LIKE}|^[-+]?(?i:inf|infinity)$").sum()
    return 2 * numeric >= len(text) or (numeric > 0 and 2 * numeric >= (~cells.is_missing(text)).sum())


def numbers_if_most_are(text: pl.Series, decimal: Decimal, warnings: list[Problem]) -> pl.Series | None:
    """Return the cells as numbers, unless too many are something else."""
    swapped = text if decimal == "." else text.str.replace_many([".", ","], [",", "."])
    numbers = swapped.cast(pl.Float64, strict=False)
    rows = numbers.is_null().arg_true()
    numbers = numbers.scatter(rows, cells.to_numbers(text.gather(rows), decimal))
    faults = unreadable_cells(text, numbers)
    good = numbers.count()
    bad = sum(fault.count or 0 for fault in faults)
    if bad > 1 and is_hexadecimal(text.drop_nulls()):
        return None
    few = bad <= _STRAY_SHARE * (good + bad) or (bad == 1 and good > 2)
    if not few and not (good > bad and numbers.n_unique() > _MANY_NUMBERS):
        if good > bad:
            warnings.append(in_cells.mixed_column(column=text.name, count=bad))
        return None
    whole = text.str.strip_chars().cast(pl.Int64, strict=False)
    return whole if whole.count() == good else numbers


def unreadable_cells(text: pl.Series, values: pl.Series) -> list[Problem]:
    """A warning for the cells of `text` that hold something, yet became null in `values`."""
    rows = values.is_null().arg_true()
    rows = rows.filter(~cells.is_missing(text.gather(rows)))
    if rows.is_empty():
        return []
    unreadable = in_cells.unreadable_booleans if values.dtype == pl.Boolean else in_cells.unreadable_numbers
    return [unreadable(column=text.name, count=len(rows), first=text[rows[0]][:60], row=rows[0])]


def is_hexadecimal(text: pl.Series) -> bool:
    """Such as 02, 1b and 18, though most cells may happen to have no letter."""
    return text.str.contains("^([0-9a-f]{2})+$").all() and text.str.len_bytes().n_unique() == 1
