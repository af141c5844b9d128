"""Takes a fitted model's columns from new rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl

from shark_engine.columns.conversion import convert, lists_as_text
from shark_engine.columns.kinds import Use
from shark_engine.errors import suggestion
from shark_engine.messages import in_columns
from shark_engine.problem import Problem
from shark_engine.tables import Table
from shark_engine.tables.typing.cellwise import pooled_by
from shark_engine.tables.typing.meanings import with_meanings


def match_columns(
    table: Table, kinds: Mapping[str, Use], lengths: Mapping[str, int] | None = None
) -> tuple[pl.DataFrame, list[Problem]]:
    """Return a model's columns from new rows, converted, and the warnings about them.

    The rows must have been read with its categories as `keep_text`. `lengths` are those of its vectors.
    """
    sent = {column.name: column for column in with_meanings(table).frame}
    require_columns(table, kinds)
    lengths = lengths or {}
    columns = []
    warnings = []
    for name, use in pooled_by(kinds.items(), lambda named: [sent[named[0]]] if named[0] in sent else []):
        cells = sent.get(name)
        if cells is None:
            cells = pl.repeat(None, table.frame.height, dtype=pl.Float64, eager=True).alias(name)
            warnings.append(in_columns.absent_from_records(column=name, count=len(cells)))
        if use not in ("list", "vector"):
            cells = lists_as_text(cells, table)
        column, unreadable = convert(cells, use, table.options, lengths.get(name))
        columns.append(column)
        warnings += unreadable
    return pl.DataFrame(columns), warnings


def with_numbers(table: Table, kinds: Mapping[str, Use]) -> tuple[Table, list[Problem]]:
    """Return the table with numbers in the model's numeric columns, and the warnings about them.

    This conversion cannot go piece by piece, since all of a column's text decides its decimal mark.
    """
    table = with_meanings(table)
    columns = []
    warnings = []
    for column in table.frame:
        if kinds.get(column.name) == "number" and column.dtype in (pl.String, pl.List):
            numbers, unreadable = convert(lists_as_text(column, table), "number", table.options)
            columns.append(numbers)
            warnings += unreadable
    return replace(table, frame=table.frame.with_columns(columns)), warnings


def require_columns(table: Table, names: Collection[str]) -> None:
    """Refuse rows that lack one of these columns. Records may omit some, but must have one."""
    columns = table.frame.columns
    sent = set(columns)
    absent = [name for name in names if name not in sent]
    if absent and (not table.records or len(absent) == len(names)):
        raise in_columns.model_column_absent(
            column=absent[0],
            also_absent=len(absent) - 1,
            hint=suggestion(absent[0][:100], columns),
            first_columns=columns[: in_columns.LISTED_COLUMNS + 1],
        )
