"""Decoded JSON values as columns of text or of lists, nested objects under dotted names."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from shark_engine.errors import InputError, LimitError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL
from shark_engine.tables.gather import BATCH_ROWS, Cell, Cells, Gathered, column, spelt
from shark_engine.tables.headers import check_width, decide_header, name_columns
from shark_engine.tables.json.json_values import Pairs, too_deep
from shark_engine.tables.json.name_value import as_object
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.native import stack

#: A list of this many fractions is held as one text until it is typed, which takes a third of the memory.
_MANY_FRACTIONS = 64
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?")


def tabulate(
    values: Iterator[Any], format: str, options: ReadOptions, limits: Limits, warnings: list[Problem]
) -> Table:
    """A table from objects, arrays or bare values whose numbers are still text."""
    first = list(islice(values, 50))
    if not first:
        raise InputError("no_rows", "The JSON holds no rows. Send at least one object or array of values.")
    is_records = type(first[0]) is Pairs
    try:
        if is_records:
            frame = _from_objects(chain(first, values), limits, warnings)
            header = frame.columns
        else:
            rows = [[spelt(cell) or "" for cell in _cells(row, limits)] for row in first]
            has_header, guessed = decide_header(rows, options)
            warnings += [notice for notice in guessed if notice.code != "no_header"]
            header = rows[0] if has_header else []
            frame = _from_arrays(chain(first[has_header:], values), len(rows[0]), limits)
        frame.columns, renamed = name_columns(header, frame.width, options)
    except UnicodeEncodeError:
        raise InputError(
            "invalid_json", "A string in the JSON holds half of a \\u surrogate pair. Correct or remove it."
        ) from None
    return Table(frame, format, options, warnings + renamed, records=is_records)


def _from_objects(objects: Iterator[Any], limits: Limits, warnings: list[Problem]) -> pl.DataFrame:
    names: Cells = {}
    outer, inner = Gathered(), Gathered()
    present = repeated = 0
    for row, pairs in enumerate(objects):
        if type(pairs) is not Pairs:
            raise _unlike(row, "is not an object")
        cells: Cells = {}
        named: Cells = {}
        repeated += flatten(pairs, "", cells, named, 1, limits) - len(cells)
        names.update(cells)
        present += len(cells)
        check_width(len(names), limits)
        if ((row + 1) * len(names) - present) * BYTES_PER_CELL > limits.max_file_bytes:
            raise LimitError(
                "too_sparse",
                f"The first {row + 1:,} records have {len(names):,} different keys, and the gaps between "
                f"them would fill more than the limit of {limits.max_file_bytes:,} bytes. Send fewer keys.",
            )
        outer.add(cells)
        inner.add(named)
    if not names:
        raise InputError("no_rows", "The JSON objects hold no values. Send at least one key in them.")
    if repeated:
        warnings.append(in_json.repeated_keys(count=repeated))
    return pl.DataFrame(outer.columns() + inner.commonest(list(names), limits, warnings))


def flatten(pairs: Pairs, prefix: str, cells: Cells, named: Cells, depth: int, limits: Limits) -> int:
    """Add an object's values to `cells`, and count them. Its lists of names and values also fill `named`."""
    if depth > limits.max_json_depth:
        raise too_deep(limits)
    count = len(pairs)
    for key, value in pairs:
        if type(value) is str:
            cells[prefix + key] = value
        elif type(value) is Pairs:
            count += flatten(value, f"{prefix}{key}.", cells, named, depth + 1, limits) - 1
        else:
            cells[prefix + key] = _cell(value, depth + 1, limits)
            if type(value) is list and value and type(value[0]) is Pairs and (fields := as_object(value)):
                flatten(fields, f"{prefix}{key}.", named, named, depth + 1, limits)
    return count


def _cell(value: Any, depth: int, limits: Limits) -> Cell:
    """An array of scalars stays a list. Any other value becomes text."""
    if value is None or type(value) is str:
        return value
    if type(value) is bool:
        return "true" if value else "false"
    if depth > limits.max_json_depth:
        raise too_deep(limits)
    if type(value) is Pairs:
        return "{" + ", ".join(f"{key}: {spelt(_cell(item, depth + 1, limits))}" for key, item in value) + "}"
    if len(value) >= _MANY_FRACTIONS and set(map(type, value)) == {str} and _FRACTION.fullmatch(value[0]):
        return f"[{', '.join(value)}]"
    items = [item if type(item) is str else spelt(_cell(item, depth + 1, limits)) for item in value]
    return items if {list, Pairs}.isdisjoint(map(type, value)) else spelt(items)


def _cells(row: Any, limits: Limits) -> list[Cell]:
    cells = row if type(row) is list else [row]
    check_width(len(cells), limits)
    return [cell if type(cell) is str else _cell(cell, 2, limits) for cell in cells]


def _from_arrays(arrays: Iterator[Any], width: int, limits: Limits) -> pl.DataFrame:
    if not width:
        raise InputError("no_rows", "The first JSON array holds no values. Send one value per column.")
    frames, batch = [], []
    for row, array in enumerate(arrays):
        if type(array) is Pairs:
            raise _unlike(row, "is an object")
        batch.append(_cells(array, limits))
        if len(batch[-1]) != width:
            raise InputError(
                "ragged_row",
                f"Row {row} (counting from 0) has {len(batch[-1])} value(s), but the first has {width}. "
                "Give every row the same length, with null for a missing value.",
                row=row,
            )
        if len(batch) == BATCH_ROWS:
            frames.append(_transposed(batch))
            batch = []
    if not frames and not batch:
        raise InputError("no_rows", "The data has a header but no rows. Send at least one row of values.")
    return stack([*frames, _transposed(batch)])


def _transposed(rows: list[list[Cell]]) -> pl.DataFrame:
    return pl.DataFrame([column(str(index), cells) for index, cells in enumerate(zip(*rows, strict=True))])


def _unlike(row: int, fault: str) -> InputError:
    return InputError(
        "invalid_records",
        f"Row {row} (counting from 0) {fault}, unlike the first. Send only objects or only arrays.",
        row=row,
    )
