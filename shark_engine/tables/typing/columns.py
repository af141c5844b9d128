"""The type of each column, decided from all of its cells.

A column becomes numbers or booleans only if no cell is lost by that. Otherwise it stays text, and the
table's `meanings` say what a model takes it for.
"""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.errors import suggestion
from shark_engine.messages import in_cells
from shark_engine.problem import Problem
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.readings import CellReading, TypedColumn
from shark_engine.tables.table import Table
from shark_engine.tables.typing import cells, decimals, number_parsing
from shark_engine.tables.typing.apply_reading import apply_reading, typed_as_vectors
from shark_engine.tables.typing.cellwise import contains, pooled, pooled_by, stripped
from shark_engine.tables.typing.currencies_and_units import CURRENCY, MixedUnits, UnitlessCells, find_units
from shark_engine.tables.typing.dtypes import with_basic_dtype
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.number_lists import NumberLists
from shark_engine.tables.typing.numeric_codes import numbers_or_codes
from shark_engine.tables.typing.shortcuts import has_value, is_among
from shark_engine.tables.typing.sizes_and_durations import has_units
from shark_engine.tables.typing.text_columns import text_reading, typed_as_text
from shark_engine.tables.typing.vectors import holds_vectors

_STARTS_AS_A_NUMBER = rf"^[^\p{{L}}0-9]*(({CURRENCY})[^\p{{L}}0-9]*([0-9]|[-–—])|[0-9]|PT?[0-9]|(?i:inf))"
_FULL_WIDTH_DIGIT = "[０-９]"  # as East Asian keyboards type them
_MIN_NUMBER_SHARE = 0.3  # of a column's cells must start as a number for it to be tried as one


def type_columns(
    table: Table, keep_text: Collection[str], readings: dict[str, CellReading] | None = None
) -> Table:
    """Return the table with numbers, booleans and lists in the columns of text that hold them.

    A column that is in `readings` is read in that way. The way that is chosen for any other is added to it.
    """
    _check_marked_columns(table)
    if readings is None:
        readings = {}
    declared = [column.name for column in table.frame if column.dtype in (pl.Categorical, pl.Enum)]
    categories = [*table.categories, *declared]
    verbatim = {*keep_text, *categories, *table.derived, *table.meanings}
    warnings = list(table.warnings)
    typed: dict[str, TypedColumn] = {}
    undecided = []
    for column in pooled(map(with_basic_dtype, table.frame)):
        name = column.name
        markers = table.options.markers(name)
        reading = readings.get(name) or _evident_reading(column, name in verbatim)
        if reading is None:
            typed[name] = TypedColumn(column)  # which keeps its place among the columns
            undecided.append(cells.with_markers_as_null(column, markers))
        else:
            readings[name] = reading
            typed[name] = apply_reading(column, reading, markers, table.format, warnings)
    typer = _TextTyper(table, warnings)
    typer.type_all(undecided)
    typed |= typer.typed
    readings |= typer.readings
    meanings = {name: column.meaning for name, column in typed.items() if column.meaning}
    return replace(
        table,
        frame=pl.DataFrame([column.column for column in typed.values()]),
        options=typer.options,
        warnings=warnings,
        categories=categories,
        meanings=table.meanings | meanings,
        units=table.units | typer.units,
    )


def _evident_reading(column: pl.Series, is_verbatim: bool) -> CellReading | None:
    """Return the reading of a column, unless it is text that has to be looked into."""
    if is_verbatim:
        return CellReading("verbatim")
    if column.dtype == pl.List and holds_vectors(column):
        return CellReading("vectors")
    if column.dtype != pl.String:
        return CellReading("native")
    if names_an_id(column.name) and not _is_flag(column):
        return CellReading("verbatim")
    return None


def _are_words(column: pl.Series, sample: pl.Series) -> bool:
    """Return whether a column has no digit, and words beside INF, which is then a level and no infinity."""
    if contains(sample, "[0-9]").any() or contains(column, "[0-9]").any():
        return False
    is_number = has_value(stripped(column).cast(pl.Float64, strict=False))
    return not (is_number | cells.is_missing(column)).all()


