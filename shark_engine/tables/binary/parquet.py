"""Parquet. The footer is checked against the limits before any column is read."""

import base64
import json
from collections.abc import Collection
from dataclasses import replace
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
_MIN_PREVIEW_ROWS = 50
_MAX_PREVIEW_BYTES = 16 * 2**20  # which holds that many rows of the widest table of numbers
_FEWEST_ROWS = 2
_VALUE_BYTES = {"BOOLEAN": 1, "INT32": 4, "INT64": 8, "INT96": 8, "FLOAT": 4, "DOUBLE": 8}
_VIEW_BYTES = 16  # what Polars spends on a string beside its text
_QUICK_CHUNKS = 50_000  # column chunks that a quick measurement looks at, as each is a Python object


def is_parquet(source: Source) -> bool:
    return source.head.startswith(MAGIC)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    with parsing("Parquet"):
        footer = _read_footer(source.path)
        rows, columns, size = measure_footer(footer, quick=source.previewed)
        check_width(columns, limits)
        check_size(size, limits, "expands to about")
        wanted = rows
        if source.previewed:
            wanted = max(_MIN_PREVIEW_ROWS, rows * HEAD_BYTES // max(size, 1))
        scan = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
        frame = scan.head(wanted).collect(engine="streaming")
        if wanted >= rows:
            rows = frame.height
        if source.previewed:
            frame = _affordable_rows(frame)
        table = named_table(frame, "parquet", options, limits, rows, declared_categories(footer))
    return replace(table, content_bytes=size)


def _affordable_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the first rows of a preview. The footer counts a text only once, however many cells have it."""
    categories = frame.select(pl.col(pl.Categorical).cat.len_bytes().cast(pl.Int64).sum())
    size = int(frame.estimated_size()) + sum(column.item() for column in categories)
    if size <= _MAX_PREVIEW_BYTES:
        return frame
    return frame.head(max(_FEWEST_ROWS, frame.height * _MAX_PREVIEW_BYTES // size))


def _read_footer(path: Path) -> Any:
    from pyarrow.parquet import read_metadata  # large, and only this format needs it

    with path.open("rb") as file:
        return read_metadata(file)


def declared_categories(footer: Any) -> set[str]:
    """Return the columns that pandas or Arrow wrote as categories. Parquet itself has no such type."""
    import pyarrow as pa

    metadata = footer.metadata or {}
    described = json.loads(metadata.get(b"pandas", "{}")).get("columns", [])
    names = {
        column.get("field_name", column["name"])
        for column in described
        if column["pandas_type"] == "categorical"
    }
    if b"ARROW:schema" in metadata:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata[b"ARROW:schema"])))
        names |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    return names


def measure_footer(footer: Any, *, quick: bool) -> tuple[int, int, int]:
    """Return the rows, the columns and the bytes that they take in memory.

    A `quick` size counts only the first row groups of a long footer.
    """
    rows = footer.num_rows
    widths = [_VALUE_BYTES.get(leaf.physical_type) for leaf in footer.schema]  # None for strings
    group_count = footer.num_row_groups
    if quick:
        group_count = min(group_count, _QUICK_CHUNKS // (len(widths) + 1) + 1)
    groups = [footer.row_group(index) for index in range(group_count)]
    if rows < sum(abs(group.num_rows) for group in groups):
        raise ValueError("its row counts disagree")
    size = 0
    for group in groups:
        for index, width in enumerate(widths):
            size += _chunk_bytes(group.column(index), width)
    min_row_bytes = sum(width or _VIEW_BYTES for width in widths)
    return rows, len(widths), max(size, rows * min_row_bytes)


def _chunk_bytes(chunk: Any, width: int | None) -> int:
    """Return the bytes in memory of one column of one row group."""
    values: int = chunk.num_values
    uncompressed: int = chunk.total_uncompressed_size
    if values < 0 or uncompressed < 0:
        raise ValueError("it declares a negative size")
    if width is None:
        return values * _VIEW_BYTES + uncompressed
    return max(values * width, uncompressed)
