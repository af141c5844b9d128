"""Zeek's tab-separated logs. Several may be joined, each under its own header."""

import re
from collections.abc import Collection
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.messages import in_logs
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL, interleaved, on_each, on_present
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.escapes import with_bytes_decoded
from shark_engine.tables.logs.headed import MAX_HEADERS, check_headers
from shark_engine.tables.logs.lines import Lines
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.dtypes import as_text

_DIRECTIVE = re.compile(r"#(\w*).?(.*)")
_NAMED_PORT = re.compile(r"(orig_p|resp_p|port)$")  # the roles tell these apart by name
_ESCAPES = {"\\\\": "\\"}
_HEADER_LINE = r"^#(?:separator|set_separator|empty_field|unset_field|path|open|close|fields|types)\b"
_CONTAINER_TYPES = ("set", "vector", "table")
_LABEL_SEPARATOR = "   "  # label columns are often appended with three spaces
_OPENING_BYTES = 64
_MAX_MICROSECONDS = 2**57  # some 4,500 years after 1970; a larger number is not in seconds


class _Header(NamedTuple):
    """The directives that say how rows are read."""

    separator: str = r"\x09"
    set_separator: str = ","
    empty_field: str = "(empty)"
    unset_field: str = "-"
    fields: str = ""
    types: str = ""


class _Block(NamedTuple):
    """All the rows under one header, which may recur."""

    lines: pl.Series
    numbers: np.ndarray  # in the file, from 1
    header: _Header


def is_zeek(source: Source) -> bool:
    return source.opening(_OPENING_BYTES).startswith(("#separator ", "#fields\t"))


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    lines = pl.Series(text.split("\n"), dtype=pl.String).str.strip_suffix("\r")
    if source.sampled:
        lines = lines.head(-1)  # the last line is cut short
    is_comment = lines.str.starts_with("#")
    comment_rows = is_comment.arg_true()
    columns, types = _read_blocks(_blocks(lines, is_comment), limits)
    warnings += _comment_warnings(Lines(lines.gather(comment_rows), comment_rows + 1, []))

    names, renamed = name_columns([column.name for column in columns], len(columns), options)
    named = {name: column.alias(name) for name, column in zip(names, columns, strict=True)}
    categories = []
    for name, kind in zip(names, types, strict=True):
        if kind == "time" and name not in keep_text:
            named[name] = on_present(named[name], _as_times)
        elif kind == "enum" or (kind == "port" and not _NAMED_PORT.search(name)):
            categories.append(name)
    frame = pl.DataFrame(list(named.values()))
    return Table(frame, "zeek", options, warnings + renamed, records=True, categories=categories)


def _blocks(lines: pl.Series, is_comment: pl.Series) -> list[_Block]:
    """Return the rows of each distinct header, in the order of their first rows."""
    header = _Header()
    codes = {header: 0}
    codes_in_force = [0]  # above the first comment, and below each
    for comment in lines.filter(is_comment).to_list():
        name, value = _parse_directive(comment)
        if name == "fields":
            header = header._replace(types="")  # those of an earlier log no longer hold
        if name in _Header._fields:
            header = header._replace(**{name: value})
            code = codes.setdefault(header, len(codes))
        else:
            code = codes_in_force[-1]
        codes_in_force.append(code)
    rows = pl.DataFrame({"line": lines, "code": pl.Series(codes_in_force).gather(is_comment.cum_sum())})
    rows = rows.with_row_index("number", 1).filter(~is_comment & (lines != ""))
    headers = list(codes)
    blocks = []
    for (code,), block in islice(rows.group_by("code", maintain_order=True), MAX_HEADERS + 1):
        blocks.append(_Block(block["line"], block["number"].to_numpy(), headers[code]))
    return blocks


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


