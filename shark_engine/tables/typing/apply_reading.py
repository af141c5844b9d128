"""A column typed by a reading that has been chosen already, from these cells or from a whole table's."""

import polars as pl

from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.readings import CellReading, TypedColumn
from shark_engine.tables.typing import cells, number_parsing
from shark_engine.tables.typing.currencies_and_units import without_units
from shark_engine.tables.typing.decimals import guessed_mark_warnings, stray_comma_warnings
from shark_engine.tables.typing.dtypes import as_text
from shark_engine.tables.typing.numeric_codes import typed_as_numbers
from shark_engine.tables.typing.text_columns import typed_as_text
from shark_engine.tables.typing.vectors import to_floats


def apply_reading(
    column: pl.Series, reading: CellReading, markers: list[str], format: str, warnings: list[Problem]
) -> TypedColumn:
    """Return the column as the reading has it, and add the warnings about its cells to `warnings`."""
    if reading.kind == "verbatim":
        return TypedColumn(as_text(column, format))
    if column.dtype == pl.List:
        if reading.kind == "vectors":
            return TypedColumn(to_floats(column))
        return TypedColumn(_lists_without_markers(column, markers, format))
    column = cells.with_markers_as_null(column, markers)
    if column.dtype != pl.String or reading.kind in ("native", "broken_vectors"):
        return TypedColumn(column)
    if reading.kind == "vectors":
        return typed_as_vectors(column)
    if reading.kind == "lists":
        present = column.set(cells.is_missing(column), None)
        return TypedColumn(cells.to_lists(present))
    if reading.decimal is None:
        return typed_as_text(column, reading)
    # A column that was tried as numbers and stayed text is read too, for the warnings that it drew.
    numbers = numbers_by_reading(column, reading, warnings)
    if reading.kind == "codes":
        return TypedColumn(column)
    if reading.kind not in ("numbers", "amounts"):
        return typed_as_text(column, reading)
    typed = typed_as_numbers(column, numbers, reading)
    if typed.meaning:
        warnings += number_parsing.unreadable_cells(column, numbers)
    return typed


def typed_as_vectors(text: pl.Series) -> TypedColumn:
    """Return lists of floats. A cell with no number, such as an error message, keeps its column as text."""
    lists = to_floats(text)
    has_no_number = lists.list.drop_nulls().list.len() == 0
    return TypedColumn(text if has_no_number.any() else lists)


def numbers_by_reading(text: pl.Series, reading: CellReading, warnings: list[Problem]) -> pl.Series:
    """Return the cells as numbers, and add the warnings that the reading calls for."""
    if reading.kind == "amounts":
        return number_parsing.amounts_by_reading(text, reading)
    decimal = reading.decimal or "."
    if reading.full_width:
        text = text.str.normalize("NFKC")
    unitless = None
    if reading.units:
        unitless = without_units(text, reading.units)
        text = unitless.text
    numbers = number_parsing.parse_numbers(text, decimal)
    if reading.decimal_guessed:
        warnings += guessed_mark_warnings(text, decimal)
    if reading.mixed:
        for unreadable in number_parsing.unreadable_cells(text, numbers):
            warnings.append(in_cells.mixed_column(column=text.name, count=unreadable.facts["count"]))
    if reading.stray_commas:
        warnings += stray_comma_warnings(text)
    if reading.whole:
        numbers = number_parsing.integers_if_all_are(text, numbers)
    return numbers if unitless is None else unitless.in_one_unit(numbers)


def _lists_without_markers(column: pl.Series, markers: list[str], format: str) -> pl.Series:
    if not markers:
        return column
    is_marker = cells.with_markers_as_null(as_text(column, format), markers).is_null()
    return pl.select(pl.when(~is_marker).then(column)).to_series()
