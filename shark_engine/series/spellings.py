"""A series that began before format 3 remembers 7 for 007. It goes on reading those codes as it did."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from shark_engine.series.cells import GAP, plain_name, stored_name
from shark_engine.series.memory import Memory
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.cells import to_levels


def comparable(memory: Memory, cells: pl.DataFrame) -> Memory:
    """Return the memory with levels for each column of numbers that holds codes in a job's `cells`."""
    known = _with_levels(memory.known, cells)
    samples = _with_levels(memory.samples, cells)
    info = memory.info
    if info.jobs and not info.keeps_spellings:
        info = info.model_copy(update={"numerals": _remembered_numerals([known, samples], cells)})
        known = _with_short_addresses(known)
        samples = _with_short_addresses(samples)
    return replace(memory, info=info, known=known, samples=samples)


def as_remembered(cells: pl.DataFrame, numerals: Mapping[str, list[str]]) -> pl.DataFrame:
    """Return the cells with each code that the series has only as a number written as that number."""
    names = numerals.keys() & cells.columns
    return cells.with_columns(respelt(numerals, plain_name(name), cells[name]) for name in names)


def respelt(numerals: Mapping[str, list[str]], column: str, cells: pl.Series) -> pl.Series:
    """Return one column's cells in that way."""
    remembered = numerals.get(stored_name(column, "category"))
    if not remembered or cells.dtype != pl.String:
        return cells
    as_numbers = _as_numerals(cells)
    return as_numbers.zip_with(as_numbers.is_in(remembered).fill_null(False), cells).alias(cells.name)


def _remembered_numerals(remembered: list[pl.DataFrame], cells: pl.DataFrame) -> dict[str, list[str]]:
    """Return, for each of the cells' columns of levels, the remembered levels that are written as numbers."""
    numerals = {}
    for name in _level_columns(cells):
        levels = pl.concat([frame.get_column(name, default=cells[name].clear()) for frame in remembered])
        numbers = levels.filter(_as_numerals(levels) == levels)
        if len(numbers):
            numerals[name] = numbers.unique().sort().to_list()
    return numerals


def _with_levels(remembered: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    added = []
    for name in _level_columns(cells):
        numbers = remembered.get_column(stored_name(plain_name(name), "number"), default=None)
        if numbers is not None and name not in remembered and numbers.name not in cells:
            is_missing = numbers.is_nan().fill_null(False)
            added.append(to_levels(numbers).set(is_missing, GAP).alias(name))
    return remembered.with_columns(added)


def _with_short_addresses(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.with_columns(in_short_form(cells[name]) for name in _level_columns(cells))


def _level_columns(cells: pl.DataFrame) -> list[str]:
    return [name for name in cells.columns if name == stored_name(plain_name(name), "category")]


def _as_numerals(levels: pl.Series) -> pl.Series:
    """Return each level as it would be written once read as a number, or null."""
    wholes = levels.cast(pl.Int64, strict=False).cast(pl.String)
    return wholes.fill_null(to_levels(levels.cast(pl.Float64, strict=False)))
