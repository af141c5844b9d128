"""The common and combined log formats of Apache, nginx and many others."""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import unwrap
from shark_engine.tables.logs.escapes import with_bytes_decoded
from shark_engine.tables.logs.lines import amend, as_table, groups, present, read_lines
from shark_engine.tables.logs.pairs import KEY, QUOTE_ESCAPES, QUOTED, spread
from shark_engine.tables.logs.sample import MOST, sample, share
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
_NAMES = {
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
_ESCAPED = ("ident", "user", "url", "referrer", "agent")
# Apache writes these beside \xNN, which is all that nginx writes.
_ESCAPES = QUOTE_ESCAPES | {"\\b": "\b", "\\f": "\f", "\\n": "\n", "\\r": "\r", "\\t": "\t", "\\v": "\v"}
_NO_USER = ["", '""']  # the second is how Apache writes an empty name


def is_access_log(source: Source) -> bool:
    lines = sample(source)
    if not lines.str.contains(r'\] +"').any():
        return False
    return share(unwrap(lines).body.str.contains(_LINE)) >= MOST


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    envelope = unwrap(lines.text)
    parts = groups(envelope.body, _LINE)
    fits = parts["client"].is_not_null()
    lines, envelope, parts = lines.only(fits, "web requests"), envelope.only(fits), parts.filter(fits)
    parts = parts.with_columns(pl.col("bytes").replace("-", "0"), url=pl.coalesce("url", "request"))
    parts = parts.with_columns(pl.col("user").replace(_NO_USER, "-"))
    parts = parts.with_columns(_unescaped(parts[part]) for part in _ESCAPED)
    columns = [parts[part].alias(name) for part, name in _NAMES.items()]
    columns += spread(parts["extra"], _extras, limits)
    columns = present(column.set((column == "-").fill_null(False), None) for column in columns)
    columns += [column for column in envelope.columns(limits) if column.name != "@timestamp"]
    return as_table(columns, "access_log", lines, options, limits)


def _extras(text: pl.Series) -> pl.DataFrame:
    """The fields after the known ones, named by their keys or else by their places."""
    cells = text.str.extract_all(rf"(?:{KEY}=)?(?:{QUOTED}|\[[^\[\]]*\]|[^ ]+)").to_frame("cell")
    cell, place = pl.col("cell"), pl.int_ranges(1, pl.col("cell").list.len() + 1)
    found = cells.with_row_index("row").drop_nulls().with_columns(place=place).explode("cell", "place")
    key = cell.str.extract(f"^({KEY})=").fill_null(pl.format("extra_{}", "place"))
    found = found.drop_nulls().select("row", key=key, value=cell.str.replace(f"^{KEY}=", ""))
    return found.with_columns(_unescaped(found["value"].str.replace('^"(.*)"$', "$1")))


def _unescaped(text: pl.Series) -> pl.Series:
    def decoded(cells: pl.Series) -> pl.Series:
        distinct = cells.unique()
        return cells.replace(distinct, [with_bytes_decoded(cell, _ESCAPES) for cell in distinct])

    return amend(text, text.str.contains("\\", literal=True), decoded)
