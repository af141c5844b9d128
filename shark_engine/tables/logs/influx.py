"""InfluxDB's line protocol: `measurement,tag=value field=value time`.

The grammar and the escapes are those of InfluxData's line protocol reference and of its decoder for Go.
"""

from collections.abc import Collection

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.gaps import on_each, overwritten
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.batch import REST
from shark_engine.tables.logs.lines import as_table, evaluate, filled_columns, read_lines, unescape
from shark_engine.tables.logs.pair_scan import Syntax
from shark_engine.tables.logs.pairs import QUOTE_ESCAPES, QUOTED, find_pairs
from shark_engine.tables.logs.sample import MAX_LINE_LENGTH, MIN_FITTING_SHARE, sample_lines, share_true
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_NAME = r"(?:\\[,= ]|[^,= \t])+"  # of a tag or a field, or a tag's value
_MEASUREMENT = r"(?:\\[, ]|[^, \t])+"
_NUMBER = r"-?(?:[0-9]+[iu]|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
_FIELD = f"{_NAME}=(?:{_NUMBER}|{QUOTED}|[tTfF]|true|True|TRUE|false|False|FALSE)"
_SERIES = f"{_MEASUREMENT}(?:,{_NAME}={_NAME})*"
_TIME = " -?[0-9]+$"
_POINT = f"^{_SERIES} +{_FIELD}(?:,{_FIELD})*(?: *{_TIME}|$)"
_MANY_FIELDS = f"^{_SERIES} (?:{_FIELD},){{3}}"  # in a line so long that the sample has only its start
# A word and some pairs may be any log. A tag, an integer's suffix or a time is this format's alone.
_OWN_TRAIT = r"^[^ ]+,|=-?[0-9]+[iu](?:[, ]|$)| [0-9]{9,19}$"
_NAME_ESCAPES = {"\\,": ",", "\\=": "=", "\\ ": " "}
_TAGS = Syntax(_NAME, ",", has_escapes=True)
_FIELDS = Syntax(_NAME, ",", quotes='"', has_escapes=True, notes="quoted")
_FIRST_BOOLEAN = "F"  # every number sorts before it
_WITHOUT_SUFFIX = pl.first().str.strip_chars_end("iu")
_IS_TRUE = pl.first().str.contains("^[tT]").cast(pl.String)
_NUMBER_OR_BOOLEAN = pl.when(pl.first() >= _FIRST_BOOLEAN).then(_IS_TRUE).otherwise(_WITHOUT_SUFFIX)


def is_influx(source: Source) -> bool:
    lines = sample_lines(source)
    if not lines.str.contains("=", literal=True).any():
        return False
    is_cut = lines.str.len_chars() >= MAX_LINE_LENGTH
    is_point = lines.str.contains(_POINT) | (is_cut & lines.str.contains(_MANY_FIELDS))
    is_point &= lines.str.contains(r"^[^0-9=, \[<][^=, ]*[, ]")  # as no pair and no time begins
    has_own_trait = share_true(is_point & lines.str.contains(_OWN_TRAIT)) >= MIN_FITTING_SHARE / 2
    return has_own_trait and share_true(is_point) >= MIN_FITTING_SHARE


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    is_comment = lines.text.str.starts_with("#")
    if not is_comment.all():
        lines = lines.filter(~is_comment)
    is_point = evaluate(lines.text, pl.first().str.contains(_POINT) & ~pl.first().str.starts_with("#"))
    lines = lines.keep_fitting(is_point, "InfluxDB's line protocol")

    line = pl.col("line")
    parts = lines.text.to_frame("line").lazy()
    parts = parts.with_columns(
        measurement=line.str.extract(f"^{_MEASUREMENT}", 0),
        series=line.str.extract(f"^{_SERIES}", 0),
        time=line.str.extract(_TIME, 0),
    )
    measurement, tags, fields, time = parts.select(
        "measurement",
        tags=pl.col("series").str.strip_prefix(pl.col("measurement")),
        fields=line.str.strip_prefix(pl.col("series")).str.strip_suffix(pl.col("time").fill_null("")),
        time=pl.col("time").str.strip_prefix(" "),
    ).collect(engine="streaming")
    columns = [*filled_columns([time.alias("@timestamp")]), unescape(measurement, _NAME_ESCAPES)]
    named = _tag_columns(tags, limits) + _field_columns(fields, limits)
    names = unescape(pl.Series([column.name for column in named], dtype=pl.String), _NAME_ESCAPES)
    columns += [column.alias(name) for column, name in zip(named, names, strict=True)]
    return as_table(columns, "influx", lines, options, limits)


def _tag_columns(text: pl.Series, limits: Limits) -> list[pl.Series]:
    pairs = find_pairs(text, _TAGS, limits)
    return pairs.amended(unescape(pairs.noted["value"], _NAME_ESCAPES))


def _field_columns(text: pl.Series, limits: Limits) -> list[pl.Series]:
    """Return the fields, with integers without their suffix and with booleans as `true` and `false`."""
    pairs = find_pairs(text, _FIELDS, limits)
    strings = pairs.noted.with_columns(pairs.unescaped_quotes(QUOTE_ESCAPES)).partition_by(
        "key", as_dict=True
    )
    numbers = []
    with_booleans = []
    for key, column in pairs.columns.items():
        has_only_strings = (key,) in strings and strings[(key,)].height == column.count()
        if has_only_strings or key.endswith(REST):
            continue
        if str(column.max()) < _FIRST_BOOLEAN:
            numbers.append(column)
        else:
            with_booleans.append(column)
    plain = on_each(numbers, lambda values: evaluate(values, _WITHOUT_SUFFIX))
    plain += on_each(with_booleans, lambda values: evaluate(values, _NUMBER_OR_BOOLEAN))
    columns = pairs.columns | {column.name: column for column in plain}
    for cells in strings.values():
        key = cells["key"][0]
        columns[key] = overwritten(columns[key], cells["row"], cells["value"])
    return list(columns.values())