def _read_blocks(blocks: list[_Block], limits: Limits) -> tuple[list[pl.Series], list[str]]:
    """Return the columns of all the blocks, matched by field name, and the Zeek type of each."""
    if not blocks:
        raise in_logs.zeek_without_rows()
    frames = []
    types: dict[str, str] = {}
    height = 0
    for block in blocks:
        frame, block_types = _read_block(block, limits)
        frames.append(frame)
        types |= block_types
        height += frame.height
        check_width(len(types), limits)
        check_headers([frame.width for frame in frames])
        has_gaps = frames[0].width < len(types)
        if has_gaps and height * len(types) * BYTES_PER_CELL > limits.max_file_bytes:
            raise in_logs.zeek_logs_too_sparse(fields=len(types), limit=limits.max_file_bytes)
    if len(frames) == 1:
        return frames[0].get_columns(), list(types.values())
    numbers = np.sort(np.concatenate([block.numbers for block in blocks]))
    places = [np.searchsorted(numbers, block.numbers) for block in blocks]
    return interleaved(_of_one_type(frames), places, height), list(types.values())


def _of_one_type(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Return the frames with text in each column that is a list in only some of them."""
    texts = {column.name for frame in frames for column in frame if column.dtype == pl.String}
    return [
        pl.DataFrame([as_text(column) if column.name in texts else column for column in frame])
        for frame in frames
    ]


def _read_block(block: _Block, limits: Limits) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return the rows under one header, as text and lists, and the Zeek type of each field."""
    lines, numbers, header = block
    if not header.fields:
        raise in_logs.zeek_without_fields(line=int(numbers[0]))
    separator = _decode_separator(header.separator)
    fields = header.fields
    kinds = header.types
    if _LABEL_SEPARATOR in fields:
        fields = fields.replace(_LABEL_SEPARATOR, separator)
        kinds = kinds.replace(_LABEL_SEPARATOR, separator)
        lines = lines.str.replace_all(_LABEL_SEPARATOR, separator, literal=True)
    width = fields.count(separator) + 1
    check_width(width, limits)
    names, _ = name_columns(fields.split(separator), width, ReadOptions())
    declared = dict(zip(names, kinds.split(separator), strict=False))
    types = {name: declared.get(name, "") for name in names}

    _check_row_widths(lines, numbers, separator, width)
    cells = lines.str.splitn(separator, width).struct.rename_fields(names).struct.unnest().to_dict()
    are_containers = {name for name in names if types[name].startswith(_CONTAINER_TYPES)}
    texts = [cells[name] for name in names if name not in are_containers]
    texts = on_each(texts, partial(_as_scalars, header=header))
    lists = [cells[name] for name in names if name in are_containers]
    lists = on_each(lists, partial(_as_lists, header=header))
    # Escapes come last, since an escape is how a value holds a marker or a separator.
    if lines.str.contains("\\", literal=True).any():
        texts = on_each(texts, _unescape)
        lists = on_each(lists, _unescape)
    cells |= {column.name: column for column in texts + lists}
    return pl.DataFrame(list(cells.values())), types


def _decode_separator(written: str) -> str:
    if not written:
        return "\t"
    return re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), written)


def _check_row_widths(lines: pl.Series, numbers: np.ndarray, separator: str, width: int) -> None:
    widths = lines.str.count_matches(separator, literal=True) + 1
    is_ragged = widths != width
    if is_ragged.any():
        row = is_ragged.arg_true()[0]
        raise in_logs.zeek_row_ragged(line=int(numbers[row]), cells=widths[row], fields=width)


def _as_scalars(column: pl.Series, header: _Header) -> pl.Series:
    """Return the column with unset and empty cells as null."""
    is_marker = (column == header.unset_field) | (column == header.empty_field) | (column == "")
    return column.set(is_marker, None)


def _as_lists(column: pl.Series, header: _Header) -> pl.Series:
    """Return a column of containers as lists, with unset cells as null."""
    column = column.replace({header.empty_field: "", header.unset_field: None})
    items = pl.first().str.split(header.set_separator or ",")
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
