"""CSV and its relatives. Polars reads the file as it is, or after a slower pass has tidied it."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_csv
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.csv.dialect import (
    Dialect,
    Record,
    detect_dialect,
    dialect_below,
    filled,
    is_comment,
    records,
)
from shark_engine.tables.csv.direct_numbers import numeric_columns, without_late_codes
from shark_engine.tables.csv.footers import drop_padded_remarks
from shark_engine.tables.csv.ragged import MAX_FOOTER_LINES, is_footer, is_remark, overflows
from shark_engine.tables.csv.sections import is_names, read_sections
from shark_engine.tables.csv.totals import drop_totals
from shark_engine.tables.headers import check_width, is_value
from shark_engine.tables.io.source import HEAD_BYTES, Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table
from shark_engine.tables.typing.cells import looks_numeric

_BARE_CR = re.compile(r"\r(?!\n|$)")
_MODEL_ROWS = 1000  # that an irregular line is compared with
_POLARS_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    opening = source.opening() if source.complete else _whole_lines(source.opening(), limits)
    dialect = detect_dialect(opening, options, limits)

    def read_section(text: str, above: int, header: bool) -> Table:
        own = dialect_below(text, dialect, options, limits, header=header)
        notes, warnings = list(own.titles), list[Problem]()
        frame = (
            None if own.padded or _BARE_CR.search(text) else _parse(text.encode(errors="replace"), own, {})
        )
        if frame is None:
            frame = _tidy_and_parse(text, own, notes, warnings, cut=source.sampled, above=above)
        return _finished(frame, own, notes, warnings, options, source)

    def several() -> Table | None:
        if options.header is False or options.column_names:
            return None
        text, warnings = (opening, source.text()[1]) if source.sampled else source.text()
        found = read_sections(text, dialect, limits, read_section, cut=source.sampled)
        return found and replace(found, warnings=warnings + found.warnings)

    try:
        table = _read_one(source, opening, dialect, options, keep_text)
    except InputError as error:
        if error.code in ("ragged_row", "columns_reordered") and (stacked := several()):
            return stacked
        raise
    return (_may_be_several(table.frame, dialect) and several()) or table


def _may_be_several(frame: pl.DataFrame, dialect: Dialect) -> bool:
    """Whether the titles look like a table, or a row like another header."""
    if any(len(a.cells) == len(b.cells) > 2 and is_names(a.cells) for a, b in pairwise(dialect.titles)):
        return True
    if frame.is_empty() or any(dtype != pl.String for dtype in frame.dtypes):
        return False
    valued = [name for name, cell in zip(frame.columns, frame.row(0), strict=True) if is_value(cell or "")]
    for name in valued[:3]:
        frame = frame.filter(pl.col(name).str.contains(r"^\W*\pL"))
    rows = ([cell or "" for cell in row] for row in frame.head(1000).iter_rows())
    return bool(valued) and any(map(is_names, rows))


def _read_one(
    source: Source, opening: str, dialect: Dialect, options: ReadOptions, keep_text: Collection[str]
) -> Table:
    warnings: list[Problem] = []
    notes, frame = list(dialect.titles), None
    regular = not _BARE_CR.search(opening) and (not dialect.padded or _single_spaced(opening, dialect))
    from_disk = source.readable_from_disk
    if regular and from_disk:
        numeric = _numeric_columns(opening, dialect, keep_text) if options.decimal != "," else {}
        frame = _parse(source.path, dialect, without_late_codes(numeric, source.path, dialect.delimiter))
    if frame is None:
        text, warnings = (opening, source.text()[1]) if source.sampled else source.text()
        if regular and not from_disk:
            frame = _parse(text.encode(errors="replace"), dialect, {})
        if frame is None:
            frame = _tidy_and_parse(text, dialect, notes, warnings, cut=source.sampled)
    return _finished(frame, dialect, notes, warnings, options, source)


def _finished(
    frame: pl.DataFrame,
    dialect: Dialect,
    notes: list[Record],
    warnings: list[Problem],
    options: ReadOptions,
    source: Source,
) -> Table:
    frame = drop_padded_remarks(frame, dialect.header, warnings)
    frame = _drop_blank_rows(frame, warnings)
    frame = _drop_repeated_headers(frame, dialect.header, warnings)
    frame = _drop_repeated_headers(frame, dialect.groups, [])
    frame = _drop_unused_columns(frame, dialect)
    detected = {"delimiter": dialect.delimiter, "header": dialect.header is not None}
    options = options.model_copy(update=detected)
    if not source.piece:
        frame = drop_totals(frame, options, warnings, rows_below=source.sampled)
    if notes:
        warnings.append(
            in_csv.notes_skipped(
                count=len(notes), line=notes[0].line, first=dialect.delimiter.join(notes[0].cells)[:60]
            )
        )
    return Table(frame, "csv", options, dialect.warnings + warnings)


def _whole_lines(opening: str, limits: Limits) -> str:
    end = opening.rfind("\n") + 1 or opening.rfind("\r") + 1
    if not end:
        check_width(max(map(opening.count, ",;\t| ")), limits)
        raise InputError(
            "line_too_long", f"Line 1 has over {len(opening):,} characters. Send one row per line."
        )
    return opening[:end]


def _single_spaced(opening: str, dialect: Dialect) -> bool:
    irregular = ("  ", "\t", "\n ", " \n", " \r")
    return dialect.delimiter == " " and opening[0] != " " and not any(gap in opening for gap in irregular)


def _read_csv(
    data: Path | bytes, dialect: Dialect, numeric: Collection[str], lax: bool = False
) -> pl.DataFrame:
    schema = {f"c{i}": pl.Float64 if name in numeric else pl.String for i, name in enumerate(dialect.names)}
    frame = pl.read_csv(
        data,
        has_header=False,
        separator=dialect.delimiter,
        skip_lines=dialect.first_line - 1,
        schema=schema,
        ignore_errors=lax,
        glob=False,
    )
    frame.columns = dialect.names
    return frame


def _numeric_columns(opening: str, dialect: Dialect, keep_text: Collection[str]) -> dict[str, bool]:
    """The columns that start with ordinary numbers, each with whether those are whole."""
    try:
        sample = _read_csv(opening[: opening.find("\n", HEAD_BYTES // 4) + 1 or None].encode(), dialect, ())
    except _POLARS_FAULTS:
        return {}
    return numeric_columns(sample, keep_text)


def _parse(data: Path | bytes, dialect: Dialect, numeric: dict[str, bool]) -> pl.DataFrame | None:
    """The rows, or None if they are irregular. A column that proves not to be numeric is read as text."""
    try:
        frame = _read_csv(data, dialect, numeric)
    except _POLARS_FAULTS:
        sound = _without_gaps(data, dialect, numeric)
        return _parse(data, dialect, sound) if sound != numeric else None
    whole = [frame[name] for name, is_whole in numeric.items() if is_whole]
    if rounded := {column.name for column in whole if (column.abs() >= 2**53).any()}:
        return _parse(data, dialect, {name: numeric[name] for name in numeric.keys() - rounded})
    regular = not _spans_lines(frame) and _rows_are_full(frame, data, dialect)
    return _with_integers(frame, whole) if regular else None


def _without_gaps(data: Path | bytes, dialect: Dialect, numeric: dict[str, bool]) -> dict[str, bool]:
    """The columns that are numbers throughout, as a lax reading turns any other cell into a null."""
    with suppress(*_POLARS_FAULTS):
        if numeric:
            frame = _read_csv(data, dialect, numeric, lax=True)
            return {name: is_whole for name, is_whole in numeric.items() if not frame[name].has_nulls()}
    return numeric


def _with_integers(frame: pl.DataFrame, candidates: list[pl.Series]) -> pl.DataFrame:
    cast = [(column, column.cast(pl.Int64, wrap_numerical=True)) for column in candidates]
    return frame.with_columns(whole for column, whole in cast if whole.eq_missing(column).all())


def _spans_lines(frame: pl.DataFrame) -> bool:
    """A cell with a line end may be whole rows that a stray quote swallowed, which Polars allows."""
    found = frame.select(pl.col(pl.String).str.contains("[\r\n]").any())
    return any(column[0] for column in found)


def _rows_are_full(frame: pl.DataFrame, data: Path | bytes, dialect: Dialect) -> bool:
    """Polars pads a short row with nulls, so where the last column has any, count the delimiters."""
    if frame.width == 1 or not frame[:, -1].has_nulls():
        return True
    mark = dialect.delimiter.encode()
    with data.open("rb") if isinstance(data, Path) else io.BytesIO(data) as file:
        for _ in range(dialect.first_line - 1):
            file.readline()
        found = sum(chunk.count(mark) for chunk in iter(lambda: file.read(HEAD_BYTES), b""))
    quoted = frame.select(pl.col(pl.String).str.count_matches(dialect.delimiter, literal=True).sum())
    found -= sum(column[0] for column in quoted)
    blank = len(_blank_rows(frame))
    return found in ((frame.width - 1) * frame.height, (frame.width - 1) * (frame.height - blank))


def _tidy_and_parse(
    text: str, dialect: Dialect, notes: list[Record], warnings: list[Problem], *, cut: bool, above: int = 0
) -> pl.DataFrame:
    """Rewrite the rows as regular CSV, adding comments and footers to `notes`; refuse ragged rows."""
    width, tidy = len(dialect.names), io.StringIO()
    writer = csv.writer(tidy, quoting=csv.QUOTE_ALL, lineterminator="\n")
    titles = [title.cells for title in dialect.titles]
    footer: list[Record] = []
    long: list[Record] = []
    models: list[list[str]] = []
    apart = False  # a blank line follows the last row
    last_lines = above + len(re.findall(r"\r\n?|\n", text)) if cut else 0
    for row in records(text, dialect.delimiter, dialect.padded, strict=not cut, above=above):
        cells = row.cells
        if row.line < above + dialect.first_line:
            continue
        if len(cells) > width and not filled(cells[width:]):
            cells = cells[:width]
        if len(cells) == width and models and is_remark(cells, models[0], in_footer=bool(footer)):
            footer.append(row)
        elif len(cells) == width and all(len(line.cells) == width for line in footer):
            writer.writerows([*(line.cells for line in footer), cells])
            footer.clear()
            apart = False
            if len(models) < _MODEL_ROWS:
                models.append(cells)
        elif len(cells) == width and filled(cells):
            raise _ragged(_first_uneven([*long, *footer], width), dialect)
        elif not filled(cells) or cells == ["\x1a"]:
            writer.writerow([""] * width)
            apart = apart or not footer
        elif is_comment(cells) or cells in titles or cells == dialect.header:
            notes.append(row)
        elif (
            cut
            and filled(cells) > 1
            and row.line + len(re.findall(r"\r\n?|\n", "".join(cells))) >= last_lines
        ):
            continue
        elif len(cells) > width and not footer and not (models and is_footer([row], models, apart=apart)):
            writer.writerow([*cells[: width - 1], dialect.delimiter.join(cells[width - 1 :])])
            long.append(row)
            if len(long) == _MODEL_ROWS and not overflows([one.cells for one in long], models):
                break
        elif models and (len(footer) < MAX_FOOTER_LINES or filled(cells) == 1):
            footer.append(row)
        else:
            raise _ragged(_first_uneven([*long, *footer, row], width), dialect)
    if long:
        if not overflows([one.cells for one in long], models):
            raise _ragged(long[0], dialect)
        warnings.append(in_csv.long_rows(count=len(long), line=long[0].line, last_column=dialect.names[-1]))
    if all(len(line.cells) == width for line in footer):
        writer.writerows(line.cells for line in footer)
        footer.clear()
    if footer and not is_footer(footer, models, apart=apart):
        raise _ragged(_first_uneven(footer, width), dialect)
    notes += footer
    frame = pl.DataFrame(schema=dict.fromkeys(dialect.names, pl.String))
    with suppress(pl.exceptions.NoDataError):
        data = tidy.getvalue().encode(errors="replace")
        frame = pl.read_csv(data, has_header=False, schema=frame.schema, null_values="")
    return frame


def _first_uneven(rows: list[Record], width: int) -> Record:
    return next(row for row in rows if len(row.cells) != width)


def _ragged(row: Record, dialect: Dialect) -> InputError:
    text = dialect.delimiter.join(row.cells)[:60]
    return in_csv.ragged_delimited_row(
        line=row.line, text=text, cells=len(row.cells), width=len(dialect.names), delimiter=dialect.delimiter
    )


def _blank_rows(frame: pl.DataFrame) -> pl.Series:
    rows = None
    for column in frame:
        cells = column if rows is None else column.gather(rows)
        blank = cells.str.strip_chars().fill_null("") == "" if cells.dtype == pl.String else cells.is_null()
        rows = blank.arg_true() if rows is None else rows.filter(blank)
        if rows.is_empty():
            break
    assert rows is not None
    return rows


def _drop(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    if rows[0] == frame.height - len(rows):
        return frame.head(rows[0])
    return frame.filter(pl.repeat(True, frame.height, eager=True).scatter(rows, False))


def _drop_blank_rows(frame: pl.DataFrame, warnings: list[Problem]) -> pl.DataFrame:
    rows = _blank_rows(frame)
    if rows.is_empty():
        return frame
    warnings.append(in_csv.blank_rows(count=len(rows)))
    return _drop(frame, rows)


def _drop_unused_columns(frame: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    """Return the frame without the nameless, empty columns that delimiters at the lines' ends make."""
    width = frame.width
    while dialect.header and width > 1 and dialect.names[width - 1] == f"column_{width}":
        if filled(dialect.header[width - 1 : width]) or frame.to_series(width - 1).count():
            break
        width -= 1
    return frame if width == frame.width else frame[:, :width]


def _drop_repeated_headers(
    frame: pl.DataFrame, header: list[str] | None, warnings: list[Problem]
) -> pl.DataFrame:
    if header is None or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    padding = '\ufeff" \t'
    header = [name.strip(padding) for name in header]
    rows = frame[:, -1].str.strip_chars(padding).fill_null("").is_in(header).arg_true()
    if rows.is_empty():
        return frame
    rows = rows.filter(frame[:, 0].gather(rows).str.strip_chars(padding).fill_null("").is_in(header))
    repeats = []
    for row, cells in zip(rows, frame[rows].iter_rows(), strict=True):
        names = [(cell or "").strip(padding) for cell in cells]
        if names == header:
            repeats.append(row)
        elif sorted(names) == sorted(header) and not any(map(looks_numeric, header)):
            raise InputError(
                "columns_reordered",
                f"Row {row} (counting from 0) repeats the header in another order. "
                "Join only files whose columns are in the same order.",
                row=row,
            )
    if not repeats:
        return frame
    warnings.append(in_csv.repeated_header(count=len(repeats)))
    return _drop(frame, pl.Series(repeats))
