"""The rows of responses that hold grids. Kusto sends several grids, of which one is the result."""

from collections.abc import Iterable, Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.tables.json import partial
from shark_engine.tables.json.grids import Grid, find_grids, grid_records
from shark_engine.tables.json.values import Pairs, member

_FAULT_SEVERITIES = ("1", "2", "3")  # Kusto's levels for errors and warnings


def result_rows(responses: Iterable[Any], warnings: list[Problem]) -> Iterator[Pairs]:
    """Yield the rows of the main grid of each response, and of its other grids with the same columns."""
    faults: list[str] = []
    has_rows = False
    skipped = 0
    for response in _join_fragments(responses):
        faults += partial.causes(response)
        skipped += _count_unreadable_tables(response)
        results, bookkeeping = _results_and_bookkeeping(response)
        for grid in bookkeeping:
            faults += _status_faults(grid)
        if not results:
            continue
        main = max(results, key=lambda grid: (grid.kind == "PrimaryResult", len(grid.body)))
        for grid in results:
            if grid.names != main.names:
                skipped += 1
                continue
            for record in grid_records(grid, faults):
                has_rows = True
                yield record
    if not has_rows:
        raise in_json.grid_without_rows(causes=partial.summarise(faults))
    if skipped:
        warnings.append(in_json.other_grids_skipped(count=skipped))
    warnings += partial.incomplete_warnings(faults)


def _results_and_bookkeeping(response: Any) -> tuple[list[Grid], list[Grid]]:
    """Return the grids that answer the query, and those in which Kusto describes it."""
    grids = find_grids(response)
    ends_with_contents = len(grids) > 1 and grids[-1].names[:2] == ["Ordinal", "Kind"]
    if ends_with_contents:
        return grids[:1], grids[1:]
    if not member(response, "TableKind"):
        return grids, []
    results = [grid for grid in grids if not grid.kind.startswith("Query")]
    bookkeeping = [grid for grid in grids if grid.kind.startswith("Query")]
    return results, bookkeeping


def _count_unreadable_tables(response: Any) -> int:
    """Return how many tables of a response lack names that fit their rows."""
    tables = member(response, "Tables") or member(response, "tables")
    if type(tables) is not list:
        has_rows = member(response, "Rows") or member(response, "rows")
        tables = [response] if has_rows else []
    return sum(1 for table in tables if not find_grids(table))


def _status_faults(grid: Grid) -> Iterator[str]:
    """Yield in quotes the errors and warnings in Kusto's table about the query."""
    for record in grid_records(grid, []):
        status = dict(record)
        if status.get("Severity", status.get("Level")) in _FAULT_SEVERITIES:
            text = str(status.get("StatusDescription") or status.get("Payload"))
            yield repr(text[: partial.MAX_TEXT_LENGTH])


def _join_fragments(frames: Iterable[Any]) -> Iterator[Any]:
    """Yield the frames with each table whole.

    Kusto may send a table as a header and then fragments, which add to its rows or replace them.
    """
    open_tables: dict[str, Pairs] = {}
    for frame in frames:
        frame_type = member(frame, "FrameType")
        table_id = str(member(frame, "TableId"))
        is_open = table_id in open_tables
        if frame_type == "TableHeader":
            if is_open:  # from an earlier response, which was never completed
                yield open_tables.pop(table_id)
            open_tables[table_id] = Pairs([*frame, ("Rows", [])])
        elif frame_type == "TableFragment" and is_open and type(member(frame, "Rows")) is list:
            _, rows = open_tables[table_id][-1]
            if member(frame, "TableFragmentType") == "DataReplace":
                rows.clear()
            rows.extend(member(frame, "Rows"))
        else:
            if frame_type == "TableCompletion" and is_open:
                yield open_tables.pop(table_id)
            yield frame
    yield from open_tables.values()
