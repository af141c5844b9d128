"""Detect the format, read it, and type the columns."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from shark_engine.errors import InputError, errors_in_file
from shark_engine.spec import Limits
from shark_engine.tables.headers import name_columns
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.io.skipped import with_skipped
from shark_engine.tables.io.source import Source, open_part, unpacked
from shark_engine.tables.json.embedded import expand
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.registry import FORMATS, detect
from shark_engine.tables.stacking import stack_tables, with_files_named
from shark_engine.tables.table import Table
from shark_engine.tables.typing.native import flatten
from shark_engine.tables.typing.sparse import first_records, type_present

_DETECT = ReadOptions()
_LIMITS = Limits()
_EXPANDING = ("parquet", "xlsx", "arff")  # a file's size says little of its table's


def read_table(
    path: Path, options: ReadOptions = _DETECT, limits: Limits = _LIMITS, *, keep_text: Collection[str] = ()
) -> Table:
    """Read a whole file. Columns in `keep_text` come back exactly as sent."""
    return type_table(read_untyped(path, options, limits, keep_text=keep_text), limits, keep_text)


def preview(
    path: Path, options: ReadOptions = _DETECT, limits: Limits = _LIMITS, *, keep_text: Collection[str] = ()
) -> Table:
    """Read about the first megabyte of a file, or of each of the first few in an archive."""
    table = read_untyped(path, options, limits, keep_text=keep_text, sample=True)
    return type_table(first_records(table), limits, keep_text)


def read_untyped(
    path: Path, options: ReadOptions, limits: Limits, *, keep_text: Collection[str] = (), sample: bool = False
) -> Table:
    """A file, or the files in an archive, for `stack_tables` or `type_table`."""
    skipped: list[str] = []
    with unpacked(path, limits, skipped, sample=sample) as (parts, share, more):
        if len(parts) == 1 and not more:
            source = open_part(parts[0], options.encoding, sample=sample)
            return with_skipped(read_source(source, options, limits, keep_text), skipped)
        files, total = [], 0
        for part in parts:
            with errors_in_file(part.name):
                table = read_among_others(
                    open_part(part, options.encoding, sample=sample), options, limits, keep_text
                )
                total += int(table.frame.estimated_size()) if table.format in _EXPANDING else 0
                check_size(total, limits, "brings the total to about")
            files.append((part.name, table))
    table = with_skipped(stack_tables(files, limits), skipped)
    if not more:
        return table
    if table.frame.is_empty():  # the first files say nothing of the rest
        return read_untyped(path, options, limits, keep_text=keep_text)
    rows, size = round(table.estimated_rows / share), round(table.content_bytes / share)
    return replace(table, sampled=True, more_files=True, estimated_rows=rows, content_bytes=size)


def from_frame(
    frame: pl.DataFrame, options: ReadOptions = _DETECT, *, keep_text: Collection[str] = ()
) -> Table:
    """Type an in-memory frame by the same rules as a file. Numeric columns are not copied."""
    columns = flatten(frame)
    names, warnings = name_columns([column.name for column in columns], len(columns), options)
    named = [column.alias(name) for column, name in zip(columns, names, strict=True)]
    return type_table(Table(pl.DataFrame(named), "frame", options, warnings), _LIMITS, keep_text)


def read_source(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    """One unpacked file, in the format that it has or was given."""
    table = FORMATS[options.format or detect(source)].read(source, options, limits, keep_text)
    table = replace(table, content_bytes=table.content_bytes or source.size)
    if source.sampled and not table.estimated_rows:
        rows = table.frame.height * source.size // len(source.head)
        table = replace(table, sampled=True, estimated_rows=rows)
    return table


def read_among_others(
    source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> Table:
    """A file without rows is no fault here."""
    try:
        if source.size:
            return read_source(source, options, limits, keep_text)
    except InputError as error:
        if error.code not in ("empty_file", "no_rows"):
            raise
    return Table(pl.DataFrame(), options.format or "csv", options)


def type_table(table: Table, limits: Limits, keep_text: Collection[str]) -> Table:
    """Decide each column's type, from all the rows at once."""
    if table.frame.is_empty():
        found = "a header but no rows" if table.frame.width else "no rows"
        raise InputError("no_rows", f"The data has {found}. Send at least one row of values.")
    table = expand(table, limits, keep_text)
    rows = max(table.frame.height, table.estimated_rows if table.sampled else 0)
    # As among records, a column that is named but absent may be in a file that was not read.
    typed = type_present(
        replace(table, estimated_rows=rows, records=table.records or table.more_files), keep_text
    )
    return with_files_named(replace(typed, records=table.records))
