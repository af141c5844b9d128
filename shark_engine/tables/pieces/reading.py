"""A piece of a file as an untyped table, by the readers of whole files."""

from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate
from typing import BinaryIO

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.binary.frames import named_table, parsing
from shark_engine.tables.binary.parquet import declared_categories
from shark_engine.tables.csv.totals import drop_totals
from shark_engine.tables.io.decoding import blocks
from shark_engine.tables.io.source import open_part
from shark_engine.tables.pieces.excerpts import copied, excerpt, read_head
from shark_engine.tables.pieces.piece import DELIMITED, Piece
from shark_engine.tables.pieces.warnings import beyond_head, merge_piece_warnings
from shark_engine.tables.read import read_among_others

_SEVERAL_TABLES = ("stacked_tables", "skipped_tables")
_PARQUET_BUFFER_BYTES = 2**20


def read_piece(
    file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> Table:
    """Return the piece's rows. A problem counts its line in the file, and its row in the piece."""
    return read_with_head(file, piece, options, limits, keep_text)[0]


def read_with_head(
    file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> tuple[Table, list[str]]:
    """Return `read_piece`, and the columns of the file's head, if that was read too."""
    if piece.kind == "parquet":
        return _read_parquet(file, piece, options, limits), []
    if piece.layout is None:
        with copied(file, piece, [(0, piece.size)]) as part:
            source = open_part(part, options.encoding, sample=False)
            return read_among_others(source, options, limits, keep_text), []
    head = read_head(file, piece, options, limits)
    detected = piece.layout.given(options)
    if piece.start:
        table = _read_below_head(file, piece, head, detected, limits, keep_text)
    else:
        with excerpt(file, piece, [(0, piece.stop)], rows_below=piece.stop < piece.size) as source:
            table = read_among_others(source, detected, limits, keep_text)
        _check_one_table(table, head, piece)
    frame = table.frame
    warnings = merge_piece_warnings([*piece.layout.warnings, *table.warnings])
    if table.format in DELIMITED:
        rows_below = piece.stop < piece.size
        frame = drop_totals(frame, table.options, warnings, rows_above=piece.start > 0, rows_below=rows_below)
    options = table.options.model_copy(update={"format": options.format})
    return replace(table, frame=frame, options=options, warnings=warnings), head.frame.columns


def _read_below_head(
    file: BinaryIO,
    piece: Piece,
    head: Table,
    options: ReadOptions,
    limits: Limits,
    keep_text: Collection[str],
) -> Table:
    ranges = [(0, piece.head), piece.fields, (piece.start, piece.stop)]
    try:
        with excerpt(file, piece, ranges, rows_below=piece.stop < piece.size) as source:
            table = read_among_others(source, options, limits, keep_text)
    except InputError as error:
        problem = error.problem.with_row(lambda row: row - head.frame.height)
        error.problem = _with_lines_in_file([problem], file, piece)[0]
        raise
    _check_one_table(table, head, piece)
    warnings = _with_lines_in_file(beyond_head(table.warnings, head.warnings), file, piece)
    return replace(table, frame=table.frame.slice(head.frame.height), warnings=warnings)


def _with_lines_in_file(problems: list[Problem], file: BinaryIO, piece: Piece) -> list[Problem]:
    """Return the problems with their lines moved down by those between the head and the piece."""

    def lines_in(start: int, stop: int) -> int:
        return sum(block.count(b"\n") for block in blocks(file, piece.first + start, piece.first + stop))

    if all(problem.line is None for problem in problems):
        return problems
    head_lines = lines_in(0, piece.head)
    between = None  # counted only if needed, since that reads all of the file above the piece
    moved = []
    for problem in problems:
        if problem.line is None or problem.line <= head_lines:
            moved.append(problem)
            continue
        if between is None:
            between = lines_in(piece.head, piece.start) - lines_in(*piece.fields)
        moved.append(problem.with_facts(line=problem.line + between))
    return moved


def _check_one_table(table: Table, head: Table, piece: Piece) -> None:
    """Refuse another header: the pieces below would be read under the first, and each keeps its own table."""
    further = [
        warning
        for warning in table.warnings
        if warning.code in _SEVERAL_TABLES and warning not in head.warnings
    ]
    is_outweighed = not set(head.frame.columns) <= set(table.frame.columns)
    if further and (is_outweighed or piece.stop < piece.size):
        start = piece.start if beyond_head(further, head.warnings) else 0
        raise in_csv.another_header_in_piece(start=start, stop=piece.stop)


def _read_parquet(file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with parsing("Parquet"):
        reader = ParquetFile(file, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
        heights = [reader.metadata.row_group(index).num_rows for index in range(reader.num_row_groups)]
        starts = [0, *accumulate(heights)]
        groups = [
            index
            for index in range(len(heights))
            if starts[index] < piece.stop and starts[index + 1] > piece.start
        ]
        row = starts[groups[0]] if groups else 0
        batches = []
        for batch in reader.iter_batches(max(1, piece.stop - piece.start), groups, use_threads=False):
            if row + len(batch) > piece.start:
                batches.append(batch[max(0, piece.start - row) : piece.stop - row])
            row += len(batch)
            if row >= piece.stop:
                break
        frame = pl.DataFrame(pa.Table.from_batches(batches, reader.schema_arrow)).rechunk()
        categories = declared_categories(reader.metadata)
    return named_table(frame, "parquet", options, limits, frame.height, categories)
