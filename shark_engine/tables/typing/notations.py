"""How the source wrote the columns whose cells typing has changed, so that a rule can speak of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.tables.readings import CellReading, Notation
from shark_engine.tables.typing.apply_reading import numbers_by_reading
from shark_engine.tables.typing.cellwise import cellwise, contains, pooled, stripped
from shark_engine.tables.typing.shortcuts import drop_nulls, has_value, unique

#: A column of amounts has a few shapes for each unit. More than this are stray text.
MAX_EXAMPLES = 200


def notations_of(untyped: pl.DataFrame, readings: Mapping[str, CellReading]) -> dict[str, Notation]:
    """Return the notation of each column of text that is neither kept as it is nor plainly numbers."""
    notations = {}
    for column in pooled(column for column in untyped if _may_have_notation(column, readings)):
        reading = readings[column.name]
        if reading.kind in ("numbers", "amounts"):
            examples = _amount_examples(column, reading)
            if examples:
                notations[column.name] = Notation(reading, examples)
        elif reading.kind == "booleans":
            notations[column.name] = Notation(reading, tuple(sorted(unique(drop_nulls(column)))))
        elif reading.kind in ("lists", "vectors") or reading.stripped:
            notations[column.name] = Notation(replace(reading, decimal=None, units=None))
    return notations


def _may_have_notation(column: pl.Series, readings: Mapping[str, CellReading]) -> bool:
    reading = readings.get(column.name)
    return reading is not None and not reading.plain and column.dtype == pl.String


@cellwise
def _shapes(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all("[0-9]+", "9")


def one_of_each_shape(cells: pl.Series) -> tuple[str, ...]:
    """Return the first of the cells that differ only in their digits."""
    return tuple(cells.filter(_shapes(cells).is_first_distinct()).head(MAX_EXAMPLES))


def _amount_examples(text: pl.Series, reading: CellReading) -> tuple[str, ...]:
    """Return cells that the reading takes for numbers, and a cast does not or takes for others."""
    is_written = ~has_value(stripped(text).cast(pl.Float64, strict=False))
    if reading.decimal == ",":
        is_written |= contains(text, "[.]")
    written = unique(drop_nulls(text.filter(is_written)), maintain_order=True)
    if written.is_empty():
        return ()
    examples = pl.Series(text.name, one_of_each_shape(written), pl.String)
    return tuple(examples.filter(has_value(numbers_by_reading(examples, reading, []))))


def sent_names_of(warnings: Iterable[Problem]) -> dict[str, str]:
    """Return the header's own name for each column that a reader has warned of renaming."""
    names: dict[str, str] = {}
    for warning in warnings:
        if warning.is_a(in_csv.renamed_columns):
            names |= warning.facts.get("sent") or {}
    return names
