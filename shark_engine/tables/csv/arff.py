"""Weka's ARFF, with dense or sparse rows. Nominal attributes are categories."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

import polars as pl

from shark_engine.messages import in_csv
from shark_engine.messages.in_csv import QUOTED_LENGTH
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

NumberedLines = Iterator[tuple[int, str]]
Cells = list[str | None]

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_OPENING = re.compile(r"(?i)(\s*+%[^\r\n]*+)*+\s*@relation\s")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*|numeric|real|integer|string|date)")
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,\t%]*+) *+(?:(,|\t\s*+,?)|%.*|$)""")
_SPARSE_ENTRY = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,}}]*+)\s*+[,}}]")
_WORD = re.compile(rf"""{_QUOTED}|%.*|[^\s,%]++""")
_NOT_PLAIN = re.compile(r"""['"%\s{]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPE = re.compile(r"\\(?!x[0-9a-f]{2})(.)")  # `\xNN` stays, as it stands for a byte that was no text
_SPARSE_ROW_START = re.compile(r"[\r\n] *\{")
_OPENING_BYTES = 2**18  # long comments may stand above @relation
_BATCH_CELLS = 2**20  # that are held as Python strings at a time
_PREVIEW_BATCHES = 2  # sparse rows expand without bound, so a preview stops early even in a small file
_BYTES_PER_CELL = 4  # what a cell of an expanded sparse row counts for against the limit on a file's size


def is_arff(source: Source) -> bool:
    return _OPENING.match(source.opening(_OPENING_BYTES)) is not None


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    if source.sampled:
        last_line_end = max(text.rfind("\n"), text.rfind("\r"))
        text = text[: last_line_end + 1]
    lines = _content_lines(text)
    header, types = _read_attributes(lines, limits)
    names, name_warnings = name_columns(header, len(header), options)
    rough_rows = max(text.count("\n"), text.count("\r")) - len(names)
    if _SPARSE_ROW_START.search(text):
        check_size(rough_rows * len(names) * _BYTES_PER_CELL, limits)
    frame = _read_rows(lines, names, types, previewed=source.previewed)
    estimated_rows = 0
    if next(lines, None) is not None:  # a preview stopped early
        estimated_rows = rough_rows * source.size // len(source.head)
    return Table(
        frame,
        "arff",
        options,
        warnings + name_warnings,
        sampled=estimated_rows != 0,
        categories=[name for name, kind in zip(names, types, strict=True) if _is_nominal(kind)],
        estimated_rows=estimated_rows,
    )


def _content_lines(text: str) -> NumberedLines:
    """Yield the lines that are neither blank nor comments, each after its number."""
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if line and line[0] != "%":
            yield number, line


def _read_attributes(lines: NumberedLines, limits: Limits) -> tuple[list[str], list[str]]:
    """Return the attributes' names and their types, and leave `lines` at the first row."""
    names: list[str] = []
    types: list[str] = []
    for number, line in lines:
        attribute = _ATTRIBUTE.match(line)
        if attribute:
            names.append(_unquoted(attribute[1]) or "")
            types.append(attribute[2])
            check_width(len(names), limits)
        elif line.lower().startswith("@data") and names:
            return names, types
        elif not line.lower().startswith("@relation"):
            raise in_csv.invalid_arff_attribute(line=number, text=line[:QUOTED_LENGTH])
    raise in_csv.arff_without_data()


def _read_rows(lines: NumberedLines, names: list[str], types: list[str], *, previewed: bool) -> pl.DataFrame:
    defaults = [_sparse_default(kind) for kind in types]
    rows = (_parse_row(number, line, defaults) for number, line in lines)
    schema = dict.fromkeys(names, pl.String)
    batch_rows = _BATCH_CELLS // len(names) + 1
    frames: list[pl.DataFrame] = []
    while not previewed or len(frames) < _PREVIEW_BATCHES:
        batch = list(islice(rows, batch_rows))
        if not batch:
            break
        frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(frames) if frames else pl.DataFrame(schema=schema)


def _is_nominal(kind: str) -> bool:
    return kind.startswith("{")


def _sparse_default(kind: str) -> str | None:
    """Return what a sparse row means by leaving out a value of this type."""
    if not _is_nominal(kind):
        return None if kind.lower() in ("string", "date") else "0"
    levels = kind[1:].rpartition("}")[0]
    first_level = _CELL.match(levels) if "," in levels else re.match(rf"\s*({_WORD.pattern})", levels)
    return _unquoted(first_level[1]) if first_level else None


def _parse_row(number: int, line: str, defaults: Cells) -> Cells:
    if line[0] == "{":
        return _parse_sparse_row(number, line, defaults)
    width = len(defaults)
    if _NOT_PLAIN.search(line):
        cells = _split_at_delimiters(line)
        if len(cells) != width:
            cells = _split_at_spaces(line, width) or cells
        if not cells:
            raise in_csv.unclosed_arff_quote(line=number, text=line[:QUOTED_LENGTH], width=width)
    else:
        cells = [None if value == "?" else value for value in line.split(",")]
    if len(cells) != width:
        raise in_csv.ragged_arff_row(line=number, text=line[:QUOTED_LENGTH], cells=len(cells), width=width)
    return cells


def _parse_sparse_row(number: int, line: str, defaults: Cells) -> Cells:
    """Return the cells of a row such as `{1 X, 3 Y}`, which gives the index of each."""
    cells = list(defaults)
    position = 1
    while True:
        entry = _SPARSE_ENTRY.match(line, position)
        if entry is None or int(entry[1]) >= len(cells):
            break
        cells[int(entry[1])] = _unquoted(entry[2])
        position = entry.end()
    parsed = line[:position] if position > 1 else line
    rest = line[position:].lstrip("} \t")
    if not parsed.endswith("}") or (rest and not rest.startswith("%")):
        raise in_csv.invalid_sparse_arff_row(line=number, text=line[:QUOTED_LENGTH], width=len(cells))
    return cells


def _split_at_delimiters(line: str) -> Cells:
    """Return the cells between commas or tabs, or none if a quote is not closed."""
    cells = []
    position = 0
    while True:
        cell = _CELL.match(line, position)
        if cell is None:
            return []
        value, delimiter = cell.groups()
        cells.append(_unquoted(value))
        if not delimiter:
            return cells
        position = cell.end()


def _split_at_spaces(line: str, width: int) -> Cells:
    """Return the cells of a row with spaces between them, which Weka also takes, or none if it is not one."""
    words = [word for word in _WORD.findall(line) if word[0] != "%"]
    if len(words) != width or words[-1].startswith("{"):  # braces hold the row's weight
        return []
    if any(word[0] in "'\"" and not re.fullmatch(_QUOTED, word) for word in words):
        return []
    return list(map(_unquoted, words))


def _unquoted(value: str) -> str | None:
    """Return the text of a value, or None if it is missing."""
    value = value.strip()
    if value.startswith(("'", '"')):
        return _ESCAPE.sub(lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
    return None if value == "?" else value
