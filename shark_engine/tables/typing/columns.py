"""The type of each column, decided from all of its cells.

A column becomes numbers or booleans only if no cell is lost by that. Otherwise it stays text, and the
table's `meanings` say what a model takes it for.
"""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.errors import InputError, suggestion
from shark_engine.messages import in_cells
from shark_engine.tables.options import Decimal, ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing import amounts, cells
from shark_engine.tables.typing.decimals import mark_assumed, mark_shown, stray_commas
from shark_engine.tables.typing.measures import CURRENCY, Measures, Mixture, find_measures
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.native import as_text, plain
from shark_engine.tables.typing.numerals import Typed, typed_as_numbers
from shark_engine.tables.typing.several import holds_several
from shark_engine.tables.typing.texts import typed_as_text
from shark_engine.tables.typing.units import has_units
from shark_engine.tables.typing.vectors import holds_vectors, to_floats

_STARTS_AS_A_NUMBER = rf"^[^\p{{L}}0-9]*(({CURRENCY})[^\p{{L}}0-9]*([0-9]|[-–—])|[0-9]|PT?[0-9]|(?i:inf))"
_FULL_WIDTH_DIGIT = "[０-９]"  # as East Asian keyboards type them
_NUMBER_SHARE = 0.3  # of a column's cells must start as a number for it to be tried as one


def type_columns(table: Table, keep_text: Collection[str]) -> Table:
    """Return the table with numbers, booleans and lists in the columns of text that hold them."""
    _check_marked_columns(table)
    declared = [column.name for column in table.frame if column.dtype in (pl.Categorical, pl.Enum)]
    categories = [*table.categories, *declared]
    verbatim = {*keep_text, *categories, *table.derived, *table.meanings}
    columns = {}
    text = []
    for column in map(plain, table.frame):
        markers = table.options.markers(column.name)
        columns[column.name] = column
        if column.name in verbatim:
            columns[column.name] = as_text(column, table.format)
        elif column.dtype == pl.List:
            columns[column.name] = _typed_lists(column, markers, table.format)
        elif column.dtype != pl.String:
            columns[column.name] = cells.without(column, markers)
        elif not names_an_id(column.name) or _is_flag(column):
            text.append(cells.without(column, markers))
    typing = _Typing(table, text)
    columns |= {name: one.column for name, one in typing.typed.items()}
    meanings = {name: one.meaning for name, one in typing.typed.items() if one.meaning}
    return replace(
        table,
        frame=pl.DataFrame(list(columns.values())),
        options=typing.options,
        warnings=typing.warnings,
        categories=categories,
        meanings=table.meanings | meanings,
        units=table.units | typing.units,
    )


