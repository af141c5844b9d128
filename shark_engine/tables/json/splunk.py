"""Splunk's JSON exports. Its CSV exports are ordinary CSV."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.io.source import OPENING_BYTES, Source
from shark_engine.tables.json import partial
from shark_engine.tables.json.grids import find_grids, grid_records
from shark_engine.tables.json.records import tabulate
from shark_engine.tables.json.text import read_whole_if_needed
from shark_engine.tables.json.values import Pairs, Values, member
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_EXPORT = re.compile(
    r'\s*\{\s*"preview"\s*:\s*(true|false)\s*,\s*"(offset|init_offset|lastrow|results?|messages|fields)"'
)
_MESSAGES = re.compile(
    r'\s*\{\s*"messages"\s*:\s*\[\s*\{\s*"type"\s*:\s*"(FATAL|ERROR|WARN|INFO|DEBUG)"\s*,\s*"text"'
)
_FINAL_RESULT = re.compile(r'"preview"\s*:\s*false')


def is_export(source: Source) -> bool:
    opening = source.opening(OPENING_BYTES)
    return bool(_EXPORT.match(opening) or _MESSAGES.match(opening))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    return read_whole_if_needed(source, lambda source: _read(source, options, limits))


def _read(source: Source, options: ReadOptions, limits: Limits) -> Table:
    text, warnings = source.text()
    # The start of a long export may hold only previews, which still show the columns.
    keep_previews = source.sampled and not _FINAL_RESULT.search(text[: text.rfind("\n")])
    entries = Values(text, source.sampled, limits).with_cut()
    return tabulate(_results(entries, keep_previews, warnings), "splunk", options, limits, warnings)


def _results(entries: Iterator[Any], keep_previews: bool, warnings: list[Problem]) -> Iterator[Any]:
    """Yield the final results of an export."""
    final_rows = 0
    preview_rows = 0
    other_entries = 0
    faults: list[str] = []
    for entry in entries:
        faults += partial.causes(entry)
        rows = _entry_rows(entry, faults)
        if type(rows) is not list:
            other_entries += 1
        elif member(entry, "preview") is True and not keep_previews:
            preview_rows += len(rows)
        else:
            final_rows += len(rows)
            yield from rows
    if not final_rows:
        raise in_json.splunk_without_results(previews=preview_rows, causes=partial.summarise(faults))
    warnings += partial.incomplete_warnings(faults)
    if preview_rows:
        warnings.append(in_json.preview_rows(count=preview_rows))
    if other_entries:
        warnings.append(in_json.lines_without_result(count=other_entries))


def _entry_rows(entry: Any, faults: list[str]) -> Any:
    """Return the list of an entry's rows, if it has one `result`, several `results` or a grid."""
    result = member(entry, "result")
    if type(result) is Pairs:
        return [result]
    results = member(entry, "results")
    if results is not None:
        return results
    grids = find_grids(entry)
    return list(grid_records(grids[0], faults)) if grids else None
