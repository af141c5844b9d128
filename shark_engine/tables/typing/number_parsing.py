"""A column of text as numbers, however they are written."""

from itertools import compress

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.readings import CellReading
from shark_engine.tables.typing import cells
from shark_engine.tables.typing.cellwise import byte_lengths, cellwise, contains, stripped
from shark_engine.tables.typing.currencies_and_units import MixedUnits, find_units
from shark_engine.tables.typing.decimals import mark_shown
from shark_engine.tables.typing.shortcuts import drop_nulls, has_value, true_rows
from shark_engine.tables.typing.sizes_and_durations import number_part, read_amounts

_MAX_UNREADABLE_SHARE = 0.1  # of a numeric column's cells, which are taken for faults
_MANY_NUMBERS = 20  # with more distinct numbers than this, a majority is enough
_MIN_NUMBERS_BESIDE_A_FAULT = 3  # in a short column, where one fault is more than that share
#: From this length on, a quick test of some cells is worth making before all are read.
_MANY_CELLS = 500
_FIRST_CELLS = 64  # most columns that a cast will fail on show it in these
#: With no more numbers than this in a large sample, they will not be the majority of the column.
_HOPELESS_SHARE = 0.25


def read_numbers(text: pl.Series, options: ReadOptions) -> pl.Series:
    """Return the cells of a column that must hold numbers as Float64. A cell may have a currency or unit."""
    unitless = find_units(text, cells.sample_present(text), is_numeric=True)
    if isinstance(unitless, MixedUnits):
        raise InputError(in_cells.mixed_units(column=text.name, units=list(unitless.units)))
    if unitless is None:
        numbers, _ = amounts_and_reading(text, options)
        return numbers
    numbers, _ = amounts_and_reading(unitless.text, options)
    return unitless.in_one_unit(numbers)


def amounts_and_reading(text: pl.Series, options: ReadOptions) -> tuple[pl.Series, CellReading]:
    """Return sizes, durations and bare numbers, and the choices that were made in reading them.

    The decimal mark is the column's own, or else the table's.
    """
    decimal = mark_shown(text) or options.decimal or "."
    numbers = cells.to_numbers(text, decimal)
    unread_rows = _rows_without_a_number(text, numbers)
    if unread_rows.is_empty():
        return numbers, CellReading("amounts", decimal=decimal)
    unread = text[unread_rows]
    unit_decimal = mark_shown(number_part(unread)) or options.decimal or "."
    amounts, meaning_of_m = read_amounts(unread, unit_decimal)
    reading = CellReading("amounts", decimal=decimal, unit_decimal=unit_decimal, meaning_of_m=meaning_of_m)
    return numbers.scatter(unread_rows, amounts), reading


def amounts_by_reading(text: pl.Series, reading: CellReading) -> pl.Series:
    """Return sizes, durations and bare numbers by the choices that were made for their column."""
    numbers = cells.to_numbers(text, reading.decimal or ".")
    unread_rows = _rows_without_a_number(text, numbers)
    if unread_rows.is_empty():
        return numbers
    amounts, _ = read_amounts(text[unread_rows], reading.unit_decimal, reading.meaning_of_m)
    return numbers.scatter(unread_rows, amounts)


def _rows_without_a_number(text: pl.Series, numbers: pl.Series) -> pl.Series:
    return true_rows(~has_value(numbers) & has_value(text))


def plain_numbers(columns: list[pl.Series]) -> dict[str, pl.Series]:
    """Return, by name, the numbers of the columns in which every cell is null or an ordinary number."""
    numbers_by_name: dict[str, pl.Series] = {}
    for dtype in (pl.Int64, pl.Float64):
        candidates = [column for column in columns if column.name not in numbers_by_name]
        if candidates and len(candidates[0]) > _MANY_CELLS:
            head = pl.DataFrame(candidates).head(_FIRST_CELLS)
            is_lossless = head.cast(dtype, strict=False).null_count() == head.null_count()
            candidates = list(compress(candidates, is_lossless.row(0)))
        cast_columns = pl.DataFrame(candidates).cast(dtype, strict=False)
        for text, numbers in zip(candidates, cast_columns, strict=True):
            if numbers.null_count() == text.null_count():
                numbers_by_name[text.name] = numbers
    return numbers_by_name


def may_be_numbers(text: pl.Series, sample: pl.Series) -> bool:
    """Return whether numbers could be the majority of the cells that are not missing."""
    # A quick no for a long column of addresses or versions, whose cells only look like numbers.
    if len(sample) >= _MANY_CELLS:
        marks: tuple[Decimal, ...] = (".", ",")
        if all(cells.to_numbers(sample, mark).count() <= _HOPELESS_SHARE * len(sample) for mark in marks):
            return False
    number_like = contains(stripped(text), cells.NUMBER_OR_INFINITY).sum()
    if number_like >= len(text) / 2:
        return True
    return number_like > 0 and number_like >= (~cells.is_missing(text)).sum() / 2


def numbers_if_most_are(text: pl.Series, decimal: Decimal, warnings: list[Problem]) -> pl.Series | None:
    """Return the cells as numbers, or None if too many are something else."""
    numbers = parse_numbers(text, decimal)
    readable = numbers.count()
    unreadable = len(_unreadable_rows(text, numbers))
    if unreadable > 1 and _is_hexadecimal(drop_nulls(text)):
        return None
    is_lone_fault = unreadable == 1 and readable >= _MIN_NUMBERS_BESIDE_A_FAULT
    if is_lone_fault or unreadable <= _MAX_UNREADABLE_SHARE * (readable + unreadable):
        return integers_if_all_are(text, numbers)
    if readable <= unreadable:
        return None
    if numbers.n_unique() > _MANY_NUMBERS:
        return integers_if_all_are(text, numbers)
    warnings.append(in_cells.mixed_column(column=text.name, count=unreadable))
    return None


@cellwise
def parse_numbers(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Return `cells.to_numbers`, which is spared the cells that a cast can read."""
    with_points = text if decimal == "." else text.str.replace_many([".", ","], [",", "."])
    numbers = with_points.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    rows = numbers.is_null().arg_true()
    return numbers.scatter(rows, cells.to_numbers(text.gather(rows), decimal))


def integers_if_all_are(text: pl.Series, numbers: pl.Series) -> pl.Series:
    integers = stripped(text).cast(pl.Int64, strict=False)
    return integers if integers.count() == numbers.count() else numbers


def unreadable_cells(text: pl.Series, values: pl.Series) -> list[Problem]:
    """Return a warning for the cells of `text` that hold something, yet became null in `values`."""
    rows = _unreadable_rows(text, values)
    if rows.is_empty():
        return []
    warning = in_cells.unreadable_booleans if values.dtype == pl.Boolean else in_cells.unreadable_numbers
    first = text[rows[0]][: cells.QUOTED_CHARACTERS]
    return [warning(column=text.name, count=len(rows), first=first, row=rows[0])]


def _unreadable_rows(text: pl.Series, values: pl.Series) -> pl.Series:
    null_rows = true_rows(~has_value(values))
    return null_rows.filter(~cells.is_missing(text[null_rows]))


def _is_hexadecimal(text: pl.Series) -> bool:
    """Return whether the cells are such as 02, 1b and 18, though most may happen to have no letter."""
    return contains(text, "^([0-9a-f]{2})+$").all() and byte_lengths(text).n_unique() == 1
