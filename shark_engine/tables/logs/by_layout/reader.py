"""The one reader of all layouts."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.gaps import first_filled_row
from shark_engine.tables.io.source import Source
from shark_engine.tables.layouts.catalogue import LAYOUTS, Layout
from shark_engine.tables.logs.by_layout.columns import MESSAGE, columns_of, fill
from shark_engine.tables.logs.by_layout.message_pairs import spread_pairs
from shark_engine.tables.logs.envelope import HEADER_COLUMNS, parse_envelope
from shark_engine.tables.logs.lines import as_table, evaluate, filled_columns, read_lines, without_prefix
from shark_engine.tables.logs.multiline import join_lines
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_CODE = "event.code"  # a number in some messages of a log and a word in others
_PREFIX = "log.prefix"  # what stands before the layout's text and is no part of a syslog header


def read(
    name: str, source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]
) -> Table:
    """Return the table of a log in the named layout. A line that does not fit is kept as a message."""
    layout = LAYOUTS[name]
    lines = read_lines(source, keep_indent=layout.multiline)
    if layout.multiline:
        lines = join_lines(lines, evaluate(lines.text, pl.first().str.contains(layout.start.regex)))
    fits, columns = _parse(lines.text, layout, limits)
    if options.format and not source.piece and not fits.any():
        raise lines.none_fits(f"in the layout `{name}`")
    lines.warn_of_strays(~fits, lacking=f"the layout `{name}`")
    table = as_table(columns, name, lines, options, limits)
    return replace(table, categories=[_CODE] if _CODE in table.frame else [])


def _parse(text: pl.Series, layout: Layout, limits: Limits) -> tuple[pl.Series, list[pl.Series]]:
    """Return which events fit the layout, and the columns of all."""
    front = _front(text, layout.start.regex)
    own_text = without_prefix(text, front)
    has_start = own_text != ""
    fits, columns = columns_of(own_text.set(~has_start, None), layout)
    spread_pairs(columns, layout, limits)
    message = columns.pop(MESSAGE)
    if (front != "").any():
        envelope = parse_envelope(front)
        # What the event says of itself goes before what the sender's header says.
        fill(columns, envelope.columns(limits))
        fill(columns, [_filled(envelope.body.set(~has_start, None), " :").alias(_PREFIX)])
        message = message.fill_null(envelope.body)
    return fits, _in_order(filled_columns([*columns.values(), _filled(message, " ")]), layout)


def _front(text: pl.Series, start: str) -> pl.Series:
    """Return what stands before the pattern in each text, which is all of a text without it."""
    event = pl.first()
    front_bytes = event.str.find(start).fill_null(event.str.len_bytes())
    return evaluate(text, event.cast(pl.Binary).bin.head(front_bytes).cast(pl.String))


def _in_order(columns: list[pl.Series], layout: Layout) -> list[pl.Series]:
    """Return the columns by the first row that fills each, so that further rows or shards only append."""
    known = dict.fromkeys([*HEADER_COLUMNS, _PREFIX, *layout.column_names()])
    ranks = {name: rank for rank, name in enumerate(known)}

    def place(column: pl.Series) -> tuple[int, int]:
        return first_filled_row(column), ranks.get(column.name, len(ranks))

    return sorted(columns, key=place)


def _filled(text: pl.Series, padding: str) -> pl.Series:
    """Return the text without its padding, and null where nothing else is left."""
    return text.str.strip_chars(padding).replace("", None)
