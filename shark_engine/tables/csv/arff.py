"""Weka's ARFF, with dense or sparse rows. Nominal attributes are categories."""

import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

import polars as pl

from shark_engine.errors import InputError
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.compression import check_size
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

Lines = Iterator[tuple[int, str]]

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_OPENING = re.compile(r"(?i)(\s*+%[^\r\n]*+)*+\s*@relation\s")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*|numeric|real|integer|string|date)")
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,\t%]*+) *+(?:(,|\t\s*+,?)|%.*|$)""")
_ENTRY = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,}}]*+)\s*+[,}}]")
_WORD = re.compile(rf"""{_QUOTED}|%.*|[^\s,%]++""")
_NOT_PLAIN = re.compile(r"""['"%\s{]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BATCH_CELLS = 2**20


def is_arff(source: Source) -> bool:
    return _OPENING.match(source.opening(2**18)) is not None


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    text, warnings = source.text()
    if source.sampled:
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    stripped = enumerate(map(str.strip, io.StringIO(text, newline=None)), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    header, types = _attributes(lines, limits)
    names, renamed = name_columns(header, len(header), options)
    count = max(text.count("\n"), text.count("\r")) - len(names)
    if re.search(r"[\r\n] *\{", text):
        check_size(count * len(names) * 4, limits)
    zeros = [_zero(kind) for kind in types]
    rows = (_row(number, line, zeros) for number, line in lines)
    schema = dict.fromkeys(names, pl.String)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_CELLS // len(names) + 1)):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
        if source.previewed and len(batches) > 2:  # sparse rows expand without bound
            break
    frame = pl.concat(batches)
    total = count * source.size // len(source.head) if next(lines, None) else 0
    categories = [name for name, kind in zip(names, types, strict=True) if kind[0] == "{"]
    warnings += renamed
    return Table(frame, "arff", options, warnings, bool(total), categories=categories, estimated_rows=total)


def _attributes(lines: Lines, limits: Limits) -> tuple[list[str], list[str]]:
    names: list[str] = []
    types: list[str] = []
    for number, line in lines:
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquoted(attribute[1]) or "")
            types.append(attribute[2])
            check_width(len(names), limits)
        elif line.lower().startswith("@data") and names:
            return names, types
        elif not line.lower().startswith("@relation"):
            raise _invalid(number, line, "a numeric, nominal, string or date attribute")
    raise InputError("invalid_arff", "The ARFF file has no @data line. Check that it was not cut short.")


def _zero(kind: str) -> str | None:
    """What a sparse row means by leaving a value out."""
    if kind[0] == "{":
        levels = kind[1:].rpartition("}")[0]
        first = _CELL.match(levels) if "," in levels else re.match(rf"\s*({_WORD.pattern})", levels)
        return _unquoted(first[1]) if first else None
    return None if kind.lower() in ("string", "date") else "0"


def _row(number: int, line: str, zeros: list[str | None]) -> list[str | None]:
    cells: list[str | None] = []
    if line[0] == "{":
        cells, position = list(zeros), 1
        while (entry := _ENTRY.match(line, position)) and int(entry[1]) < len(cells):
            cells[int(entry[1])], position = _unquoted(entry[2]), entry.end()
        if not re.fullmatch(r"(.*\}|\{\s*\})", line[:position] if position > 1 else line) or (
            line[position:].lstrip("} \t")[:1] not in ("", "%")
        ):
            raise _invalid(number, line, f"a sparse row with indexes below {len(zeros)} and no weight")
        return cells
    if _NOT_PLAIN.search(line):
        position = 0
        while cell := _CELL.match(line, position):
            cells.append(_unquoted(cell[1]))
            position = cell.end()
            if not cell[2]:
                break
        else:
            cells = []
        if len(cells) != len(zeros):  # Weka also takes spaces between values
            words = [word for word in _WORD.findall(line) if word[0] != "%"]
            closed = all(word[0] not in "'\"" or re.fullmatch(_QUOTED, word) for word in words)
            if closed and len(words) == len(zeros) and not words[-1].startswith("{"):
                return list(map(_unquoted, words))
            if not cells:
                raise _invalid(number, line, f"a row of {len(zeros)} values with closed quotes")
    else:
        cells = [None if value == "?" else value for value in line.split(",")]
    if len(cells) != len(zeros):
        raise InputError(
            "ragged_row",
            f"Line {number} has {len(cells)} value(s), but there are {len(zeros)} attribute(s): "
            f"{line[:60]!r}. Give each row one value per attribute, with ? for a missing one.",
        )
    return cells


def _unquoted(value: str) -> str | None:
    value = value.strip()
    if value[:1] in ("'", '"'):
        return re.sub(
            r"\\(?!x[0-9a-f]{2})(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1]
        )
    return None if value == "?" else value


def _invalid(number: int, line: str, wanted: str) -> InputError:
    return InputError("invalid_arff", f"Line {number}, {line[:60]!r}, is not {wanted}. Correct or remove it.")
