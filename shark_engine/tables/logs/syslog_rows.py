"""Syslog whose messages are rows of CSV, in a layout that is not known."""

from collections.abc import Collection

import numpy as np
import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.gaps import interleaved
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.by_layout.fields import split_fields
from shark_engine.tables.logs.envelope import parse_envelope
from shark_engine.tables.logs.lines import as_table, filled_columns, read_lines
from shark_engine.tables.logs.sample import MIN_EVEN_SHARE, commonest, mask_quoted, sample_events, share_true
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_MIN_COMMAS = 3  # in every line; fewer may be the punctuation of a message
_USUAL_WIDTH = 64  # rows of fewer than twice as many commas are all parsed together
_COMMA = r",(?:[^ ]|$)"
_JSON = r'\{ *".*\}$'  # whose commas divide no cells


def are_csv_rows(lines: pl.Series) -> bool:
    """Return whether the messages are rows of CSV, which are worth more as columns than as a message."""
    masked = pl.Series([mask_quoted(line) for line in lines.str.replace(_JSON, "")], dtype=pl.String)
    commas, evenness = commonest(masked.str.count_matches(_COMMA).to_list())
    return commas >= _MIN_COMMAS and evenness == 1 and len(lines) > 1


def is_rows(source: Source) -> bool:
    lines = sample_events(source)
    if lines.is_empty() or not are_csv_rows(lines):
        return False
    # A row may begin with a time too. A priority, or a host and a program's tag, are syslog's alone.
    parts = parse_envelope(lines).parts
    has_tag = parts["host"].is_not_null() & ~parts["name"].str.contains(",").fill_null(True)
    return share_true(has_tag | parts["priority"].is_not_null()) >= MIN_EVEN_SHARE


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    """Return the header's columns, and the cells as `column_1` and so on. Other lines are messages."""
    lines = read_lines(source)
    envelope = parse_envelope(lines.text)
    has_cells = envelope.body.str.contains(",", literal=True)
    is_row, columns = _cells(envelope.body.set(~has_cells, None), limits)
    lines.warn_of_strays(~is_row, lacking="cells between commas")
    message = envelope.body.set(is_row, None)
    return as_table(
        filled_columns([*envelope.columns(limits), *columns, message]), "syslog_csv", lines, options, limits
    )


def _cells(bodies: pl.Series, limits: Limits) -> tuple[pl.Series, list[pl.Series]]:
    """Return which messages are rows of cells, and their columns.

    Rows of like widths are parsed together, so that a very long one does not widen all the others.
    """
    names = [f"column_{number + 1}" for number in range(limits.max_columns)]
    commas = bodies.str.count_matches(",", literal=True).fill_null(0).to_numpy()
    width_classes = np.log2(np.maximum(commas, _USUAL_WIDTH)).astype(int)
    is_row = np.zeros(len(bodies), bool)
    frames = []
    places = []
    for width_class in np.unique(width_classes):
        rows = np.flatnonzero(width_classes == width_class)
        fits, frame = split_fields(bodies[rows], names, ",")
        frames.append(frame)
        places.append(rows[fits.to_numpy()])
        is_row[places[-1]] = True
    return pl.Series(is_row), interleaved(frames, places, len(bodies))
