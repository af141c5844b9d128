"""Zeek's tab-separated logs. Several may be joined, each under its own header."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import polars as pl

from shark_engine.messages import in_logs
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.escapes import with_bytes_decoded
from shark_engine.tables.logs.lines import Lines
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.dtypes import stack

_DEFAULTS = {"separator": r"\x09", "set_separator": ",", "empty_field": "(empty)", "unset_field": "-"}
_DIRECTIVE = re.compile(r"#(\w*).?(.*)")
_NAMED_PORT = re.compile(r"(orig_p|resp_p|port)$")  # the roles tell these apart by name
_ESCAPES = {"\\\\": "\\"}
_HEADER_LINE = r"^#(?:separator|set_separator|empty_field|unset_field|path|open|close|fields|types)\b"
_CONTAINER_TYPES = ("set", "vector", "table")
_LABEL_SEPARATOR = "   "  # label columns are often appended with three spaces
_OPENING_BYTES = 64
_MAX_MICROSECONDS = 2**57  # some 4,500 years after 1970; a larger number is not in seconds


class _Block(NamedTuple):
    """The lines between two directives."""

    lines: pl.Series
    first_line: int  # its number in the file, from 1
    header: dict[str, str]  # the directives in force


def is_zeek(source: Source) -> bool:
    return source.opening(_OPENING_BYTES).startswith(("#separator ", "#fields\t"))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    lines = pl.Series(text.split("\n"), dtype=pl.String).str.strip_suffix("\r")
    if source.sampled:
        lines = lines.head(-1)  # the last line is cut short
    comment_rows = lines.str.starts_with("#").arg_true()
    frame, types = _read_blocks(_blocks(lines, comment_rows.to_list()), limits)
    warnings += _comment_warnings(Lines(lines.gather(comment_rows), comment_rows + 1, []))

    frame.columns, renamed = name_columns(frame.columns, frame.width, options)
    times = []
    categories = []
    for name, kind in zip(frame.columns, types, strict=True):
        if kind == "time" and name not in keep_text:
            times.append(_as_times(frame[name]))
        elif kind == "enum" or (kind == "port" and not _NAMED_PORT.search(name)):
            categories.append(name)
    frame = frame.with_columns(times)
    return Table(frame, "zeek", options, warnings + renamed, records=True, categories=categories)


def _blocks(lines: pl.Series, comment_rows: list[int]) -> Iterator[_Block]:
    """Yield each run of lines between comments that is not blank."""
    header = dict(_DEFAULTS)
    start = 0
    for stop in [*comment_rows, len(lines)]:
        if stop > start and (lines[start:stop] != "").any():
            yield _Block(lines[start:stop], start + 1, dict(header))
        if stop < len(lines):
            name, value = _parse_directive(lines[stop])
            if name == "fields":
                header["types"] = ""  # those of an earlier log no longer hold
            header[name] = value
        start = stop + 1


def _parse_directive(comment: str) -> tuple[str, str]:
    """Return the name and the value of a line that starts with `#`."""
    match = _DIRECTIVE.match(comment)
    return (match[1], match[2]) if match else ("", "")


def _comment_warnings(comments: Lines) -> list[Problem]:
    warnings = []
    is_foreign = ~comments.text.str.contains(_HEADER_LINE)
    if is_foreign.any():
        warnings.append(comments.skipped_warning(is_foreign, "Zeek's headers or rows"))
    logs = sum(1 for comment in comments.text if _parse_directive(comment)[0] == "fields")
    if logs > 1:
        warnings.append(in_logs.zeek_logs_joined(count=logs - 1))
    return warnings


def _read_blocks(blocks: Iterator[_Block], limits: Limits) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows of all the blocks, matched by field name, and the Zeek type of each column."""
    frames = []
    types: dict[str, str] = {}
    height = 0
    for block in blocks:
        frame, block_types = _read_block(block, limits)
        frames.append(frame)
        types |= block_types
        height += frame.height
        check_width(len(types), limits)
        has_gaps = frames[0].width < len(types)
        if has_gaps and height * len(types) * BYTES_PER_CELL > limits.max_file_bytes:
            raise in_logs.zeek_logs_too_sparse(fields=len(types), limit=limits.max_file_bytes)
    if not frames:
        raise in_logs.zeek_without_rows()
    return stack(frames), list(types.values())


def _read_block(block: _Block, limits: Limits) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return the rows under one header, as text and lists, and the Zeek type of each field."""
    lines, first_line, header = block
    if not header.get("fields"):
        raise in_logs.zeek_without_fields(line=first_line)
    separator = _decode_separator(header["separator"])
    fields = header["fields"]
    kinds = header["types"]
    if _LABEL_SEPARATOR in fields:
        fields = fields.replace(_LABEL_SEPARATOR, separator)
        kinds = kinds.replace(_LABEL_SEPARATOR, separator)
        lines = lines.str.replace_all(_LABEL_SEPARATOR, separator, literal=True)
    width = fields.count(separator) + 1
    check_width(width, limits)
    names, _ = name_columns(fields.split(separator), width, ReadOptions())
    declared = dict(zip(names, kinds.split(separator), strict=False))
    types = {name: declared.get(name, "") for name in names}

    _check_row_widths(lines, first_line, separator, width)
    cells = lines.filter(lines != "").str.splitn(separator, width).struct.unnest()
    columns = [
        _decode_markers(column.alias(name), types[name], header)
        for column, name in zip(cells, names, strict=True)
    ]
    # Escapes come last, since an escape is how a value holds a marker or a separator.
    if lines.str.contains("\\", literal=True).any():
        columns = [_unescape(column) for column in columns]
    return pl.DataFrame(columns), types


def _decode_separator(written: str) -> str:
    if not written:
        return "\t"
    return re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), written)


def _check_row_widths(lines: pl.Series, first_line: int, separator: str, width: int) -> None:
    widths = lines.str.count_matches(separator, literal=True) + 1
    is_ragged = (widths != width) & (lines != "")
    if is_ragged.any():
        row = is_ragged.arg_true()[0]
        raise in_logs.zeek_row_ragged(line=first_line + row, cells=widths[row], fields=width)


def _decode_markers(column: pl.Series, kind: str, header: dict[str, str]) -> pl.Series:
    """Return the column with unset cells as null, and containers as lists."""
    column = column.replace({header["empty_field"]: "", header["unset_field"]: None})
    if not kind.startswith(_CONTAINER_TYPES):
        return column.replace("", None)
    items = pl.first().str.split(header["set_separator"] or ",")
    no_items = items.list.head(0)
    return column.to_frame().select(pl.when(pl.first() == "").then(no_items).otherwise(items)).to_series()


def _unescape(column: pl.Series) -> pl.Series:
    is_list = column.dtype == pl.List
    cells = column.explode() if is_list else column
    escaped = cells.filter(cells.str.contains("\\", literal=True)).unique()
    if escaped.is_empty():
        return column
    decoded = pl.Series([with_bytes_decoded(cell, _ESCAPES) for cell in escaped])
    if is_list:
        return column.list.eval(pl.element().replace(escaped, decoded))
    return column.replace(escaped, decoded)


def _as_times(text: pl.Series) -> pl.Series:
    """Return seconds since 1970 as times, or the text if the log was rewritten with another notation."""
    seconds = text.cast(pl.Float64, strict=False)
    microseconds = (seconds * 1e6).round().cast(pl.Int64, strict=False)
    are_all_numbers = microseconds.null_count() == text.null_count()
    if are_all_numbers and microseconds.is_between(0, _MAX_MICROSECONDS).all():
        return microseconds.cast(pl.Datetime("us"))
    return text
