"""Syslog of RFC 3164 and 5424, as sent or as rsyslog and journalctl write it."""

from collections.abc import Collection

import polars as pl

from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import YEARLESS, parse_envelope
from shark_engine.tables.logs.lines import as_table, read_lines
from shark_engine.tables.logs.sample import (
    MIN_EVEN_SHARE,
    MIN_FITTING_SHARE,
    commonest,
    sample_lines,
    share_true,
)
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_JOURNAL_NOTE = r"^-- .* --$"
_MIN_CSV_COMMAS = 3  # in every line; fewer may be the punctuation of a message


def is_syslog(source: Source) -> bool:
    lines = sample_lines(source)
    lines = lines.filter(~lines.str.contains(_JOURNAL_NOTE))
    if lines.is_empty():
        return False
    parts = parse_envelope(lines).parts
    # A time and a word may begin any log or row. A priority or a program's tag is syslog's alone.
    has_tag = parts["name"].is_not_null() & parts["level"].is_null()
    is_certain = has_tag | parts["priority"].is_not_null()
    has_header = is_certain | parts["host"].is_not_null()
    _, evenness = commonest(lines.str.count_matches("[^ ]+").to_list())
    if evenness < MIN_EVEN_SHARE:  # it is no table with spaces between cells, so syslog's own time will do
        is_certain |= has_header & lines.str.contains(YEARLESS)
    if share_true(has_header) < MIN_FITTING_SHARE / 2 or is_certain.sum() < has_header.sum() / 2:
        return False
    return not _are_csv_rows(lines)


def _are_csv_rows(lines: pl.Series) -> bool:
    """Return whether the messages are rows of CSV, which are worth more as columns than as a message."""
    without_json = lines.str.replace(r'\{ *".*\}$', "")  # whose commas divide no cells
    commas, evenness = commonest(without_json.str.count_matches(r",(?:[^ ]|$)").to_list())
    return commas >= _MIN_CSV_COMMAS and evenness == 1 and len(lines) > 1


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    lines = lines.keep_fitting(~lines.text.str.contains(_JOURNAL_NOTE), "syslog")
    envelope = parse_envelope(lines.text)
    is_stray = ~envelope.has_header
    if is_stray.any():
        number, text = lines.first(is_stray)
        lines.warnings.append(in_logs.stray_lines(count=int(is_stray.sum()), line=number, first=text))
    return as_table([*envelope.columns(limits), envelope.body], "syslog", lines, options, limits)
