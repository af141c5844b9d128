"""A few cells of each column, by which a person knows it in a dry run."""

import math
from dataclasses import replace

import polars as pl

from shark_engine.tables import Table
from shark_engine.tables.typing.cellwise import pooled
from shark_engine.tables.typing.dtypes import as_text, with_basic_dtype
from shark_engine.tables.typing.meanings import with_meanings, without_markers
from shark_engine.tables.typing.shortcuts import drop_nulls, has_value, unique
from shark_engine.tables.typing.times import rfc3339
from shark_engine.transform.recipe import ShapedRows
from shark_engine.transform.shape import Shaped
from shark_engine.wording import truncate

#: Enough to recognise a column by, and few enough to show beside its name.
_EXAMPLES = 3
_LONGEST_EXAMPLE = 100


def converted_columns(table: Table) -> list[str]:
    """Return the columns that have lost their spelling, as when 1.50 or $3 became a number."""
    return [
        name
        for name, dtype in table.frame.schema.items()
        if dtype.is_numeric() or dtype == pl.Boolean or name in table.meanings or name in table.notations
    ]


def examples_of(shaped: Shaped, written: pl.DataFrame) -> dict[str, list[str]]:
    """Return each column's first distinct cells that are not missing, from the rows that the job keeps.

    `written` has the source rows' cells as the file spells them, for the columns of which that is known.
    """
    rows = shaped.rows
    source = shaped.source
    if written.height != source.frame.height:
        written = pl.DataFrame()
    found = _examples(source, written, _kept_source_rows(rows, source.frame.height))
    if rows.members is not None:
        rollup = shaped.recipe.rollup
        keys = [name for name in found if rollup and name in rollup.keys]  # whose spelling is known
        groups = replace(rows.table, frame=rows.table.frame.drop(keys, strict=False))
        found |= _examples(groups, pl.DataFrame(), pl.repeat(True, groups.frame.height, eager=True))
    return {column.name: found.get(column.name, []) for column in shaped.roles.columns}


def _kept_source_rows(rows: ShapedRows, height: int) -> pl.Series:
    if rows.members is None:
        return pl.repeat(True, height, eager=True) if rows.chosen is None else pl.Series(rows.chosen)
    if rows.chosen is None:
        return rows.members.is_not_null()
    return pl.Series(rows.chosen).gather(rows.members).fill_null(False)


def _examples(table: Table, written: pl.DataFrame, is_kept: pl.Series) -> dict[str, list[str]]:
    cells = table.frame.to_dict() | written.to_dict()
    examples = {}
    for values in pooled(with_meanings(table).frame):
        text = _as_text(cells[values.name].filter(is_kept & _is_present(values)))
        distinct = unique(drop_nulls(text), maintain_order=True).head(_EXAMPLES).to_list()
        examples[values.name] = [truncate(cell, _LONGEST_EXAMPLE) for cell in distinct]
    return examples


def _is_present(values: pl.Series) -> pl.Series:
    # A sum is finite only if every term is, and costs less than a mask.
    if values.dtype.is_float() and not math.isfinite(values.sum()):
        return values.is_finite().fill_null(False)
    return has_value(without_markers(values))


def _as_text(cells: pl.Series) -> pl.Series:
    cells = with_basic_dtype(cells)
    dtype = cells.dtype
    if isinstance(dtype, pl.Datetime):
        return rfc3339(cells.dt.convert_time_zone("UTC"))
    if isinstance(dtype, pl.List) and not (dtype.inner.is_numeric() or dtype.inner == pl.String):
        return as_text(cells, "frame")  # which can print any item
    return as_text(cells)
