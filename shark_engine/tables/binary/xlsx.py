"""Excel workbooks: one sheet, with the same rules for titles and headers as delimited text."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import fastexcel
import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_binary
from shark_engine.spec import Limits
from shark_engine.tables.binary.frames import parsing
from shark_engine.tables.binary.xlsx_merged import read_merges, with_merges_filled
from shark_engine.tables.binary.xlsx_parts import checked_workbook
from shark_engine.tables.csv import delimited
from shark_engine.tables.headers import is_value
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_COVER_ROWS = 40
_LONGEST_DURATION = timedelta(days=1000)  # as a date, that would be in 1902


def is_xlsx(source: Source) -> bool:
    return source.head.startswith(b"PK\x03\x04")  # any other zip was unpacked


def read(source: Source, options: ReadOptions, limits: Limits, keep_text: Collection[str]) -> Table:
    with parsing("an xlsx workbook"):
        data, share = checked_workbook(source.path, limits, sample=source.previewed)
        book = fastexcel.read_excel(data)
        sheet, cells = _chosen(book, options.sheet)
        cells = _unmerged(cells, book, sheet, source.path)
    text = cells.write_csv(include_header=False, quote_style="non_numeric").encode()
    as_text = Source(source.path, text, True, False, "utf-8", len(text))
    layout = options.model_copy(update={"delimiter": ",", "sheet": sheet})
    table = delimited.read(as_text, layout, limits, keep_text)
    warnings = table.warnings
    if options.sheet is None and len(book.sheet_names) > 1:
        warnings = [*warnings, in_binary.sheet_guessed(sheet=sheet, sheets=len(book.sheet_names))]
    rows = round(table.frame.height / share)
    return replace(table, format="xlsx", warnings=warnings, sampled=share < 1, estimated_rows=rows)


def _unmerged(cells: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str, path: Path) -> pl.DataFrame:
    merges = read_merges(path, sheet, cells.height)
    if not merges:
        return cells
    columns = book.load_sheet(sheet, header_row=None, n_rows=1, dtypes="string").available_columns()
    places = {column.name: column.absolute_index for column in columns}
    return with_merges_filled(cells, [places[name] for name in cells.columns], merges)


def _chosen(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, pl.DataFrame]:
    """The first sheet that holds anything, unless it is a cover and a longer table follows."""
    sheets = _filled(book, wanted)
    if (first := next(sheets, None)) is None:
        raise InputError("empty_file", "The sheet is empty. Set `sheet` to one that holds a table.")
    if not _is_cover(first[1]):
        return first
    rows = len(_cells_per_row(first[1]))
    return next(
        (one for one in sheets if len(_cells_per_row(one[1])) > rows and not _is_cover(one[1])), first
    )


def _cells_per_row(cells: pl.DataFrame) -> pl.Series:
    counts = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    return counts.filter(counts > 0)


def _is_cover(cells: pl.DataFrame) -> bool:
    """Whether a sheet is a few titles, or labels with their values, and not rows that are alike."""
    counts = _cells_per_row(cells)
    if len(counts) > _COVER_ROWS:
        return False
    wide = (counts > 2).sum()
    values = max(sum(map(is_value, column.drop_nulls())) for column in cells)
    return (wide < 3 or 2 * wide < len(counts)) and values < max(10, 0.8 * len(counts))


def _filled(book: fastexcel.ExcelReader, wanted: str | None) -> Iterator[tuple[str, pl.DataFrame]]:
    if wanted is not None and wanted not in book.sheet_names:
        known = ", ".join(map(repr, book.sheet_names[:20]))
        raise InputError(
            "unknown_sheet", f"There is no sheet {wanted[:60]!r}. Set `sheet` to one of {known}."
        )
    for name in book.sheet_names if wanted is None else [wanted]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.height or (wanted is None and sheet.visible != "visible"):
            continue
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        pairs = zip(sheet.to_polars(), numbers, strict=True)
        if columns := [_exact(text, number) for text, number in pairs if text.count()]:
            yield name, _with_durations(pl.DataFrame(columns), book, name)


def _with_durations(cells: pl.DataFrame, book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """The library gives `[h]:mm:ss` as a moment just after the calendar's start. Write it as 26:03:04."""
    early = [column.name for column in cells if column.str.contains(r"^(1899|190[0-6])-.* ").any()]
    if not early:
        return cells
    for spans in (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars().select(early)
    ):
        size = spans.dt.total_milliseconds().abs()
        dates = (size % 86_400_000 == 0).all() and (size > 0).all()
        if dates or (spans.abs() > _LONGEST_DURATION).any():
            continue
        parts = (size // 3_600_000, size // 60_000 % 60, size // 1000 % 60)
        clock = pl.concat_str([pl.lit(part.cast(pl.String).str.zfill(2)) for part in parts], separator=":")
        fraction = ("." + (size % 1000).cast(pl.String).str.zfill(3)).replace(".000", "")
        sign = pl.when(spans < timedelta(0)).then(pl.lit("-")).otherwise(pl.lit(""))
        cells = cells.with_columns(pl.coalesce(sign + clock + fraction, spans.name).alias(spans.name))
    return cells


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library rounds a number when it gives it as text."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
