"""The W3C extended log format of IIS, CloudFront, Exchange and proxies. `#Fields:` may change in mid-file."""

import re
from collections.abc import Collection

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.lines import as_table, each, read_lines
from shark_engine.tables.logs.pairs import check_gaps
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_FIELDS = r"(?i)^# ?Fields:"
_DIRECTIVE = r"^#(?:[A-Za-z][A-Za-z_ -]*:|[# ]|$)"  # or a remark; a row's first cell may also begin with #


def is_w3c(source: Source) -> bool:
    above = None  # Exchange also puts the names above the directives
    for number, line in enumerate(source.opening(2**14).splitlines()):
        if found := re.match(_FIELDS, line):
            return above in (None, line[found.end() :].strip())
        if line.strip() and not line.startswith("#"):
            if number:
                break
            above = line.strip()
    return False


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    lines = read_lines(source)
    text = lines.text
    directive, heads = text.str.contains(_DIRECTIVE), text.str.contains(_FIELDS)
    layouts = text.filter(heads).str.replace(_FIELDS, "").str.strip_chars()
    if layouts.is_empty():
        raise InputError("invalid_log", "The log has no #Fields line. Send the whole log.")
    directive |= text.is_in(layouts.implode())
    if directive.all():
        raise InputError("no_rows", "The log has a header but no rows. Send a log that holds events.")
    layout = layouts.rank("dense").extend_constant(None, 1).shift().gather(heads.cum_sum())
    rows = (
        pl.DataFrame({"line": text, "layout": layout}).with_row_index("row").filter(~directive).drop_nulls()
    )
    distinct, seen = layouts.unique().sort(), set[str]()
    frames, kept = [], []
    for block in rows.partition_by("layout"):
        fields = distinct[block["layout"][0] - 1]
        commas = "," in fields and " " not in fields.replace(", ", ",")
        names = fields.split(",") if commas else fields.split()
        check_width(len(names), limits)
        names = name_columns(names, len(names) or 1, ReadOptions())[0]
        seen.update(names)
        check_width(len(seen), limits)
        check_gaps(rows.height, len(seen), rows.height * len(names), limits)
        mark = "," if commas else "\t" if block["line"].head(20).str.contains("\t").all() else " "
        frame, fits = _cells(block["line"], mark, names)
        frames.append(frame)
        kept.append(block["row"].filter(fits))
    order = pl.concat(kept) if kept else rows["row"]
    fits = pl.repeat(False, len(text), eager=True).scatter(order, True)
    data = lines._replace(text=text.filter(~directive), numbers=lines.numbers.filter(~directive))
    lines = data.only(fits.filter(~directive), "as wide as #Fields says")
    frame = frames[0]
    if len(frames) > 1:
        frame = pl.concat(frames, how="diagonal")[order.arg_sort()]
        lines.warnings.append(in_logs.fields_changed(count=len(frames) - 1))
    return as_table(frame.get_columns(), "w3c", lines, options, limits)


def _cells(lines: pl.Series, mark: str, names: list[str]) -> tuple[pl.DataFrame, pl.Series]:
    """The cells of the lines that have one for each name, and which lines those are."""
    line, item = pl.first(), pl.element()
    cells = line.str.split(mark)
    if mark != "\t" and lines.str.contains(f'(?:^|{mark})"|  ').any():
        cell = r'(?:"(?:[^"]|"")*" |[^ ]+ )' if mark == " " else r'(?:"(?:[^"]|"")*",|[^,]*,)'
        bare = item.str.strip_suffix(mark).str.replace('^"(.*)"$', "$1").str.replace_all('""', '"')
        quoted = each(lines, (line + mark).str.extract_all(cell).list.eval(bare))
        plain = each(lines, cells)
        # A stray quote in a request must not join cells that are all there.
        lists = plain.zip_with(quoted.list.len() != len(names), quoted)
    else:
        lists = each(lines, cells)
    fits = lists.list.len() == len(names)
    picked = (line.list.get(place).alias(name) for place, name in enumerate(names))
    frame = lists.filter(fits).to_frame().select(picked)
    return frame.select(pl.when(pl.all() != "-").then(pl.all())), fits
