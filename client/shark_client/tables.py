"""A service's rows, as the best kind of table that is installed: Polars, else pandas, else a list."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    # Where Polars is not installed, a type checker takes this for Any, which suits the other two kinds.
    from polars import DataFrame as Table
else:
    Table = Any

__all__ = ["Row", "Table", "is_installed", "table_of"]

Row = dict[str, Any]


def is_installed(library: str) -> bool:
    """Return whether the library can be imported, without importing it."""
    return find_spec(library) is not None


def table_of(rows: list[Row], names: Sequence[str] = ()) -> Table:
    """Return the rows as a table. `names` are the columns of a pandas frame that has no rows."""
    table: Table | Any = rows
    if is_installed("polars"):
        import polars as pl

        table = pl.DataFrame(rows, infer_schema_length=None)
    elif is_installed("pandas"):
        from shark_client.pandas_tables import pandas_frame

        table = pandas_frame(rows, list(rows[0]) if rows else names)
    return table
