"""Parquet. The footer is checked against the limits before any column is read."""

import base64
import json
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.binary.frames import named_table, parsing
from shark_engine.tables.headers import check_width
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.io.source import HEAD_BYTES, Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

MAGIC = b"PAR1\x15"
_PREVIEW_ROWS = 50  # at least
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "INT64": 8, "INT96": 8, "FLOAT": 4, "DOUBLE": 8}
_VIEW_BYTES = 16  # what Polars spends on a string beside its text
_QUICK_CHUNKS = 50_000


def is_parquet(source: Source) -> bool:
    return source.head.startswith(MAGIC)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    with parsing("Parquet"):
        footer = _read_footer(source.path)
        rows, columns, size = measure_footer(footer, quick=source.previewed)
        check_width(columns, limits)
        check_size(size, limits, "expands to about")
        wanted = max(_PREVIEW_ROWS, rows * HEAD_BYTES // max(size, 1)) if source.previewed else rows
        scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        frame = scan.head(wanted).collect(engine="streaming")
        rows = rows if wanted < rows else frame.height
        table = named_table(frame, "parquet", options, limits, rows, declared_categories(footer))
    return replace(table, content_bytes=size)


def _read_footer(path: Path) -> Any:
    from pyarrow.parquet import read_metadata  # large, and only this format needs it

    with path.open("rb") as file:
        return read_metadata(file)


def declared_categories(footer: Any) -> set[str]:
    """Return the columns that pandas or Arrow wrote as categories. Parquet itself has no such type."""
    import pyarrow as pa

    metadata = footer.metadata or {}
    described = json.loads(metadata.get(b"pandas", "{}")).get("columns", [])
    names = {one.get("field_name", one["name"]) for one in described if one["pandas_type"] == "categorical"}
    if b"ARROW:schema" in metadata:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata[b"ARROW:schema"])))
        names |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    return names


def measure_footer(footer: Any, *, quick: bool) -> tuple[int, int, int]:
    """Rows, columns and bytes in memory. A `quick` size counts only the first row groups of a long footer."""
    rows, widths = footer.num_rows, [_VALUE_BYTES.get(leaf.physical_type) for leaf in footer.schema]
    most = _QUICK_CHUNKS // (len(widths) + 1) + 1 if quick else None
    groups = [footer.row_group(index) for index in range(footer.num_row_groups)[:most]]
    if rows < sum(abs(group.num_rows) for group in groups):
        raise ValueError("its row counts disagree")
    size = 0
    for group, (index, width) in product(groups, enumerate(widths)):
        chunk = group.column(index)
        values, unpacked = chunk.num_values, chunk.total_uncompressed_size
        if min(values, unpacked) < 0:
            raise ValueError("it declares a negative size")
        size += max(values * width, unpacked) if width else values * _VIEW_BYTES + unpacked
    return rows, len(widths), max(size, rows * sum(width or _VIEW_BYTES for width in widths))
