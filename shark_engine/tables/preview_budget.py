"""How many files and columns a preview can afford, since a caller waits for it."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.tables.gaps import is_rare
from shark_engine.tables.table import Table

# No further file is read after so many logs, which are slow to recognise, so many files without rows, or so
# many columns or cells in all the files.
_MAX_LOGS = 8
_MAX_FILES_WITHOUT_ROWS = 48
_MAX_COLUMNS = 10_000
_MAX_CELLS = 2**19
_QUICK_FORMATS = ("json", "jsonl", "elasticsearch", "splunk", "zeek", "parquet", "npy", "arff")
#: Of the keys that few records have, so many are judged. Each costs as much as a full column.
MAX_RARE_COLUMNS = 1100


def are_enough(tables: list[Table], files: int, wanted: Collection[str]) -> bool:
    """Return whether a preview stops after so many `files`, of which `tables` are those with rows.

    It goes on while they lack a column that is `wanted`.
    """
    if set(wanted).difference(*(table.frame.columns for table in tables)):
        return False
    if files - len(tables) >= _MAX_FILES_WITHOUT_ROWS:
        return True
    logs = sum(1 for table in tables if table.format not in _QUICK_FORMATS and not table.options.header)
    columns = sum(table.frame.width for table in tables)
    cells = sum(column.count() for table in tables for column in table.frame.get_columns())
    return logs >= _MAX_LOGS or columns >= _MAX_COLUMNS or cells >= _MAX_CELLS


def without_rarest_keys(table: Table, kept: Collection[str]) -> Table:
    """Return the table, or a sample of its columns if very many are keys that few records have."""
    if not table.records or table.frame.width <= MAX_RARE_COLUMNS:
        return table
    columns = table.frame.get_columns()
    height = table.frame.height
    rare = [column for column in columns if is_rare(column)]
    rare.sort(key=lambda column: -column.count())
    left_out = {column.name for column in rare[MAX_RARE_COLUMNS:]}.difference(kept, table.derived)
    if not left_out:
        return table
    return replace(
        table,
        frame=pl.DataFrame([column for column in columns if column.name not in left_out]),
        categories=[name for name in table.categories if name not in left_out],
        sampled=True,
        estimated_rows=max(height, table.estimated_rows),
    )
