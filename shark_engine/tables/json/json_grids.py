"""Query results that name their columns once, apart from the rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from shark_engine.errors import InputError
from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.headers import name_columns
from shark_engine.tables.json import partial
from shark_engine.tables.json.json_values import Pairs, member
from shark_engine.tables.options import ReadOptions

_HEADING = re.compile(r"(?i).*(col(umn)?s?(_?(names?|info|metadata|headers|defs))?|fields|headers?|schema)|"
                      r"(field_?)?names|meta(data)?|row_?type")  # fmt: skip
_BODY = re.compile(r"(?i).*(rows?(et)?|values|data(_?array)?|results?|records|columns)")
_NAME_KEYS = ("name", "columnname", "column_name", "fieldname", "field", "label", "text", "title", "id")
_TYPED = re.compile(r"\w+Value|isNull")
_DEPTH = 4


class Grid(NamedTuple):
    names: list[str]
    body: list[Any]
    by_column: bool
    kind: str  # as Kusto marks the result among its bookkeeping


def leaves(
    value: Pairs, path: tuple[str, ...] = (), depth: int = _DEPTH
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """What an object and the objects near its top hold, with the keys that lead there."""
    for key, item in value:
        if type(item) is Pairs and len(path) < depth:
            yield from leaves(item, (*path, key), depth)
        else:
            yield (*path, key), item


def heading(key: str, value: Any) -> list[str] | None:
    """The names, if this is a list of columns."""
    if type(value) is not list or not value or not _HEADING.fullmatch(key):
        return None
    names = []
    for item in value:
        if type(item) is Pairs:
            fields = {key.lower(): name for key, name in item}
            item = next((fields[key] for key in _NAME_KEYS if key in fields), None)
        if type(item) is not str:
            return None
        names.append(item)
    return names


def grids(document: Any, depth: int = 0) -> list[Grid]:
    """The tables in an object."""
    if type(document) is not Pairs or depth > 2:
        return []
    lists = [(path[-1], value) for path, value in leaves(document) if type(value) is list]
    headings = [names for key, value in lists if (names := heading(key, value))]
    bodies = [(key, value) for key, value in lists if _BODY.fullmatch(key) and is_body(value)]
    kind = str(member(document, "TableKind") or member(document, "name") or "")
    for key, body in sorted(bodies, key=lambda pair: not pair[1]):
        width = len(_cells(body[0]) or []) if body else None
        for names in headings if body or not any(_is_records(*pair) for pair in lists) else ():
            if key.lower() != "columns" and width in (len(names), None):
                return [_tagged(Grid(names, body, False, kind), member(document, "tags"))]
        for names in headings if body else ():
            by_column = len(body) == len(names)
            if by_column or (len(headings) == 1 and len(body) > len(names)):
                return [Grid(names, body, by_column, kind)]
    inner = (item for _, value in lists if len(value) <= 1000 for item in value)
    return [grid for item in inner for grid in grids(item, depth + 1)]


def _tagged(grid: Grid, tags: Any) -> Grid:
    """InfluxDB gives what a series was grouped by once, beside its rows."""
    if type(tags) is not Pairs or any(type(row) is not list for row in grid.body):
        return grid
    names, values = [name for name, _ in tags], [value for _, value in tags]
    return grid._replace(names=grid.names + names, body=[row + values for row in grid.body])


def _is_records(key: str, value: list[Any]) -> bool:
    return bool(value) and type(value[0]) is Pairs and not heading(key, value)


def is_body(value: list[Any]) -> bool:
    return not value or _cells(value[0]) is not None


def _cells(row: Any) -> list[Any] | None:
    """A row's values. Some services wrap the row in an object, and each value in another."""
    if type(row) is Pairs and [key for key, _ in row[:2]] == ["row", "meta"]:  # Neo4j
        row = Pairs(row[:1])
    if type(row) is Pairs and len(row) == 1 and type(row[0][1]) is list and not any(partial.causes(row)):
        row = row[0][1]
    elif type(row) is not list:
        return None
    elif not all(type(cell) is Pairs and (not cell or _TYPED.fullmatch(cell[0][0])) for cell in row):
        return row
    if not all(type(cell) is Pairs and len(cell) < 2 for cell in row):
        return list(row)
    return [cell[0][1] if cell and cell[0][0] != "isNull" else None for cell in row]


