"""The syslog header, of RFC 3164 or 5424, that may stand in front of any line."""

from typing import NamedTuple

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.logs.lines import amend, each, groups, present, unescaped
from shark_engine.tables.logs.pairs import QUOTE_ESCAPES, QUOTED, spread

_PRIORITY = r"(?:[0-9]{1,5} )?<(?<priority>[0-9]{1,3})>"  # after the length that TCP framing adds
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = "(?:[0-9]{4}[-/:][0-9]{2}[-/:][0-9]{2}|[0-9]{2}/[0-9]{2}/[0-9]{4})"
_TIME = (
    rf"(?:[A-Z][a-z]{{2}} )?(?:{_MONTH} {{1,2}}[0-9]{{1,2}}(?:,? [0-9]{{4}})? {_CLOCK}(?: [0-9]{{4}})?"
    rf"|{_DATE}[T -]{_CLOCK}(?:Z| ?[+-][0-9]{{2}}:?[0-9]{{2}})?)"
    r"(?: (?:UTC|GMT|[CEMP][DS]T|[CEW]ES?T|[BHIJK]ST|MSK|(?:A[CEKW]|NZ)[DS]T|SAST|HKT|SGT))?"
)
_LEVEL = "(?i-u:trace|debug|info|notice|warn|warning|error|critical|fatal)"
_AFTER_TIME = (
    rf"(?:[:,]? +|$)(?:(?<level>{_LEVEL}):? +|"
    r"(?<host>[0-9A-Za-z_](?:[0-9A-Za-z_.:-]*[0-9A-Za-z])?)(?: :)?(?: +|$))?"
    r"(?:(?<name>[^ \t:=|\[]+)(?:\[(?<pid>[0-9]+)\])?:(?: +|$))?"
)
_OLD = rf"^(?<header>(?:{_PRIORITY} ?(?:[0-9]+: )?)?(?:[*.]?(?<time>{_TIME}){_AFTER_TIME})?)"
TIME_AND_LEVEL = rf"^\[?{_TIME}\]? +\[?{_LEVEL}\]?:? "
YEARLESS = rf"^{_MONTH} {{1,2}}[0-9]{{1,2}} {_CLOCK} "
_ELEMENT = rf'\[[^ \]"=]+(?: +[^ \]"=]+={QUOTED})* *\]'
_NEW = (
    rf"^(?<header>(?:{_PRIORITY})?1 (?<time>-|[0-9]{{4}}-[0-9-]{{5}}T[^ ]+) (?<host>[^ ]+) (?<name>[^ ]+) "
    rf"(?<pid>[^ ]+) (?<msgid>[^ ]+) (?:-(?: |$)|(?<data>(?:{_ELEMENT})+) ?)?\x{{feff}}?)"
)
_IS_NEW = (
    r"^(?:(?:[0-9]{1,5} )?<[0-9]{1,3}>1 (?:-|[0-9]{4}-[0-9-]{5}T[^ ]+)|1 [0-9]{4}-[0-9-]{5}T[^ ]+)"
    "(?: [^ ]+){4} "
)
_NAMES = {
    "time": "@timestamp",
    "host": "host.hostname",
    "name": "process.name",
    "pid": "process.pid",
    "msgid": "log.syslog.msgid",
    "level": "log.level",
}
_SEVERITIES = ("emerg", "alert", "crit", "err", "warning", "notice", "info", "debug")
_FACILITIES = (
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp",
    "ntp", "audit", "alert", "clock", *(f"local{n}" for n in range(8)),
)  # fmt: skip


class Envelope(NamedTuple):
    parts: pl.DataFrame  # the groups of the patterns
    body: pl.Series

    @property
    def found(self) -> pl.Series:
        return self.parts["header"] != ""

    def only(self, rows: pl.Series) -> "Envelope":
        return Envelope(self.parts.filter(rows), self.body.filter(rows))

    def columns(self, limits: Limits) -> list[pl.Series]:
        """Those that some line fills, under their ECS names."""
        columns = [self.parts[part].alias(name) for part, name in _NAMES.items()]
        if self.parts["priority"].count():
            priority = self.parts["priority"].cast(pl.Int64)
            for name, code, words in (
                ("facility", priority // 8, _FACILITIES),
                ("severity", priority % 8, _SEVERITIES),
            ):
                named = code.replace_strict(dict(enumerate(words)), default=None, return_dtype=pl.String)
                columns.append(named.alias(f"log.syslog.{name}.name"))
        return present(columns) + spread(self.parts["data"], _parameters, limits)


def unwrap(lines: pl.Series) -> Envelope:
    new = each(lines, pl.first().str.contains(_IS_NEW))
    nil = pl.exclude("header")
    kinds = [
        groups(lines.filter(~new), _OLD).with_columns(row=(~new).arg_true()),
        groups(lines.filter(new), _NEW).with_columns(pl.when(nil != "-").then(nil), row=new.arg_true()),
    ]
    parts = pl.concat(kinds, how="diagonal")
    if new.any() and not new.all():
        parts = parts.sort("row")
    body = parts.select(pl.lit(lines).str.strip_prefix(pl.col("header"))).to_series()
    return Envelope(parts, body.alias("message"))


def _parameters(data: pl.Series) -> pl.DataFrame:
    """Structured data as pairs, each named by its element and parameter."""
    found = data.str.extract_all(rf'\[[^ \]"=]+|[^ \]"=]+={QUOTED}').to_frame("part").with_row_index("row")
    found = found.explode("part").drop_nulls()
    key, value = found["part"].str.splitn('="', 2).struct.unnest()
    element = amend(key, value.is_not_null(), lambda keys: keys.clear(len(keys))).str.strip_prefix("[")
    return found.select(
        "row",
        key="log.syslog.structured_data." + element.forward_fill() + "." + key,
        value=unescaped(value.str.strip_suffix('"'), QUOTE_ESCAPES | {"\\]": "]"}),
    ).drop_nulls()
