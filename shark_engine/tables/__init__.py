"""From a file as people save it to a typed table."""

from shark_engine.tables.options import ReadOptions
from shark_engine.tables.read import from_frame, preview, read_table
from shark_engine.tables.table import Table

__all__ = ["ReadOptions", "Table", "from_frame", "preview", "read_table"]
