"""A file as numbered lines, and the table that is made of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_logs
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.source import Source
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table


class Lines(NamedTuple):
    text: pl.Series  # without blank lines, byte order marks and padding
    numbers: pl.Series  # in the file, from 1
    warnings: list[Problem]

    def only(self, fits: pl.Series, kind: str) -> "Lines":
        """The lines that fit, with a warning for the others."""
        if fits.all():
            return self
        if not fits.any():
            raise InputError(
                "invalid_log", f"No line is {kind}. {self.first(~fits)} Set `format` to another, or omit it."
            )
        return Lines(
            self.text.filter(fits), self.numbers.filter(fits), [*self.warnings, self.skipped(~fits, kind)]
        )

    def skipped(self, which: pl.Series, kind: str) -> Problem:
        count = int(which.sum())
        return in_logs.foreign_lines(
            count=count,
            expected=kind,
            line=self.numbers.filter(which)[0],
            first=self.text.filter(which)[0][:60],
        )

    def first(self, among: pl.Series) -> str:
        row = among.arg_true()[0]
        return f"The first is line {self.numbers[row]}: {self.text[row][:60]!r}."


def read_lines(source: Source) -> Lines:
    warnings: list[Problem] = []
    if source.readable_from_disk and b"\n" in source.head:
        with source.path.open("rb") as file:
            text = pl.read_lines(file).to_series()
    else:
        whole, warnings = source.text()
        text = split(whole, cut=source.sampled)
    text = each(text, pl.first().str.strip_chars("\ufeff\r \0\x1a"))
    filled = each(text, pl.first().str.contains(r"[^\t ]"))
    if not filled.any():
        raise InputError("empty_file", "The file is empty. Send a log with at least one line.")
    return Lines(text.filter(filled), filled.arg_true() + 1, warnings)


def split(text: str, *, cut: bool) -> pl.Series:
    """The lines of the text. If it was `cut`, the last is left out, unless it is the only one."""
    lines = text.encode(errors="replace").decode().split("\n" if "\n" in text else "\r")
    return pl.Series("line", lines[:-1] if cut and len(lines) > 1 else lines, pl.String)


def each(text: pl.Series, expression: pl.Expr) -> pl.Series:
    """An expression of `pl.first()`, on all cores."""
    return text.to_frame("line").lazy().select(expression).collect(engine="streaming").to_series()


def groups(text: pl.Series, pattern: str) -> pl.DataFrame:
    """A column for each group of the pattern, null where a line does not match."""
    return each(text, pl.first().str.extract_groups(pattern)).struct.unnest()


def amend(text: pl.Series, where: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Applies a costly change only to the cells that need it."""
    rows = where.arg_true()
    return text if rows.is_empty() else text.clone().scatter(rows, change(text.gather(rows)))


def unescaped(text: pl.Series, escapes: Mapping[str, str]) -> pl.Series:
    slashed = text.str.contains("\\", literal=True)
    return amend(text, slashed, lambda cells: cells.str.replace_many(list(escapes), list(escapes.values())))


def present(columns: Iterable[pl.Series]) -> list[pl.Series]:
    return [column for column in columns if column.count()]


def as_table(
    columns: list[pl.Series], format: str, lines: Lines, options: ReadOptions, limits: Limits
) -> Table:
    check_width(len(columns), limits)
    names, renamed = name_columns([column.name for column in columns], len(columns), options)
    frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    return Table(frame, format, options, lines.warnings + renamed, records=format != "lines")
