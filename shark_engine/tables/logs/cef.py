"""ArcSight's Common Event Format."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.events import EventFormat
from shark_engine.tables.logs.lines import as_table, change_where, read_lines, unescape
from shark_engine.tables.logs.pairs import find_pairs, pair_pattern
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_HEADER_FIELDS = ("deviceVendor", "deviceProduct", "deviceVersion", "deviceEventClassId", "name", "severity")
_ESCAPES = {"\\=": "=", "\\\\": "\\", "\\n": "\n", "\\r": "\r", "\\|": "|"}


def is_cef(source: Source) -> bool:
    return _CEF.detect(source)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines, columns = _CEF.parse(read_lines(source), limits)
    return as_table(columns, "cef", lines, options, limits)


def _pairs(extensions: pl.Series) -> pl.DataFrame:
    pairs = find_pairs(extensions, pair_pattern(" "), " ")
    values = pairs["value"]
    # Some senders quote a value, against the standard. A command line keeps its inner quotes.
    is_quoted = values.str.starts_with('"')
    values = change_where(values, is_quoted, lambda text: text.str.replace('^"([^"]*)"$', "$1"))
    return pairs.with_columns(unescape(values, _ESCAPES))


_CEF = EventFormat("CEF", _HEADER_FIELDS, _pairs)
