"""The layout of delimited text, detected from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from shark_engine.errors import InputError
from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.csv.two_headers import joined_header
from shark_engine.tables.headers import (
    check_width,
    decide_header,
    is_header,
    is_units,
    is_value,
    name_columns,
)
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.typing.cells import looks_numeric

_DELIMITERS = "\t;,| "  # ties go to the earlier
_SAMPLE_ROWS = 60
_MOST_ODD_ROWS = 6  # that titles and footers can account for

csv.field_size_limit(2**31 - 1)  # the file's size is limited instead


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    padded: bool  # spaces after a delimiter are not part of the cell
    names: list[str]
    header: list[str] | None
    titles: list[Record]  # what stands above the table
    first_line: int  # of the data
    warnings: list[Problem]
    groups: list[str] | None = None  # the upper row of a header of two


def records(
    text: str, delimiter: str, padded: bool, *, strict: bool = True, above: int = 0
) -> Iterator[Record]:
    """Every record with its line number. Slow, but it takes any line ending and locates faults."""
    lines: Iterator[str] = io.StringIO(text, newline="")
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # Quotes in a tab-separated file are often just characters, so there they need not be balanced.
    literal = delimiter == "\t" and not re.search(r'(?:^|[\t\r\n])"(?:[^"\t]|"")*"(?:[\t\r\n]|$)', text)
    quote = None if literal else '"'
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=strict, quotechar=quote)
    line = above + 1
    try:
        for cells in reader:
            yield Record(line, cells)
            line = above + reader.line_num + 1
    except csv.Error:
        raise InputError(
            "invalid_quotes",
            f"Line {line} opens a quote that is not closed at the end of its cell. "
            'Close it, and write a quote inside a quoted cell as "".',
        ) from None


def filled(cells: list[str]) -> int:
    return len(cells) - list(map(str.strip, cells)).count("")


def is_comment(cells: list[str]) -> bool:
    return bool(cells) and cells[0].startswith("#")


def detect_dialect(text: str, options: ReadOptions, limits: Limits) -> Dialect:
    delimiter = options.delimiter or _delimiter(text, options)
    padded = delimiter == " " or f'{delimiter} "' in text
    rows = _sample(text, delimiter, padded)
    if not rows:
        raise InputError("empty_file", "The file is empty. Send a table with at least one row.")
    check_width(_usual_width(rows)[0], limits)
    start = _table_start(rows, options)
    for top in range(max(0, start - 1), start + 1):
        dialect = _from_two_rows(rows[top:], rows[:top], delimiter, padded, options, limits)
        if dialect:
            return dialect
    return _from_first_row(
        rows[start:], rows[:start], delimiter, padded, text.startswith('"'), options, limits
    )


def _from_two_rows(
    rows: list[Record],
    titles: list[Record],
    delimiter: str,
    padded: bool,
    options: ReadOptions,
    limits: Limits,
) -> Dialect | None:
    """Return the dialect of a table whose header has two rows, or None if it has not."""
    if options.header is False or len(rows) < 3 or delimiter == " " or is_comment(rows[0].cells):
        return None
    joined = joined_header([row.cells for row in rows])
    if joined is None or _line_below(rows[0]) != rows[1].line:
        return None
    header, height = joined
    check_width(len(header), limits)
    names, renamed = name_columns(header, len(header), options)
    first_line = _line_below(rows[height - 1])
    if header == [cell.strip() for cell in rows[1].cells]:
        titles = [*titles, rows[0]]
    return Dialect(delimiter, padded, names, rows[1].cells, titles, first_line, renamed, rows[0].cells)


def _line_below(row: Record) -> int:
    return row.line + 1 + len(re.findall(r"\r\n?|\n", ",".join(row.cells)))


def _from_first_row(
    rows: list[Record],
    titles: list[Record],
    delimiter: str,
    padded: bool,
    quoted: bool,
    options: ReadOptions,
    limits: Limits,
) -> Dialect:
    first = rows[0].cells
    if is_comment(first) and len(rows) > 1 and not is_comment(rows[1].cells):
        first = _uncommented(first, len(rows[1].cells))
    body = [row.cells for row in rows[1:]]
    one_longer = all(len(row) == len(first) + 1 and row[-1].strip() for row in body)
    if one_longer and quoted and len({row[0] for row in body}) == len(body) > 1:
        first = ["", *first]  # R quotes its header and leaves the row names out of it
    has_header, warnings = decide_header([first, *body], options)
    if has_header and (unnamed := _unnamed_columns(first, body)):
        warnings.append(in_csv.rows_wider_than_header(count=unnamed))
        first = [*first, *[""] * unnamed]
    check_width(len(first), limits)
    names, renamed = name_columns(first if has_header else [], len(first), options)
    first_line = rows[0].line
    if has_header:
        first_line = _line_below(rows[0])
        if len(body) > 2 and is_units(body[0], body[1:]):
            titles, first_line = [*titles, rows[1]], rows[2].line
    header = rows[0].cells if has_header else None
    return Dialect(delimiter, padded, names, header, titles, first_line, warnings + renamed)


def dialect_below(text: str, like: Dialect, options: ReadOptions, limits: Limits, *, header: bool) -> Dialect:
    """Of one table among several, whose text starts with its first row."""
    rows = _sample(text, like.delimiter, like.padded)
    given = options.model_copy(update={"header": True}) if header else options
    joined = _from_two_rows(rows, [], like.delimiter, like.padded, given, limits)
    return joined or _from_first_row(
        rows, [], like.delimiter, like.padded, text.startswith('"'), given, limits
    )


def _unnamed_columns(header: list[str], body: list[list[str]]) -> int:
    """How many columns the header leaves out at its end. 0 if the extra cells may have another cause."""
    widths = {len(row) for row in body if filled(row) > 1 and not is_comment(row) and row != header}
    body = [row for row in body if len(row) > len(header)]
    if len(widths) != 1 or len(body) < 2 or len(header) < 2:
        return 0
    if not any(filled(row[len(header) :]) for row in body):
        return 0
    columns = list(zip(*body, strict=False))
    firsts = columns[0]
    row_names = len(set(firsts)) == len(firsts) and all(c.isdigit() or not is_value(c) for c in firsts)
    whole = [all(cell.lstrip("-").isdigit() for cell in column) for column in columns]
    decimal_comma = looks_numeric(body[0][-1]) and any(map(all, pairwise(whole)))
    spaced = [all(cell.startswith(" ") for cell in column) for column in columns[1:]]
    split_text = any(spaced) and not all(spaced)
    return 0 if row_names or decimal_comma or split_text else len(columns) - len(header)


def _sample(text: str, delimiter: str, padded: bool) -> list[Record]:
    """The first rows that hold anything, and the comments among them."""
    rows: list[Record] = []
    wanted = _SAMPLE_ROWS
    with suppress(InputError):
        for row in islice(records(text, delimiter, padded, strict=False), 100_000):
            if any(map(str.strip, row.cells)):
                rows.append(row)
                wanted -= not is_comment(row.cells)
                if not wanted:
                    break
    return rows


def _usual_width(rows: list[Record]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = [len(row.cells) for row in rows if not is_comment(row.cells)] or [len(rows[-1].cells)]
    count, width = max((count, width) for width, count in Counter(widths).items())
    return width, count / len(widths)


def _delimiter(text: str, options: ReadOptions) -> str:
    """The candidate that gives the most even rows and the most numbers."""
    scores = {}
    for delimiter in _DELIMITERS:
        if delimiter not in text or not (rows := _sample(text, delimiter, padded=True)):
            continue
        width, evenness = _usual_width(rows)
        cells = [cell for row in rows[-10:] for cell in row.cells[:20]]
        numeric = sum(looks_numeric(cell) and cell.strip()[-1] != "," for cell in cells) / len(cells)
        one_column = len(rows[0].cells) == 1 and width == 2
        sentences = not numeric or (numeric < 0.5 and (1 - evenness) * len(rows) > _MOST_ODD_ROWS)
        if delimiter == " " and (evenness < 0.6 or one_column or (len(rows[0].cells) == 1 and sentences)):
            continue
        if delimiter == "," and width == 2 and all(_is_split_number(row.cells) for row in rows[1:]):
            if options.decimal == "," and (one_column or _is_split_number(rows[0].cells)):
                continue
            if one_column and options.decimal is None:
                raise InputError(
                    "ambiguous_delimiter",
                    f"Line {rows[-1].line}, {','.join(rows[-1].cells)[:60]!r}, may be one number or two. "
                    "Set `decimal` or `delimiter` to ','.",
                )
        if width > 1 or len(rows[0].cells) > 1:
            # Decimal commas cut rows evenly too, but not the header.
            bonus = -0.25 if delimiter == " " else 0.25 * (len(rows[0].cells) == width and evenness == 1)
            scores[delimiter] = (evenness + numeric / 2 + bonus) * (width > 1)
    if scores.get(" ") == 0:
        del scores[" "]
    return max(scores, key=scores.__getitem__, default=";" if options.decimal == "," else ",")


def _is_split_number(cells: list[str]) -> bool:
    return re.fullmatch(r"-?\d+(,\d+)?", ",".join(cells)) is not None


def _table_start(rows: list[Record], options: ReadOptions) -> int:
    """How many of the rows are titles or comments above the table."""
    width = _usual_width(rows)[0]
    cells = [row.cells for row in rows]

    def spans_table(row: list[str]) -> bool:
        return len(row) == width and not is_comment(row) and 2 * filled(row) > width

    start = next((index for index, row in enumerate(cells) if spans_table(row)), 0)
    if not start:
        return 0
    if width > 1 and options.header is not False and is_header(cells[start], cells[start + 1 :]):
        above = cells[start - 1]
        if is_comment(above) or filled(above) < width - 1 or filled(above) == 1 or _has_numbers(cells[-1]):
            return start
    # No header here, so what stands above is dropped only if it cannot be a header or a row.
    for index, row in enumerate(cells[:start]):
        if is_comment(row):
            last = index == start - 1 and options.header is not False
            if last and width > 1 and filled(_uncommented(row, width)) == width >= len(row) - 1:
                return index
        elif filled(row) > 1 or _has_numbers(row) or len(row) == width:
            return index
    return start


def _has_numbers(cells: list[str]) -> bool:
    return any(map(looks_numeric, cells))


def _uncommented(cells: list[str], width: int) -> list[str]:
    """A header that was written as a comment, without the mark."""
    name = cells[0].lstrip("# ")
    return cells[1:] if not name and len(cells) > width else [name or cells[0], *cells[1:]]
