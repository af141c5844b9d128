"""The syslog header, of RFC 3164 or 5424, that may stand in front of any line."""

from typing import NamedTuple

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.logs.lines import evaluate, extract_groups, filled_columns, unescape
from shark_engine.tables.logs.pairs import QUOTE_ESCAPES, QUOTED, pairs_to_columns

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
# Every part is optional, so that a line without a header matches with an empty one.
_RFC_3164 = rf"^(?<header>(?:{_PRIORITY} ?(?:[0-9]+: )?)?(?:[*.]?(?<time>{_TIME}){_AFTER_TIME})?)"
TIME_AND_LEVEL = rf"^\[?{_TIME}\]? +\[?{_LEVEL}\]?:? "
YEARLESS = rf"^{_MONTH} {{1,2}}[0-9]{{1,2}} {_CLOCK} "
_ELEMENT = rf'\[[^ \]"=]+(?: +[^ \]"=]+={QUOTED})* *\]'
_RFC_5424 = (
    rf"^(?<header>(?:{_PRIORITY})?1 (?<time>-|[0-9]{{4}}-[0-9-]{{5}}T[^ ]+) (?<host>[^ ]+) (?<name>[^ ]+) "
    rf"(?<pid>[^ ]+) (?<msgid>[^ ]+) (?:-(?: |$)|(?<data>(?:{_ELEMENT})+) ?)?\x{{feff}}?)"
)
_STARTS_RFC_5424 = (
    r"^(?:(?:[0-9]{1,5} )?<[0-9]{1,3}>1 (?:-|[0-9]{4}-[0-9-]{5}T[^ ]+)|1 [0-9]{4}-[0-9-]{5}T[^ ]+)"
    "(?: [^ ]+){4} "
)
_ECS_NAMES = {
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
    """The syslog headers of some lines, and what follows them."""

    parts: pl.DataFrame  # the groups of the patterns
    body: pl.Series

    @property
    def has_header(self) -> pl.Series:
        return self.parts["header"] != ""

    def filter(self, rows: pl.Series) -> "Envelope":
        return Envelope(self.parts.filter(rows), self.body.filter(rows))

    def columns(self, limits: Limits) -> list[pl.Series]:
        """Return the columns that some header fills, named as in the Elastic Common Schema."""
        columns = [self.parts[part].alias(name) for part, name in _ECS_NAMES.items()]
        if self.parts["priority"].count():
            priority = self.parts["priority"].cast(pl.Int64)
            facility = _code_names(priority // len(_SEVERITIES), _FACILITIES)
            severity = _code_names(priority % len(_SEVERITIES), _SEVERITIES)
            columns.append(facility.alias("log.syslog.facility.name"))
            columns.append(severity.alias("log.syslog.severity.name"))
        return filled_columns(columns) + pairs_to_columns(self.parts["data"], _structured_pairs, limits)


def parse_envelope(lines: pl.Series) -> Envelope:
    """Return each line's header, of either RFC, apart from its body."""
    is_5424 = evaluate(lines, pl.first().str.contains(_STARTS_RFC_5424))
    is_3164 = ~is_5424
    parts_3164 = extract_groups(lines.filter(is_3164), _RFC_3164).with_columns(row=is_3164.arg_true())
    fields = pl.exclude("header")
    dashes_as_null = pl.when(fields != "-").then(fields)
    parts_5424 = extract_groups(lines.filter(is_5424), _RFC_5424)
    parts_5424 = parts_5424.with_columns(dashes_as_null, row=is_5424.arg_true())
    parts = pl.concat([parts_3164, parts_5424], how="diagonal")
    if is_3164.any() and is_5424.any():
        parts = parts.sort("row")
    body = parts.select(pl.lit(lines).str.strip_prefix(pl.col("header"))).to_series()
    return Envelope(parts, body.alias("message"))


def _code_names(codes: pl.Series, names: tuple[str, ...]) -> pl.Series:
    return codes.replace_strict(dict(enumerate(names)), default=None, return_dtype=pl.String)


def _structured_pairs(data: pl.Series) -> pl.DataFrame:
    """Return structured data as pairs, each named by its element and its parameter."""
    # A token is the opening of an element, `[name`, or one of its parameters, `key="value"`.
    tokens = data.str.extract_all(rf'\[[^ \]"=]+|[^ \]"=]+={QUOTED}').to_frame("token").with_row_index("row")
    tokens = tokens.explode("token").drop_nulls()
    key, value = tokens["token"].str.splitn('="', 2).struct.unnest()
    element = key.set(value.is_not_null(), None).str.strip_prefix("[").forward_fill()
    pairs = tokens.select(
        "row",
        key="log.syslog.structured_data." + element + "." + key,
        value=unescape(value.str.strip_suffix('"'), QUOTE_ESCAPES | {"\\]": "]"}),
    )
    return pairs.drop_nulls()
