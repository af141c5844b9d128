"""JSON, name and value pairs, Windows events and VPC flows inside cells, as columns under dotted names."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from shark_engine.errors import LimitError
from shark_engine.messages import in_json, in_windows
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import present_cells, shares_gaps
from shark_engine.tables.gather import BATCH_ROWS, Cells, Gathered
from shark_engine.tables.headers import MAX_PREFIX_LENGTH, name_columns
from shark_engine.tables.json.records import flatten
from shark_engine.tables.json.values import DECODER, Pairs, with_bytes_spelt
from shark_engine.tables.logs import vpc_flow
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.windows import xml_cells

_JSON_OPENING = r'^\s*(\[\s*)?\{\s*"'
_FLOW = f"^{vpc_flow.DEFAULT_ROW.pattern}"
#: A CloudWatch Logs subscription whose filter names the fields has them already.
_EXTRACTED_FLOW = "extractedFields.srcaddr"
#: How a cell with fields in it begins.
OPENING = f"{_JSON_OPENING}|{xml_cells.OPENING}|{_FLOW}"
_EMPTY = ["", "-", "{}", "[]", "null"]
_SAMPLE = 200  # cells that tell whether a column holds fields
_SHORT_COLUMN = 2000  # rows, which are listed sooner than Polars drops their nulls
_LAYERS = 3  # of JSON in a string of JSON
#: So many columns of a table are expanded. An export has some dozens at most, and each costs milliseconds.
MAX_PARENTS = 100


@dataclass(frozen=True)
class Expansion:
    """The fields that one column of JSON or events has."""

    parent: str
    layer: int  # 0 for a column of the file, 1 for a field of such a column, and so on
    fields: list[str]  # in the order in which they first appear
    repeats: list[str]  # those that are left out, since the table has each as a column already
    warnings: list[Problem]


def expand(table: Table, limits: Limits, keep_text: Collection[str]) -> Table:
    """Return the table with the fields inside its cells. The columns that hold them stay as they are."""
    expanded, expansions = with_fields(table, limits, keep_text)
    return replace(expanded, warnings=table.warnings + expansion_warnings(expansions))


def with_fields(
    table: Table, limits: Limits, kept: Collection[str], json_columns: Collection[str] | None = None
) -> tuple[Table, list[Expansion]]:
    """Return the table with the fields inside its cells, and where they came from.

    The fields in `kept` stay even if they repeat a column. Unless `json_columns` names the columns of text
    that hold fields, their cells tell.
    """
    columns = table.frame.to_dict()
    expansions: list[Expansion] = []
    candidates = list(columns.values())
    for layer in range(_LAYERS):
        added = []
        for parent in _parents(candidates, json_columns):
            if len(expansions) > MAX_PARENTS:
                break
            if len(expansions) == MAX_PARENTS:
                warning = in_json.cells_not_expanded(first=parent.name[:60], limit=MAX_PARENTS)
                expansions.append(Expansion(parent.name, layer, [], [], [warning]))
                continue
            fields, warnings = _fields(_as_text(parent), columns, limits)
            repeats = [
                field.name
                for field in fields
                if field.name not in kept and _repeats(field, parent.name, columns)
            ]
            names = _free_names([field.name for field in fields], columns)
            for field, name in zip(fields, names, strict=True):
                if field.name not in repeats:
                    columns[name] = field.alias(name)
                    added.append(columns[name])
            expansions.append(Expansion(parent.name, layer, names, repeats, warnings))
        candidates = added
    if len(columns) > table.frame.width:
        table = replace(table, frame=pl.DataFrame(list(columns.values())), records=True)
    return table, expansions


def _free_names(wanted: list[str], taken: Collection[str]) -> list[str]:
    """Return usable names for further columns."""
    names, _ = name_columns(wanted, len(wanted), ReadOptions())
    if names == wanted and not any(name in taken for name in names):
        return names
    names, _ = name_columns([*taken, *wanted], len(taken) + len(wanted), ReadOptions())
    return names[len(taken) :]


def expansion_warnings(expansions: list[Expansion]) -> list[Problem]:
    """Return their warnings. Unreadable cells lose nothing in a column that has no fields at all."""
    with_any = {expansion.parent for expansion in expansions if expansion.fields}
    warnings = []
    for expansion in expansions:
        for warning in expansion.warnings:
            if expansion.parent in with_any or not warning.is_a(in_json.unreadable_json_cells):
                warnings.append(warning)
    return warnings


def holding_fields(texts: Iterable[pl.Series]) -> set[str]:
    """Return the names of the columns in which most cells are objects, lists of them, events or flows."""
    names = []
    cells = []
    for text in texts:
        sample = _sample(text)
        joined = "".join(sample)
        if "{" in joined or "<" in joined or " eni-" in joined:
            filled = [cell for cell in sample if cell not in _EMPTY]
            cells += filled
            names += [text.name] * len(filled)
    if not cells:
        return set()
    shares = pl.DataFrame({"name": names, "cell": cells}).group_by("name")
    shares_by_name = shares.agg(pl.col("cell").str.contains(OPENING).mean())
    return {name for name, share in shares_by_name.iter_rows() if share >= 1 / 2}


def _sample(text: pl.Series) -> list[str]:
    if text.count() <= _SAMPLE and len(text) <= _SHORT_COLUMN:
        return [cell for cell in text.to_list() if cell is not None]
    present = present_cells(text)[0] if shares_gaps(text) else text.drop_nulls()
    # At random, since a log's kinds of row often take turns, and every nth row could be of one kind.
    return (present.sample(_SAMPLE, seed=0) if len(present) > _SAMPLE else present).to_list()


def has_any_fields(text: pl.Series) -> bool:
    return text.str.contains(OPENING).any()


def twin_of(field: str, parent: str) -> str:
    """Return the name of the column that an export may have for this field."""
    return field.removeprefix(f"{parent}.")


def _parents(columns: list[pl.Series], json_columns: Collection[str] | None) -> list[pl.Series]:
    """Return the columns that have fields in their cells."""
    columns = [column for column in columns if len(column.name) < MAX_PREFIX_LENGTH]
    texts = [column for column in columns if isinstance(column.dtype, pl.String | pl.Categorical)]
    if json_columns is None:
        names = holding_fields(texts)
    else:
        names = {text.name for text in texts}.intersection(json_columns)
    return [column for column in columns if column.name in names or _has_typed_fields(column.dtype)]


def _has_typed_fields(dtype: pl.DataType) -> bool:
    return dtype.base_type() == pl.Map or (isinstance(dtype, pl.List) and dtype.inner == pl.Struct)


def _as_text(column: pl.Series) -> pl.Series:
    """Return the column as text with fields in it."""
    if column.dtype.base_type() == pl.Map:
        cells = [cell and json.dumps({str(key): cell[key] for key in cell}, default=str) for cell in column]
        return pl.Series(column.name, [cell or None for cell in cells], pl.String)
    if column.dtype == pl.List:
        cells = [json.dumps(cell, default=str) if cell else None for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String)


def _fields(
    parent: pl.Series, columns: Mapping[str, pl.Series], limits: Limits
) -> tuple[list[pl.Series], list[Problem]]:
    """Return the fields of one of the `columns`. Only the rows that have a cell are looked at."""
    text, rows = present_cells(parent)
    gathered = Gathered()
    broken = []
    damaged = []
    json_cells = _only(text, _JSON_OPENING)
    flows = _only(text, _FLOW)
    if _EXTRACTED_FLOW in columns:
        flows = flows.set(columns[_EXTRACTED_FLOW][rows].is_not_null(), None)
    for row, cell, event, flow in zip(rows.tolist(), json_cells, _event_fields(text), flows, strict=True):
        if event is None:
            damaged.append(row)
        cells = _flow_fields(flow, text.name) if flow else event or {}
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
        if row > gathered.height:
            gathered.skip_to(row)
        gathered.add(cells)
    gathered.skip_to(len(parent))
    warnings: list[Problem] = []
    fields = gathered.commonest(columns, limits, warnings)
    if broken:
        warnings.append(in_json.unreadable_json_cells(column=text.name, count=len(broken), row=broken[0]))
    if damaged:
        warnings.append(
            in_windows.unreadable_event_cells(column=text.name, count=len(damaged), row=damaged[0])
        )
    return fields, warnings


def _only(text: pl.Series, opening: str) -> pl.Series:
    return text.set(~text.str.contains(opening).fill_null(False), None)


def _event_fields(text: pl.Series) -> Iterator[Cells | None]:
    """Yield for each cell the fields of its Windows event, if it holds one, or None if that is damaged."""
    events = _only(text, xml_cells.OPENING)
    for start in range(0, len(events), BATCH_ROWS):
        yield from xml_cells.fields_by_cell(events.slice(start, BATCH_ROWS), f"{text.name}.")


def _flow_fields(flow: str, parent: str) -> Cells:
    named = zip(vpc_flow.DEFAULT_FIELDS, flow.rstrip().split(" "), strict=True)
    return {f"{parent}.{name}": value for name, value in named if value != "-"}


def _repeats(field: pl.Series, parent: str, columns: Mapping[str, pl.Series]) -> bool:
    """Return whether the export already has the field as a column, which would otherwise count twice."""
    twin = columns.get(twin_of(field.name, parent))
    return twin is not None and twin.dtype == field.dtype and twin.equals(field)
