"""Lines of text in no known format, as one `message` column."""

import re
from collections.abc import Collection

from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import TIME_AND_LEVEL
from shark_engine.tables.logs.lines import as_table, read_lines
from shark_engine.tables.logs.sample import EVEN, MOST, sample, share, unquoted, usual
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_MILLISECONDS = re.compile(r"(?<=:\d\d),(?=\d{3}[ \]])")
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}[:,.]?(?!\S)")


def is_prose(source: Source) -> bool:
    """Whether the lines hold words, and no delimiter divides them evenly."""
    found = sample(source)
    lines = [unquoted(_MILLISECONDS.sub(".", line)) for line in found]
    if len(lines) < 3 or 3 * sum(len(_WORD.findall(line)) >= 2 for line in lines) <= len(lines):
        return False
    # After a time and a level, a comma with a space is punctuation, however regular.
    logged = share(found.str.contains(TIME_AND_LEVEL)) >= MOST
    for mark in ",;|\t":
        count, evenness = usual([line.count(mark) for line in lines])
        even = count and evenness >= (EVEN if count == 1 else 0.5) and not (logged and mark == ",")
        if even or 2 * sum(line.count(mark) > line.count(mark + " ") for line in lines) >= len(lines):
            return False
    widths = [len(line.split()) for line in lines if " " in line]
    if not widths:
        return False
    width, evenness = usual(widths)
    titled = len(widths) > 4 and set(widths[2:]) == {width}
    return (evenness < EVEN and not titled) or (logged and any(", " in line for line in lines))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    if options.format is None:
        lines.warnings.append(in_logs.plain_lines())
    return as_table([lines.text.alias("message")], "lines", lines, options, limits)
