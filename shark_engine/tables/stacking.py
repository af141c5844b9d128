"""Tables one below another, matched by column name, before their columns are typed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from shark_engine.messages import in_files
from shark_engine.problem import Problem, merge_problems
from shark_engine.spec import Limits
from shark_engine.tables.gaps import compact, interleaved
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.dtypes import as_text, with_basic_dtype

SOURCE_FILE = "source_file"
_GAP_BYTES = 2  # that a cell which a table lacks counts for


@dataclass(frozen=True)
class FileSummary:
    """What the warnings of several files need to know of one."""

    name: str
    rows: int
    columns: list[str]
    records: bool
    warnings: list[Problem]


def summary_of(name: str, table: Table) -> FileSummary:
    return FileSummary(name, table.frame.height, table.frame.columns, table.records, table.warnings)


def stack_frames(frames: Sequence[pl.DataFrame], limits: Limits) -> pl.DataFrame:
    """A column whose types disagree becomes text."""
    names = dict.fromkeys(name for frame in frames for name in frame.columns)
    check_width(len(names), limits)
    gaps = sum(frame.height * (len(names) - frame.width) for frame in frames)
    check_size(gaps * _GAP_BYTES, limits, "has tables so unlike that the gaps between them take")
    tables = [[with_basic_dtype(column) for column in frame] for frame in frames]
    types: dict[str, set[pl.DataType]] = {name: set() for name in names}
    for columns in tables:
        for column in columns:
            if column.count():
                types[column.name].add(column.dtype)

    def fitted(column: pl.Series) -> pl.Series:
        found = types[column.name]
        if not column.count():
            return pl.Series(column.name, [None], next(iter(found), pl.String)).new_from_index(0, len(column))
        if len(found) == 1 or all(dtype.is_numeric() for dtype in found):
            return column
        if all(dtype == pl.Datetime for dtype in found):
            zoned = any(getattr(dtype, "time_zone", None) for dtype in found)
            return (column.dt.convert_time_zone("UTC") if zoned else column).dt.cast_time_unit("us")
        return among_text(column)

    bounds = np.cumsum([0, *(frame.height for frame in frames)]).tolist()
    places = [np.arange(start, stop) for start, stop in pairwise(bounds)]
    fitted_frames = [pl.DataFrame([*map(fitted, columns)]) for columns in tables]
    return pl.DataFrame(interleaved(fitted_frames, places, bounds[-1]))


def among_text(column: pl.Series) -> pl.Series:
    """Return a column as the text that it becomes where other rows of it have another type."""
    return column.dt.to_string("iso:strict") if column.dtype.is_temporal() else as_text(column)


def stack_tables(files: Sequence[tuple[str, Table]], limits: Limits, file_column: str | None = None) -> Table:
    """Return untyped tables, each with its file's name, as one untyped table with a column for the file."""
    names = distinct_names([name for name, _ in files])
    named = dict(zip(names, continued([table for _, table in files]), strict=True))
    kept = {name: table for name, table in named.items() if not table.frame.is_empty()}
    if not kept:
        return max(named.values(), key=lambda table: table.frame.width)
    tables = list(kept.values())
    frame = stack_frames([table.frame for table in tables], limits)
    column = file_column or name_of_file_column(frame.columns)
    summaries = [summary_of(name, table) for name, table in named.items()]
    warnings = stacking_warnings(summaries, frame.columns)
    origins = [pl.repeat(name, table.frame.height, eager=True) for name, table in kept.items()]
    declared = [
        name
        for table in tables
        for name, dtype in table.frame.schema.items()
        if dtype in (pl.Categorical, pl.Enum) or name in table.categories
    ]
    return replace(
        tables[0],
        frame=compact(pl.DataFrame([*frame, pl.concat(origins).alias(column)])),
        options=shared_options([table.options for table in tables]),
        warnings=warnings,
        sampled=any(table.sampled for table in tables),
        records=any(table.records for table in tables),
        categories=[*dict.fromkeys(declared)],
        estimated_rows=sum(max(table.frame.height, table.estimated_rows) for table in tables),
        content_bytes=sum(table.content_bytes for table in tables),
        derived=[*dict.fromkeys(name for table in tables for name in table.derived), column],
    )


def name_of_file_column(columns: list[str]) -> str:
    """Return `source_file`, with a number if the data has a column of that name."""
    names, _ = name_columns([*columns, SOURCE_FILE], len(columns) + 1, ReadOptions())
    return names[-1]


def shared_options(options: Sequence[ReadOptions]) -> ReadOptions:
    """Return the options on which all agree. The others are left open."""
    disputed: dict[str, None] = {}
    for name, value in options[0]:
        if any(getattr(other, name) != value for other in options):
            disputed[name] = None
    return options[0].model_copy(update=disputed)


def stacking_warnings(files: Sequence[FileSummary], columns: list[str]) -> list[Problem]:
    """Return the warnings of several files that together have these columns."""
    kept = [file for file in files if file.rows]
    warnings = merge_problems(problem.in_file(file.name) for file in kept for problem in file.warnings)
    warnings += _absent_columns(kept, columns)
    empty = [file.name for file in files if not file.rows]
    if empty:
        warnings.append(in_files.empty_files(count=len(empty), names=empty))
    file_column = name_of_file_column(columns)
    if file_column != SOURCE_FILE:
        warnings.append(in_files.file_column_renamed(count=1, usual=SOURCE_FILE, name=file_column))
    return warnings


def with_files_named(table: Table) -> Table:
    """Add the file to each warning that points at a row of the whole."""
    column = next((name for name in table.derived if name.startswith(SOURCE_FILE)), None)
    warnings = []
    for problem in table.warnings:
        if column and problem.row is not None and problem.row < table.frame.height and not problem.file:
            files = table.frame[column]
            name = files[problem.row]
            problem = replace(problem, file=name, row_in_file=int((files.head(problem.row) == name).sum()))
        warnings.append(problem)
    return replace(table, warnings=warnings)


def distinct_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    uses: dict[str, int] = {}
    for base in names:
        name = base
        while name in taken:
            uses[base] = uses.get(base, 1) + 1
            name = f"{base} ({uses[base]})"
        taken[name] = None
    return list(taken)


def lacks_names(table: Table) -> bool:
    return not table.options.header and any(notice.code == "no_header" for notice in table.warnings)


def named_as_before(table: Table, names: Sequence[str]) -> Table:
    frame = table.frame.rename(dict(zip(table.frame.columns, names, strict=True)))
    warnings = [notice for notice in table.warnings if notice.code != "no_header"]
    warnings.append(in_files.named_as_file_before())
    options = table.options.model_copy(update={"header": True})
    return replace(table, frame=frame, options=options, warnings=warnings)


def continued(tables: Sequence[Table]) -> list[Table]:
    """Return the tables with names for those that lack a header, as `split` makes them.

    Such a table takes the names of the last one with rows, if that has a header and is equally wide.
    """
    named = []
    before = None
    for table in tables:
        if not table.frame.is_empty():
            if (
                before
                and before.options.header
                and lacks_names(table)
                and table.frame.width == before.frame.width
            ):
                table = named_as_before(table, before.frame.columns)
            before = table
        named.append(table)
    return named


def _absent_columns(files: Sequence[FileSummary], columns: list[str]) -> list[Problem]:
    narrow = [file for file in files if not file.records and len(file.columns) < len(columns)]
    if not narrow:
        return []
    present = set(narrow[0].columns)
    lacking = [column for column in columns if column not in present]
    return [in_files.columns_differ(count=len(narrow), first=narrow[0].name, lacking=lacking)]