class _TextTyper:
    """Types a table's columns of text together, since one may show the decimal mark of another."""

    def __init__(self, table: Table, warnings: list[Problem]) -> None:
        self.table = table
        self.warnings = warnings  # which are added to
        self.options = table.options  # with the table's decimal mark, once that is known
        self.typed: dict[str, TypedColumn] = {}
        self.readings: dict[str, CellReading] = {}
        self.units: dict[str, str] = {}
        self._plain_numbers: dict[str, pl.Series] = {}
        self._full_width: set[str] = set()
        self._unitless: dict[str, UnitlessCells] = {}
        #: The decimal mark that each column of numbers that are not plainly written shows, if any.
        self._marks: dict[str, Decimal | None] = {}
        self._columns_with_commas = 0
        self._number_lists = NumberLists(table)

    def type_all(self, columns: list[pl.Series]) -> None:
        self._plain_numbers = number_parsing.plain_numbers(columns)
        for column in pooled([column for column in columns if column.name not in self._plain_numbers]):
            self._inspect(column)
        with_units = [column for column in columns if column.name in self._unitless]
        for column in pooled_by(with_units, self._spellings):
            self._inspect_unitless(column)
        self._columns_with_commas = list(self._marks.values()).count(",")
        self.options = self._options_with_decimal(columns)
        undecided = [column for column in columns if column.name not in self.typed]
        for column in pooled_by(undecided, self._spellings):
            self._try_as_numbers(column)

    def _spellings(self, column: pl.Series) -> list[pl.Series]:
        """Return the column, and its cells without their unit if they have one."""
        unitless = self._unitless.get(column.name)
        return [column] if unitless is None else [column, unitless.text]

    def _inspect(self, column: pl.Series) -> None:
        """Type the column, unless it may hold numbers whose decimal mark has yet to be settled."""
        name = column.name
        sample = cells.sample_present(column)
        if contains(sample, _FULL_WIDTH_DIGIT).any():
            self._plain_numbers |= number_parsing.plain_numbers([column.str.normalize("NFKC")])
        if name in self._plain_numbers:
            self._full_width.add(name)
        elif holds_vectors(sample):
            self.typed[name] = typed_as_vectors(column)
            is_broken = self.typed[name].column.dtype == pl.String
            self.readings[name] = CellReading("broken_vectors" if is_broken else "vectors")
        elif contains(sample, _STARTS_AS_A_NUMBER).sum() < _MIN_NUMBER_SHARE * len(sample) or _are_words(
            column, sample
        ):
            self._keep_as_text(column, sample)
        elif self._number_lists.are_in(column, sample):
            reading = CellReading("lists")
            self.readings[name] = reading
            self.typed[name] = apply_reading(column, reading, [], self.table.format, self.warnings)
        else:
            self._inspect_units(column, sample)

    def _inspect_units(self, column: pl.Series, sample: pl.Series) -> None:
        """Type a column of sizes, durations or text. Of any other, note the unit or the decimal mark."""
        name = column.name
        unitless = find_units(column, sample)
        if isinstance(unitless, MixedUnits):
            self.warnings.append(in_cells.mixed_units(column=name, units=list(unitless.units)))
            self._keep_as_text(column, sample)
        elif unitless is not None:
            self._unitless[name] = unitless
        elif has_units(sample):
            amounts, reading = number_parsing.amounts_and_reading(column, self.table.options)
            self._keep_as_numbers(column, amounts, reading)
        elif number_parsing.may_be_numbers(column, sample):
            self._marks[name] = decimals.mark_shown(column)
        else:
            self._keep_as_text(column, sample)

    def _inspect_unitless(self, column: pl.Series) -> None:
        """Note the decimal mark of a column with a unit, or type it as text if no numbers are left."""
        text = self._unitless[column.name].text
        if number_parsing.may_be_numbers(text, cells.sample_present(text)):
            self._marks[column.name] = decimals.mark_shown(text)
        else:
            self._keep_as_text(column, cells.sample_present(column))

    def _options_with_decimal(self, columns: list[pl.Series]) -> ReadOptions:
        """Return the options with the decimal mark that most columns show, if that matters."""
        options = self.table.options
        if options.decimal is not None:
            return options
        marks = list(self._marks.values())
        if "," in marks or None in marks:
            plain = [column for column in columns if column.name in self._plain_numbers]
            marks += [decimals.mark_shown(column) for column in pooled(plain)]
            marks += ["." for column in self.table.frame if column.dtype.is_float()]
        if all(mark is None for mark in marks):
            return options
        decimal = "," if marks.count(",") > marks.count(".") else "."
        return options.model_copy(update={"decimal": decimal})

    def _try_as_numbers(self, column: pl.Series) -> None:
        numbers = self._plain_numbers.get(column.name)
        # Where the decimal mark is a comma, a point may group digits.
        if numbers is None or (self.options.decimal == "," and not numbers.dtype.is_integer()):
            self._try_as_formatted_numbers(column)
            return
        full_width = column.name in self._full_width
        reading = CellReading("numbers", decimal=".", full_width=full_width, plain=not full_width)
        self._keep_as_numbers(column, numbers, reading)

    def _try_as_formatted_numbers(self, column: pl.Series) -> None:
        name = column.name
        unitless = self._unitless.get(name)
        text = column if unitless is None else unitless.text
        shown_mark = self._marks[name] if name in self._marks else decimals.mark_shown(column)
        guess_warnings: list[Problem] = []
        decimal = self.table.options.decimal or shown_mark
        if decimal is None:
            decimal = decimals.mark_assumed(text, self.options, guess_warnings)
        mixed_warnings: list[Problem] = []
        numbers = number_parsing.numbers_if_most_are(text, decimal, mixed_warnings)
        self.warnings += guess_warnings + mixed_warnings
        units = None if unitless is None else unitless.removed
        reading = CellReading("numbers", decimal=decimal, units=units, decimal_guessed=bool(guess_warnings))

        if numbers is None:
            self._keep_as_text(column, cells.sample_present(column))
            if guess_warnings or mixed_warnings:  # each part of the table has to give them too
                as_text = self.readings[name]
                self.readings[name] = replace(
                    reading, kind=as_text.kind, stripped=as_text.stripped, mixed=bool(mixed_warnings)
                )
            return
        if shown_mark == "," and self._has_stray_commas(text):
            self.warnings += decimals.stray_comma_warnings(text)
            reading = replace(reading, stray_commas=True)
        if unitless is not None:
            self.units[name] = unitless.unit
            numbers = unitless.in_one_unit(numbers)
        self._keep_as_numbers(column, numbers, reading)

    def _has_stray_commas(self, text: pl.Series) -> bool:
        """Return whether a few cells of this column are the table's only sign of a decimal comma."""
        if self.table.options.decimal is not None:
            return False
        return self._columns_with_commas == 1 and decimals.are_commas_stray(text, self.options)

    def _keep_as_numbers(self, column: pl.Series, numbers: pl.Series, reading: CellReading) -> None:
        typed, reading = numbers_or_codes(column, numbers, reading)
        self.typed[column.name] = typed
        self.readings[column.name] = reading
        if typed.meaning:
            self.warnings += number_parsing.unreadable_cells(column, numbers)

    def _keep_as_text(self, column: pl.Series, sample: pl.Series) -> None:
        reading = text_reading(column, sample, self.table.format)
        self.readings[column.name] = reading
        self.typed[column.name] = typed_as_text(column, reading)


def _check_marked_columns(table: Table) -> None:
    """Refuse missing values for a column that the table lacks. Among records, one may simply be absent."""
    if not isinstance(table.options.missing_values, dict) or table.records:
        return
    known = set(table.frame.columns)
    for name in table.options.missing_values:
        if name not in known:
            raise in_cells.markers_of_unknown_column(column=name, hint=suggestion(name, known))


def _is_flag(text: pl.Series) -> bool:
    """Return whether every cell is 0 or 1, in more rows than those could be the ids of."""
    return len(text) > 2 and is_among(text, ["0", "1"]).all()
