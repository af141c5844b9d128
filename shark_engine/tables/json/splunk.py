"""Splunk's JSON exports. Its CSV exports are ordinary CSV."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from shark_engine.messages import in_json
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.json import json_grids, partial
from shark_engine.tables.json.json_text import whole_if_needed
from shark_engine.tables.json.json_values import Pairs, Values, member
from shark_engine.tables.json.records import tabulate
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_EXPORT = re.compile(
    r'\s*\{\s*"preview"\s*:\s*(true|false)\s*,\s*"(offset|init_offset|lastrow|results?|messages|fields)"'
)
_MESSAGES = re.compile(
    r'\s*\{\s*"messages"\s*:\s*\[\s*\{\s*"type"\s*:\s*"(FATAL|ERROR|WARN|INFO|DEBUG)"\s*,\s*"text"'
)


def is_export(source: Source) -> bool:
    opening = source.opening(4096)
    return bool(_EXPORT.match(opening) or _MESSAGES.match(opening))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    return whole_if_needed(source, lambda source: _read(source, options, limits))


def _read(source: Source, options: ReadOptions, limits: Limits) -> Table:
    text, warnings = source.text()
    # The start of a long export may hold only previews, which still show the columns.
    keep_previews = source.sampled and not re.search(r'"preview"\s*:\s*false', text[: text.rfind("\n")])
    results = _results(Values(text, source.sampled, limits).with_cut(), keep_previews, warnings)
    return tabulate(results, "splunk", options, limits, warnings)


def _results(entries: Iterator[Any], keep_previews: bool, warnings: list[Problem]) -> Iterator[Any]:
    final = previews = others = 0
    faults: list[str] = []
    for entry in entries:
        faults += partial.causes(entry)
        result = member(entry, "result")
        rows = [result] if type(result) is Pairs else member(entry, "results")
        if rows is None and (grids := json_grids.grids(entry)):
            rows = list(json_grids.records(grids[0], faults))
        if type(rows) is not list:
            others += 1
        elif member(entry, "preview") is True and not keep_previews:
            previews += len(rows)
        else:
            final += len(rows)
            yield from rows
    if not final:
        raise partial.no_rows(
            f"The Splunk export has no final results and {previews} preview row(s). "
            "Export a finished search that found events.",
            faults,
        )
    warnings += partial.notices(faults)
    if previews:
        warnings.append(in_json.preview_rows(count=previews))
    if others:
        warnings.append(in_json.lines_without_result(count=others))
