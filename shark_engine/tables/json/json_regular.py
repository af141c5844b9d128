"""Large JSON Lines in which each key keeps its type, parsed by Arrow into the table that `tabulate` makes.

Arrow, unlike Polars, refuses a key that its schema lacks, a repeated key and a value of another type. So a
schema learnt from a few lines loses nothing silently, and whatever is refused is left to the general reader.
"""

import json
import re
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.json
from numpy.typing import NDArray

from shark_engine.errors import SharkError
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL
from shark_engine.tables.gather import Cells, Gathered
from shark_engine.tables.headers import name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.json import json_shape, json_wrappers
from shark_engine.tables.json.json_shape import IrregularError
from shark_engine.tables.json.json_values import DECODER, Pairs
from shark_engine.tables.json.records import flatten
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.vectors import holds_vectors

_TYPED = json.JSONDecoder(object_pairs_hook=Pairs)
_OBJECT_PER_LINE = re.compile(rb"(\{[^\n]*\n){%d}" % json_wrappers.PEEK)
_LESSON = 32  # lines that the schema is widened from at a time
_RUN_BYTES = 2**24
_SCAN_BYTES = 2**20
_MAX_ARRAYS = 1000
_CELLS_PER_BYTE = 2  # with more, the table is mostly gaps, which the general reader does not store


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table | None:
    """None if the file is small or irregular."""
    opening = _OBJECT_PER_LINE.match(source.head)
    if not opening or not source.readable_from_disk or options.decimal == ",":
        return None
    try:
        if not json_wrappers.are_rows([DECODER.decode(line.decode()) for line in opening[0].splitlines()]):
            return None
        return _table(_Lines(source.path.read_bytes(), limits), options, limits, keep_text)
    except (ValueError, RecursionError, pa.ArrowException, SharkError):
        return None


class _Lines:
    """The lines of a file, and the schema and the column names that they have shown so far."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self.data, self.limits = data, limits
        self.starts = _line_starts(data)
        self.height = len(self.starts) - 1
        self.shape: json_shape.Shape = {}
        self.names: Cells = {}

    def text(self, row: int) -> str:
        return self.data[self.starts[row] : self.starts[row + 1]].decode()

    def tables(self) -> Iterator[pa.Table]:
        """The run of lines doubles while it fits the schema, and shrinks to find a line that does not."""
        row, run = 0, _LESSON
        longest = max(_LESSON, self.height * _RUN_BYTES // len(self.data))
        while row < self.height:
            end = min(row + run, self.height)
            try:
                table = self._parsed(row, end)
            except pa.ArrowInvalid:
                if run > _LESSON:
                    run = max(_LESSON, run // 4)
                    continue
                self._learn(row, end)
                table = self._parsed(row, end)
            yield table
            row, run = end, min(2 * run, longest)

    def _parsed(self, row: int, end: int) -> pa.Table:
        piece = pa.py_buffer(self.data)[int(self.starts[row]) : int(self.starts[end])]
        block = max(2**19, 2 * int(np.diff(self.starts[row : end + 1]).max()))
        schema = pa.schema(json_shape.arrow_type(self.shape))
        table = pyarrow.json.read_json(
            pa.BufferReader(piece),
            pyarrow.json.ReadOptions(block_size=block),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        if table.num_rows != end - row:
            raise IrregularError
        return table

    def _learn(self, row: int, end: int) -> None:
        for text in map(self.text, range(row, end)):
            self.shape = json_shape.widened(self.shape, _TYPED.decode(text), self.limits.max_json_depth)
            flatten(DECODER.decode(text), "", self.names, {}, 1, self.limits)
        arrays = json_shape.size(self.shape)
        cells = min(_CELLS_PER_BYTE * len(self.data), self.limits.max_file_bytes // BYTES_PER_CELL)
        if arrays > min(_MAX_ARRAYS, self.limits.max_columns) or arrays * self.height > cells:
            raise IrregularError


def _line_starts(data: bytes) -> NDArray[np.int64]:
    """Where each line starts, and where the last ends. Every line must open an object."""
    tail = data[-_SCAN_BYTES:]
    view = np.frombuffer(data, np.uint8, len(data) - len(tail) + len(tail.rstrip()))
    breaks = [
        np.flatnonzero(view[start : start + _SCAN_BYTES] == ord("\n")) + start + 1
        for start in range(0, len(view), _SCAN_BYTES)
    ]
    starts = np.concatenate([[0], *breaks, [len(view)]])
    if (view[starts[:-1]] != ord("{")).any():
        raise IrregularError
    return starts


def _table(lines: _Lines, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    parsed = pa.concat_tables(list(lines.tables()), promote_options="permissive")
    while any(pa.types.is_struct(kind) for kind in parsed.schema.types):
        parsed = parsed.flatten()
    parsed.validate(full=True)  # the parser lets broken UTF-8 through
    if not lines.names or len(set(parsed.column_names)) < parsed.num_columns:
        raise IrregularError
    blank = pa.nulls(lines.height)
    cells = dict(zip(parsed.column_names, parsed.columns, strict=True))
    titles = name_columns(list(lines.names), len(lines.names), options)[0]
    columns, inexact = {}, []
    for name, title in zip(lines.names, titles, strict=True):
        column = pl.Series(name, cells.get(name, blank))
        as_text = title in keep_text or names_an_id(title) or bool(options.markers(title))
        if title not in keep_text and column.dtype == pl.List(pl.Float64) and holds_vectors(column):
            pass  # its numbers are wanted, and not their digits
        elif _lost_spelling(column, as_text):
            inexact.append(column)
        elif column.dtype == pl.List:
            column = column.cast(pl.List(pl.String))
        elif as_text:
            column = column.cast(pl.String)
        columns[name] = column
    warnings: list[Problem] = []
    columns |= {column.name: column for column in _respelt(inexact, lines, warnings)}
    frame = pl.DataFrame(list(columns.values())).rechunk()
    frame.columns, renamed = name_columns(frame.columns, frame.width, options)
    return Table(frame, "jsonl", options, warnings + renamed, records=True)


def _lost_spelling(column: pl.Series, as_text: bool) -> bool:
    """Whether the column needs digits that a float drops, or the order of keys that a struct drops."""
    if isinstance(column.dtype, pl.List):
        return column.dtype.inner.is_nested() or column.dtype.inner.is_float()
    return column.dtype.is_float() and (as_text or (column.abs() >= 2.0**63).any())


def _respelt(columns: list[pl.Series], lines: _Lines, warnings: list[Problem]) -> list[pl.Series]:
    """These columns, and those of their names and values, decoded again from the lines that have them."""
    if not columns:
        return []
    names = [column.name for column in columns]
    keys = {key for key in lines.shape if any(f"{name}.".startswith(f"{key}.") for name in names)}
    outer, inner = Gathered(), Gathered()
    for row, present in enumerate(pl.select(pl.any_horizontal(c.is_not_null() for c in columns)).to_series()):
        cells: Cells = {}
        named: Cells = {}
        if present:
            pairs = Pairs(pair for pair in DECODER.decode(lines.text(row)) if pair[0] in keys)
            flatten(pairs, "", cells, named, 1, lines.limits)
            cells = {name: cells[name] for name in names if name in cells}
        outer.add(cells)
        inner.add(named)
    return outer.columns(names) + inner.commonest(list(lines.names), lines.limits, warnings)
