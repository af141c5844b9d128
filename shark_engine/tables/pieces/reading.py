"""A piece of a file as an untyped table, by the readers of whole files."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, cast

import polars as pl

from shark_engine.errors import InputError
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables import ReadOptions, Table
from shark_engine.tables.binary.frames import named_table, parsing
from shark_engine.tables.binary.parquet import declared_categories
from shark_engine.tables.csv.totals import drop_totals
from shark_engine.tables.io.decoding import blocks
from shark_engine.tables.io.source import Part, open_part
from shark_engine.tables.pieces.cutting import Piece, read_head
from shark_engine.tables.read import read_among_others

_WINDOW = 2**16
_CELLS = re.compile(rb'(?:(?:"(?:[^"]|"")*+"|[^"\n,;\t|]*+)(?:[,;\t|]|\r?\n))*+')
_SEVERAL = ("stacked_tables", "skipped_tables")


def read_piece(
    file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> Table:
    if piece.kind == "parquet":
        return _read_parquet(file, piece, options, limits)
    if piece.kind == "whole":
        return _read_ranges(file, piece, [(piece.first, piece.end)], options, limits, keep_text)
    table = _read_lines(file, piece, options, limits, keep_text)
    if table.format != "csv":
        return table
    warnings = list(table.warnings)
    more = piece.first + piece.stop < piece.end
    frame = drop_totals(table.frame, table.options, warnings, rows_above=piece.start > 0, rows_below=more)
    return replace(table, frame=frame, warnings=warnings)


def _read_lines(
    file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> Table:
    head = read_head(file, piece, options, limits)
    options, quoted = options.model_copy(update={"format": head.format}), head.format == "csv"
    if quoted:
        options = options.model_copy(
            update={"delimiter": head.options.delimiter, "header": head.options.header}
        )
    start, stop = (_line_after(file, piece, mark, quoted) for mark in (piece.start, piece.stop))
    if not piece.start:
        table = _of_one_table(
            _read_ranges(file, piece, [(start, stop)], options, limits, keep_text), head, piece
        )
        return replace(table, warnings=_with_no_header(table.warnings, head))
    fields = (piece.first + piece.fields[0], piece.first + piece.fields[1])
    ranges = [(piece.first, piece.first + piece.head), fields, (start, stop)]

    def in_whole_file(problem: Problem) -> Problem:
        if problem.line is None:
            return problem
        between = sum(part.count(b"\n") for part in blocks(file, ranges[0][1], start))
        between -= sum(part.count(b"\n") for part in blocks(file, *fields))
        return problem.with_facts(line=problem.line + between)

    try:
        table = _read_ranges(file, piece, ranges, options, limits, keep_text)
    except InputError as error:
        error.problem = in_whole_file(error.problem)
        raise
    _of_one_table(table, head, piece)
    warnings = [in_whole_file(one) for one in _beyond(table.warnings, head.warnings)]
    return replace(
        table, frame=table.frame.slice(head.frame.height), warnings=_with_no_header(warnings, head)
    )


def _with_no_header(warnings: list[Problem], head: Table) -> list[Problem]:
    """A piece is told whether there is a header, so only the head can have noticed that there is none."""
    return warnings + [one for one in head.warnings if one.code == "no_header" and one not in warnings]


def _of_one_table(table: Table, head: Table, piece: Piece) -> Table:
    """The pieces below another header would be read under the first, and each keeps its own largest table."""
    news = [one for one in table.warnings if one.code in _SEVERAL and one not in head.warnings]
    outweighed = not set(head.frame.columns) <= set(table.frame.columns)
    if news and (outweighed or piece.first + piece.stop < piece.end):
        since = piece.start if any(_beyond(news, head.warnings)) else 0
        raise InputError(
            "columns_reordered",
            f"The file has another header between bytes {since:,} and {piece.stop:,}, and is too large "
            "to be read in one piece. Send each of its tables as a file of its own.",
        )
    return table


def _line_after(file: BinaryIO, piece: Piece, mark: int, quoted: bool) -> int:
    """Where the first row begins at `mark` or later. Neighbouring pieces both find the same."""
    at, size = piece.first + mark, _WINDOW
    while piece.first + piece.head < at < piece.end:
        file.seek(at - 1)
        window = file.read(min(size, piece.end - at + 1))
        starts = [found.end() for found in re.finditer(b"\n", window)]
        if len(starts) > 8 or (len(window) < size and starts):
            if quoted and any(line.count(b'"') % 2 for line in window[starts[0] : starts[-1]].split(b"\n")):
                # From inside a quoted cell, the text soon stops looking like cells.
                reaches = {
                    start: cast(re.Match[bytes], _CELLS.match(window, start)).end() for start in starts[:200]
                }
                starts = [start for start, reach in reaches.items() if reach >= max(reaches.values())]
            return at - 1 + starts[0]
        at, size = piece.end if len(window) < size else at, 4 * size
    return at


def _read_ranges(
    file: BinaryIO,
    piece: Piece,
    ranges: list[tuple[int, int]],
    options: ReadOptions,
    limits: Limits,
    keep_text: Collection[str],
) -> Table:
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "piece")).open("wb") as out:
            for start, stop in ranges:
                out.writelines(blocks(file, start, stop))
        part = Part("", path, path.stat().st_size)
        source = open_part(part, piece.encoding or options.encoding, sample=False)
        return read_among_others(replace(source, piece=piece.kind != "whole"), options, limits, keep_text)


def _beyond(warnings: list[Problem], of_head: list[Problem]) -> Iterator[Problem]:
    """The head's own were given with the first piece."""
    known = {(one.code, one.column): one.count or 0 for one in of_head}
    for one in warnings:
        if (before := known.get((one.code, one.column))) is None:
            yield one
        elif (one.count or 0) > before:
            yield one.with_facts(count=(one.count or 0) - before)


def _read_parquet(file: BinaryIO, piece: Piece, options: ReadOptions, limits: Limits) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with parsing("Parquet"):
        reader = ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        heights = [reader.metadata.row_group(index).num_rows for index in range(reader.num_row_groups)]
        firsts = [0, *accumulate(heights)]
        groups = [
            at for at in range(len(heights)) if firsts[at] < piece.stop and firsts[at + 1] > piece.start
        ]
        row, batches = firsts[groups[0]] if groups else 0, []
        for batch in reader.iter_batches(max(1, piece.stop - piece.start), groups, use_threads=False):
            if row + len(batch) > piece.start:
                batches.append(batch[max(0, piece.start - row) : piece.stop - row])
            if (row := row + len(batch)) >= piece.stop:
                break
        frame = pl.DataFrame(pa.Table.from_batches(batches, reader.schema_arrow)).rechunk()
        categories = declared_categories(reader.metadata)
    return named_table(frame, "parquet", options, limits, frame.height, categories)
