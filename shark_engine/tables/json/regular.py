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
from shark_engine.tables.headers import MAX_PREFIX_LENGTH, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.json.records import flatten
from shark_engine.tables.json.shape import IrregularError, Shape, arrow_type, count_arrays, widened
from shark_engine.tables.json.values import DECIDING_VALUES, DECODER, Pairs
from shark_engine.tables.json.wrappers import are_rows
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.name_words import names_an_id
from shark_engine.tables.typing.vectors import holds_vectors

_TYPED_DECODER = json.JSONDecoder(object_pairs_hook=Pairs)  # unlike `DECODER`, it makes numbers of numbers
_OBJECT_PER_LINE = re.compile(rb"(\{[^\n]*\n){%d}" % DECIDING_VALUES)
# A batch of lines is parsed by one call. The schema is learnt in Python, so only from the shortest batch.
_MIN_BATCH_LINES = 32
_MAX_BATCH_BYTES = 2**24
_MIN_BLOCK_BYTES = 2**19  # Arrow parses blocks in parallel, and a line must fit in one
_SCAN_BYTES = 2**20  # searched for line ends at a time, which bounds the memory for that
# With more arrays or cells than these, the table is mostly gaps, which the general reader does not store.
_MAX_ARRAYS = 1000
_MAX_CELLS_PER_BYTE = 2
_INT64_LIMIT = 2.0**63  # Arrow reads a larger whole number as a float


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table | None:
    """Return the table, or None if the file is small or irregular."""
    opening = _OBJECT_PER_LINE.match(source.head)
    if not opening or not source.readable_from_disk or options.decimal == ",":
        return None
    try:
        first = [DECODER.decode(line.decode()) for line in opening[0].splitlines()]
        if not are_rows(first):
            return None
        return _read_table(_Parser(source.path.read_bytes(), limits), options, keep_text)
    except (ValueError, RecursionError, pa.ArrowException, SharkError):
        return None  # the general reader either reads the file or names the line at fault


