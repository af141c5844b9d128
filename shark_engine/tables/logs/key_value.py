"""Lines of key=value pairs, as firewalls, auditd and logfmt write them."""

from collections.abc import Collection
from functools import partial

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import unwrap
from shark_engine.tables.logs.lines import amend, as_table, each, present, read_lines
from shark_engine.tables.logs.pairs import (
    KEY,
    QUOTED,
    find_pairs,
    pair_pattern,
    spread,
    with_tabs,
    without_quotes,
)
from shark_engine.tables.logs.sample import MOST, sample, share
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_MARKS = " \t,;|"
_VALUE = rf"{QUOTED}|'[^']*'"
_NEARLY_ALL = 0.8  # of syslog's messages must be pairs, as some are in any system's log
_WORDS = "="  # the key of the words that belong to no pair
# Words after a number, an address or a quote are not part of the value; nor are flags such as DF and SYN.
_VALUE_AND_WORDS = rf"^(?:({_VALUE}|0x[0-9a-fA-F]+|[0-9.]*) +(.*)|([A-Z]+) +([A-Z ]+))$"
_UNIT = r"^[0-9.]+ (?:[kKMGT]i?B?|[mnu]?s|B|bytes|sec|seconds)$"
# A time in a layout that syslog lacks, and klog's header and message.
_STAMP = (
    r"^\[?(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[T ])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
    rf"(?:Z| ?[+-][0-9:]{{4,5}})?\]? |^[IWEF][0-9]{{4}} [0-9:.]+ +[0-9]+ [^ ]+\] (?:{QUOTED})?"
)
_KEY_WORDS = 5
_JOINT = "\uf8ff"  # stands for a space inside a key


def is_pairs(source: Source) -> bool:
    lines = sample(source)
    if not lines.str.contains("=", literal=True).any():
        return False
    envelope = unwrap(lines)
    body, wrapped = _opened(envelope.body), share(envelope.found) > MOST
    mark, spaced = _layout(body)
    body = _joined(body, mark) if spaced else body
    lead, pairs = _lead(body).str.replace(_STAMP, ""), body.str.count_matches(pair_pattern(mark, _VALUE))
    fits = (pairs >= 2) & (lead.str.count_matches("[^ ]+") <= pairs)
    fits &= ~lead.str.contains(r'[,;|\t"]|[?&/:]$') | (lead.str.contains(":$") & envelope.found)
    if mark == " ":  # the pairs may be the first cell of a row
        rows = body.str.replace_all(_VALUE, "").str.contains(r"[,;\t][^ =]*$")
        fits &= share(rows) < 1
    return share(fits) >= (_NEARLY_ALL if wrapped else MOST)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    envelope = unwrap(lines.text)
    fits = envelope.found | each(envelope.body, pl.first().str.contains(f"^(?:{KEY}=|[^#].*{KEY}=)"))
    lines, envelope = lines.only(fits, "key=value pairs"), envelope.only(fits)
    mark, spaced = _layout(with_tabs(envelope.body.head(200)))
    columns = spread(envelope.body, partial(_pairs, mark=mark, spaced=spaced), limits)
    words = present(column.alias("message") for column in columns if column.name == _WORDS)
    keyed = [column for column in columns if column.name != _WORDS]
    return as_table([*envelope.columns(limits), *keyed, *words], "key_value", lines, options, limits)


def _layout(lines: pl.Series) -> tuple[str, bool]:
    """The mark between pairs, and whether keys have several words, as in `Bytes Sent=5, Bytes Lost=0`."""
    bare = lines.str.replace_all(QUOTED, "q")
    gaps = int((bare.str.count_matches(f"(?:^|[{_MARKS}]){KEY}=").cast(pl.Int64) - 1).clip(0).sum())
    for mark in _MARKS.lstrip(" "):
        plain, worded = (
            int(bare.str.count_matches(f"[{mark}] *(?:{KEY} ){{0,{more}}}{KEY}=").sum())
            for more in (0, _KEY_WORDS - 1)
        )
        if worded >= max(0.95 * gaps, 2 * len(lines)) and 2 * (worded - plain) >= len(lines):
            return mark, True
    return _mark(lines), False


def _joined(lines: pl.Series, mark: str) -> pl.Series:
    """The lines with each key as one word."""
    first_space = f"((?:^|[{mark}]) *{KEY}) ((?:{KEY} ){{0,{_KEY_WORDS - 2}}}{KEY}=)"
    for _ in range(_KEY_WORDS - 1):
        lines = lines.str.replace_all(first_space, f"${{1}}{_JOINT}$2")
    return lines


def _mark(lines: pl.Series) -> str:
    """What stands between pairs most often."""
    bare = lines.str.replace_all(QUOTED, "q")
    before = {mark: f"[{mark}] *" for mark in _MARKS} | {" ": f"[^{_MARKS}] +"}
    return max(_MARKS, key=lambda mark: bare.str.count_matches(f"{before[mark]}{KEY}=").sum())


def _opened(lines: pl.Series) -> pl.Series:
    """Audit records with their stamp, and the pairs that they nest in single quotes, as plain pairs."""

    def opened(text: pl.Series) -> pl.Series:
        text = text.str.replace(r"(?:msg=)?audit\(([^()]+):([0-9]+)\) ?:", "@timestamp=$1 event.id=$2")
        return text.str.replace_all("\x1d", " ").str.replace(f" msg='({KEY}=[^']*)'", " $1")

    return amend(with_tabs(lines), lines.str.contains("audit(", literal=True), opened)


def _lead(lines: pl.Series) -> pl.Series:
    """What stands before the first pair."""
    return lines.str.replace(f"(?s){KEY}=.*", "")


def _pairs(lines: pl.Series, mark: str, spaced: bool) -> pl.DataFrame:
    lines = _joined(_opened(lines), mark) if spaced else _opened(lines)
    pairs = find_pairs(lines, pair_pattern(mark, _VALUE), mark)
    if spaced:
        pairs = pairs.with_columns(pl.col("key", "value").str.replace_all(_JOINT, " ", literal=True))
    values = pairs["value"]
    led = (~lines.str.contains(f"^{KEY}=")).arg_true()
    lead = _lead(lines.gather(led)).str.replace(r"^\[ *[0-9]+\.[0-9]+\]", "")  # the kernel's uptime
    words = pl.DataFrame({"row": led, "value": lead.str.strip_chars()})
    if mark == " ":
        at = values.str.contains(" ", literal=True).arg_true()
        at = at.filter(~values.gather(at).str.contains(f"^(?:{_VALUE})$|{_UNIT}"))
        parts = values.gather(at).str.extract_groups(_VALUE_AND_WORDS).struct.unnest()
        parts = parts.select(at=at, own=pl.coalesce("1", "3"), value=pl.coalesce("2", "4")).drop_nulls()
        values = values.scatter(parts["at"], parts["own"])
        words = pl.concat([words, parts.select(row=pairs["row"].gather(parts["at"]), value="value")])
    words = words.filter(pl.col("value") != "").group_by("row").agg(pl.col("value").str.join(" ")).sort("row")
    single = values.str.starts_with("'") & values.str.ends_with("'")
    values = amend(without_quotes(values), single, lambda text: text.str.strip_chars("'"))
    return pl.concat(
        [pairs.with_columns(value=values), words.select("row", key=pl.lit(_WORDS), value="value")]
    )
