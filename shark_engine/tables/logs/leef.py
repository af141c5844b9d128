"""QRadar's Log Event Extended Format. Version 2 may name its own delimiter."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.events import Header
from shark_engine.tables.logs.lines import as_table, read_lines, unescaped
from shark_engine.tables.logs.pairs import KEY, find_pairs, pair_pattern, spread, with_tabs
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_HEADER = Header("LEEF", ("vendor", "product", "productVersion", "eventId"))
_DELIMITER = r"^(0?[xX][0-9a-fA-F]{2,4}|[[:punct:]\t ¦]|\\t)?\|"
_MARKS = "\t^|;, "  # tried in turn where the header names none, as few senders keep to the tab
_MAX_NAMED = 16  # in a batch of lines, each of which costs a pass over it


def is_leef(source: Source) -> bool:
    return _HEADER.opens(source)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines, columns = _HEADER.parse(read_lines(source), lambda rest: spread(rest, _pairs, limits), limits)
    return as_table(columns, "leef", lines, options, limits)


def _pairs(attributes: pl.Series) -> pl.DataFrame:
    attributes = with_tabs(attributes)
    named = attributes.str.extract(_DELIMITER)
    spellings = named.drop_nulls().unique(maintain_order=True).head(_MAX_NAMED)
    marks = named.replace_strict(
        {one: _character(one) for one in spellings}, default=None, return_dtype=pl.String
    )
    for mark in _MARKS:
        if marks.has_nulls():
            shown = marks.is_null() & (
                attributes.str.contains(f"=.*[\\x{ord(mark):02x}] ?{KEY}=") | (mark == " ")
            )
            marks = marks.set(shown.fill_null(True), mark)
    found = []
    for mark in marks.unique(maintain_order=True):
        own = attributes.set(marks != mark, None).str.replace(_DELIMITER, "")
        pairs = find_pairs(own, pair_pattern(mark), mark)
        found.append(pairs.with_columns(unescaped(pairs["value"], {"\\=": "=", "\\" + mark: mark})))
    return found[0] if len(found) == 1 else pl.concat(found).sort("row", maintain_order=True)


def _character(spelling: str) -> str:
    if len(spelling) > 2:
        code = int(spelling.lower().partition("x")[2], 16)
        return chr(code) if 0 < code < 0xC0 and not chr(code).isalnum() else "\t"
    return "\t" if spelling == "\\t" else spelling
