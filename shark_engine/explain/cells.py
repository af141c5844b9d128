"""Source cells as a result shows them: plain JSON, with long ones cut."""

import json
import math
import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Any

import polars as pl

from shark_engine.result import Cell, Values
from shark_engine.tables.typing.meanings import PLAIN_NUMBER
from shark_engine.wording import plain_text

#: A row in a result shows so many items of a list, and so many columns.
_MOST_ITEMS = 20
_MOST_COLUMNS = 500
#: Days from 1970 that lie safely within the years 1 to 9999, which are all that Python has.
_FIRST_DAY = -719_000
_LAST_DAY = 2_932_000
_PER_DAY = {"day": 1, "ms": 864 * 10**5, "us": 864 * 10**8, "ns": 864 * 10**11}


def plain_cell(value: Any) -> Cell:
    """Return the value as JSON can hold it. A time without a zone is in UTC."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        if value.tzinfo:
            value = value.astimezone(UTC).replace(tzinfo=None)
        return f"{value.isoformat()}Z"
    if isinstance(value, date | time):
        return value.isoformat()
    if value is None or isinstance(value, int):
        return value
    return plain_text(value)


def plain_rows(table: pl.DataFrame, rows: list[int], first: list[str]) -> list[Values]:
    """Return some rows by column name. Of a very wide table they hold the leading columns, and `first`."""
    names = list(dict.fromkeys([*table.columns[:_MOST_COLUMNS], *first]))
    chosen = pl.DataFrame(_within_python_years(column) for column in table[names][rows])
    return [_plain_row(row) for row in chosen.iter_rows(named=True)]


def with_plain_numbers(values: Values, among_numbers: Collection[str]) -> Values:
    """Return a row with a number for each plainly written cell of those columns."""
    converted = dict(values)
    for name, cell in values.items():
        if name in among_numbers and isinstance(cell, str) and re.fullmatch(PLAIN_NUMBER, cell):
            converted[name] = json.loads(cell)
    return converted


def _plain_row(row: dict[str, Any]) -> Values:
    return {name: _items(cell) if isinstance(cell, list) else plain_cell(cell) for name, cell in row.items()}


def _items(cell: list[Any]) -> list[Cell]:
    items = [plain_cell(item) for item in cell[:_MOST_ITEMS]]
    if len(cell) > _MOST_ITEMS:
        items.append("…")
    return items


def _within_python_years(column: pl.Series) -> pl.Series:
    """Return the column with null for each time that Python cannot hold, such as a database's "never"."""
    if column.dtype not in (pl.Datetime, pl.Date):
        return column
    unit = column.dtype.time_unit if isinstance(column.dtype, pl.Datetime) else "day"
    days = column.to_physical().alias("") // _PER_DAY[unit]
    out_of_range = ~days.is_between(_FIRST_DAY, _LAST_DAY)
    return column.scatter(out_of_range.arg_true(), None)
