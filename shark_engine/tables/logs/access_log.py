"""The common and combined log formats of Apache, nginx and many others."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.gaps import on_each
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import parse_envelope
from shark_engine.tables.logs.escapes import with_bytes_decoded
from shark_engine.tables.logs.lines import (
    as_table,
    change_where,
    dashes_as_null,
    extract_first,
    filled_columns,
    read_lines,
)
from shark_engine.tables.logs.pairs import KEY, QUOTE_ESCAPES, QUOTED, pairs_to_columns
from shark_engine.tables.logs.sample import MIN_FITTING_SHARE, sample_lines, share_true
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_TEXT = r'[^"\\]*(?:\\.[^"\\]*)*'
_LINE = (
    r'^(?:(?<domain>[^ ,"]+?)(?::(?<port>[0-9]+))? )??(?<client>[^ ,"]*[^ ,"-])'
    r"(?:, ?(?<proxies>[0-9a-f.:, ]+))? "
    r'(?<ident>-|[^ .:]+) (?<user>.*?) \[(?<time>[0-9][^\[\]]+)\] +"'
    r'(?:(?<method>[A-Z_-]+) (?<url>[^"\\ ]*(?:\\.[^"\\ ]*)*|[^ ]*)(?: HTTP/(?<version>[0-9.]+))?'
    rf'|(?<request>{_TEXT}|.*?))" (?<status>[0-9]{{3}}|-) (?<bytes>[0-9]+|-)'
    rf'(?: "(?<referrer>{_TEXT})" "(?<agent>{_TEXT})")?(?: +(?<extra>.+))?$'
)
# The usual line, with and without a virtual host, has a simple pattern of its own, for speed.
_USUAL_LINE = (
    r'(?<client>[0-9A-Fa-f]*[.:][0-9A-Fa-f.:]*) (?<ident>-) (?<user>[^ "\[]+) '
    r'\[(?<time>[0-9][^\[\]]+)\] "(?<method>[A-Z]+) '
    r'(?<url>[^"\\ ]+) HTTP/(?<version>[0-9.]+)" (?<status>[0-9]{3}) (?<bytes>[0-9]+|-)'
    r'(?: "(?<referrer>[^"\\]*)" "(?<agent>[^"\\]*)"(?: (?<extra>[^ \n].*))?)?$'
)
_USUAL_LINES = (f"^{_USUAL_LINE}", f"^(?<domain>[0-9A-Za-z.-]+)(?::(?<port>[0-9]+))? {_USUAL_LINE}")
# By the groups of that pattern, their names in the Elastic Common Schema.
_ECS_NAMES = {
    "domain": "destination.domain",
    "port": "destination.port",
    "client": "source.ip",
    "proxies": "network.forwarded_ip",
    "ident": "client.user.name",
    "user": "user.name",
    "time": "@timestamp",
    "method": "http.request.method",
    "url": "url.original",
    "version": "http.version",
    "status": "http.response.status_code",
    "bytes": "http.response.body.bytes",
    "referrer": "http.request.referrer",
    "agent": "user_agent.original",
}
_ESCAPED_PARTS = ("ident", "user", "url", "referrer", "agent")
# Apache writes these beside \xNN, which is all that nginx writes.
_ESCAPES = QUOTE_ESCAPES | {"\\b": "\b", "\\f": "\f", "\\n": "\n", "\\r": "\r", "\\t": "\t", "\\v": "\v"}
_NO_USER = ["", '""']  # the second is how Apache writes an empty name


def is_access_log(source: Source) -> bool:
    lines = sample_lines(source)
    if not lines.str.contains(r'\] +"').any():
        return False
    is_request = parse_envelope(lines).body.str.contains(_LINE)
    return share_true(is_request) >= MIN_FITTING_SHARE


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    envelope = parse_envelope(lines.text)
    parts = extract_first(envelope.body, [*_USUAL_LINES, _LINE])
    fits = parts["client"].is_not_null()
    lines = lines.keep_fitting(fits, "web requests")
    envelope = envelope.filter(fits)
    parts = parts.filter(fits).with_columns(
        bytes=pl.col("bytes").replace("-", "0"),
        url=pl.coalesce("url", "request"),  # a malformed request is kept whole
        user=pl.col("user").replace(_NO_USER, "-"),
    )
    parts = parts.with_columns(_unescape(parts[part]) for part in _ESCAPED_PARTS)
    columns = [parts[part].alias(name) for part, name in _ECS_NAMES.items()]
    columns += pairs_to_columns(parts["extra"], _extra_pairs, limits)
    columns = filled_columns(on_each(columns, dashes_as_null))
    columns += [column for column in envelope.columns(limits) if column.name != "@timestamp"]
    return as_table(columns, "access_log", lines, options, limits)


def _extra_pairs(text: pl.Series) -> pl.DataFrame:
    """Return the fields after the known ones as pairs, named by their keys or else by their positions."""
    cell = pl.col("cell")
    lists = text.str.extract_all(rf"(?:{KEY}=)?(?:{QUOTED}|\[[^\[\]]*\]|[^ ]+)").to_frame("cell")
    lists = lists.with_row_index("row").drop_nulls()
    lists = lists.with_columns(position=pl.int_ranges(1, cell.list.len() + 1))
    cells = lists.explode("cell", "position").drop_nulls()
    key = cell.str.extract(f"^({KEY})=").fill_null(pl.format("extra_{}", "position"))
    value = cell.str.replace(f"^{KEY}=", "").str.replace('^"(.*)"$', "$1")
    pairs = cells.select("row", key=key, value=value)
    return pairs.with_columns(_unescape(pairs["value"]))


def _unescape(text: pl.Series) -> pl.Series:
    def decode(cells: pl.Series) -> pl.Series:
        distinct = cells.unique()
        return cells.replace(distinct, [with_bytes_decoded(cell, _ESCAPES) for cell in distinct])

    return change_where(text, text.str.contains("\\", literal=True), decode)
