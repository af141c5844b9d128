"""Decoded JSON values as columns of text or of lists, nested objects under dotted names."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL
from shark_engine.tables.gather import BATCH_ROWS, Cell, Cells, Gathered, column, spelt
from shark_engine.tables.headers import MAX_PREFIX_LENGTH, check_width, decide_header, name_columns
from shark_engine.tables.json.name_value import as_object
from shark_engine.tables.json.values import Pairs
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.dtypes import stack

_HEADER_EVIDENCE_ROWS = 50  # that decide whether the first array is a header
#: A list of this many fractions is held as one text until it is typed, which takes a third of the memory.
_MANY_FRACTIONS = 64
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?")


def tabulate(
    values: Iterator[Any], format: str, options: ReadOptions, limits: Limits, warnings: list[Problem]
) -> Table:
    """Return a table of objects, arrays or bare values whose numbers are still text."""
    first = list(islice(values, _HEADER_EVIDENCE_ROWS))
    if not first:
        raise in_json.json_without_rows()
    are_objects = type(first[0]) is Pairs
    try:
        if are_objects:
            frame = _frame_of_objects(chain(first, values), limits, warnings)
            header = frame.columns
        else:
            header, frame = _header_and_frame_of_arrays(first, values, options, limits, warnings)
        frame.columns, renamed = name_columns(header, frame.width, options)
    except UnicodeEncodeError:
        raise in_json.json_half_surrogate() from None
    return Table(frame, format, options, warnings + renamed, records=are_objects)


def _frame_of_objects(objects: Iterator[Any], limits: Limits, warnings: list[Problem]) -> pl.DataFrame:
    names: Cells = {}  # only its keys are used, in the order first met
    by_key = Gathered()
    by_listed_name = Gathered()
    filled_cells = 0
    repeated_keys = 0
    for row, pairs in enumerate(objects):
        if type(pairs) is not Pairs:
            raise in_json.json_row_unlike_first(row=row, is_object=False)
        cells: Cells = {}
        listed: Cells = {}
        value_count = flatten(pairs, "", cells, listed, 1, limits)
        repeated_keys += value_count - len(cells)
        names.update(cells)
        filled_cells += len(cells)
        check_width(len(names), limits)
        gaps = (row + 1) * len(names) - filled_cells
        if gaps * BYTES_PER_CELL > limits.max_file_bytes:
            raise in_json.json_too_sparse(records=row + 1, keys=len(names), limit=limits.max_file_bytes)
        by_key.add(cells)
        by_listed_name.add(listed)
    if not names:
        raise in_json.json_objects_empty()
    if repeated_keys:
        warnings.append(in_json.repeated_keys(count=repeated_keys))
    return pl.DataFrame(by_key.columns() + by_listed_name.commonest(names, limits, warnings))


def flatten(pairs: Pairs, prefix: str, cells: Cells, listed: Cells, depth: int, limits: Limits) -> int:
    """Add an object's values to `cells` under dotted names, and return how many there were.

    A list of names and values stays one cell, and also adds a cell to `listed` for each of its names. An
    object with a very long name stays one cell too, since each of its keys would repeat that name.
    """
    if depth > limits.max_json_depth:
        raise in_json.json_nested_too_deeply(limit=limits.max_json_depth)
    count = len(pairs)
    for key, value in pairs:
        if type(value) is str:
            cells[prefix + key] = value
        elif len(prefix) + len(key) > MAX_PREFIX_LENGTH:
            cells[prefix + key] = _cell(value, depth + 1, limits)
        elif type(value) is Pairs:
            inner_count = flatten(value, f"{prefix}{key}.", cells, listed, depth + 1, limits)
            count += inner_count - 1  # its values count in place of the object
        else:
            cells[prefix + key] = _cell(value, depth + 1, limits)
            if type(value) is list and value and type(value[0]) is Pairs:
                fields = as_object(value)
                if fields:
                    flatten(fields, f"{prefix}{key}.", listed, listed, depth + 1, limits)
    return count


def _cell(value: Any, depth: int, limits: Limits) -> Cell:
    """Return an array of scalars as a list, and any other value as text."""
    if value is None or type(value) is str:
        return value
    if type(value) is bool:
        return "true" if value else "false"
    if depth > limits.max_json_depth:
        raise in_json.json_nested_too_deeply(limit=limits.max_json_depth)
    if type(value) is Pairs:
        fields = ", ".join(f"{key}: {spelt(_cell(item, depth + 1, limits))}" for key, item in value)
        return "{" + fields + "}"
    if len(value) >= _MANY_FRACTIONS and set(map(type, value)) == {str} and _FRACTION.fullmatch(value[0]):
        return "[" + ", ".join(value) + "]"
    items = [item if type(item) is str else spelt(_cell(item, depth + 1, limits)) for item in value]
    is_flat = {list, Pairs}.isdisjoint(map(type, value))
    return items if is_flat else spelt(items)


def _header_and_frame_of_arrays(
    first: list[Any], rest: Iterator[Any], options: ReadOptions, limits: Limits, warnings: list[Problem]
) -> tuple[list[str], pl.DataFrame]:
    """Return the header, which is empty if there is none, and the rows below it."""
    texts = []
    for array in first:
        texts.append([spelt(cell) or "" for cell in _row_cells(array, limits)])
    has_header, guesses = decide_header(texts, options)
    warnings += [guess for guess in guesses if guess.code != "no_header"]  # arrays seldom have one
    header = texts[0] if has_header else []
    first_rows = first[1:] if has_header else first
    return header, _frame_of_arrays(chain(first_rows, rest), len(texts[0]), limits)


def _row_cells(row: Any, limits: Limits) -> list[Cell]:
    """Return the cells of an array. A bare value is a row of one cell."""
    values = row if type(row) is list else [row]
    check_width(len(values), limits)
    return [value if type(value) is str else _cell(value, 2, limits) for value in values]


def _frame_of_arrays(arrays: Iterator[Any], width: int, limits: Limits) -> pl.DataFrame:
    if not width:
        raise in_json.json_first_array_empty()
    frames = []
    batch = []
    for row, array in enumerate(arrays):
        if type(array) is Pairs:
            raise in_json.json_row_unlike_first(row=row, is_object=True)
        cells = _row_cells(array, limits)
        if len(cells) != width:
            raise in_json.json_array_ragged(row=row, values=len(cells), expected=width)
        batch.append(cells)
        if len(batch) == BATCH_ROWS:
            frames.append(_frame_of_rows(batch))
            batch = []
    if not frames and not batch:
        raise in_json.json_header_only()
    return stack([*frames, _frame_of_rows(batch)])


def _frame_of_rows(rows: list[list[Cell]]) -> pl.DataFrame:
    columns = zip(*rows, strict=True)
    return pl.DataFrame([column(str(index), cells) for index, cells in enumerate(columns)])
