"""JSON objects and name and value pairs inside cells, as further columns under dotted names."""

import json
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.errors import LimitError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gather import Cells, Gathered
from shark_engine.tables.headers import name_columns
from shark_engine.tables.json.json_values import DECODER, Pairs, with_bytes_spelt
from shark_engine.tables.json.records import flatten
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_OPENING = r'^\s*(\[\s*)?\{\s*"'
_EMPTY = ["", "-", "{}", "[]", "null"]
_SAMPLE = 200
_LAYERS = 3  # of JSON in a string of JSON


def expand(table: Table, limits: Limits, keep_text: Collection[str]) -> Table:
    """The table with the fields of its JSON cells. The columns that hold the JSON stay as they are."""
    frame, warnings = table.frame, list(table.warnings)
    fresh = frame.get_columns()
    for _ in range(_LAYERS):
        parents, fresh = [text for column in fresh if (text := _json_text(column)) is not None], []
        for parent in parents:
            fields = [
                field
                for field in _fields(parent, frame.columns, limits, warnings)
                if field.name in keep_text or not _repeats(field, parent.name, frame)
            ]
            header = [*frame.columns, *(field.name for field in fields)]
            names = name_columns(header, len(header), ReadOptions())[0]
            fields = [field.alias(name) for field, name in zip(fields, names[frame.width :], strict=True)]
            frame, fresh = frame.hstack(fields), fresh + fields
    if frame.width == table.frame.width:
        return replace(table, warnings=warnings)
    return replace(table, frame=frame, warnings=warnings, records=True)


def _json_text(column: pl.Series) -> pl.Series | None:
    """The column as JSON, if most of its cells are objects or lists of them."""
    dtype = column.dtype
    if dtype.base_type() == pl.Map:
        cells = [cell and json.dumps({str(key): cell[key] for key in cell}, default=str) for cell in column]
        return pl.Series(column.name, [cell or None for cell in cells], pl.String)
    if isinstance(dtype, pl.List) and dtype.inner == pl.Struct:
        cells = [json.dumps(cell, default=str) if cell else None for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if dtype not in (pl.String, pl.Categorical):
        return None
    present = column.drop_nulls()
    sample = present.gather_every(len(present) // _SAMPLE + 1).to_list()
    if not any("{" in cell for cell in sample):
        return None
    text = pl.Series([cell for cell in sample if cell not in _EMPTY], dtype=pl.String)
    return column.cast(pl.String) if 2 * text.str.contains(_OPENING).sum() >= max(len(text), 1) else None


def _fields(text: pl.Series, taken: list[str], limits: Limits, warnings: list[Problem]) -> list[pl.Series]:
    gathered, broken = Gathered(), []
    for row, cell in enumerate(text.set(~text.str.contains(_OPENING).fill_null(False), None)):
        cells: Cells = {}
        try:
            if cell is not None:
                value = DECODER.decode(with_bytes_spelt(cell))
                flatten(Pairs([(text.name, value)]), "", cells, cells, 0, limits)
                if "\\ud" in cell or "\\uD" in cell:
                    json.dumps(cells, ensure_ascii=False).encode()  # refuses half of a surrogate pair
        except (ValueError, RecursionError, LimitError):
            cells = {}
            broken.append(row)
        cells.pop(text.name, None)
        gathered.add(cells)
    fields = gathered.commonest(taken, limits, warnings)
    if broken and fields:
        warnings.append(in_json.unreadable_json_cells(column=text.name, count=len(broken), row=broken[0]))
    return fields


def _repeats(field: pl.Series, parent: str, frame: pl.DataFrame) -> bool:
    """Whether the export already has the field as a column, which would otherwise count twice."""
    twin = frame.get_column(field.name.removeprefix(f"{parent}."), default=None)
    return twin is not None and twin.dtype == field.dtype and twin.equals(field)
