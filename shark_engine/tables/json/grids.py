"""Grids: query results that name their columns once, apart from the rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from shark_engine.messages import in_json
from shark_engine.tables.headers import name_columns
from shark_engine.tables.json import partial
from shark_engine.tables.json.values import Pairs, leaves, member
from shark_engine.tables.options import ReadOptions

_HEADER_KEY = re.compile(
    r"(?i).*(col(umn)?s?(_?(names?|info|metadata|headers|defs))?|fields|headers?|schema)|"
    r"(field_?)?names|meta(data)?|row_?type"
)
_BODY_KEY = re.compile(r"(?i).*(rows?(et)?|values|data(_?array)?|results?|records|columns)")
_NAME_KEYS = ("name", "columnname", "column_name", "fieldname", "field", "label", "text", "title", "id")
_TYPED_VALUE_KEY = re.compile(r"\w+Value|isNull")
# Grids are looked for within this many lists, one inside another. A longer list holds rows, and not grids.
_MAX_LIST_DEPTH = 2
_MAX_GRIDS_IN_LIST = 1000
# Tags are repeated in every row. Unless that makes few cells, they may outnumber the columns only so far.
_MAX_TAGS_PER_COLUMN = 50
_FEW_TAG_CELLS = 500_000


class Grid(NamedTuple):
    names: list[str]
    body: list[Any]
    by_column: bool  # the body lists columns, and not rows
    kind: str  # as Kusto marks the result among its bookkeeping


def column_names(key: str, value: Any) -> list[str] | None:
    """Return the names, if this key and value are a list of columns."""
    if type(value) is not list or not value or not _HEADER_KEY.fullmatch(key):
        return None
    names = []
    for column in value:
        name = _described_name(column) if type(column) is Pairs else column
        if type(name) is not str:
            return None
        names.append(name)
    return names


def _described_name(column: Pairs) -> Any:
    fields = {key.lower(): value for key, value in column}
    return next((fields[key] for key in _NAME_KEYS if key in fields), None)


def is_body(value: list[Any]) -> bool:
    """Return whether a list may be the rows, or the columns, of a grid."""
    return not value or _cells(value[0]) is not None


def find_grids(document: Any, depth: int = 0) -> list[Grid]:
    """Return the grid that an object is, or else those in its lists."""
    if type(document) is not Pairs or depth > _MAX_LIST_DEPTH:
        return []
    lists = [(path[-1], value) for path, value in leaves(document) if type(value) is list]
    grid = _as_grid(document, lists)
    if grid is not None:
        return [grid]
    grids = []
    for _, items in lists:
        if len(items) <= _MAX_GRIDS_IN_LIST:
            for item in items:
                grids += find_grids(item, depth + 1)
    return grids


def _as_grid(document: Pairs, lists: list[tuple[str, list[Any]]]) -> Grid | None:
    """Return the first body among an object's lists that some list of names fits, as a grid."""
    candidates = (column_names(key, value) for key, value in lists)
    headers = [names for names in candidates if names]
    if not headers:
        return None
    kind = str(member(document, "TableKind") or member(document, "name") or "")
    bodies = [(key, value) for key, value in lists if _BODY_KEY.fullmatch(key) and is_body(value)]
    bodies.sort(key=lambda pair: not pair[1])  # the empty ones last
    by_width = {len(names): names for names in reversed(headers)}  # the first of each
    if any(_is_list_of_records(*pair) for pair in lists):
        bodies = [(key, body) for key, body in bodies if body]
    for key, body in bodies:
        if key.lower() != "columns":
            names = by_width.get(len(_cells(body[0]) or [])) if body else headers[0]
            if names:
                return _with_tags(Grid(names, body, by_column=False, kind=kind), member(document, "tags"))
        if len(body) in by_width:
            return Grid(by_width[len(body)], body, by_column=True, kind=kind)
        if len(headers) == 1 and len(body) > len(headers[0]):  # rows of the wrong width, to be refused
            return Grid(headers[0], body, by_column=False, kind=kind)
    return None


def _with_tags(grid: Grid, tags: Any) -> Grid:
    """Return the grid with a column for each tag. InfluxDB gives a series' tags once, beside its rows."""
    if type(tags) is not Pairs or any(type(row) is not list for row in grid.body):
        return grid
    if len(tags) > _MAX_TAGS_PER_COLUMN * len(grid.names) and len(tags) * len(grid.body) > _FEW_TAG_CELLS:
        raise in_json.grid_tags_too_many(tags=len(tags), rows=len(grid.body), limit=_MAX_TAGS_PER_COLUMN)
    names = [name for name, _ in tags]
    values = [value for _, value in tags]
    return grid._replace(names=grid.names + names, body=[row + values for row in grid.body])


def _is_list_of_records(key: str, value: list[Any]) -> bool:
    return bool(value) and type(value[0]) is Pairs and not column_names(key, value)


def _cells(row: Any) -> list[Any] | None:
    """Return a row's values, or None if it is no row.

    Some services wrap the row in an object, and each value in another, which is empty or `isNull` for a null.
    """
    if type(row) is list:
        cells = row
        if not all(
            type(cell) is Pairs and (not cell or _TYPED_VALUE_KEY.fullmatch(cell[0][0])) for cell in row
        ):
            return cells
    else:
        wrapped = _wrapped_list(row)
        if wrapped is None:
            return None
        cells = wrapped
    if not all(type(cell) is Pairs and len(cell) <= 1 for cell in cells):
        return list(cells)
    return [cell[0][1] if cell and cell[0][0] != "isNull" else None for cell in cells]


def _wrapped_list(row: Any) -> list[Any] | None:
    """Return the list that is all that an object holds, unless it is a list of errors."""
    if type(row) is not Pairs:
        return None
    if [key for key, _ in row[:2]] == ["row", "meta"]:  # Neo4j
        row = Pairs(row[:1])
    if len(row) != 1:
        return None
    [(_, value)] = row
    if type(value) is not list or any(partial.causes(row)):
        return None
    return value


def grid_records(grid: Grid, faults: list[str]) -> Iterator[Pairs]:
    """Yield each row as an object. An error that stands among the rows is added to `faults`."""
    names, _ = name_columns(grid.names, len(grid.names), ReadOptions())
    rows = _transpose(grid.body) if grid.by_column else grid.body
    for index, row in enumerate(rows):
        cells = _cells(row)
        if cells is None:
            causes = list(partial.causes(row))
            if causes:
                faults += causes
                continue
        if cells is None or len(cells) != len(names):
            raise in_json.grid_row_ragged(row=index, values=len(cells or []), columns=len(names))
        repeats_names = index == 0 and cells == grid.names  # as Athena's first row does
        if not repeats_names:
            yield Pairs(zip(names, cells, strict=True))


def _transpose(body: list[Any]) -> Iterable[list[Any]]:
    columns = [_cells(column) or [] for column in body]
    if len(set(map(len, columns))) > 1:
        raise in_json.grid_columns_ragged()
    return map(list, zip(*columns, strict=True))
