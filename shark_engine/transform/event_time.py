"""Reads the events' time, and keeps the order of day and month that it was read in."""

from dataclasses import replace

import polars as pl

from shark_engine.columns.actors import event_cells, event_times
from shark_engine.columns.kinds import TIMESTAMP, classify
from shark_engine.messages import in_transforms
from shark_engine.spec import Spec
from shark_engine.tables import Table
from shark_engine.tables.typing.cellwise import pooled
from shark_engine.tables.typing.shortcuts import drop_nulls
from shark_engine.tables.typing.time_options import settle_times
from shark_engine.tables.typing.times import Times, read_times

#: The cells by which a tested column is judged to hold times.
_SAMPLE_SIZE = 1000


def read_event_times(table: Table, columns: list[str], spec: Spec) -> tuple[Table, pl.Series | None]:
    """Return the table with the options and warnings of its times, and those times if it has any."""
    if columns:
        times = event_times(table.frame, columns, table.options)
        if times.values.count():
            return _with_reading(table, times), times.values
        if spec.time_column is not None:
            first_cell = str(table.frame[spec.time_column].drop_nulls().first())[:60]
            raise in_transforms.time_column_without_times(column=spec.time_column, first_cell=first_cell)
    if spec.window is not None:
        raise in_transforms.window_without_time()
    return table, None


def settle_split_time(table: Table, columns: list[str]) -> Table:
    """Return the table with its options settled on a date and a time of day together.

    A date such as "Dec 31" is a time only beside its time of day.
    """
    joined = replace(table, frame=event_cells(table.frame, columns).to_frame())
    return replace(settle_times(joined), frame=table.frame)


def settle_date_order(table: Table, tested: list[str]) -> Table:
    """Return the table with the order of day and month that the `tested` columns show.

    A condition reads each cell by itself, so the order is settled beforehand on the whole column.
    """
    for column in pooled(table.frame[name] for name in dict.fromkeys(tested) if name in table.frame):
        cells = drop_nulls(column)
        if table.options.day_first is not None or cells.dtype != pl.String or cells.is_empty():
            continue
        if classify(cells.head(_SAMPLE_SIZE), first=False, unnamed=False) == TIMESTAMP:
            table = _with_reading(table, read_times(column, table.options))
    return table


def _with_reading(table: Table, times: Times) -> Table:
    options = table.options.model_copy(update={"day_first": times.day_first})
    new_warnings = [warning for warning in times.warnings if warning not in table.warnings]
    return replace(table, options=options, warnings=table.warnings + new_warnings)