def records(grid: Grid, faults: list[str]) -> Iterator[Pairs]:
    names = name_columns(grid.names, len(grid.names), ReadOptions())[0]
    rows: Iterable[Any] = grid.body
    if grid.by_column:
        columns = [_cells(column) or [] for column in grid.body]
        if len(set(map(len, columns))) > 1:
            raise InputError("ragged_row", "The columns differ in length. Give each one value for every row.")
        rows = map(list, zip(*columns, strict=True))
    for number, row in enumerate(rows):
        cells = _cells(row)
        if cells is None and (found := list(partial.causes(row))):
            faults += found
        elif cells is None or len(cells) != len(names):
            raise InputError(
                "ragged_row",
                f"Row {number} (counting from 0) has {len(cells or [])} value(s), but {len(names)} column(s) "
                "are named. Give every row one value per column, with null for a missing one.",
                row=number,
            )
        elif number or cells != grid.names:  # Athena repeats the names as the first row
            yield Pairs(zip(names, cells, strict=True))


def rows(documents: Iterable[Any], warnings: list[Problem]) -> Iterator[Pairs]:
    """The rows of the main table of each response."""
    faults: list[str] = []
    count = skipped = 0
    for document in _whole_frames(documents):
        faults += partial.causes(document)
        found = grids(document)
        skipped += _unreadable_tables(document)
        has_contents = len(found) > 1 and found[-1].names[:2] == ["Ordinal", "Kind"]
        results = [grid for grid in found if not grid.kind.startswith("Query")]
        results = found[:1] if has_contents else results if member(document, "TableKind") else found
        for grid in found:
            if not any(grid is result for result in results):
                faults += _statuses(grid)
        main = max(results, key=lambda grid: (grid.kind == "PrimaryResult", len(grid.body)), default=None)
        for grid in results:
            if main is None or grid.names != main.names:
                skipped += 1
                continue
            for record in records(grid, faults):
                count += 1
                yield record
    if not count:
        raise partial.no_rows("The query result has columns but no rows. Widen the query.", faults)
    if skipped:
        warnings.append(in_json.other_grids_skipped(count=skipped))
    warnings += partial.notices(faults)


def _unreadable_tables(document: Any) -> int:
    """Return how many tables of a response lack names that fit their rows."""
    listed = member(document, "Tables") or member(document, "tables")
    if type(listed) is list:
        return sum(not grids(table) for table in listed)
    return int(bool(member(document, "Rows") or member(document, "rows")) and not grids(document))


def _statuses(grid: Grid) -> Iterator[str]:
    """The errors and warnings in Kusto's table about the query."""
    for row in map(dict, records(grid, [])):
        if row.get("Severity", row.get("Level")) in ("1", "2", "3"):
            yield repr(str(row.get("StatusDescription") or row.get("Payload"))[:300])


def _whole_frames(documents: Iterable[Any]) -> Iterator[Any]:
    """Kusto may send a table as a header and then fragments, which add to the rows or replace them."""
    tables: dict[str, Pairs] = {}
    for document in documents:
        frame, table = member(document, "FrameType"), str(member(document, "TableId"))
        if frame == "TableHeader":
            if table in tables:  # of an earlier response, which was never completed
                yield tables.pop(table)
            tables[table] = Pairs([*document, ("Rows", [])])
        elif frame == "TableFragment" and table in tables and type(new := member(document, "Rows")) is list:
            body = member(tables[table], "Rows")
            body[0 if member(document, "TableFragmentType") == "DataReplace" else len(body) :] = new
        else:
            if frame == "TableCompletion" and table in tables:
                yield tables.pop(table)
            yield document
    yield from tables.values()
