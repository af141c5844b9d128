"""A file as numbered lines, and the table that is made of them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from shark_engine.errors import InputError
from shark_engine.messages import in_logs
from shark_engine.problem import Problem
from shark_engine.spec import Limits
from shark_engine.tables.headers import check_width, name_columns
from shark_engine.tables.io.compression import ZLIB_LOOKALIKES
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.frames import is_framed, split_frames
from shark_engine.tables.options import ReadOptions
from shark_engine.tables.table import Table

#: What may stand at either end of a line, beside spaces, and is no part of it.
PADDING = "\ufeff\r\0\x1a"
_GROUP_NAME = re.compile(r"\(\?<(\w+)>")
# To find the distinct texts costs more than it saves, if more than this share of the first ones differ.
_MAX_DISTINCT_SHARE = 0.7
_DISTINCT_EVIDENCE = 20_000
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
            raise self.none_fits(expected)
        warnings = [*self.warnings, self.skipped_warning(~fits, expected)]
        return self.filter(fits)._replace(warnings=warnings)

    def none_fits(self, expected: str) -> InputError:
        """Return the error that no line is what was `expected`."""
        number, text = self.first(self.text.is_not_null())
        return in_logs.no_line_fits_format(expected=expected, line=number, first=text)

    def skipped_warning(self, skipped: pl.Series, expected: str) -> Problem:
        number, text = self.first(skipped)
        return in_logs.foreign_lines(count=int(skipped.sum()), expected=expected, line=number, first=text)

    def warn_of_strays(self, strays: pl.Series, lacking: str) -> None:
        """Count the lines that are kept as messages, since they lack what the others have."""
        if strays.any():
            number, text = self.first(strays)
            count = int(strays.sum())
            self.warnings.append(in_logs.stray_lines(count=count, lacking=lacking, line=number, first=text))

    def first(self, among: pl.Series) -> tuple[int, str]:
        """Return the number and the start of the first of these lines, for a message."""
        row = among.arg_true()[0]
        return self.numbers[row], self.text[row][:_QUOTED_LENGTH]


def read_lines(source: Source, *, keep_indent: bool = False) -> Lines:
    warnings: list[Problem] = []
    if _suits_polars(source):
        with source.path.open("rb") as file:
            text = pl.read_lines(file).to_series()
    else:
        decoded, warnings = source.text()
        text = split_lines(decoded, cut=source.sampled)
    text = evaluate(text, trimmed(keep_indent=keep_indent))
    is_filled = evaluate(text, pl.first().str.contains(r"[^\t ]"))
    if not is_filled.any():
        raise in_logs.log_empty()
    return Lines(text.filter(is_filled), is_filled.arg_true() + 1, warnings)


def trimmed(*, keep_indent: bool) -> pl.Expr:
    """Return the line in `pl.first()` without its padding. Cutting and reading must see the same text."""
    indent = "" if keep_indent else " "
    return pl.first().str.strip_chars_start(PADDING + indent).str.strip_chars_end(PADDING + " ")


def _suits_polars(source: Source) -> bool:
    """Return whether Polars may read the lines, which it does several times as fast as `split_lines`.

    It needs UTF-8 whose lines end with a line feed, and tries to decompress whatever begins like zlib.
    """
    has_plain_lines = b"\n" in source.head and not is_framed(source.head)
    return source.readable_from_disk and has_plain_lines and not source.head.startswith(ZLIB_LOOKALIKES)


def split_lines(text: str, *, cut: bool) -> pl.Series:
    """Return the lines of the text. If it was `cut`, the last is left out, unless it is the only one."""
    data = text.encode(errors="replace")  # Polars refuses a lone surrogate
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    lines = split_frames(data) if is_framed(data) else data.decode().split("\n")
    if cut and len(lines) > 1:
        lines.pop()
    return pl.Series("line", lines, pl.String)


def evaluate(text: pl.Series, expression: pl.Expr) -> pl.Series:
    """Return the value of an expression of `pl.first()` for each line, computed on all cores."""
    return text.to_frame("line").lazy().select(expression).collect(engine="streaming").to_series()


def extract_groups(text: pl.Series, pattern: str) -> pl.DataFrame:
    """Return a column for each group of the pattern, which is null where a line does not match."""
    return evaluate(text, pl.first().str.extract_groups(pattern)).struct.unnest()


def extract_first(text: pl.Series, patterns: Sequence[str]) -> pl.DataFrame:
    """Return `extract_groups`, with the first of the patterns that each line matches.

    To test for a match is cheap. To fill the groups is several times as fast if each character leaves the
    pattern only one way to go on, so a format's usual lines have such simple patterns, which come first.
    """
    names = dict.fromkeys(name for pattern in patterns for name in _GROUP_NAME.findall(pattern))
    frames = [pl.DataFrame(schema=dict.fromkeys(names, pl.String) | {"row": pl.get_index_type()})]
    unread = text.to_frame("line").with_row_index("row")
    nulls = unread.filter(text.is_null())
    unread = unread.drop_nulls()
    for pattern in patterns:
        if unread.is_empty():
            break
        matches = evaluate(unread["line"], pl.first().str.contains(pattern))
        if matches.any():
            lines = unread.filter(matches)
            frames.append(extract_groups(lines["line"], pattern).with_columns(lines["row"]))
            unread = unread.filter(~matches)
    groups = pl.concat([*frames, unread.select("row"), nulls.select("row")], how="diagonal")
    return (groups if groups["row"].is_sorted() else groups.sort("row")).drop("row")


def on_distinct(text: pl.Series, parse: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Return a row for each text, of a costly `parse` that sees each text only once if many repeat."""
    first = text.head(_DISTINCT_EVIDENCE)
    if first.n_unique() > _MAX_DISTINCT_SHARE * len(first):
        return parse(text)
    rows = text.to_frame("text").with_row_index("row")
    first_rows = rows.select(pl.col("row").first().over("text")).to_series()
    is_first = first_rows == rows["row"]
    return parse(text.filter(is_first))[(is_first.cum_sum() - 1).gather(first_rows)]


def without_prefix(text: pl.Series, prefixes: pl.Series) -> pl.Series:
    """Return each text without its own prefix, or null where that is null."""
    if not prefixes.has_nulls() and not prefixes.str.len_bytes().sum():
        return text
    both = pl.LazyFrame({"text": text, "prefix": prefixes})
    return (
        both.select(pl.col("text").str.strip_prefix(pl.col("prefix"))).collect(engine="streaming").to_series()
    )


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


def dashes_as_null(text: pl.Series) -> pl.Series:
    return text.set(text.eq_missing("-"), None)


def filled_columns(columns: Iterable[pl.Series]) -> list[pl.Series]:
    return [column for column in columns if column.count()]


def as_table(
    columns: list[pl.Series], format: str, lines: Lines, options: ReadOptions, limits: Limits
) -> Table:
    check_width(len(columns), limits)
    names, renamed = name_columns([column.name for column in columns], len(columns), options)
    frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    return Table(frame, format, options, lines.warnings + renamed, records=format != "lines")
