"""ArcSight's Common Event Format."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.events import Header
from shark_engine.tables.logs.lines import amend, as_table, read_lines, unescaped
from shark_engine.tables.logs.pairs import find_pairs, pair_pattern, spread
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_HEADER = Header(
    "CEF", ("deviceVendor", "deviceProduct", "deviceVersion", "deviceEventClassId", "name", "severity")
)
_ESCAPES = {"\\=": "=", "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\|": "|"}


def is_cef(source: Source) -> bool:
    return _HEADER.opens(source)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines, columns = _HEADER.parse(read_lines(source), lambda rest: spread(rest, _pairs, limits), limits)
    return as_table(columns, "cef", lines, options, limits)


def _pairs(extensions: pl.Series) -> pl.DataFrame:
    pairs = find_pairs(extensions, pair_pattern(" "), " ")
    values = pairs["value"]
    quoted = values.str.starts_with('"')  # against the standard; a command line keeps its inner quotes
    values = amend(values, quoted, lambda text: text.str.replace('^"([^"]*)"$', "$1"))
    return pairs.with_columns(unescaped(values, _ESCAPES))
