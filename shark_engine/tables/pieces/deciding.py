"""The decisions for a whole table, made from the reports on its shards.

They are made in three steps, each of which needs the one before: the names of the columns, the columns that
hold JSON, and how each column is read. A shard is read again only if a decision changes it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_cells
from shark_engine.spec import Limits
from shark_engine.tables import Table
from shark_engine.tables.embedded import holding_fields, twin_of
from shark_engine.tables.headers import check_width
from shark_engine.tables.pieces.files import column_order, columns_of_files, whole_files
from shark_engine.tables.pieces.reports import Decisions, ShardReport
from shark_engine.tables.pieces.samples import (
    BOOLEANS,
    FLOATS,
    INTEGERS,
    TEXT,
    ColumnSample,
    ShardSample,
    forms_of,
    is_text_in_whole,
    table_sample,
)
from shark_engine.tables.readings import CellReading
from shark_engine.tables.stacking import name_of_file_column, shared_options
from shark_engine.tables.typing.notations import notations_of
from shark_engine.tables.typing.sparse import type_sparse_columns

_FLOAT_DIGITS = 15  # that a float is sure to keep
#: For cells that came with a type, the reading that gives the same values from their text.
_AS_IF_TEXT = {
    INTEGERS: CellReading("numbers", decimal=".", whole=True, plain=True),
    FLOATS: CellReading("numbers", decimal=".", plain=True),
    BOOLEANS: CellReading("true_false"),
}


def decide(
    reports: Sequence[ShardReport], decisions: Decisions, limits: Limits, keep_text: Collection[str]
) -> tuple[Decisions, list[int]]:
    """Return the table's decisions, and the shards that must be read again with them.

    Call it again with the new reports until there are none.
    """
    _raise_first_failure(reports)
    if not any(report.rows for report in reports):
        has_header = any(piece.columns for report in reports for piece in report.pieces)
        raise in_cells.table_without_rows(has_header=has_header)
    decisions = decisions.model_copy()
    stale = _decide_names(reports, decisions) if decisions.several_files else set()
    if stale:
        return decisions, sorted(stale)
    names = column_order(reports)
    shards = [ShardSample(report.rows, report.samples) for report in reports]
    sample = table_sample(names, shards, decisions.sample_step)
    stale = _decide_json_columns(reports, sample, decisions) or _decide_kept_fields(reports, decisions)
    if stale:
        return decisions, sorted(stale)
    check_width(len(names), limits)
    _decide_readings(reports, sample, decisions, keep_text)
    text_columns = {name for name in names if is_text_in_whole(forms_of(name, shards))}
    return decisions, sorted(_read_otherwise(reports, text_columns, decisions))


def _raise_first_failure(reports: Sequence[ShardReport]) -> None:
    rows_above = 0  # in the last file
    file = None
    for report in reports:
        if report.failure:
            raise InputError(report.failure.with_row(rows_above.__add__))
        for piece in report.pieces:
            rows_above = rows_above + piece.rows if piece.file == file else piece.rows
            file = piece.file


def _decide_names(reports: Sequence[ShardReport], decisions: Decisions) -> set[int]:
    """Name the columns of files that continue another, or else the column for each row's file."""
    stale = set()
    decisions.names = {}
    names_before: list[str] = []  # of the last piece with rows, if it has names
    for index, report in enumerate(reports):
        for piece in report.pieces:
            if not piece.rows:
                continue
            if piece.lacks_names and len(piece.columns) == len(names_before):
                decisions.names[piece.file] = names_before
                if piece.columns != names_before or not piece.options.header:
                    stale.add(index)
            else:
                names_before = piece.columns if piece.options.header else []
    if stale:
        return stale
    decisions.file_column = name_of_file_column(columns_of_files(whole_files(reports)))
    return {
        index
        for index, report in enumerate(reports)
        if report.rows and report.file_column != decisions.file_column
    }