class _Typing:
    """Types a table's columns of text together, since one may show the decimal mark of another."""

    def __init__(self, table: Table, text: list[pl.Series]) -> None:
        self.table = table
        self.warnings = list(table.warnings)
        self.typed: dict[str, Typed] = {}
        self.units: dict[str, str] = {}
        self._measures: dict[str, Measures] = {}
        #: The decimal mark that each column of numbers that are not plainly written shows, if any.
        self._marks: dict[str, Decimal | None] = {}
        self._plain = amounts.plain_numbers(text)
        for column in text:
            if column.name not in self._plain:
                self._look_at(column)
        self.options = self._with_decimal([column for column in text if column.name in self._plain])
        for column in text:
            if column.name not in self.typed:
                self.typed[column.name] = self._as_numbers(column)

    def _look_at(self, column: pl.Series) -> None:
        """Type the column, unless it may hold numbers whose decimal mark has yet to be settled."""
        name = column.name
        sample = cells.some_present(column)
        if sample.str.contains(_FULL_WIDTH_DIGIT).any():
            self._plain |= amounts.plain_numbers([column.str.normalize("NFKC")])
        if name in self._plain:
            return
        if holds_vectors(sample):
            self.typed[name] = _typed_as_vectors(column)
        elif sample.str.contains(_STARTS_AS_A_NUMBER).sum() < _NUMBER_SHARE * len(sample):
            self.typed[name] = typed_as_text(column, sample, self.table.format)
        elif holds_several(column, sample, self.table):
            self.typed[name] = Typed(cells.to_lists(column.set(cells.is_missing(column), None)))
        else:
            self._look_at_amounts(column, sample)

    def _look_at_amounts(self, column: pl.Series, sample: pl.Series) -> None:
        name = column.name
        measures = find_measures(column, sample)
        bare = measures.text if isinstance(measures, Measures) else column
        if isinstance(measures, Mixture):
            self.warnings.append(in_cells.mixed_units(column=name, units=list(measures.units)))
        elif measures is None and has_units(sample):
            self.typed[name] = self._typed(column, amounts.read_with_units(column, self.table.options))
            return
        elif amounts.may_be_numbers(bare, cells.some_present(bare) if measures else sample):
            self._marks[name] = mark_shown(bare)
            self._measures |= {name: measures} if measures else {}
            return
        self.typed[name] = typed_as_text(column, sample, self.table.format)

    def _with_decimal(self, plain_columns: list[pl.Series]) -> ReadOptions:
        """Return the options with the decimal mark that most columns show, if that matters."""
        options = self.table.options
        shown = list(self._marks.values())
        if "," in shown or None in shown:
            shown += [mark_shown(column) for column in plain_columns]
            shown += ["." for column in self.table.frame if column.dtype.is_float()]
        if options.decimal is not None or not {",", "."} & set(shown):
            return options
        return options.model_copy(update={"decimal": "," if shown.count(",") > shown.count(".") else "."})

    def _as_numbers(self, column: pl.Series) -> Typed:
        name = column.name
        if name in self._plain and (self.options.decimal != "," or self._plain[name].dtype.is_integer()):
            return self._typed(column, self._plain[name])
        measures = self._measures.get(name)
        bare = measures.text if measures else column
        own = self._marks[name] if name in self._marks else mark_shown(column)
        given = self.table.options.decimal
        decimal = given or own or mark_assumed(bare, self.options, self.warnings)
        numbers = amounts.numbers_if_most_are(bare, decimal, self.warnings)
        if numbers is None:
            return typed_as_text(column, cells.some_present(column), self.table.format)
        if own == "," and given is None and list(self._marks.values()).count(",") == 1:
            self.warnings += stray_commas(bare, self.options)
        if measures:
            self.units[name] = measures.unit
            numbers = amounts.scaled(numbers, measures.factors)
        return self._typed(column, numbers)

    def _typed(self, column: pl.Series, numbers: pl.Series) -> Typed:
        typed = typed_as_numbers(column, numbers)
        if typed.meaning:
            self.warnings += amounts.unreadable_cells(column, numbers)
        return typed


def _typed_lists(column: pl.Series, markers: list[str], format: str) -> pl.Series:
    if holds_vectors(column):
        return to_floats(column)
    if not markers:
        return column
    marked = cells.without(as_text(column, format), markers).is_null()
    return pl.select(pl.when(~marked).then(column)).to_series()


def _typed_as_vectors(text: pl.Series) -> Typed:
    """A cell with no number at all, such as an error message, keeps its column as text."""
    lists = to_floats(text)
    return Typed(text if (lists.list.drop_nulls().list.len() == 0).any() else lists)


def _check_marked_columns(table: Table) -> None:
    if isinstance(table.options.missing_values, dict) and not table.records:
        known = set(table.frame.columns)
        for name in table.options.missing_values:
            if name not in known:
                raise InputError(
                    "unknown_column",
                    f"`missing_values` names {name!r}, which is not a column.{suggestion(name, known)}",
                    column=name,
                )


def _is_flag(text: pl.Series) -> bool:
    return len(text) > 2 and not text.has_nulls() and text.is_in(["0", "1"]).all()
