"""Lines of key=value pairs, as firewalls, auditd and logfmt write them."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import parse_envelope
from shark_engine.tables.logs.lines import as_table, change_where, evaluate, filled_columns, read_lines
from shark_engine.tables.logs.pairs import (
    KEY,
    QUOTED,
    find_pairs,
    pair_pattern,
    pairs_to_columns,
    with_tabs,
    without_quotes,
)
from shark_engine.tables.logs.sample import MIN_FITTING_SHARE, sample_lines, share_true
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_PUNCTUATION = "\t,;|"
_DELIMITERS = " " + _PUNCTUATION
_QUOTED_VALUE = rf"{QUOTED}|'[^']*'"
_MIN_PAIRS = 2  # in a line that counts as pairs
_MIN_SYSLOG_SHARE = 0.8  # of syslog's messages must be pairs, as some are in any system's log
_LAYOUT_EVIDENCE_LINES = 200
_LOOSE_WORDS_KEY = "="  # stands for the words that belong to no pair, since no key can be this
# Words after a number, an address or a quote are not part of the value; nor are flags such as DF and SYN.
_VALUE_AND_WORDS = rf"^(?:({_QUOTED_VALUE}|0x[0-9a-fA-F]+|[0-9.]*) +(.*)|([A-Z]+) +([A-Z ]+))$"
_AMOUNT_WITH_UNIT = r"^[0-9.]+ (?:[kKMGT]i?B?|[mnu]?s|B|bytes|sec|seconds)$"
# A time in a layout that syslog lacks, and klog's header and message.
_STAMP = (
    r"^\[?(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[T ])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
    rf"(?:Z| ?[+-][0-9:]{{4,5}})?\]? |^[IWEF][0-9]{{4}} [0-9:.]+ +[0-9]+ [^ ]+\] (?:{QUOTED})?"
)
_KERNEL_UPTIME = r"^\[ *[0-9]+\.[0-9]+\]"
# Keys have several words if one delimiter stands before nearly every key but the first of its line.
_MAX_KEY_WORDS = 5
_MIN_DELIMITED_SHARE = 0.95
_SPACE_IN_KEY = "\uf8ff"  # a character for private use, which stands for a space while pairs are found


class _Layout(NamedTuple):
    delimiter: str  # between pairs
    has_spaced_keys: bool  # as in `Bytes Sent=5, Bytes Lost=0`


def is_pairs(source: Source) -> bool:
    lines = sample_lines(source)
    if not lines.str.contains("=", literal=True).any():
        return False
    envelope = parse_envelope(lines)
    body = _as_plain_pairs(envelope.body)
    delimiter, has_spaced_keys = _detect_layout(body)
    if has_spaced_keys:
        body = _join_key_words(body, delimiter)
    if delimiter == " " and _are_cells_of_rows(body):
        return False

    pair_counts = body.str.count_matches(pair_pattern(delimiter, _QUOTED_VALUE))
    lead = _before_first_pair(body).str.replace(_STAMP, "")
    is_mostly_pairs = (pair_counts >= _MIN_PAIRS) & (lead.str.count_matches("[^ ]+") <= pair_counts)
    follows_cell_or_url = lead.str.contains(r'[,;|\t"]|[?&/:]$')
    follows_syslog_tag = lead.str.contains(":$") & envelope.has_header
    fits = is_mostly_pairs & (~follows_cell_or_url | follows_syslog_tag)
    is_syslog = share_true(envelope.has_header) > MIN_FITTING_SHARE
    return share_true(fits) >= (_MIN_SYSLOG_SHARE if is_syslog else MIN_FITTING_SHARE)


def _are_cells_of_rows(lines: pl.Series) -> bool:
    """Return whether every line ends with a further cell, so that its pairs are one cell of a table."""
    ends_with_cell = lines.str.replace_all(_QUOTED_VALUE, "").str.contains(r"[,;\t][^ =]*$")
    return share_true(ends_with_cell) == 1


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    envelope = parse_envelope(lines.text)
    has_pair = evaluate(envelope.body, pl.first().str.contains(f"^(?:{KEY}=|[^#].*{KEY}=)"))
    fits = envelope.has_header | has_pair
    lines = lines.keep_fitting(fits, "key=value pairs")
    envelope = envelope.filter(fits)
    layout = _detect_layout(with_tabs(envelope.body.head(_LAYOUT_EVIDENCE_LINES)))
    columns = pairs_to_columns(envelope.body, partial(_pairs, layout=layout), limits)
    keyed = [column for column in columns if column.name != _LOOSE_WORDS_KEY]
    message = filled_columns(column.alias("message") for column in columns if column.name == _LOOSE_WORDS_KEY)
    return as_table([*envelope.columns(limits), *keyed, *message], "key_value", lines, options, limits)


def _detect_layout(lines: pl.Series) -> _Layout:
    masked = lines.str.replace_all(QUOTED, "q")

    def count(pattern: str) -> int:
        return int(masked.str.count_matches(pattern).sum())

    keys_per_line = masked.str.count_matches(f"(?:^|[{_DELIMITERS}]){KEY}=").cast(pl.Int64)
    later_keys = int((keys_per_line - 1).clip(0).sum())
    for delimiter in _PUNCTUATION:
        keys = count(f"[{delimiter}] *(?:{KEY} ){{0,{_MAX_KEY_WORDS - 1}}}{KEY}=")
        spaced_keys = keys - count(f"[{delimiter}] *{KEY}=")
        divides_pairs = keys >= max(_MIN_DELIMITED_SHARE * later_keys, _MIN_PAIRS * len(lines))
        if divides_pairs and spaced_keys >= len(lines) / 2:
            return _Layout(delimiter, has_spaced_keys=True)

    # A space counts only where no other delimiter stands before it.
    counts = {" ": count(f"[^{_DELIMITERS}] +{KEY}=")}
    for delimiter in _PUNCTUATION:
        counts[delimiter] = count(f"[{delimiter}] *{KEY}=")
    return _Layout(max(counts, key=counts.__getitem__), has_spaced_keys=False)


def _join_key_words(lines: pl.Series, delimiter: str) -> pl.Series:
    """Return the lines with each key as one word."""
    first_space = f"((?:^|[{delimiter}]) *{KEY}) ((?:{KEY} ){{0,{_MAX_KEY_WORDS - 2}}}{KEY}=)"
    for _ in range(_MAX_KEY_WORDS - 1):
        lines = lines.str.replace_all(first_space, f"${{1}}{_SPACE_IN_KEY}$2")
    return lines


def _as_plain_pairs(lines: pl.Series) -> pl.Series:
    """Return the lines with their tabs, and with an audit record's stamp and nested pairs as plain pairs."""

    def flatten_audit(text: pl.Series) -> pl.Series:
        text = text.str.replace(r"(?:msg=)?audit\(([^()]+):([0-9]+)\) ?:", "@timestamp=$1 event.id=$2")
        text = text.str.replace_all("\x1d", " ")  # which stands before the fields that auditd adds
        return text.str.replace(f" msg='({KEY}=[^']*)'", " $1")

    return change_where(with_tabs(lines), lines.str.contains("audit(", literal=True), flatten_audit)