def _decide_json_columns(
    reports: Sequence[ShardReport], sample: pl.DataFrame, decisions: Decisions
) -> set[int]:
    # A column that was found to hold JSON stays so. Its fields change the sample, and so could change a
    # close verdict back and forth for ever.
    earlier = decisions.json_columns or []
    texts = [column for column in sample if column.dtype == pl.String]
    found = holding_fields(texts).union(earlier)
    decisions.json_columns = [column.name for column in texts if column.name in found]
    stale = set()
    for index, report in enumerate(reports):
        disputed = set(report.json_columns) ^ set(decisions.json_columns)
        if any(name in report.samples and report.samples[name].has_json for name in disputed):
            stale.add(index)
    return stale


def _decide_kept_fields(reports: Sequence[ShardReport], decisions: Decisions) -> set[int]:
    """Keep each field that a shard left out as a repeat of another column, unless it is one in all."""
    twins = {}
    left_out: dict[str, set[int]] = {}
    for index, report in enumerate(reports):
        for expansion in report.expansions:
            for field in expansion.repeats:
                twins[field] = twin_of(field, expansion.parent)
                left_out.setdefault(field, set()).add(index)
    stale = set()
    for field, shards in left_out.items():
        others = [report for index, report in enumerate(reports) if index not in shards]
        if any(field in report.samples or twins[field] in report.samples for report in others):
            decisions.kept_fields = [*decisions.kept_fields, field]
            stale |= shards
    return stale


def _decide_readings(
    reports: Sequence[ShardReport], sample: pl.DataFrame, decisions: Decisions, keep_text: Collection[str]
) -> None:
    """Type the table's sample as a whole file is typed, and keep the choices that this makes."""
    filled = [report for report in reports if report.rows]
    table = Table(
        sample,
        filled[0].format,
        shared_options([report.options for report in filled]),
        records=any(report.records for report in filled),
        categories=[name for report in filled for name in report.categories],
        derived=[name for report in filled for name in report.derived],
    )
    readings: dict[str, CellReading] = {}
    typed = type_sparse_columns(table, keep_text, readings)
    for report in filled:
        for name, reading in report.readings.items():
            if reading.kind == "broken_vectors" and name in readings and readings[name].kind == "vectors":
                readings[name] = reading  # the cell without a number may be outside the sample
    with_cells = {name for report in filled for name in report.samples}
    decisions.readings = {
        name: replace(reading, plain=False) for name, reading in readings.items() if name in with_cells
    }
    decisions.options = typed.options
    decisions.units = typed.units
    decisions.notations = notations_of(sample, readings)
    decisions.mixed_units = [warning for warning in typed.warnings if warning.is_a(in_cells.mixed_units)]


def _read_otherwise(reports: Sequence[ShardReport], text_columns: set[str], decisions: Decisions) -> set[int]:
    """Return the shards to which the decided readings would give other cells or warnings."""
    stale = set()
    as_text = dict.fromkeys(decisions.as_text)
    for index, report in enumerate(reports):
        for name, sample in report.samples.items():
            if name not in decisions.readings:  # a field that is too rare to be a column
                continue
            used = report.readings[name]
            lacks_text = name in text_columns and sample.form != TEXT
            if lacks_text and used.kind not in ("vectors", "verbatim"):
                # Any other reading leaves cells that came with a type as they are.
                used = _AS_IF_TEXT.get(sample.form, CellReading("native"))
            if not _gives_the_same(used, decisions.readings[name], sample):
                stale.add(index)
                if lacks_text:
                    as_text[name] = None
    decisions.as_text = list(as_text)
    return stale


def _gives_the_same(used: CellReading, decided: CellReading, sample: ColumnSample) -> bool:
    """Return whether a shard's column, cast to the table's type, is what the decided reading gives."""
    if used.kind not in ("numbers", "amounts") or decided.kind not in ("numbers", "amounts"):
        return replace(used, plain=False) == decided
    is_short = all(len(cell) <= _FLOAT_DIGITS for cell in sample.cells + sample.examples)
    if used.whole and is_short:
        used = replace(used, whole=decided.whole)
        if used.plain:
            return True  # under any decimal mark, and beside any unit
    if used.plain:
        return used.whole == decided.whole and decided.decimal == "." and not decided.decimal_guessed
    if used.signed is None:
        used = replace(used, signed=decided.signed)
    return used == decided
