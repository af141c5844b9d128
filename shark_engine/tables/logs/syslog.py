"""Syslog of RFC 3164 and 5424, as sent or as rsyslog and journalctl write it."""

from collections.abc import Collection

from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import YEARLESS, unwrap
from shark_engine.tables.logs.lines import as_table, read_lines
from shark_engine.tables.logs.sample import EVEN, MOST, sample, share, usual
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_JOURNAL_NOTE = r"^-- .* --$"


def is_syslog(source: Source) -> bool:
    lines = sample(source)
    if lines.is_empty():
        return False
    lines = lines.filter(~lines.str.contains(_JOURNAL_NOTE))
    parts = unwrap(lines).parts
    tagged = parts["name"].is_not_null() & parts["level"].is_null()
    headed = tagged | parts["priority"].is_not_null() | parts["host"].is_not_null()
    sure = tagged | parts["priority"].is_not_null()
    if not lines.is_empty() and usual(lines.str.count_matches("[^ ]+").to_list())[1] < EVEN:
        sure |= headed & lines.str.contains(YEARLESS)
    if share(headed) < MOST / 2 or 2 * sure.sum() < headed.sum():
        return False
    # Some devices send rows of CSV, which are worth more as columns than as a message.
    bare = lines.str.replace(r'\{ *".*\}$', "")  # the commas of JSON divide no cells
    cells, evenness = usual(bare.str.count_matches(r",(?:[^ ]|$)").to_list())
    return cells < 3 or evenness < 1 or len(lines) == 1


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    lines = lines.only(~lines.text.str.contains(_JOURNAL_NOTE), "syslog")
    envelope = unwrap(lines.text)
    if count := int((~envelope.found).sum()):
        lines.warnings.append(
            in_logs.stray_lines(
                count=count,
                line=lines.numbers.filter(~envelope.found)[0],
                first=lines.text.filter(~envelope.found)[0][:60],
            )
        )
    return as_table([*envelope.columns(limits), envelope.body], "syslog", lines, options, limits)
