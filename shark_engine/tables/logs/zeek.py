"""Zeek's tab-separated logs. Several may be joined, each under its own header."""

import re
from collections.abc import Collection

import polars as pl

from shark_engine.errors import InputError, LimitError
from shark_engine.messages import in_logs
from shark_engine.spec import Limits
from shark_engine.tables.gaps import BYTES_PER_CELL
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.escapes import with_bytes_decoded
from shark_engine.tables.logs.lines import Lines
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.native import stack

_DEFAULTS = {"separator": r"\x09", "set_separator": ",", "empty_field": "(empty)", "unset_field": "-"}
_DIRECTIVE = re.compile(r"#(\w*).?(.*)")
_NAMED_PORT = re.compile(r"(orig_p|resp_p|port)$")  # the roles tell these apart by name
_ESCAPES = {"\\\\": "\\"}
_HEADER_LINE = r"^#(?:separator|set_separator|empty_field|unset_field|path|open|close|fields|types)\b"


def is_zeek(source: Source) -> bool:
    return re.match(r"#separator |#fields\t", source.opening(64)) is not None


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    lines = pl.Series(text.split("\n")[: -1 if source.sampled else None], dtype=pl.String)
    lines = lines.str.strip_suffix("\r")
    marks = lines.str.starts_with("#").arg_true().to_list()
    header, types, frames, headers, height = dict(_DEFAULTS), dict[str, str](), [], 0, 0
    for mark, end in zip([-1, *marks], [*marks, len(lines)], strict=True):
        if mark >= 0 and (directive := _DIRECTIVE.match(lines[mark])):
            if directive[1] == "fields":
                headers += 1
                header["types"] = ""
            header[directive[1]] = directive[2]
        block = lines[mark + 1 : end]
        if end > mark + 1 and (block != "").any():
            frames.append(_rows(block, mark + 2, header, types, limits))
            height += frames[-1].height
            check_width(len(types), limits)
            if frames[0].width < len(types) and height * len(types) * BYTES_PER_CELL > limits.max_file_bytes:
                raise LimitError(
                    "too_sparse",
                    f"The joined logs have {len(types):,} different fields, and the table would fill more "
                    f"than the limit of {limits.max_file_bytes:,} bytes. Send one kind of log at a time.",
                )
    if not frames:
        raise InputError("no_rows", "The Zeek log has a header but no rows. Send a log that holds events.")
    remarks = lines.gather(marks)
    foreign = ~remarks.str.contains(_HEADER_LINE)
    if foreign.any():
        warnings.append(Lines(remarks, pl.Series(marks) + 1, []).skipped(foreign, "Zeek's headers or rows"))
    if headers > 1:
        warnings.append(in_logs.zeek_logs_joined(count=headers - 1))
    frame = stack(frames)
    frame.columns, renamed = name_columns(frame.columns, frame.width, options)
    declared = dict(zip(frame.columns, types.values(), strict=True))
    times = [frame[name] for name, kind in declared.items() if kind == "time" and name not in keep_text]
    categories = [
        name
        for name, kind in declared.items()
        if kind == "enum" or (kind == "port" and not _NAMED_PORT.search(name))
    ]
    frame = frame.with_columns(map(_times, times))
    return Table(frame, "zeek", options, warnings + renamed, records=True, categories=categories)


def _rows(
    lines: pl.Series, first_line: int, header: dict[str, str], types: dict[str, str], limits: Limits
) -> pl.DataFrame:
    """The rows under one header, as text and lists. Adds its fields to `types`."""
    if not header.get("fields"):
        raise InputError(
            "invalid_log", f"Line {first_line} has no #fields line above it. Send the whole log."
        )
    separator = re.sub(r"\\x([0-9a-f]{2})", lambda code: chr(int(code[1], 16)), header["separator"]) or "\t"
    fields, kinds = header["fields"], header["types"]
    if "   " in fields:  # label columns are often appended with three spaces
        fields, kinds = fields.replace("   ", separator), kinds.replace("   ", separator)
        lines = lines.str.replace_all("   ", separator, literal=True)
    check_width(fields.count(separator) + 1, limits)
    names = name_columns(fields.split(separator), fields.count(separator) + 1, ReadOptions())[0]
    widths = lines.str.count_matches(separator, literal=True) + 1
    for row in ((widths != len(names)) & (lines != "")).arg_true().head(1):
        raise InputError(
            "ragged_row",
            f"Line {first_line + row} has {widths[row]} cell(s), but #fields names {len(names)}. "
            "Mend or remove the line; the log may have been cut short.",
        )
    cells = lines.filter(lines != "").str.splitn(separator, len(names)).struct.unnest()
    declared = dict(zip(names, kinds.split(separator), strict=False))
    types |= {name: declared.get(name, "") for name in names}
    columns = (column.alias(name) for column, name in zip(cells, names, strict=True))
    unmarked = [_unmarked(column, types[column.name], header) for column in columns]
    escaped = lines.str.contains("\\", literal=True).any()
    return pl.DataFrame(list(map(_unescaped, unmarked)) if escaped else unmarked)


def _unmarked(column: pl.Series, kind: str, header: dict[str, str]) -> pl.Series:
    """Unset cells as null, and containers as lists."""
    column = column.replace({header["empty_field"]: "", header["unset_field"]: None})
    if not kind.startswith(("set", "vector", "table")):
        return column.replace("", None)
    items = pl.first().str.split(header["set_separator"] or ",")
    return (
        column.to_frame()
        .select(pl.when(pl.first() == "").then(items.list.head(0)).otherwise(items))
        .to_series()
    )


def _unescaped(column: pl.Series) -> pl.Series:
    """Comes after the markers and separators, since an escape is how a value holds one of them."""
    cells = column.explode() if column.dtype == pl.List else column
    old = cells.filter(cells.str.contains("\\", literal=True)).unique()
    if old.is_empty():
        return column
    new = pl.Series([with_bytes_decoded(cell, _ESCAPES) for cell in old])
    return (
        column.list.eval(pl.element().replace(old, new))
        if column.dtype == pl.List
        else column.replace(old, new)
    )


def _times(text: pl.Series) -> pl.Series:
    """Seconds since 1970 as times, unless the log was rewritten with another notation."""
    micros = (text.cast(pl.Float64, strict=False) * 1e6).round().cast(pl.Int64, strict=False)
    usable = micros.null_count() == text.null_count() and micros.is_between(0, 2**57).all()
    return micros.cast(pl.Datetime("us")) if usable else text
