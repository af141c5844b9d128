"""A file as numbered lines, and the table that is made of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import polars as pl

from shark_engine.messages import in_logs
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.compression import ZLIB_LOOKALIKES
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

_PADDING = "\ufeff\r \0\x1a"
_QUOTED_LENGTH = 60  # of a line, as a message quotes it


class Lines(NamedTuple):
    text: pl.Series  # without blank lines, byte order marks and padding
    numbers: pl.Series  # in the file, from 1
    warnings: list[Problem]

    def filter(self, rows: pl.Series) -> "Lines":
        return Lines(self.text.filter(rows), self.numbers.filter(rows), self.warnings)

    def keep_fitting(self, fits: pl.Series, expected: str) -> "Lines":
        """Return the lines that fit, with a warning that the others are not what was `expected`."""
        if fits.all():
            return self
        if not fits.any():
            number, text = self.first(~fits)
            raise in_logs.no_line_fits_format(expected=expected, line=number, first=text)
        warnings = [*self.warnings, self.skipped_warning(~fits, expected)]
        return self.filter(fits)._replace(warnings=warnings)

    def skipped_warning(self, skipped: pl.Series, expected: str) -> Problem:
        number, text = self.first(skipped)
        return in_logs.foreign_lines(count=int(skipped.sum()), expected=expected, line=number, first=text)

    def first(self, among: pl.Series) -> tuple[int, str]:
        """Return the number and the start of the first of these lines, for a message."""
        row = among.arg_true()[0]
        return self.numbers[row], self.text[row][:_QUOTED_LENGTH]


def read_lines(source: Source) -> Lines:
    warnings: list[Problem] = []
    if _suits_polars(source):
        with source.path.open("rb") as file:
            text = pl.read_lines(file).to_series()
    else:
        decoded, warnings = source.text()
        text = split_lines(decoded, cut=source.sampled)
    text = evaluate(text, pl.first().str.strip_chars(_PADDING))
    is_filled = evaluate(text, pl.first().str.contains(r"[^\t ]"))
    if not is_filled.any():
        raise in_logs.log_empty()
    return Lines(text.filter(is_filled), is_filled.arg_true() + 1, warnings)


def _suits_polars(source: Source) -> bool:
    """Return whether Polars may read the lines, which it does several times as fast as `split_lines`.

    It needs UTF-8 whose lines end with a line feed, and tries to decompress whatever begins like zlib.
    """
    return source.readable_from_disk and b"\n" in source.head and not source.head.startswith(ZLIB_LOOKALIKES)


def split_lines(text: str, *, cut: bool) -> pl.Series:
    """Return the lines of the text. If it was `cut`, the last is left out, unless it is the only one."""
    line_end = "\n" if "\n" in text else "\r"
    lines = text.encode(errors="replace").decode().split(line_end)  # Polars refuses a lone surrogate
    if cut and len(lines) > 1:
        lines.pop()
    return pl.Series("line", lines, pl.String)


def evaluate(text: pl.Series, expression: pl.Expr) -> pl.Series:
    """Return the value of an expression of `pl.first()` for each line, computed on all cores."""
    return text.to_frame("line").lazy().select(expression).collect(engine="streaming").to_series()


def extract_groups(text: pl.Series, pattern: str) -> pl.DataFrame:
    """Return a column for each group of the pattern, which is null where a line does not match."""
    return evaluate(text, pl.first().str.extract_groups(pattern)).struct.unnest()


def change_where(text: pl.Series, where: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return the text with a costly change made only to the cells that need it."""
    rows = where.arg_true()
    if rows.is_empty():
        return text
    return text.clone().scatter(rows, change(text.gather(rows)))


def unescape(text: pl.Series, escapes: Mapping[str, str]) -> pl.Series:
    def replace_escapes(cells: pl.Series) -> pl.Series:
        return cells.str.replace_many(list(escapes), list(escapes.values()))

    return change_where(text, text.str.contains("\\", literal=True), replace_escapes)


def filled_columns(columns: Iterable[pl.Series]) -> list[pl.Series]:
    return [column for column in columns if column.count()]


def as_table(
    columns: list[pl.Series], format: str, lines: Lines, options: ReadOptions, limits: Limits
) -> Table:
    check_width(len(columns), limits)
    names, renamed = name_columns([column.name for column in columns], len(columns), options)
    frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    return Table(frame, format, options, lines.warnings + renamed, records=format != "lines")
