"""The syslog header, of RFC 3164 or 5424, that may stand in front of any line."""

from typing import NamedTuple

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.headers import MAX_PREFIX_LENGTH
from shark_engine.tables.logs.header_patterns import HEADER_START, HEADERS, LEVEL, SYSLOG_TIME, USUAL_HEADERS
from shark_engine.tables.logs.lines import evaluate, extract_first, filled_columns, unescape, without_prefix
from shark_engine.tables.logs.pairs import QUOTE_ESCAPES, QUOTED, pairs_to_columns

_MIN_HOST_SIGNS = 2
_ECS_NAMES = {
    "time": "@timestamp",
    "host": "host.hostname",
    "name": "process.name",
    "pid": "process.pid",
    "msgid": "log.syslog.msgid",
    "level": "log.level",
}
_FACILITY = "log.syslog.facility.name"
_SEVERITY = "log.syslog.severity.name"
#: The columns that a header may fill, beside those of its structured data.
HEADER_COLUMNS = (*_ECS_NAMES.values(), _FACILITY, _SEVERITY)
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
            columns.append(facility.alias(_FACILITY))
            columns.append(severity.alias(_SEVERITY))
        return filled_columns(columns) + pairs_to_columns(self.parts["data"], _structured_pairs, limits)


def parse_envelope(lines: pl.Series) -> Envelope:
    """Return each line's header, of either RFC, apart from its body."""
    may_have_header = evaluate(lines, pl.first().str.contains(HEADER_START))
    parts = extract_first(lines.set(~may_have_header, None), [*USUAL_HEADERS, *HEADERS])
    parts = _with_levels(parts).with_columns(pl.col("header").fill_null(""))
    if parts["msgid"].count():  # RFC 5424 writes a dash for no value
        fields = pl.exclude("header")
        parts = parts.with_columns(pl.when((fields != "-") | pl.col("msgid").is_null()).then(fields))
    return Envelope(parts, without_prefix(lines, parts["header"]).alias("message"))


def _with_levels(parts: pl.DataFrame) -> pl.DataFrame:
    """Return the parts with a word such as INFO as the level, where it stands in the place of the host.

    A host may also be called `debug`. It is one if two of three signs of syslog are there.
    """
    is_named_so = parts["host"].str.contains(f"^{LEVEL}$") & parts["msgid"].is_null()
    if not is_named_so.any():
        return parts
    host = pl.col("host")
    signs = pl.sum_horizontal(
        host == host.str.to_lowercase(),
        pl.col("pid").is_not_null(),
        pl.col("priority").is_not_null() | pl.col("time").str.contains(SYSLOG_TIME),
    )
    is_level = (is_named_so & (signs < _MIN_HOST_SIGNS)).fill_null(False)
    return parts.with_columns(
        level=pl.when(is_level).then(host).otherwise("level"), host=pl.when(~is_level).then(host)
    )


def _code_names(codes: pl.Series, names: tuple[str, ...]) -> pl.Series:
    return codes.replace_strict(dict(enumerate(names)), default=None, return_dtype=pl.String)


def _structured_pairs(data: pl.Series) -> pl.DataFrame:
    """Return structured data as pairs, each named by its element and its parameter."""
    # A token is the opening of an element, `[name`, or one of its parameters, `key="value"`.
    tokens = data.str.extract_all(rf'\[[^ \]"=]+|[^ \]"=]+={QUOTED}').to_frame("token").with_row_index("row")
    tokens = tokens.explode("token").drop_nulls()
    key, value = tokens["token"].str.splitn('="', 2).struct.unnest()
    element = key.set(value.is_not_null(), None).str.slice(len("["), MAX_PREFIX_LENGTH).forward_fill()
    pairs = tokens.select(
        "row",
        key="log.syslog.structured_data." + element + "." + key,
        value=unescape(value.str.strip_suffix('"'), QUOTE_ESCAPES | {"\\]": "]"}),
    )
    return pairs.drop_nulls()
