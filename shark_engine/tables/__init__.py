"""From a file as people save it to a typed table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shark_engine.tables.options import ReadOptions

if TYPE_CHECKING:
    from shark_engine.tables.read import from_frame, preview, read_table
    from shark_engine.tables.table import Table

__all__ = ["ReadOptions", "Table", "from_frame", "preview", "read_table"]
_MODULES = {"Table": "table", "from_frame": "read", "preview": "read", "read_table": "read"}


def __getattr__(name: str) -> Any:
    # The readers load Polars, which a command that only sends `ReadOptions` to a server need not pay for.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
