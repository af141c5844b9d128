"""JSON arrays and JSON Lines."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from shark_engine.errors import InputError
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.json import json_regular, json_wrappers
from shark_engine.tables.json.json_values import Values
from shark_engine.tables.json.records import tabulate
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_OBJECT = re.compile(r'\s*\{\s*["}\']')
_ARRAY = re.compile(
    r'\s*\[\s*([\[\]{"]|$|(-?[0-9][-+.0-9eE]*|null|true|false|NaN|-?Infinity)\s*(,|\](?! +\w)))'
)
_COMMENTS = re.compile(r"(\s*+(//|#|```).*\n)*")  # invalid, but best reported as invalid JSON
_ARRAY_PER_LINE = re.compile(r"\s*\[[^\[\r\n][^\r\n]*\][ \t]*[\r\n]\s*\[")
_MAX_WHOLE_BYTES = 32 * 2**20


def is_lines(source: Source) -> bool:
    opening = _COMMENTS.sub("", source.opening(4096), count=1)
    return bool(_OBJECT.match(opening) or (_ARRAY.match(opening) and _is_row_per_line(source.opening())))


def is_array(source: Source) -> bool:
    return _ARRAY.match(_COMMENTS.sub("", source.opening(4096), count=1)) is not None


def read_lines(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    regular = json_regular.read(source, options, limits, keep_text)
    return regular or whole_if_needed(source, lambda source: _read(source, "jsonl", options, limits))


def read_array(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    return whole_if_needed(source, lambda source: _read(source, "json", options, limits))


def whole_if_needed(source: Source, read: Callable[[Source], Table]) -> Table:
    """A sample shows no whole row if the values come column by column, or before their names."""
    try:
        return read(source)
    except InputError as error:
        if not source.sampled or error.code not in ("no_rows", "invalid_records") or error.row is not None:
            raise
        if source.size > min(source.path.stat().st_size, _MAX_WHOLE_BYTES):
            raise InputError(
                "invalid_records",
                "The start of this large JSON file shows no whole row. Export it row by row, with the names "
                "of the columns first.",
            ) from None
    table = read(replace(source, sampled=False))
    return replace(table, estimated_rows=table.frame.height)


def _read(source: Source, format: str, options: ReadOptions, limits: Limits) -> Table:
    text, warnings = source.text()
    values = Values(text, source.sampled, limits, in_arrays=format == "json")
    return tabulate(json_wrappers.rows(values, format == "json", warnings), format, options, limits, warnings)


def _is_row_per_line(opening: str) -> bool:
    return _ARRAY_PER_LINE.match(opening) is not None and not re.match(r"\s*\[\s*[\[{]", opening)
