"""Source cells as a result shows them: plain JSON, with long ones cut."""

import json
import math
import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from typing import Any

import polars as pl

from shark_engine.result import Cell, Values, plain_text
from shark_engine.tables.typing.meanings import PLAIN_NUMBER

_MOST_ITEMS, _MOST_COLUMNS = 20, 500
_PER_DAY = {"day": 1, "ms": 864 * 10**5, "us": 864 * 10**8, "ns": 864 * 10**11}


def plain_cell(value: Any) -> Cell:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return (value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value).isoformat() + "Z"
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, int) else plain_text(value)


def plain_rows(table: pl.DataFrame, rows: list[int], first: list[str]) -> list[Values]:
    """Some rows by column name. Of a very wide table they hold the leading columns, and `first`."""
    names = list(dict.fromkeys([*table.columns[:_MOST_COLUMNS], *first]))
    return [
        {name: _items(cell) if isinstance(cell, list) else plain_cell(cell) for name, cell in row.items()}
        for row in pl.DataFrame(map(_in_range, table[names][rows])).iter_rows(named=True)
    ]


def with_numbers(values: Values, among_numbers: Collection[str]) -> Values:
    """Return a row with a number for each plainly written cell of those columns."""
    return {
        name: json.loads(cell)
        if name in among_numbers and isinstance(cell, str) and re.fullmatch(PLAIN_NUMBER, cell)
        else cell
        for name, cell in values.items()
    }


def _items(cell: list[Any]) -> list[Cell]:
    return [*map(plain_cell, cell[:_MOST_ITEMS]), *["…"] * (len(cell) > _MOST_ITEMS)]


def _in_range(column: pl.Series) -> pl.Series:
    """Python has no year past 9999, which is how databases say "never"."""
    if column.dtype not in (pl.Datetime, pl.Date):
        return column
    days = column.to_physical().alias("") // _PER_DAY[getattr(column.dtype, "time_unit", "day")]
    return column.scatter((~days.is_between(-719_000, 2_932_000)).arg_true(), None)
