"""Detect the format, read it, and type the columns."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from shark_engine.errors import InputError, errors_in_file
from shark_engine.messages import in_cells, in_files
from shark_engine.spec import Limits
from shark_engine.tables.embedded import expand
from shark_engine.tables.headers import name_columns
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.io.skipped import with_skipped
from shark_engine.tables.io.source import Part, Source, open_part, unpacked
from shark_engine.tables.logs.by_layout.caller_pattern import check_some_line_matched
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.preview_budget import are_enough, without_rarest_keys
from shark_engine.tables.readings import CellReading
from shark_engine.tables.registry import FORMATS, format_of
from shark_engine.tables.stacking import stack_tables, with_files_named
from shark_engine.tables.table import Table
from shark_engine.tables.typing.dtypes import flatten
from shark_engine.tables.typing.notations import notations_of, sent_names_of
from shark_engine.tables.typing.sparse import first_records, type_sparse_columns

_DEFAULT_OPTIONS = ReadOptions()
_DEFAULT_LIMITS = Limits()
_EXPANDING_FORMATS = ("parquet", "xlsx", "arff", "evtx")  # a file's size says little of its table's
_MAX_FILES_WITHOUT_ROWS = 250  # through which a preview looks for one with rows


def read_table(
    path: Path,
    options: ReadOptions = _DEFAULT_OPTIONS,
    limits: Limits = _DEFAULT_LIMITS,
    *,
    keep_text: Collection[str] = (),
) -> Table:
    """Return the typed table of a whole file. Columns in `keep_text` come back exactly as sent."""
    table = read_untyped(path, options, limits, keep_text=keep_text)
    return type_table(table, limits, keep_text)


def preview(
    path: Path,
    options: ReadOptions = _DEFAULT_OPTIONS,
    limits: Limits = _DEFAULT_LIMITS,
    *,
    keep_text: Collection[str] = (),
    wanted: Collection[str] = (),
) -> Table:
    """Return the table of about the first megabyte of a file, or of each of the first few in an archive.

    More files are read to find the columns that are `wanted`, and those are kept however rare they are.
    """
    table = read_untyped(path, options, limits, keep_text=keep_text, sample=True, wanted=wanted)
    return type_table(first_records(table), limits, keep_text, sample=True, wanted=wanted)


def read_untyped(
    path: Path,
    options: ReadOptions,
    limits: Limits,
    *,
    keep_text: Collection[str] = (),
    sample: bool = False,
    wanted: Collection[str] = (),
) -> Table:
    """Return the table of a file, or of the files in an archive, for `stack_tables` or `type_table`."""
    table = _read_files(path, options, limits, keep_text, sample=sample, wanted=wanted)
    if table.more_files and table.frame.is_empty():  # the first files say nothing of the rest
        table = _read_files(path, options, limits, keep_text, sample=True, most_files=_MAX_FILES_WITHOUT_ROWS)
    if table.more_files and table.frame.is_empty():
        raise in_files.first_files_without_rows()
    return table


def _read_files(
    path: Path,
    options: ReadOptions,
    limits: Limits,
    keep_text: Collection[str],
    *,
    sample: bool,
    wanted: Collection[str] = (),
    most_files: int | None = None,
) -> Table:
    skipped: list[str] = []
    with unpacked(path, limits, skipped, sample=sample, most_files=most_files) as (parts, share, more_files):
        if len(parts) == 1 and not more_files:
            source = open_part(parts[0], options.encoding, sample=sample)
            return with_skipped(read_source(source, options, limits, keep_text), skipped)
        files = _read_parts(parts, options, limits, keep_text, sample=sample, wanted=wanted)
    table = with_skipped(stack_tables(files, limits), skipped)
    if len(files) < len(parts):
        more_files = True
        share *= sum(part.size for part in parts[: len(files)]) / sum(part.size for part in parts)
    if not more_files:
        return table
    if table.frame.is_empty():
        return replace(table, more_files=True)
    rows = round(table.estimated_rows / share)
    size = round(table.content_bytes / share)
    return replace(table, sampled=True, more_files=True, estimated_rows=rows, content_bytes=size)


def _read_parts(
    parts: list[Part],
    options: ReadOptions,
    limits: Limits,
    keep_text: Collection[str],
    *,
    sample: bool,
    wanted: Collection[str],
) -> list[tuple[str, Table]]:
    """Return the name and the table of each file of an archive. A sample stops early among costly ones."""
    files: list[tuple[str, Table]] = []
    with_rows: list[Table] = []
    expanded_bytes = 0
    for part in parts:
        if sample and part.size and with_rows and are_enough(with_rows, len(files), wanted):
            break
        with errors_in_file(part.name):
            source = open_part(part, options.encoding, sample=sample)
            table = read_among_others(source, options, limits, keep_text)
            if table.format in _EXPANDING_FORMATS:
                expanded_bytes += int(table.frame.estimated_size())
                check_size(expanded_bytes, limits, "brings the total to about")
        files.append((part.name, table))
        if table.frame.height:
            with_rows.append(table)
    return files


def from_frame(
    frame: pl.DataFrame, options: ReadOptions = _DEFAULT_OPTIONS, *, keep_text: Collection[str] = ()
) -> Table:
    """Return an in-memory frame typed by the same rules as a file. Numeric columns are not copied."""
    columns = flatten(frame)
    names, warnings = name_columns([column.name for column in columns], len(columns), options)
    named = [column.alias(name) for column, name in zip(columns, names, strict=True)]
    table = Table(pl.DataFrame(named), "frame", options, warnings)
    return type_table(table, _DEFAULT_LIMITS, keep_text)


def read_source(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    """Return the table of one unpacked file, in the format that it has or was given."""
    table = FORMATS[format_of(source, options)].read(source, options, limits, keep_text)
    table = replace(table, content_bytes=table.content_bytes or source.size)
    if source.sampled and not table.estimated_rows:
        rows = table.frame.height * source.size // len(source.head)
        table = replace(table, sampled=True, estimated_rows=rows)
    return table


def read_among_others(
    source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> Table:
    """Return the table of one file among several. It is empty if the file has no rows, which is no fault."""
    try:
        if source.size:
            return read_source(source, options, limits, keep_text)
    except InputError as error:
        if error.code not in ("empty_file", "no_rows"):
            raise
    return Table(pl.DataFrame(), options.format or "csv", options)


def type_table(
    table: Table,
    limits: Limits,
    keep_text: Collection[str],
    *,
    sample: bool = False,
    wanted: Collection[str] = (),
) -> Table:
    """Return the table with each column's type decided from all the rows at once."""
    if table.frame.is_empty():
        raise in_cells.table_without_rows(has_header=table.frame.width > 0)
    if table.options.pattern:
        check_some_line_matched(table)
    table = expand(table, limits, keep_text)
    if sample:
        table = without_rarest_keys(table, [*keep_text, *wanted])
    rows = table.frame.height
    if table.sampled:
        rows = max(rows, table.estimated_rows)
    # As among records, a column that is named but absent may be in a file that was not read.
    may_lack_columns = table.records or table.more_files
    readings: dict[str, CellReading] = {}
    typed = type_sparse_columns(
        replace(table, estimated_rows=rows, records=may_lack_columns), keep_text, readings
    )
    notations = notations_of(table.frame, readings)
    sent_names = sent_names_of(table.warnings)
    return with_files_named(replace(typed, records=table.records, notations=notations, sent_names=sent_names))