class _Parser:
    """The lines of a file, and the schema and the column names that they have shown so far."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self.data = data
        self.limits = limits
        self.starts = _line_starts(data)
        self.height = len(self.starts) - 1
        self.shape: Shape = {}
        self.names: Cells = {}  # only its keys are used, in the order first met

    def line(self, row: int) -> str:
        return self.data[self.starts[row] : self.starts[row + 1]].decode()

    def batches(self) -> Iterator[pa.Table]:
        """Yield the lines as tables.

        The batch doubles while it fits the schema, and shrinks to find a line that does not.
        """
        max_lines = max(_MIN_BATCH_LINES, self.height * _MAX_BATCH_BYTES // len(self.data))
        lines = _MIN_BATCH_LINES
        start = 0
        while start < self.height:
            stop = min(start + lines, self.height)
            try:
                table = self._parse(start, stop)
            except pa.ArrowInvalid:
                if lines > _MIN_BATCH_LINES:
                    lines = max(_MIN_BATCH_LINES, lines // 4)
                    continue
                self._widen_schema(start, stop)
                table = self._parse(start, stop)
            yield table
            start = stop
            lines = min(2 * lines, max_lines)

    def _parse(self, start: int, stop: int) -> pa.Table:
        batch = pa.py_buffer(self.data)[int(self.starts[start]) : int(self.starts[stop])]
        longest_line = int(np.diff(self.starts[start : stop + 1]).max())
        schema = pa.schema(arrow_type(self.shape))
        table = pyarrow.json.read_json(
            pa.BufferReader(batch),
            pyarrow.json.ReadOptions(block_size=max(_MIN_BLOCK_BYTES, 2 * longest_line)),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        if table.num_rows != stop - start:
            raise IrregularError
        return table

    def _widen_schema(self, start: int, stop: int) -> None:
        for row in range(start, stop):
            line = self.line(row)
            self.shape = widened(self.shape, _TYPED_DECODER.decode(line), self.limits.max_json_depth)
            flatten(DECODER.decode(line), "", self.names, {}, 1, self.limits)
        if max(map(len, self.names), default=0) > MAX_PREFIX_LENGTH:  # an object may have stayed one cell
            raise IrregularError
        arrays = count_arrays(self.shape)
        max_arrays = min(_MAX_ARRAYS, self.limits.max_columns)
        max_cells = min(_MAX_CELLS_PER_BYTE * len(self.data), self.limits.max_file_bytes // BYTES_PER_CELL)
        if arrays > max_arrays or arrays * self.height > max_cells:
            raise IrregularError


def _line_starts(data: bytes) -> NDArray[np.int64]:
    """Return where each line starts, and where the last ends. Every line must open an object."""
    tail = data[-_SCAN_BYTES:]
    trailing_space = len(tail) - len(tail.rstrip())
    view = np.frombuffer(data, np.uint8, len(data) - trailing_space)
    after_line_ends = [
        np.flatnonzero(view[start : start + _SCAN_BYTES] == ord("\n")) + start + 1
        for start in range(0, len(view), _SCAN_BYTES)
    ]
    starts = np.concatenate([[0], *after_line_ends, [len(view)]])
    if (view[starts[:-1]] != ord("{")).any():
        raise IrregularError
    return starts


def _parse_columns(parser: _Parser) -> dict[str, pa.ChunkedArray]:
    """Return the parsed columns by their dotted names."""
    table = pa.concat_tables(list(parser.batches()), promote_options="permissive")
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    table.validate(full=True)  # the parser lets broken UTF-8 through
    if not parser.names or len(set(table.column_names)) < table.num_columns:
        raise IrregularError
    return dict(zip(table.column_names, table.columns, strict=True))


def _read_table(parser: _Parser, options: ReadOptions, keep_text: Collection[str]) -> Table:
    parsed = _parse_columns(parser)
    blank = pa.nulls(parser.height)
    final_names, _ = name_columns(list(parser.names), len(parser.names), options)
    columns = {}
    inexact = []
    for name, final_name in zip(parser.names, final_names, strict=True):
        column = pl.Series(name, parsed.get(name, blank))
        is_kept = final_name in keep_text
        needs_text = is_kept or names_an_id(final_name) or bool(options.markers(final_name))
        if not is_kept and column.dtype == pl.List(pl.Float64) and holds_vectors(column):
            pass  # its numbers are wanted, and not their digits
        elif _lost_spelling(column, needs_text):
            inexact.append(column)
        elif column.dtype == pl.List:
            column = column.cast(pl.List(pl.String))
        elif needs_text:
            column = column.cast(pl.String)
        columns[name] = column
    warnings: list[Problem] = []
    for column in _decode_again(inexact, parser, warnings):
        columns[column.name] = column
    frame = pl.DataFrame(list(columns.values())).rechunk()
    frame.columns, renamed = name_columns(frame.columns, frame.width, options)
    return Table(frame, "jsonl", options, warnings + renamed, records=True)


def _lost_spelling(column: pl.Series, needs_text: bool) -> bool:
    """Return whether the column needs digits that a float drops, or the order of keys that a struct drops."""
    if isinstance(column.dtype, pl.List):
        return column.dtype.inner.is_nested() or column.dtype.inner.is_float()
    return column.dtype.is_float() and (needs_text or (column.abs() >= _INT64_LIMIT).any())


def _decode_again(columns: list[pl.Series], parser: _Parser, warnings: list[Problem]) -> list[pl.Series]:
    """Return these columns as the general reader makes them, and the columns of their names and values."""
    if not columns:
        return []
    names = [column.name for column in columns]
    wanted = set(names)
    top_keys = {key for key in parser.shape if any(f"{name}.".startswith(f"{key}.") for name in names)}
    has_value = pl.select(pl.any_horizontal(column.is_not_null() for column in columns)).to_series()
    by_key = Gathered()
    by_listed_name = Gathered()
    for row, is_filled in enumerate(has_value):
        cells: Cells = {}
        listed: Cells = {}
        if is_filled:
            pairs = Pairs(pair for pair in DECODER.decode(parser.line(row)) if pair[0] in top_keys)
            flatten(pairs, "", cells, listed, 1, parser.limits)
            cells = {name: cell for name, cell in cells.items() if name in wanted}
        by_key.add(cells)
        by_listed_name.add(listed)
    return by_key.columns(names) + by_listed_name.commonest(parser.names, parser.limits, warnings)
