"""A file of Windows events in XML: one to a line, behind syslog headers, or as a document."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from shark_engine.messages import in_logs, in_windows
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import filtered
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.byte_ranges import find_all, is_among, texts_in
from shark_engine.tables.logs.envelope import parse_envelope
from shark_engine.tables.logs.lines import Lines, as_table, change_where, filled_columns
from shark_engine.tables.logs.pairs import pairs_to_columns
from shark_engine.tables.logs.sample import MIN_FITTING_SHARE, share_true
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.windows.markup import MAX_DEPTH, MAX_EVENT_BYTES, without_sections
from shark_engine.tables.windows.quoting import is_in_quotes
from shark_engine.tables.windows.xml_fields import codes_among, xml_pairs

_EXPECTED = "a Windows event"
_OPENING = "<Event"
_CLOSING = "</Event>"
# An event begins with the start of its line, or, if it shares that line with another, with its own tag.
_START_IN_BYTES = re.compile(rb"(?:\n|</Event>)((?:(?:[0-9]+ )?<[0-9]+>)?[^<\n]{0,1000}<Event[\s>])")
# What may stand between events: a declaration, a root's tags, the Details tab's signs for folding, and the
# line with which evtx_dump numbers a record.
_WRAPPING = r"^(?:[\s\x00\x1a\x{feff}]|<\?[^>]*>|</?[A-Za-z_][^<>]*>|[-+] |Record [0-9]+\s*$)+"
_SAMPLE_BYTES = 2**18


def is_events(source: Source) -> bool:
    opening = source.opening(_SAMPLE_BYTES)
    if "<EventID" not in opening or opening.lstrip()[:14].lower().startswith(("<html", "<!doctype html")):
        return False
    rows = _split(opening.encode(errors="replace"))
    # Anything but a syslog header in front of an event shows that it is a cell of a row.
    envelope = parse_envelope(rows["front"])
    stands_alone = envelope.body == ""
    is_event = stands_alone & rows["event"].str.contains("<EventID", literal=True).fill_null(False)
    if is_in_quotes(rows["front"].filter(~envelope.has_header & (is_event.cum_sum() == 0))):
        return False
    return share_true(is_event) >= MIN_FITTING_SHARE / 2  # other syslog may stand among the events


def find_event(window: bytes) -> int | None:
    """Return where the first event begins that is sure to begin in the window."""
    match = _START_IN_BYTES.search(window)
    return match.start(1) if match else None


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    data, warnings = _in_utf_8(source)
    rows = _split(data)
    if source.sampled and rows.height > 1:
        rows = rows.head(-1)
    if rows.is_empty():
        raise in_windows.no_events() if source.size else in_logs.log_empty()
    envelope = parse_envelope(rows["front"])
    is_event = rows["event"].is_not_null()
    lines = Lines(rows["event"].fill_null(rows["front"]), rows["line"], warnings)
    if not is_event.any():
        raise lines.none_fits(_EXPECTED)
    is_foreign = ~is_event & ~envelope.has_header
    if is_foreign.any():
        warnings.append(lines.skipped_warning(is_foreign, _EXPECTED))

    fields = {column.name: column for column in pairs_to_columns(rows["event"], xml_pairs, limits)}
    is_damaged = is_event & fields["EventID"].is_null() if "EventID" in fields else is_event
    if is_damaged.any():
        facts = {"line": lines.first(is_damaged)[0], "depth": MAX_DEPTH, "size": MAX_EVENT_BYTES}
        if "EventID" not in fields:
            raise in_windows.no_event_readable(**facts)
        warnings.append(in_windows.damaged_events(count=int(is_damaged.sum()), **facts))
    is_kept = ~is_damaged & ~is_foreign
    envelope = envelope.filter(is_kept)
    message = envelope.body.replace("", None)
    # The fields go first, so that the event's own time is preferred to that of its delivery.
    columns = filled_columns([*filtered(list(fields.values()), is_kept), *envelope.columns(limits), message])
    table = as_table(columns, "windows_xml", lines, options, limits)
    return replace(table, categories=codes_among(table.frame.columns))


def _in_utf_8(source: Source) -> tuple[bytes, list[Problem]]:
    if source.readable_from_disk:
        return source.path.read_bytes(), []
    text, warnings = source.text()
    return text.encode(errors="replace"), warnings  # Polars refuses a lone surrogate


def _split(data: bytes) -> pl.DataFrame:
    """Return each `event` with what is in `front` of it on its `line`, and each other line as a `front`."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if len(find_all(np.frombuffer(data, np.uint8), "<!")):
        data = without_sections(data.decode()).encode()
    content = np.frombuffer(data, np.uint8)
    starts, ends = _event_ranges(data)
    gaps = texts_in(content, np.append(0, ends), np.append(starts, len(data)))  # around the events
    rows = pl.DataFrame({"front": gaps, "event": texts_in(content, starts, ends).extend_constant(None, 1)})
    line_ends = pl.all().str.count_matches("\n", literal=True).fill_null(0)
    in_gap, in_event = rows.select(line_ends.cast(pl.Int64))
    rows = rows.with_columns(
        pl.col("front").str.split("\n"),
        line=(in_gap + in_event).cum_sum() - in_event + 1,
        lines_above=pl.int_ranges(in_gap, -1, -1),
    )
    rows = rows.explode("front", "lines_above")
    front = rows["front"].str.strip_chars_end("\r")
    rows = rows.select(
        front=change_where(front, front != "", lambda text: text.str.replace(_WRAPPING, "")),
        event=pl.when(pl.col("lines_above") == 0).then("event"),
        line=pl.col("line") - pl.col("lines_above"),
    )
    return rows.filter(pl.col("event").is_not_null() | (pl.col("front") != ""))


def _event_ranges(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return where the events begin and end. One that is cut off ends before the line of the next."""
    content = np.frombuffer(data, np.uint8)
    starts = find_all(content, _OPENING)
    followers = content.take(starts + len(_OPENING), mode="clip")
    starts = starts[is_among(followers, " \t\r\n>")]
    stops = np.append(starts, len(data))[1:]
    closings = find_all(content, _CLOSING) + len(_CLOSING)
    ends = np.append(0, closings)[np.searchsorted(closings, stops, "right")]  # the last before each stop
    for row in np.flatnonzero(ends <= starts):
        last_line = data.rfind(b"\n", starts[row], stops[row])
        ends[row] = last_line if last_line >= 0 and stops[row] < len(data) else stops[row]
    return starts, ends
