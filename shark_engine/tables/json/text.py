"""JSON arrays and JSON Lines."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from shark_engine.errors import InputError
from shark_engine.messages import in_json
from shark_engine.spec import Limits
from shark_engine.tables.io.source import OPENING_BYTES, Source
from shark_engine.tables.json import regular
from shark_engine.tables.json.batches.rows import unbatched
from shark_engine.tables.json.records import tabulate
from shark_engine.tables.json.values import Values
from shark_engine.tables.json.wrappers import find_rows
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_OBJECT = re.compile(r'\s*\{\s*["}\']')
_ARRAY = re.compile(
    r'\s*\[\s*([\[\]{"]|$|(-?[0-9][-+.0-9eE]*|null|true|false|NaN|-?Infinity)\s*(,|\](?! +\w)))'
)
_COMMENTS = re.compile(r"(\s*+(//|#|```).*\n)*")  # invalid, but best reported as invalid JSON
_ARRAY_PER_LINE = re.compile(r"\s*\[[^\[\r\n][^\r\n]*\][ \t]*[\r\n]\s*\[")
_NESTED_ARRAY = re.compile(r"\s*\[\s*[\[{]")
_MAX_PREVIEW_VALUES = 2**18  # each costs microseconds, and a head that is one long line may hold millions
_MAX_WHOLE_BYTES = 32 * 2**20  # the most that a preview reads when the head shows no row


def is_lines(source: Source) -> bool:
    opening = _opening_without_comments(source)
    if _OBJECT.match(opening):
        return True
    return _ARRAY.match(opening) is not None and _is_row_per_line(source.opening())


def is_array(source: Source) -> bool:
    return _ARRAY.match(_opening_without_comments(source)) is not None


def read_lines(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    table = regular.read(source, options, limits, keep_text)
    if table is not None:
        return table
    return read_whole_if_needed(source, lambda source: _read(source, "jsonl", options, limits))


def read_array(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    return read_whole_if_needed(source, lambda source: _read(source, "json", options, limits))


def read_whole_if_needed(source: Source, read: Callable[[Source], Table]) -> Table:
    """Return the table that `read` makes of the source, or of the whole file if a sample shows no row.

    That happens where the values come column by column, or before their names.
    """
    is_crowded = source.previewed and _count_values(source.head) > _MAX_PREVIEW_VALUES
    try:
        return _read_start(source, read) if is_crowded else read(source)
    except InputError as error:
        shows_no_row = error.code in ("no_rows", "invalid_records") and error.row is None
        if not ((source.sampled or is_crowded) and shows_no_row):
            raise
    is_partly_unpacked = source.size > source.path.stat().st_size
    if is_partly_unpacked or source.size > _MAX_WHOLE_BYTES:
        raise in_json.json_start_without_row()
    table = read(replace(source, sampled=False))
    return replace(table, estimated_rows=table.frame.height)


def _count_values(data: bytes) -> int:
    """Return about how many values the JSON has, or more if its strings hold these signs."""
    return sum(map(data.count, (b",", b"[", b"{", b"\n")))


def _read_start(source: Source, read: Callable[[Source], Table]) -> Table:
    """Return the table of as much of the head as holds the values that a preview takes."""
    head = source.head
    while _count_values(head) > _MAX_PREVIEW_VALUES:
        head = head[: len(head) * 3 // 4]
    table = read(replace(source, head=head, complete=False, sampled=True))
    return replace(table, sampled=True, estimated_rows=table.frame.height * source.size // len(head))


def _read(source: Source, format: str, options: ReadOptions, limits: Limits) -> Table:
    text, warnings = source.text()
    in_array = format == "json"
    values = Values(text, source.sampled, limits, in_arrays=in_array)
    rows = unbatched(find_rows(values, in_array, warnings), len(text), limits, warnings)
    return tabulate(rows, format, options, limits, warnings)


def _opening_without_comments(source: Source) -> str:
    return _COMMENTS.sub("", source.opening(OPENING_BYTES), count=1)


def _is_row_per_line(opening: str) -> bool:
    return _ARRAY_PER_LINE.match(opening) is not None and not _NESTED_ARRAY.match(opening)
