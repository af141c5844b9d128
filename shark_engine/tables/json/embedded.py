"""JSON objects and name and value pairs inside cells, as further columns under dotted names."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from shark_engine.errors import LimitError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gather import Cells, Gathered
from shark_engine.tables.headers import name_columns
from shark_engine.tables.json.records import flatten
from shark_engine.tables.json.values import DECODER, Pairs, with_bytes_spelt
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_OPENING = r'^\s*(\[\s*)?\{\s*"'
_EMPTY = ["", "-", "{}", "[]", "null"]
_SAMPLE = 200  # cells that tell whether a column holds JSON
_LAYERS = 3  # of JSON in a string of JSON


@dataclass(frozen=True)
class Expansion:
    """The fields that one column of JSON has."""

    parent: str
    layer: int  # 0 for a column of the file, 1 for a field of such a column, and so on
    fields: list[str]  # in the order in which they first appear
    repeats: list[str]  # those that are left out, since the table has each as a column already
    warnings: list[Problem]


def expand(table: Table, limits: Limits, keep_text: Collection[str]) -> Table:
    """Return the table with the fields of its JSON cells. The columns that hold the JSON stay as they are."""
    expanded, expansions = with_fields(table, limits, keep_text)
    return replace(expanded, warnings=table.warnings + expansion_warnings(expansions))


def with_fields(
    table: Table, limits: Limits, kept: Collection[str], json_columns: Collection[str] | None = None
) -> tuple[Table, list[Expansion]]:
    """Return the table with the fields of its JSON cells, and where they came from.

    The fields in `kept` stay even if they repeat a column. Unless `json_columns` names the columns of text
    that hold JSON, their cells tell.
    """
    frame = table.frame
    expansions = []
    candidates = frame.get_columns()
    for layer in range(_LAYERS):
        added = []
        for column in candidates:
            parent = _json_text(column, json_columns)
            if parent is None:
                continue
            fields, warnings = _fields(parent, frame.columns, limits)
            repeats = [
                field.name
                for field in fields
                if field.name not in kept and _repeats(field, parent.name, frame)
            ]
            header = [*frame.columns, *(field.name for field in fields)]
            names = name_columns(header, len(header), ReadOptions())[0][frame.width :]
            named = zip(fields, names, strict=True)
            columns = [field.alias(name) for field, name in named if field.name not in repeats]
            frame = frame.hstack(columns)
            added += columns
            expansions.append(Expansion(parent.name, layer, names, repeats, warnings))
        candidates = added
    if frame.width > table.frame.width:
        table = replace(table, frame=frame, records=True)
    return table, expansions


def expansion_warnings(expansions: list[Expansion]) -> list[Problem]:
    """Return their warnings. Unreadable cells lose nothing in a column that has no fields at all."""
    with_any = {expansion.parent for expansion in expansions if expansion.fields}
    warnings = []
    for expansion in expansions:
        for warning in expansion.warnings:
            if expansion.parent in with_any or not warning.is_a(in_json.unreadable_json_cells):
                warnings.append(warning)
    return warnings


def holds_json(text: pl.Series) -> bool:
    """Return whether most cells are objects or lists of them."""
    present = text.drop_nulls()
    # At random, since a log's kinds of row often take turns, and every nth row could be of one kind.
    sample = present.sample(min(len(present), _SAMPLE), seed=0).to_list()
    if not any("{" in cell for cell in sample):
        return False
    filled = pl.Series([cell for cell in sample if cell not in _EMPTY], dtype=pl.String)
    return 2 * filled.str.contains(_OPENING).sum() >= max(len(filled), 1)


def has_any_json(text: pl.Series) -> bool:
    return text.str.contains(_OPENING).any()


def twin_of(field: str, parent: str) -> str:
    """Return the name of the column that an export may have for this field."""
    return field.removeprefix(f"{parent}.")


def _json_text(column: pl.Series, json_columns: Collection[str] | None) -> pl.Series | None:
    """Return the column as JSON, or None if it holds something else."""
    dtype = column.dtype
    if dtype.base_type() == pl.Map:
        cells = [cell and json.dumps({str(key): cell[key] for key in cell}, default=str) for cell in column]
        return pl.Series(column.name, [cell or None for cell in cells], pl.String)
    if isinstance(dtype, pl.List) and dtype.inner == pl.Struct:
        cells = [json.dumps(cell, default=str) if cell else None for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if dtype not in (pl.String, pl.Categorical):
        return None
    is_json = holds_json(column) if json_columns is None else column.name in json_columns
    return column.cast(pl.String) if is_json else None


def _fields(text: pl.Series, taken: list[str], limits: Limits) -> tuple[list[pl.Series], list[Problem]]:
    gathered = Gathered()
    broken = []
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
    warnings: list[Problem] = []
    fields = gathered.commonest(taken, limits, warnings)
    if broken:
        warnings.append(in_json.unreadable_json_cells(column=text.name, count=len(broken), row=broken[0]))
    return fields, warnings


def _repeats(field: pl.Series, parent: str, frame: pl.DataFrame) -> bool:
    """Return whether the export already has the field as a column, which would otherwise count twice."""
    twin = frame.get_column(twin_of(field.name, parent), default=None)
    return twin is not None and twin.dtype == field.dtype and twin.equals(field)
