"""A series that began before format 3 remembers 7 for 007. It goes on reading those codes as it did."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from shark_engine.series.cells import GAP, plain_name, stored_name
from shark_engine.series.memory import Memory
from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.cells import to_levels


def comparable(memory: Memory, tonight: pl.DataFrame) -> Memory:
    """Return the memory with levels for each column of numbers that tonight holds codes."""
    known = _with_levels(memory.known, tonight)
    samples = _with_levels(memory.samples, tonight)
    about = memory.about
    if about.nights and not about.keeps_spellings:
        numerals = {}
        for name in _levels_in(tonight):
            levels = pl.concat(
                [frame.get_column(name, default=tonight[name].clear()) for frame in (known, samples)]
            )
            numerals[name] = levels.filter(_as_numerals(levels) == levels).unique().sort().to_list()
        about = about.model_copy(update={"numerals": {name: own for name, own in numerals.items() if own}})
        known = _with_short_addresses(known)
        samples = _with_short_addresses(samples)
    return replace(memory, about=about, known=known, samples=samples)


def as_remembered(cells: pl.DataFrame, numerals: Mapping[str, list[str]]) -> pl.DataFrame:
    """Return the cells with each code that the series has only as a number written as that number."""
    rewritten = []
    for name in numerals.keys() & cells.columns:
        spelt = _as_numerals(cells[name])
        rewritten.append(spelt.zip_with(spelt.is_in(numerals[name]).fill_null(False), cells[name]))
    return cells.with_columns(rewritten)


def _with_levels(remembered: pl.DataFrame, tonight: pl.DataFrame) -> pl.DataFrame:
    added = []
    for name in _levels_in(tonight):
        numbers = remembered.get_column(stored_name(plain_name(name), "number"), default=None)
        if numbers is not None and name not in remembered and numbers.name not in tonight:
            added.append(to_levels(numbers).set(numbers.is_nan().fill_null(False), GAP).alias(name))
    return remembered.with_columns(added)


def _with_short_addresses(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.with_columns(in_short_form(cells[name]) for name in _levels_in(cells))


def _levels_in(cells: pl.DataFrame) -> list[str]:
    return [name for name in cells.columns if name == stored_name(plain_name(name), "category")]


def _as_numerals(levels: pl.Series) -> pl.Series:
    """Return each level as it would be written once read as a number, or null."""
    wholes = levels.cast(pl.Int64, strict=False).cast(pl.String)
    return wholes.fill_null(to_levels(levels.cast(pl.Float64, strict=False)))
