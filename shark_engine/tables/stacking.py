"""Tables one below another, matched by column name, before their columns are typed."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from shark_engine.messages import in_files
from shark_engine.problem import Problem, merge_problems
from shark_engine.spec import Limits
from shark_engine.tables.gaps import compact
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.native import as_text, plain

SOURCE_FILE = "source_file"
_GAP_BYTES = 2  # that a cell which a table lacks counts for


def stack_frames(frames: Sequence[pl.DataFrame], limits: Limits) -> pl.DataFrame:
    """A column whose types disagree becomes text."""
    names = dict.fromkeys(name for frame in frames for name in frame.columns)
    check_width(len(names), limits)
    gaps = sum(frame.height * (len(names) - frame.width) for frame in frames)
    check_size(gaps * _GAP_BYTES, limits, "has tables so unlike that the gaps between them take")
    tables = [[plain(column) for column in frame] for frame in frames]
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
        return column.dt.to_string("iso:strict") if column.dtype.is_temporal() else as_text(column)

    return pl.concat([pl.DataFrame([*map(fitted, columns)]) for columns in tables], how="diagonal_relaxed")


def stack_tables(files: Sequence[tuple[str, Table]], limits: Limits) -> Table:
    """Untyped tables, each with its file's name, as one untyped table with the column `source_file`."""
    names = distinct_names([name for name, _ in files])
    empty = [name for name, (_, table) in zip(names, files, strict=True) if table.frame.is_empty()]
    kept = {name: table for name, (_, table) in zip(names, files, strict=True) if not table.frame.is_empty()}
    if not kept:
        return max((table for _, table in files), key=lambda table: table.frame.width)
    tables = _continued(list(kept.values()))
    frame = stack_frames([table.frame for table in tables], limits)
    warnings = _gathered(list(kept), tables) + _absent_columns(list(kept), tables, frame.columns)
    if empty:
        warnings.append(in_files.empty_files(count=len(empty), names=empty))
    column = name_columns([*frame.columns, SOURCE_FILE], frame.width + 1, ReadOptions())[0][-1]
    if column != SOURCE_FILE:
        warnings.append(in_files.file_column_renamed(count=1, usual=SOURCE_FILE, name=column))
    origins = [pl.repeat(name, table.frame.height, eager=True) for name, table in kept.items()]
    declared = [
        name
        for table in tables
        for name, dtype in table.frame.schema.items()
        if dtype in (pl.Categorical, pl.Enum) or name in table.categories
    ]
    first = tables[0]
    disputed = {
        name: None
        for name, value in first.options
        if any(getattr(table.options, name) != value for table in tables)
    }
    return replace(
        first,
        frame=compact(pl.DataFrame([*frame, pl.concat(origins).alias(column)])),
        options=first.options.model_copy(update=disputed),
        warnings=warnings,
        sampled=any(table.sampled for table in tables),
        records=any(table.records for table in tables),
        categories=[*dict.fromkeys(declared)],
        estimated_rows=sum(max(table.frame.height, table.estimated_rows) for table in tables),
        content_bytes=sum(table.content_bytes for table in tables),
        derived=[*dict.fromkeys(name for table in tables for name in table.derived), column],
    )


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
    taken, uses = dict[str, None](), dict[str, int]()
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


def _continued(tables: list[Table]) -> list[Table]:
    """A file without a header, as `split` makes them, takes the names of an equally wide one before it."""
    for index, table in enumerate(tables[1:], 1):
        before = tables[index - 1]
        if lacks_names(table) and table.frame.width == before.frame.width and before.options.header:
            tables[index] = named_as_before(table, before.frame.columns)
    return tables


def _gathered(names: list[str], tables: list[Table]) -> list[Problem]:
    """One warning of each kind, from the first file that has it."""
    named = zip(names, tables, strict=True)
    return merge_problems(problem.in_file(name) for name, table in named for problem in table.warnings)


def _absent_columns(names: list[str], tables: list[Table], columns: list[str]) -> list[Problem]:
    lacking = [
        (name, table)
        for name, table in zip(names, tables, strict=True)
        if not table.records and table.frame.width < len(columns)
    ]
    if not lacking:
        return []
    name, table = lacking[0]
    own = set(table.frame.columns)
    return [
        in_files.columns_differ(
            count=len(lacking), first=name, lacking=[column for column in columns if column not in own]
        )
    ]
