"""How the source wrote the columns whose cells typing has changed, so that a rule can speak of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.tables.readings import CellReading, Notation
from shark_engine.tables.typing.apply_reading import numbers_by_reading

#: A column of amounts has a few shapes for each unit. More than this are stray text.
MAX_EXAMPLES = 200


def notations_of(untyped: pl.DataFrame, readings: Mapping[str, CellReading]) -> dict[str, Notation]:
    """Return the notation of each column of text that is neither kept as it is nor plainly numbers."""
    notations = {}
    for column in untyped:
        reading = readings.get(column.name)
        if reading is None or reading.plain or column.dtype != pl.String:
            continue
        if reading.kind in ("numbers", "amounts"):
            examples = _amount_examples(column, reading)
            if examples:
                notations[column.name] = Notation(reading, examples)
        elif reading.kind == "booleans":
            notations[column.name] = Notation(reading, tuple(column.drop_nulls().unique().sort()))
        elif reading.kind in ("lists", "vectors") or reading.stripped:
            notations[column.name] = Notation(replace(reading, decimal=None, units=None))
    return notations


def one_of_each_shape(cells: pl.Series) -> tuple[str, ...]:
    """Return the first of the cells that differ only in their digits."""
    shapes = cells.str.replace_all("[0-9]+", "9")
    return tuple(cells.filter(shapes.is_first_distinct()).head(MAX_EXAMPLES))


def _amount_examples(text: pl.Series, reading: CellReading) -> tuple[str, ...]:
    """Return cells that the reading takes for numbers, and a cast does not or takes for others."""
    is_written = text.str.strip_chars().cast(pl.Float64, strict=False).is_null()
    if reading.decimal == ",":
        is_written |= text.str.contains(".", literal=True)
    written = text.filter(is_written).drop_nulls().unique(maintain_order=True)
    if written.is_empty():
        return ()
    examples = pl.Series(text.name, one_of_each_shape(written), pl.String)
    return tuple(examples.filter(numbers_by_reading(examples, reading, []).is_not_null()))


def sent_names_of(warnings: Iterable[Problem]) -> dict[str, str]:
    """Return the header's own name for each column that a reader has warned of renaming."""
    names: dict[str, str] = {}
    for warning in warnings:
        if warning.is_a(in_csv.renamed_columns):
            names |= warning.facts.get("sent") or {}
    return names
