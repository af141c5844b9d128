"""A typed table on disk: its frame as Arrow IPC, and the rest as JSON."""

import json
from pathlib import Path

import polars as pl
from pydantic import ConfigDict, TypeAdapter

from shark_engine.tables.table import Table

# A list, because a dataclass on its own takes no configuration.
_TABLES = TypeAdapter(list[Table], config=ConfigDict(arbitrary_types_allowed=True))


def save_table(table: Table, frame_path: Path, about_path: Path) -> None:
    table.frame.write_ipc(frame_path)
    about_path.write_bytes(_TABLES.dump_json([table], exclude={0: {"frame"}}))


def load_table(frame_path: Path, about_path: Path) -> Table:
    (about,) = json.loads(about_path.read_bytes())
    return _TABLES.validate_python([about | {"frame": pl.read_ipc(frame_path)}])[0]
