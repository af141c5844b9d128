"""Excel workbooks: one sheet, with the same rules for titles and headers as delimited text."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import fastexcel
import polars as pl

from shark_engine.messages import in_binary
from shark_engine.spec import Limits
from shark_engine.tables.binary.frames import parsing
from shark_engine.tables.binary.xlsx_merged import count_cells_per_row, read_merges, with_merges_filled
from shark_engine.tables.binary.xlsx_parts import checked_workbook
from shark_engine.tables.csv import delimited
from shark_engine.tables.headers import is_value
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

# A cover sheet is short. Its rows are mostly a title, or a label and its value, and no column is a long run
# of values.
_MAX_COVER_ROWS = 40
_LABEL_AND_VALUE = 2  # cells
_MIN_TABLE_ROWS = 3  # that are wider than that
_MIN_COLUMN_VALUES = 10
_MIN_COLUMN_VALUE_SHARE = 0.8
_MAX_SHEETS_SEARCHED = 50  # for the first table
_LONGEST_DURATION = timedelta(days=1000)  # as a date, that would be in 1902
_EARLY_MOMENT = r"^(1899|190[0-6])-.* "
_SECOND = 1000  # milliseconds
_MINUTE = 60 * _SECOND
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
# How much an error quotes.
_MAX_SHEETS_NAMED = 20
_MAX_NAME_LENGTH = 60


class _Sheet(NamedTuple):
    name: str
    cells: pl.DataFrame  # as text, without the empty columns


def is_xlsx(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04")  # any other zip was unpacked


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    with parsing("an xlsx workbook"):
        data, share = checked_workbook(source.path, limits, sample=source.previewed)
        book = fastexcel.read_excel(data)
        sheet = _choose_sheet(book, options.sheet)
        cells = _fill_merged_cells(sheet, book, source.path)
    text = cells.write_csv(include_header=False, quote_style="non_numeric").encode()
    as_csv = Source(source.path, head=text, complete=True, sampled=False, given="utf-8", size=len(text))
    csv_options = options.model_copy(update={"delimiter": ",", "sheet": sheet.name})
    table = delimited.read(as_csv, csv_options, limits, keep_text)
    warnings = list(table.warnings)
    if options.sheet is None and len(book.sheet_names) > 1:
        warnings.append(in_binary.sheet_guessed(sheet=sheet.name, sheets=len(book.sheet_names)))
    rows = round(table.frame.height / share)
    return replace(table, format="xlsx", warnings=warnings, sampled=share < 1, estimated_rows=rows)


def _fill_merged_cells(sheet: _Sheet, book: fastexcel.ExcelReader, path: Path) -> pl.DataFrame:
    merges = read_merges(path, sheet.name, sheet.cells.height)
    if not merges:
        return sheet.cells
    columns = book.load_sheet(sheet.name, header_row=None, n_rows=1, dtypes="string").available_columns()
    positions = {column.name: column.absolute_index for column in columns}
    return with_merges_filled(sheet.cells, [positions[name] for name in sheet.cells.columns], merges)


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> _Sheet:
    """Return the first sheet that holds anything, unless it is a cover and a longer table follows."""
    if wanted is not None and wanted not in book.sheet_names:
        raise in_binary.sheet_unknown(
            sheet=wanted[:_MAX_NAME_LENGTH], known=book.sheet_names[:_MAX_SHEETS_NAMED]
        )
    sheets = _filled_sheets(book, wanted)
    first = next(sheets, None)
    if first is None and wanted is None and len(book.sheet_names) > _MAX_SHEETS_SEARCHED:
        raise in_binary.first_sheets_empty(searched=_MAX_SHEETS_SEARCHED)
    if first is None:
        raise in_binary.sheet_empty()
    if not _is_cover(first.cells):
        return first
    cover_rows = len(_filled_row_widths(first.cells))
    for sheet in sheets:
        if len(_filled_row_widths(sheet.cells)) > cover_rows and not _is_cover(sheet.cells):
            return sheet
    return first


def _filled_row_widths(cells: pl.DataFrame) -> pl.Series:
    """Return the number of cells in each row that has any."""
    widths = count_cells_per_row(cells)
    return widths.filter(widths > 0)


def _is_cover(cells: pl.DataFrame) -> bool:
    """Return whether a sheet is a few titles, or labels with their values, and not rows that are alike."""
    widths = _filled_row_widths(cells)
    rows = len(widths)
    if rows > _MAX_COVER_ROWS:
        return False
    wide_rows = (widths > _LABEL_AND_VALUE).sum()
    if wide_rows >= _MIN_TABLE_ROWS and wide_rows >= rows / 2:
        return False
    most_values = max(sum(map(is_value, filter(None, column.to_list()))) for column in cells)
    return most_values < max(_MIN_COLUMN_VALUES, _MIN_COLUMN_VALUE_SHARE * rows)


def _filled_sheets(book: fastexcel.ExcelReader, wanted: str | None) -> Iterator[_Sheet]:
    """Yield the wanted sheet, or else each visible one, if it holds anything."""
    names = book.sheet_names[:_MAX_SHEETS_SEARCHED] if wanted is None else [wanted]
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.height or (wanted is None and sheet.visible != "visible"):
            continue
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        pairs = zip(sheet.to_polars(), numbers, strict=True)
        columns = [_with_exact_numbers(text, number) for text, number in pairs if text.count()]
        if columns:
            yield _Sheet(name, _with_durations(pl.DataFrame(columns), book, name))


def _with_exact_numbers(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return the text with all the digits of its numbers, which fastexcel rounds when it gives text."""
    is_rounded = text.cast(pl.Float64, strict=False) != numbers  # null counts as false
    return numbers.cast(pl.String).zip_with(is_rounded, text)


def _with_durations(cells: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Return the cells with durations written as 26:03:04.

    fastexcel gives a cell in the format `[h]:mm:ss` as a moment just after the calendar's start.
    """
    has_early_moment = cells.select(pl.all().str.contains(_EARLY_MOMENT).any()).row(0, named=True)
    names = [name for name, is_so in has_early_moment.items() if is_so]
    if not names:
        return cells
    as_durations = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars()
    return cells.with_columns(
        pl.coalesce(_as_clock_text(durations), durations.name).alias(durations.name)
        for durations in as_durations.select(names)
        if not _are_dates(durations)
    )


def _are_dates(durations: pl.Series) -> bool:
    milliseconds = durations.dt.total_milliseconds().abs()
    are_whole_days = (milliseconds % _DAY == 0).all() and (milliseconds > 0).all()
    return are_whole_days or (durations.abs() > _LONGEST_DURATION).any()


def _as_clock_text(durations: pl.Series) -> pl.Expr:
    milliseconds = durations.dt.total_milliseconds().abs()
    hours = milliseconds // _HOUR
    minutes = milliseconds // _MINUTE % 60
    seconds = milliseconds // _SECOND % 60
    padded = [pl.lit(part.cast(pl.String).str.zfill(2)) for part in (hours, minutes, seconds)]
    fraction = "." + (milliseconds % _SECOND).cast(pl.String).str.zfill(3)
    sign = pl.when(durations < timedelta(0)).then(pl.lit("-")).otherwise(pl.lit(""))
    return sign + pl.concat_str(padded, separator=":") + fraction.replace(".000", "")