def _before_first_pair(lines: pl.Series) -> pl.Series:
    return lines.str.replace(f"(?s){KEY}=.*", "")


def _pairs(lines: pl.Series, layout: _Layout) -> pl.DataFrame:
    """Return the pairs of the lines, and one more for the loose words of each line that has any."""
    lines = _as_plain_pairs(lines)
    if layout.has_spaced_keys:
        lines = _join_key_words(lines, layout.delimiter)
    pairs = find_pairs(lines, pair_pattern(layout.delimiter, _QUOTED_VALUE), layout.delimiter)
    if layout.has_spaced_keys:
        pairs = pairs.with_columns(pl.col("key", "value").str.replace_all(_SPACE_IN_KEY, " ", literal=True))
    values = pairs["value"]
    words = _leading_words(lines)
    if layout.delimiter == " ":
        values, trailing_words = _split_trailing_words(pairs)
        words = pl.concat([words, trailing_words])
    return pl.concat([pairs.with_columns(value=_without_any_quotes(values)), _loose_word_pairs(words)])


def _leading_words(lines: pl.Series) -> pl.DataFrame:
    """Return the `row` of each line that does not start with a pair, and as `value` what it starts with."""
    rows = (~lines.str.contains(f"^{KEY}=")).arg_true()
    lead = _before_first_pair(lines.gather(rows)).str.replace(_KERNEL_UPTIME, "")
    return pl.DataFrame({"row": rows, "value": lead.str.strip_chars()})


def _split_trailing_words(pairs: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame]:
    """Return the values without the loose words after them, and those words with their `row`."""
    values = pairs["value"]
    indices = values.str.contains(" ", literal=True).arg_true()
    is_one_value = values.gather(indices).str.contains(f"^(?:{_QUOTED_VALUE})$|{_AMOUNT_WITH_UNIT}")
    indices = indices.filter(~is_one_value)
    groups = values.gather(indices).str.extract_groups(_VALUE_AND_WORDS).struct.unnest()
    split = groups.select(
        index=indices, value=pl.coalesce("1", "3"), words=pl.coalesce("2", "4")
    ).drop_nulls()
    words = split.select(row=pairs["row"].gather(split["index"]), value="words")
    return values.scatter(split["index"], split["value"]), words


def _loose_word_pairs(words: pl.DataFrame) -> pl.DataFrame:
    """Return one pair for each row, whose value is all its loose words."""
    joined = words.filter(pl.col("value") != "").group_by("row").agg(pl.col("value").str.join(" "))
    return joined.sort("row").select("row", key=pl.lit(_LOOSE_WORDS_KEY), value="value")


def _without_any_quotes(values: pl.Series) -> pl.Series:
    in_single_quotes = values.str.starts_with("'") & values.str.ends_with("'")
    return change_where(without_quotes(values), in_single_quotes, lambda text: text.str.strip_chars("'"))
